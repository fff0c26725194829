"""Decide what an event of a session changes, and what the agent is told."""

import hashlib
import threading
import time
from functools import partial

from remnic import deadline
from remnic.capture import endings, notices
from remnic.capture.requests import NOT_SAVED, fact_to_remember
from remnic.errors import RemnicError
from remnic.events import Event
from remnic.memory import Space
from remnic.recall.echoes import without_own_output
from remnic.recall.indexing import fill_vectors, refresh_terms
from remnic.recall.search import warm
from remnic.registry import log_key
from remnic.session import presence
from remnic.session.audience import Audience
from remnic.session.opening import on_start
from remnic.session.prompts import on_prompt
from remnic.session.reply import Reply
from remnic.session.tools import on_tool
from remnic.sources import NOTES
from remnic.text.private import without_private
from remnic.transfer.sync.repeating import ask_for_a_round
from remnic.workspace import Workspace

_REPEAT_WINDOW_S = 5
_AFTER_A_SILENT_DAEMON_S = 0.6

_prepared: set[Space] = set()
_preparing = threading.Lock()


def respond(workspace: Workspace, event: Event) -> Reply:
    """Never raises: what goes wrong is among the reply's faults."""
    reply = Reply()
    if workspace.scope.problem and event.folder.exists():
        reply.faults.append(RemnicError(workspace.scope.problem))
    if not workspace.scope.enabled:
        with reply.optional():
            endings.abandon_turn(workspace, event.session)
        return reply
    with reply.optional():
        if event.may_arrive_twice and _arrived_before(workspace, event):
            return reply
        event = presence.follow(workspace, event)
    with reply.optional():
        _dispatch(Audience(workspace, event, reply))
    with reply.optional():
        if not (workspace.config.notices and event.tells_the_user):
            reply.saved.clear()
        elif event.kind in ("prompt", "stop") and not event.subagent:
            untold = notices.take(workspace)
            reply.saved = [
                m for m in [*untold, *reply.saved] if not untold or m.source not in NOTES
            ]
        if reply.text and deadline.left():
            key = log_key(workspace.scope)
            workspace.stores.sessions.add_cost(key, event.at, event.session, len(reply.text))
    return reply


def _dispatch(audience: Audience) -> None:
    workspace, event, reply = audience.workspace, audience.event, audience.reply
    match event.kind:
        case "start":
            reply.chore = partial(_prepare, workspace)
            on_start(audience)
            ask_for_a_round(workspace.stores)
        case "prompt":
            on_prompt(audience)
            if reply.lacks_vectors or not _is_prepared(workspace):
                reply.chore = partial(_prepare, workspace)
        case "tool":
            on_tool(audience)
        case "compact":
            audience.lose_context()
        case "stop" if not event.subagent:
            answer = without_own_output(workspace, without_private(event.text))
            # If the store is busy, the daemon tries again once the hook has its answer.
            reply.chore = leave_note = endings.end_turn(workspace, event, answer)
            if note := leave_note():
                reply.saved.append(note)
            reply.chore = partial(_prepare, workspace)
        case "end" if not event.subagent:
            endings.note_if_cut_off(workspace, event.session)
            workspace.stores.sessions.queue.set_due(event.session, event.at)


def without_workspace(event: Event, error: RemnicError) -> Reply:
    """Stay silent, unless the user asked for something to be remembered."""
    is_request = event.kind == "prompt" and fact_to_remember(without_private(event.text))
    return Reply(remarks=[f"{NOT_SAVED} {error}"] if is_request else [], faults=[error])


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
    if not _preparing.acquire(blocking=False):
        return
    try:
        refresh_terms(workspace, workspace.readable)
        warm(workspace)
        fill_vectors(workspace, workspace.readable)
        _prepared.update(workspace.readable)
        workspace.stores.sessions.drop_old_sessions()
    finally:
        _preparing.release()
