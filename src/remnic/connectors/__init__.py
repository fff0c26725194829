"""One module a client: its config files and its event shapes."""
