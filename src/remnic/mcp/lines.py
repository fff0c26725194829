"""Serve the SDK's server on a stream of lines. Its own transport drops a line that is not JSON."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage

from remnic.decoding import text_of, well_formed

_LAST_ANSWERS_S = 10


async def serve_lines(
    server: Server[Any], lines: AsyncIterable[bytes], send: Callable[[bytes], Awaitable[None]]
) -> None:
    """The SDK holds a client to the protocol that it opened with. `initialize` starts afresh."""
    rest, first = aiter(lines), b""
    while first := await _serve_until_initialize(server, _after(first, rest), send):
        pass


async def _after(first: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield first
    async for line in rest:
        yield line


async def _serve_until_initialize(
    server: Server[Any], lines: AsyncIterable[bytes], send: Callable[[bytes], Awaitable[None]]
) -> bytes:
    again = b""
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](8)
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage](8)
    unanswered: set[object] = set()

    async def read() -> None:
        nonlocal again
        has_discovered = False
        async with to_server:
            async for line in lines:
                if not (text := text_of(line).strip()):
                    continue
                try:
                    # JavaScript clients cut strings in the middle of an emoji.
                    whole = well_formed(json.dumps(json.loads(text), ensure_ascii=False))
                    message = types.jsonrpc_message_adapter.validate_json(whole, by_name=False)
                except (ValueError, RecursionError):
                    await outgoing.send(SessionMessage(_refusal(text)))
                    continue
                if isinstance(message, types.JSONRPCRequest):
                    if has_discovered and message.method == "initialize":
                        again = line
                        break
                    has_discovered |= message.method == "server/discover"
                    unanswered.add(message.id)
                elif getattr(message, "method", "") == "notifications/cancelled":
                    unanswered.discard((getattr(message, "params", None) or {}).get("requestId"))
                await to_server.send(SessionMessage(message))
            with anyio.move_on_after(_LAST_ANSWERS_S):  # the SDK cancels calls when input ends
                while unanswered:
                    await anyio.sleep(0.01)

    async def write() -> None:
        async for reply in from_server:
            text = reply.message.model_dump_json(by_alias=True, exclude_unset=True)
            await send(text.encode() + b"\n")
            unanswered.discard(getattr(reply.message, "id", None))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(read)
        tasks.start_soon(write)
        async with outgoing:
            await server.run(incoming, outgoing, server.create_initialization_options())
    return again


def _refusal(text: str) -> types.JSONRPCError:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        error = types.ErrorData(code=types.PARSE_ERROR, message="The line is not JSON.")
        return types.JSONRPCError(jsonrpc="2.0", id=None, error=error)
    id_ = given.get("id") if isinstance(given, dict) else None
    error = types.ErrorData(code=types.INVALID_REQUEST, message="That is not a JSON-RPC request.")
    return types.JSONRPCError(
        jsonrpc="2.0", id=id_ if type(id_) in (int, str) else None, error=error
    )
