"""Memories that nobody has to call a tool for: plain requests, work notes and git history."""
