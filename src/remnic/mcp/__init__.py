"""The MCP tools, for stdio and HTTP alike."""
