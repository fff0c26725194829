"""What remote callers may ask, over MCP and REST alike."""
