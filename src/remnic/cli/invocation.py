"""The options that every command takes, and printing results for people or programs."""

import functools
import inspect
import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from remnic.config import named_file
from remnic.errors import RemnicError
from remnic.text.display import json_text, one_line, printable
from remnic.workspace import Workspace, open_workspace

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config file.")
]
FolderOption = Annotated[
    Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")
]


@dataclass(frozen=True)
class Invocation:
    as_json: bool
    config_file: Path | None
    given_folder: Path | None

    @property
    def folder(self) -> Path:
        try:
            return Path(os.path.abspath(self.given_folder or os.curdir))
        except FileNotFoundError:
            raise RemnicError(
                "The working folder is gone.", fix="Change to one that exists."
            ) from None

    def workspace(self) -> Workspace:
        if not os.path.isdir(self.folder):
            raise RemnicError(f"The folder {self.folder} does not exist.")
        return open_workspace(self.config_file, self.folder)

    def result(self, data: object, text: str) -> None:
        if self.as_json:
            print(json_text(data, indent=2), flush=True)
        elif text:
            print(printable(text), flush=True)

    def table(
        self, data: object, headers: Sequence[str], rows: Sequence[Sequence[object]], empty: str
    ) -> None:
        """Print `data` as JSON, or `rows` as a table whose last column takes the spare width."""
        if self.as_json or not rows:
            self.result(data, empty)
            return
        cells = [[one_line(str(cell)) for cell in row] for row in (headers, *rows)]
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)][:-1]
        margin = sum(widths) + 2 * len(widths)
        room = shutil.get_terminal_size().columns - margin if sys.stdout.isatty() else 10_000
        for *first, last in cells:
            start = "".join(
                c + " " * (w + 2 - _width(c)) for c, w in zip(first, widths, strict=True)
            )
            print((start + f"\n{' ' * margin}".join(textwrap.wrap(last, max(room, 30)))).rstrip())


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def tell(*messages: str) -> None:
    """Print remarks and warnings, which are no part of the result."""
    for message in messages:
        print(printable(message), file=sys.stderr, flush=True)


def progress_of(activity: str) -> Callable[[int, int], None]:
    """Return a reporter that redraws one line on a terminal, and elsewhere prints each tenth."""
    last_tenth = -1

    def report(done: int, total: int) -> None:
        nonlocal last_tenth
        tenth = 10 * done // max(total, 1)
        if sys.stderr.isatty():
            print(
                f"{activity} {done:,} of {total:,}",
                end="\r" if done < total else "\n",
                file=sys.stderr,
            )
        elif tenth != last_tenth:
            tell(f"{activity} {done:,} of {total:,}")
        last_tenth = tenth

    return report


def group(description: str, **options: Any) -> typer.Typer:
    # Plain help, because rich's takes longer to import than all the rest of `remnic --help`.
    return typer.Typer(
        help=description, rich_markup_mode=None, pretty_exceptions_enable=False, **options
    )


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter with --json, --config and -C.

    They may also stand before the command's name, where a parent context has taken them.
    """
    shared = {
        "as_json": (JsonOption, False),
        "config": (ConfigOption, None),
        "folder": (FolderOption, None),
    }

    @functools.wraps(function)
    def command(context: typer.Context, **given: Any) -> None:
        earlier = context.meta.get("remnic", {})
        context.meta["remnic"] = values = {
            name: given.pop(name) or earlier.get(name) for name in shared
        }
        if context.invoked_subcommand is None:
            function(
                Invocation(bool(values["as_json"]), named_file(values["config"]), values["folder"]),
                **given,
            )

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = list(inspect.signature(function).parameters.values())[1:]
    parameters = [
        inspect.Parameter("context", keyword, annotation=typer.Context),
        *(parameter.replace(kind=keyword) for parameter in own),
        *(
            inspect.Parameter(name, keyword, annotation=kind, default=default)
            for name, (kind, default) in shared.items()
        ),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def read_text(argument: str, most_chars: int) -> str:
    """Return the argument or, for `-`, up to `most_chars` characters of stdin."""
    if argument != "-":
        return argument
    with open(
        sys.stdin.fileno(), encoding="utf-8-sig", errors="surrogateescape", closefd=False
    ) as stdin:
        return stdin.read(most_chars)
