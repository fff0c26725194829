"""The HTTP server for remote clients, and the local web page."""
