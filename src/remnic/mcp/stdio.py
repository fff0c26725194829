"""`remnic mcp`: one server process for one client."""

from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from mcp.server.stdio import stdio_server

from remnic.mcp.server import build_server
from remnic.memory import Level
from remnic.scope.resolve import Declared, Location
from remnic.workspace import Workspace, open_workspace


@dataclass
class StdioCaller:
    config_file: Path | None
    own_folder: Path | None
    context: Location = None
    may_name_folders: bool = True

    def open(self, location: Location, session_key: str | None) -> Workspace:
        location = location or self.context or self.own_folder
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
    caller = StdioCaller(config_file, None if says_nothing else folder)
    server = build_server(lambda _: caller, one_client=True)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)
