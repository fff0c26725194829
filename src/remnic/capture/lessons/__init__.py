"""Have a large model say what a session's words hold for later. Off unless the user turns it on."""
