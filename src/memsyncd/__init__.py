"""Keeps Claude Code's memory in an Obsidian vault, versioned and safe."""
