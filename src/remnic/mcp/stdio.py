"""`remnic mcp`: one server process for one client."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from remnic.mcp.lines import serve_lines
from remnic.mcp.server import build_server
from remnic.memory import Level
from remnic.scope.resolve import Declared, Location
from remnic.session.presence import moved_with_its_session
from remnic.workspace import Workspace, open_workspace


@dataclass
class StdioCaller:
    config_file: Path | None
    own_folder: Path | None
    context: Location = None
    may_name_folders: bool = True
    session: str | None = None
    """The client's id for the session that started this server."""

    def open(self, location: Location, session_key: str | None) -> Workspace:
        location = location or self.context
        if location is None:
            workspace = open_workspace(self.config_file, self.own_folder)
            return (
                moved_with_its_session(workspace, self.session) if workspace.checkout else workspace
            )
        if isinstance(location, Declared) and location.root is None:
            location = replace(
                location, root=self.own_folder
            )  # if it is that project, its config holds
        return open_workspace(self.config_file, location)

    def declare(self, location: Location, session_key: str | None) -> None:
        self.context = location

    def declared(self, session_key: str | None) -> Location:
        return self.context

    def check_write(self, level: Level | None = None) -> None:
        """The client runs as the user, who may write anywhere."""


def serve_stdio(config_file: Path | None, folder: Path) -> None:
    # Some clients start every server in one of these, whichever project is open.
    says_nothing = folder.resolve() in (Path.home().resolve(), Path(folder.anchor))
    caller = StdioCaller(
        config_file,
        None if says_nothing else folder,
        session=os.environ.get("CLAUDE_CODE_SESSION_ID"),
    )
    server = build_server(lambda _: caller, one_client=True)

    async def send(line: bytes) -> None:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()

    anyio.run(serve_lines, server, anyio.wrap_file(sys.stdin.buffer), send)
