"""All that memsyncd knows of Claude Code."""
