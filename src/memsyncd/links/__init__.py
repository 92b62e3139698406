"""Ties each Claude Code project to its folder in the vault."""
