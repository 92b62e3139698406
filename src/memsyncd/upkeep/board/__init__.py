"""A board for Obsidian's Kanban plugin, drawn from the vault and from GitHub."""
