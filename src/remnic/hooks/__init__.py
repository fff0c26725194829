"""The hook entry, the daemon that makes it fast, and what they do with an event."""
