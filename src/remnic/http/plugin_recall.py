"""Recall for upstream's hook scripts, which put whatever they are given before the model."""

from pathlib import Path

from remnic.calls import arguments, operations
from remnic.connectors.wrappers import prompted
from remnic.events import Event, Started
from remnic.http.caller import HttpCaller
from remnic.recall.query import MOST_UNASKED
from remnic.session.audience import Audience
from remnic.session.opening import on_start
from remnic.session.prompts import recall_for
from remnic.session.reply import Reply
from remnic.text.private import without_private
from remnic.workspace import Workspace

_SESSION_START = "Starting a new coding session in project"


def is_unasked(caller: HttpCaller, given: arguments.Recall) -> bool:
    """Hermes, which names its session in a header, asks before every turn and gives no mode."""
    is_hermes = caller.session_key and not given.mode
    return bool(is_hermes or given.mode in ("minimal", "no_recall") or _is_start(given))


def _is_start(given: arguments.Recall) -> bool:
    return given.query.startswith(_SESSION_START)


def unasked_reply(caller: HttpCaller, workspace: Workspace, given: arguments.Recall) -> Reply:
    reply = Reply()
    if given.mode == "no_recall" or not workspace.scope.enabled:
        return reply
    session = caller.audience_key(given.session_key)
    event = Event(what=Started(), client="http", session=session, folder=Path())
    audience = Audience(workspace, event, reply)
    if _is_start(given):
        on_start(audience, context_is_new=True)
    else:
        most = MOST_UNASKED if given.top_k is None else min(given.top_k, MOST_UNASKED)
        words = prompted(without_private(given.query)).text
        recall_for(audience, words, most, operations.spaces_for(workspace, given))
    return reply
