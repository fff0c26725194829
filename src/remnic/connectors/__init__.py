"""One module a client: its config files and its event shapes."""

NAMES = ("claude-code", "codex-cli", "copilot-cli", "cursor", "gemini-cli", "opencode", "vscode")
