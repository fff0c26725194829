"""The hook's process: its entry, and a client's bytes to an event and back."""
