"""What happens in an agent's session. It takes a workspace and an event, and returns text."""
