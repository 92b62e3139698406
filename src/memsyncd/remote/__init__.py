"""Sync and backup through a git remote, on a branch of its own."""
