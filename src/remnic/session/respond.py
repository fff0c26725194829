"""Decide what an event of a session changes, and what the agent is told."""

import hashlib
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from remnic import deadline
from remnic.capture import notes, turns
from remnic.capture.requests import fact_to_remember
from remnic.errors import RemnicError
from remnic.events import Event
from remnic.memory import Space
from remnic.recall.block import inert
from remnic.recall.indexing import fill_vectors, refresh_terms
from remnic.recall.search import warm
from remnic.session.audience import Audience
from remnic.session.opening import on_start
from remnic.session.prompts import not_saved, on_prompt
from remnic.session.reply import Reply
from remnic.session.tools import on_tool
from remnic.workspace import Workspace

_REPEAT_WINDOW_S = 5
_AFTER_A_SILENT_DAEMON_S = 0.6

_prepared: set[Space] = set()


def respond(workspace: Workspace, event: Event) -> Reply:
    reply = Reply()
    if workspace.scope.problem and event.folder.exists():
        reply.faults.append(RemnicError(workspace.scope.problem))
    if not workspace.scope.enabled:
        workspace.stores.sessions.drop_turn(event.session)
        return reply
    if event.may_arrive_twice and _arrived_before(workspace, event):
        return reply
    audience = Audience(workspace, event)
    match event.kind:
        case "start":
            reply.context = on_start(audience)
            reply.chore = partial(_prepare, workspace)
        case "prompt":
            on_prompt(audience, reply)
            if reply.lacks_vectors or not _is_prepared(workspace):
                reply.chore = partial(_prepare, workspace)
        case "tool":
            reply.context = on_tool(audience)
        case "compact":
            audience.lose_context()
        case "stop":
            if not event.subagent and (turn := turns.open_turn(workspace, event.session)):
                notes.end_turn(workspace.at(Path(turn.root)), event.session, turn, event.text)
    return reply


def without_workspace(event: Event, error: RemnicError) -> Reply:
    """Stay silent, unless the user asked for something to be remembered."""
    is_request = event.kind == "prompt" and fact_to_remember(event.text)
    return Reply(inert(not_saved(error)) if is_request else "", [error])


def _arrived_before(workspace: Workspace, event: Event) -> bool:
    """Cursor runs its own hooks and Claude Code's, at the same moment."""
    if deadline.left() < _AFTER_A_SILENT_DAEMON_S:
        return False  # the daemon may have seen it, and did not answer
    fingerprint = hashlib.sha256(repr(event).encode()).hexdigest()[:16]
    window = int(time.time() // _REPEAT_WINDOW_S)
    marks = [f"{fingerprint} {window}", f"{fingerprint} {window + 1}"]
    return workspace.stores.sessions.mark(event.session, "event", marks) != marks


def _is_prepared(workspace: Workspace) -> bool:
    return _prepared.issuperset(workspace.readable) and bool(workspace.embedder())


def _prepare(workspace: Workspace) -> None:
    with suppress(RemnicError):
        workspace.stores.sessions.drop_old_turns()
        refresh_terms(workspace, workspace.readable)
        warm(workspace)
        fill_vectors(workspace, workspace.readable)
        _prepared.update(workspace.readable)
