"""The `remnic` command: parse, call, print."""
