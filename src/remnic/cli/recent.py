"""recent."""

from typing import Annotated

from typer import Option

from remnic.capture.endings import store_cut_off
from remnic.cli.invocation import Invocation
from remnic.recall.listing import Filters, listing
from remnic.scope.rules import describe
from remnic.session.recent import by_session
from remnic.text.display import one_line

_MOST_NOTES = 30


def recent(
    run: Invocation,
    since: Annotated[
        str | None,
        Option(metavar="DATE", help='"yesterday", or a date. Default: the last 30 notes.'),
    ] = None,
) -> None:
    """Show what was done here lately, by session."""
    workspace = run.workspace()
    store_cut_off(workspace)
    notes = listing(
        workspace, Filters(source="session", since=since), limit=None if since else _MOST_NOTES
    )
    groups, lines = by_session(notes), []
    for group in groups:
        last = group.notes[-1]
        when = f"{last.created_at.astimezone():%a %Y-%m-%d %H:%M}"
        name = group.session and f"session {group.session[-8:]}"
        lines += ["", one_line(" · ".join(filter(None, [when, last.branch, name])))]
        lines += (f"  [{note.id}] {one_line(note.content)}" for note in group.notes)
    run.result(
        {
            "sessions": [
                {"session": group.session, "notes": [note.to_json() for note in group.notes]}
                for group in groups
            ]
        },
        "\n".join(lines[1:])
        or f"No notes in {describe(workspace.scope)}{' since then' if since else ''}.",
    )
