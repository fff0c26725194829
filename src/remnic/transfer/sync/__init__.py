"""Exchange memories with other stores, through a folder that something else carries."""
