"""A client's bytes to an event, and a reply to the client's bytes. It imports nothing slow."""

import json
import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from remnic.connectors import NAMES
from remnic.connectors.wiring import client_named
from remnic.decoding import text_of
from remnic.errors import RemnicError
from remnic.events import Event
from remnic.text.display import printable


def parse(client_name: str, payload: bytes) -> Event | None:
    if client_name not in NAMES:
        raise RemnicError(f"remnic-hook was run for an unknown client, {client_name[:40]!r}.")
    if not payload.strip():
        return None
    try:
        fields = json.loads(text_of(payload))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise RemnicError(f"{client_name} sent an event that is not a JSON object.")
    # Cursor also runs the hooks in Claude Code's config.
    client = client_named("cursor" if "cursor_version" in fields else client_name)
    if not (event := client.parse_event(fields)):
        return None
    path = Path(event.hook.transcript)
    past = (
        partial(client.transcript_at, path)
        if client.transcript_at and os.path.isfile(path)
        else None
    )
    return replace(
        event,
        client=client.name,
        hook=event.hook._replace(
            tells_the_user=bool(client.message_key), has_a_model=bool(client.model_call), past=past
        ),
        # Without a session's id, one event must not silence another.
        session=printable(event.session[:200]) or f"unnamed {time.time_ns()}",
        subagent=printable(event.subagent[:200]),
    )


def output(event: Event, context: str, for_the_user: str = "") -> bytes:
    client = client_named(event.client)
    reply = client.reply(event, context) if context else {}
    if for_the_user and client.message_key:
        reply[client.message_key] = for_the_user
    return json.dumps(reply).encode() + b"\n" if reply else b""
