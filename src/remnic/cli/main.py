"""The command tree, and the one place where an error becomes a message and an exit code."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Annotated

import typer

from remnic import __version__
from remnic.cli.invocation import Invocation, group, tell, with_shared_options
from remnic.errors import RemnicError

Commands = Mapping[str, str]
"""Each command's name, with its module and function. Only the one that runs is imported."""

COMMANDS: Commands = {
    "init": "init.init",
    "remember": "remember.remember",
    "brief": "brief.brief",
    "query": "query.query",
    "list": "list.list_memories",
    "show": "show.show",
    "edit": "remember.edit",
    "keep": "remember.keep",
    "forget": "forget.forget",
    "restore": "forget.restore",
    "move": "move.move",
    "branches": "branches.list_branches",
    "promote": "branches.promote",
    "learn": "learn.learn",
    "distill": "distill.distill",
    "recent": "recent.recent",
    "log": "log.log",
    "import": "import_export.import_memories",
    "export": "import_export.export",
    "sync": "sync.sync",
    "backup": "backup.backup",
    "status": "status.status",
    "doctor": "doctor.doctor",
    "mcp": "mcp.mcp",
    "serve": "serve.serve",
    "ui": "serve.ui",
}
# A group that is given no subcommand runs its first.
GROUPS: Mapping[str, Commands] = {
    "projects": {
        "list": "projects.list_projects",
        "link": "projects.link",
        "unlink": "projects.unlink",
        "purge": "projects.purge",
    },
    "config": {"get": "config.get", "set": "config.set_value"},
    "connectors": {
        "list": "connectors.list_clients",
        "install": "connectors.install",
        "remove": "connectors.remove",
    },
    "daemon": {
        "status": "daemon.daemon_status",
        "start": "daemon.daemon_start",
        "stop": "daemon.daemon_stop",
    },
    "token": {
        "list": "token.list_tokens",
        "create": "token.create_token",
        "revoke": "token.revoke_token",
    },
}
_GROUP_HELP = {
    "projects": "List the projects in the store; link or purge one.",
    "config": "Read or change settings.",
    "connectors": "Connect Remnic to coding agents, or disconnect it.",
    "daemon": "The background process that makes hooks fast.",
    "token": "Tokens for `remnic serve`.",
}


def _root(
    run: Invocation,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if not version:
        raise typer.BadParameter("Name a command; --help lists them.")
    run.result({"version": __version__}, f"remnic {__version__}")


def build_app(only: str | None = None) -> typer.Typer:
    app = group("Memory for coding agents, scoped by git.", no_args_is_help=True)
    app.callback(invoke_without_command=True)(with_shared_options(_root))
    for name, dotted_name in COMMANDS.items():
        if only in (None, name):
            app.command(name)(with_shared_options(_function(dotted_name)))
    for name, commands in GROUPS.items():
        if only in (None, name):
            functions = {
                subname: _function(dotted_name) for subname, dotted_name in commands.items()
            }
            subgroup = group(_GROUP_HELP[name])
            default = with_shared_options(_bare(next(iter(functions.values()))))
            subgroup.callback(invoke_without_command=True)(default)
            for subname, function in functions.items():
                subgroup.command(subname)(with_shared_options(function))
            app.add_typer(subgroup, name=name)
    return app


def _function(dotted_name: str) -> Callable[..., None]:
    module, name = dotted_name.split(".")
    function: Callable[..., None] = getattr(import_module(f"remnic.cli.{module}"), name)
    return function


def _bare(command: Callable[..., None]) -> Callable[[Invocation], None]:
    def without_arguments(run: Invocation) -> None:
        command(run)

    return without_arguments


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its helper threads spin after every search
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it scans every installed package
    atexit.register(gc.freeze)  # skips a last collection that only delays the exit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        first = "".join(sys.argv[1:2])
        build_app(first if first in (*COMMANDS, *GROUPS) else None)(prog_name="remnic")
    except RemnicError as error:
        tell(f"remnic: {error}")
        sys.exit(1)
    except OSError as error:
        tell(f"remnic: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
        sys.exit(1)
