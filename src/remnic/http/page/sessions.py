"""Recent work by session, with what each was shown and what that cost."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from fastapi import APIRouter, Request, Response

from remnic.dates import parse_time
from remnic.errors import RemnicError
from remnic.http.page.browsing import open_project
from remnic.http.page.choices import Choices, Chosen
from remnic.http.page.library import Opened
from remnic.http.page.rendering import render_with_notice
from remnic.memory import Json, Memory, Space
from remnic.recall.listing import listing
from remnic.session.log import recent_entries, tokens_by_session
from remnic.session.recent import by_session
from remnic.sources import NOTES
from remnic.store.sessions import LOG_ROWS
from remnic.workspace import Workspace

_PAGE_SIZE = 10

router = APIRouter()


@dataclass
class Session:
    id: str | None
    last: datetime
    notes: list[Memory] = field(default_factory=list)
    shown: list[Json] = field(default_factory=list)


@router.get("/log")
def log(request: Request, library: Opened, choices: Chosen) -> Response:
    choices = replace(choices, view="sessions")
    workspace, spaces, values = open_project(library, choices)
    try:
        found = _sessions(workspace, spaces, choices)
    except RemnicError as error:
        found, values["error"] = [], str(error)
    found.sort(key=lambda session: session.last, reverse=choices.order == "newest")
    choices = choices.on_a_page_of(len(found), _PAGE_SIZE)
    return render_with_notice(
        request,
        "sessions.html",
        **values | {"choices": choices, "total": len(found), "size": _PAGE_SIZE},
        sessions=found[choices.page * _PAGE_SIZE :][:_PAGE_SIZE],
        tokens=tokens_by_session(workspace),
    )


def _sessions(workspace: Workspace, spaces: list[Space], choices: Choices) -> list[Session]:
    filters = choices.filters()
    notes = listing(
        workspace, replace(filters, where=lambda m: m.session or m.source in NOTES), spaces
    )
    groups = [Session(g.session, g.notes[-1].created_at, g.notes) for g in by_session(notes)]
    sessions = {session.id or session.last: session for session in groups}
    entries = recent_entries(workspace, LOG_ROWS)
    if choices.is_filtered:
        ids, since = {entry["id"] for entry in entries}, filters.selection().since
        # For what was shown, "since" is about when that was.
        of_any_age = replace(filters, status="all", since=None, where=lambda m: m.id in ids)
        readable = list(dict.fromkeys([*spaces, *workspace.readable]))
        ids = {memory.id for memory in listing(workspace, of_any_age, readable)}
        entries = [
            e for e in entries if e["id"] in ids and not (since and parse_time(e["at"]) < since)
        ]
    for entry in reversed(entries):
        at = parse_time(entry["at"])
        if entry["session"] in sessions or not choices.namespace:  # the log knows no branch
            session = sessions.setdefault(entry["session"], Session(entry["session"], at))
            session.shown.append(entry)
            session.last = max(session.last, at)
    return list(sessions.values())
