"""Answer one hook event. The daemon runs this, and so does a hook that finds no daemon."""

import hashlib
import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from remnic.capture import notes, turns
from remnic.capture.requests import fact_to_remember
from remnic.connectors.clients import CLIENTS
from remnic.connectors.events import Event
from remnic.connectors.wiring import Client
from remnic.errors import RemnicError
from remnic.hooks import faults
from remnic.hooks.showing import Audience
from remnic.hooks.tools import on_tool
from remnic.lifecycle import opening
from remnic.recall.block import inert, without_blocks
from remnic.recall.search import search, warm
from remnic.scope.rules import describe
from remnic.text.display import printable, shorten
from remnic.workspace import Workspace, open_workspace
from remnic.writing.saving import save
from remnic.writing.vectors import fill_vectors

_OPENING = "opening note"
_REPEAT_WINDOW_S = 5


@dataclass(frozen=True)
class Request:
    client: str
    config_file: Path | None
    payload: bytes
    expires: float = math.inf
    """When the hook stops waiting, in seconds since 1970."""
    use_model: bool = True
    local_only: bool = False


@dataclass(frozen=True)
class Response:
    output: bytes = b""
    chore: Callable[[], None] | None = None
    """Work that makes later answers faster or better, for a daemon to do after this one."""


def respond(request: Request) -> Response:
    """Never raises: a fault is logged, and the answer is then empty."""
    try:
        return _respond(request)
    except Exception as error:
        faults.record(request.config_file, error)
        return Response()


def _respond(request: Request) -> Response:
    client, event = _parse(request)
    if event is None:
        return Response()
    try:
        workspace = _open(request, event.folder)
    except RemnicError as error:
        if event.kind != "prompt" or not fact_to_remember(event.text):
            raise
        return Response(_reply(client, event, inert(_not_saved(request, error))))
    if workspace.scope.problem and event.folder.exists():
        faults.record(request.config_file, RemnicError(workspace.scope.problem))
    if not workspace.scope.enabled:
        turns.drop_turn(workspace, event.session)
        return Response()
    if event.may_arrive_twice and _arrived_before(request, workspace, event):
        return Response()
    audience = Audience(workspace, client.name, event, request.expires)
    context, needs_chore = "", False
    match event.kind:
        case "start":
            context, needs_chore = _on_start(audience), True
        case "prompt":
            context, needs_chore = _on_prompt(request, audience)
        case "tool":
            context = on_tool(audience)
        case "compact":
            audience.lose_context()
        case "stop":
            if not event.subagent and (turn := turns.open_turn(workspace, event.session)):
                notes.end_turn(_open(request, Path(turn.root)), event.session, turn, event.text)
    chore = (lambda: _prepare(workspace)) if needs_chore else None
    return Response(_reply(client, event, context), chore)


def _reply(client: Client, event: Event, context: str) -> bytes:
    return json.dumps(client.reply(event, context)).encode() + b"\n" if context else b""


def _parse(request: Request) -> tuple[Client, Event | None]:
    if request.client not in CLIENTS:
        raise RemnicError(f"remnic-hook was run for an unknown client, {request.client[:40]!r}.")
    client = CLIENTS[request.client]
    if not request.payload.strip():
        return client, None
    try:
        payload = json.loads(request.payload.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise RemnicError(f"{client.name} sent an event that is not a JSON object.")
    client = next((other for other in CLIENTS.values() if other.recognises(payload)), client)
    if not (event := client.parse_event(payload)):
        return client, None
    # Without a session's id, one event must not silence another.
    session = printable(event.session[:200]) or f"unnamed {time.time_ns()}"
    return client, replace(event, session=session, subagent=printable(event.subagent[:200]))


def _open(request: Request, folder: Path) -> Workspace:
    workspace = open_workspace(request.config_file, folder, hurried=True)
    stores = replace(workspace.stores, local_only=request.local_only)
    return replace(workspace, stores=stores, use_model=request.use_model)


def _arrived_before(request: Request, workspace: Workspace, event: Event) -> bool:
    """Cursor runs its own hooks and Claude Code's, at the same moment."""
    if request.local_only:
        return False  # the daemon may have seen it, and did not answer
    fingerprint = hashlib.sha256(repr(event).encode()).hexdigest()[:16]
    window = int(time.time() // _REPEAT_WINDOW_S)
    marks = [f"{fingerprint} {window}", f"{fingerprint} {window + 1}"]
    return workspace.stores.sessions.mark(event.session, "event", marks) != marks


def _on_start(audience: Audience) -> str:
    workspace = audience.workspace
    if audience.event.context_is_new:
        audience.lose_context()
    if _OPENING in (seen := audience.seen()):
        return ""  # resumed, with the note still in its context
    notices = [] if workspace.scope.problem else [opening.GUIDANCE, *opening.notices(workspace)]
    while len("\n".join(notices)) > 0.6 * workspace.config.budget_chars:
        notices.pop()
    memories = opening.key_memories(workspace, seen)
    reasons = {
        m.id: "where work left off" if m.source == "session" else m.category for m in memories
    }
    return audience.show(memories, "start", reasons=reasons, notices=notices, covering=[_OPENING])


def _on_prompt(request: Request, audience: Audience) -> tuple[str, bool]:
    workspace, event = audience.workspace, audience.event
    prompt = without_blocks(event.text)
    notices = []
    if event.folder_is_a_guess:
        turns.drop_turn(workspace, event.session)
    elif not event.subagent:
        turns.begin_turn(workspace, event.session, prompt)
        if turns.may_capture(workspace) and (fact := fact_to_remember(prompt)):
            notices.append(_remember(request, audience, fact))
    if not prompt.strip():
        return "", False
    found = search(workspace, prompt, unasked=True)
    reasons = {hit.memory.id: hit.reason() for hit in found.hits}
    context = audience.show(found.memories, "prompt", reasons=reasons, notices=notices)
    return context, found.lacks_vectors


def _remember(request: Request, audience: Audience, fact: str) -> str:
    try:
        saved = save(audience.workspace, printable(fact), source="user")
    except RemnicError as error:
        return _not_saved(request, error)
    audience.mark(saved.memory.id)
    where = describe(audience.workspace.scope)
    told = f"As the user asked, Remnic saved this as {saved.memory.id} in {where}:"
    return " ".join([told, f'"{shorten(saved.memory.content, 300)}"', *saved.remarks()])


def _not_saved(request: Request, error: RemnicError) -> str:
    faults.record(request.config_file, error)
    return f"Remnic could not save what the user asked it to remember; tell the user. {error}"


def _prepare(workspace: Workspace) -> None:
    with suppress(RemnicError):
        warm(workspace)
        fill_vectors(workspace, workspace.readable)
