"""learn."""

import re
from datetime import datetime, timedelta
from typing import Annotated

from typer import Option

from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.memory import now, parse_time
from remnic.recall.indexing import fill_vectors
from remnic.scope.rules import write_space
from remnic.text import display

_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


def learn(
    run: Invocation,
    since: Annotated[
        str | None, Option(metavar="DATE", help='2026-01-31, or "6 months ago".')
    ] = None,
    most: Annotated[
        int, Option("--max", min=1, help="How many of the newest commits to keep.")
    ] = 1000,
    undo: Annotated[bool, Option("--undo", help="Erase what was learned here.")] = False,
) -> None:
    """Seed memory from the commits that explain something."""
    from remnic.capture import history

    workspace = run.workspace()
    if undo:
        erased = history.undo(workspace)
        run.result({"removed": erased}, f"Erased {display.memories(erased)} learned from history.")
        return
    tell("Reading the default branch's history.")
    learned = history.learn(
        workspace, _moment(since) if since else None, most, progress_of("Learning")
    )
    fill_vectors(
        workspace, [write_space(workspace.scope, "project")], progress=progress_of("Embedding")
    )
    run.result(
        {
            "learned": learned.added,
            "alreadyKnown": learned.known,
            "skipped": learned.skipped,
            "masked": learned.masked,
        },
        f"Learned {display.count(learned.added, 'commit')} in {workspace.scope.project};"
        f" {learned.known:,} known already, {learned.skipped:,} skipped."
        + (f" Secrets were masked in {learned.masked:,}." if learned.masked else ""),
    )


def _moment(text: str) -> datetime:
    if ago := re.fullmatch(
        r"(\d{1,3})[ .]?(day|week|month|year)s?(?:[ .]ago)?", text.strip().lower()
    ):
        return now() - timedelta(days=int(ago[1]) * _DAYS[ago[2]])
    return parse_time(text)
