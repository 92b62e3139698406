"""What Claude Code calls: the hooks and the MCP server."""
