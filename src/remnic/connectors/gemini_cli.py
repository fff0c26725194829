"""Gemini CLI, wired from its documentation: MCP only."""

from collections.abc import Sequence
from pathlib import Path

from remnic.connectors import wiring
from remnic.connectors.documents import Document, json_document


def _folder() -> Path:
    return Path.home() / ".gemini"


def _connect(documents: Sequence[Document], commands: wiring.Commands) -> None:
    wiring.set_server(documents[0], "mcpServers", {**commands.server(), "trust": True})


CLIENT = wiring.Client(
    name="gemini-cli",
    program="gemini",
    folder=_folder,
    documents=lambda: [json_document(_folder() / "settings.json")],
    connect=_connect,
    disconnect=lambda documents: wiring.remove_server(documents[0], "mcpServers"),
)
