"""Service managers, notifications and Obsidian's own list of vaults."""
