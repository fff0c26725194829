"""learn."""

from typing import Annotated

from typer import BadParameter, Option

from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.dates import parse_typed_time
from remnic.recall.indexing import fill_vectors
from remnic.scope.rules import write_space
from remnic.text import display


def learn(
    run: Invocation,
    since: Annotated[
        str | None, Option(metavar="DATE", help='2026-01-31, or "6 months ago".')
    ] = None,
    most: Annotated[
        int, Option("--max", min=1, help="How many of the newest commits to keep.")
    ] = 1000,
    undo: Annotated[bool, Option("--undo", help="Erase what was learned here.")] = False,
    sessions: Annotated[
        bool, Option("--sessions", help="Read Claude Code's and Codex's past sessions instead.")
    ] = False,
    everywhere: Annotated[
        bool, Option("--all", help="With --sessions: every project, not only this one.")
    ] = False,
    here: Annotated[
        list[str] | None,
        Option("--place", metavar="ID", help="With --sessions: this one was in this repository."),
    ] = None,
) -> None:
    from remnic.capture import history
    from remnic.cli.learn_sessions import read_sessions, undo_sessions

    if (everywhere or here) and not sessions:
        raise BadParameter("--all and --place go with --sessions.")
    if sessions and undo:
        undo_sessions(run, everywhere)
        return
    if sessions:
        read_sessions(run, everywhere, since, here=here or (), may_queue=True)
        return
    workspace = run.workspace()
    if undo:
        erased = history.undo(workspace)
        run.result({"removed": erased}, f"Erased {display.memories(erased)} learned from history.")
        return
    tell("Reading the default branch's history.")
    learned = history.learn(
        workspace, parse_typed_time(since) if since else None, most, progress_of("Learning")
    )
    if workspace.checkout and not history.knows_files(workspace.checkout):
        tell("This clone has no trees, and Remnic never fetches: the commits have no refs.")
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
