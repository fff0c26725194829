"""Turn a hook's bytes into an event, and the session's reply into the client's bytes."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from remnic.connectors.clients import CLIENTS
from remnic.connectors.wiring import Client
from remnic.decoding import text_of
from remnic.errors import RemnicError
from remnic.events import Event
from remnic.hooks import faults
from remnic.session import respond as session
from remnic.text.display import printable
from remnic.workspace import open_workspace


@dataclass(frozen=True)
class Request:
    client: str
    config_file: Path | None
    payload: bytes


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
        workspace = open_workspace(request.config_file, event.folder)
    except RemnicError as error:
        reply = session.without_workspace(event, error)
    else:
        reply = session.respond(workspace, event)
    for fault in reply.faults:
        faults.record(request.config_file, fault)
    return Response(_reply(client, event, reply.context), reply.chore)


def _reply(client: Client, event: Event, context: str) -> bytes:
    return json.dumps(client.reply(event, context)).encode() + b"\n" if context else b""


def _parse(request: Request) -> tuple[Client, Event | None]:
    if request.client not in CLIENTS:
        raise RemnicError(f"remnic-hook was run for an unknown client, {request.client[:40]!r}.")
    client = CLIENTS[request.client]
    if not request.payload.strip():
        return client, None
    try:
        payload = json.loads(text_of(request.payload))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise RemnicError(f"{client.name} sent an event that is not a JSON object.")
    client = next((other for other in CLIENTS.values() if other.recognises(payload)), client)
    if not (event := client.parse_event(payload)):
        return client, None
    # Without a session's id, one event must not silence another.
    return client, replace(
        event,
        client=client.name,
        session=printable(event.session[:200]) or f"unnamed {time.time_ns()}",
        subagent=printable(event.subagent[:200]),
    )
