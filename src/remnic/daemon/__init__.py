"""The process that stays: its connections, its background jobs, and the MCP pipe to it."""
