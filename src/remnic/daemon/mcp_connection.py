"""The server's side of `remnic mcp`. Each connection has its own thread, folder and context."""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import anyio

from remnic.daemon_socket import CONTEXT
from remnic.mcp.lines import serve_lines
from remnic.mcp.server import build_server
from remnic.mcp.stdio import caller_in
from remnic.scope.resolve import location_from_json, location_to_json


def serve_connection(
    connection: socket.socket, greeting: bytes, on_request: Callable[[], None] = lambda: None
) -> None:
    _, config, folder, session, context = map(os.fsdecode, greeting.rstrip(b"\n").split(b"\0"))
    caller = caller_in(config, folder, session)
    caller.context = told = location_from_json(json.loads(context or "null"))
    connection.setblocking(False)

    async def lines() -> AsyncIterator[bytes]:
        parts: list[bytes] = []
        with suppress(OSError):
            while chunk := await asyncio.get_running_loop().sock_recv(connection, 65536):
                on_request()
                *whole, rest = chunk.split(b"\n")
                for line in whole:
                    yield b"".join([*parts, line])
                    parts.clear()
                parts.append(rest)

    async def send(line: bytes) -> None:
        nonlocal told
        if caller.context != told:
            told = caller.context
            line = CONTEXT + json.dumps(location_to_json(told)).encode() + b"\n" + line
        with suppress(OSError):
            await asyncio.get_running_loop().sock_sendall(connection, line)

    with connection:
        anyio.run(serve_lines, build_server(lambda _: caller, one_client=True), lines(), send)
