"""import, export, backup and learn."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.errors import RemnicError
from remnic.memory import DEFAULT, now, parse_time
from remnic.scope.rules import write_space
from remnic.text import display
from remnic.transfer.exporting import export_lines
from remnic.writing.vectors import fill_vectors

_WENT_TO_DEFAULT = (
    "{:,} went to the default namespace, which is never read inside a project."
    " `remnic list --namespace default` shows them, and `remnic move ID` moves one."
)
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


def import_memories(
    run: Invocation,
    path: Annotated[
        Path, Argument(help="JSON Lines, Markdown notes, or upstream Remnic's memory folder.")
    ],
) -> None:
    """Import memories: all of a file, or nothing."""
    from remnic.transfer.importing import import_path

    workspace = run.workspace()
    try:
        report = import_path(workspace, path)
    except RemnicError as error:
        raise RemnicError(f"{error} Nothing was imported.") from None
    added = sum(report.added.values())
    remarks = [
        remark.format(number)
        for number, remark in (
            (report.present, "Already in the store: {:,}."),
            (report.differing, "Of those, with another text there, which was kept: {:,}."),
            (report.renamed, "Given a new id, because another memory has the same: {:,}."),
            (report.masked, "Secrets were masked in {:,}."),
            (report.added.get(DEFAULT), _WENT_TO_DEFAULT),
        )
        if number
    ]
    owners = sorted({space.project or space.namespace for space in report.added})
    where = ", ".join(owners) if len(owners) <= 3 else f"{len(owners):,} projects"
    lines = [f"Imported {display.memories(added)}{f' into {where}' * bool(added)}.", *remarks]
    lines += (f"Not imported: {display.one_line(reason)}" for reason in report.unplaced)
    namespaces = {space.namespace: number for space, number in report.added.items()}
    fill_vectors(workspace, report.added, progress=progress_of("Embedding"))
    run.result(
        {
            "imported": added,
            "alreadyPresent": report.present,
            "renamed": report.renamed,
            "masked": report.masked,
            "namespaces": namespaces,
            "unplaced": report.unplaced,
            "remarks": remarks,
        },
        "\n".join(lines),
    )


def export(
    run: Invocation,
    everything: Annotated[bool, Option("--all", help="Every project, not only this one.")] = False,
) -> None:
    """Print this project's memories as JSON Lines. Every branch and status is included."""
    for line in export_lines(run.workspace(), everything=everything):
        print(line)


def backup(run: Invocation, path: Annotated[Path, Argument(help="A new file.")]) -> None:
    """Copy the local store. Safe while others write."""
    store = run.workspace().stores.local
    if path.is_dir():
        path /= f"remnic-{now():%Y%m%d-%H%M%S}.db"
    if path.exists():
        raise RemnicError(f"{path} exists.", fix="Name a new file.")
    if not path.absolute().parent.is_dir():
        raise RemnicError(f"The folder {path.parent} does not exist.")
    store.backup(path)
    run.result({"path": str(path.absolute())}, f"Backed up {store.path} to {path}.")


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
