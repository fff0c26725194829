"""The daemon's side of a connection, and all else in it that needs the slow imports."""

import gc
import math
import os
import socket
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from remnic import deadline
from remnic.config import Config, load_user_config
from remnic.daemon_socket import ANSWERED, MCP, PING
from remnic.errors import RemnicError
from remnic.hooks.handler import Request, respond
from remnic.text.model import load_model

_SLOWEST_SENDER_S, _FIRST_ANSWER_S = 5, 2


class Connections:
    def __init__(self, config_file: Path | None) -> None:
        self._config_file = config_file
        self._importing = threading.Lock()
        self._has_answered = threading.Event()
        self._mcp: set[socket.socket] = set()
        self.last_request = time.monotonic()

    def idle_minutes(self) -> float:
        try:
            return load_user_config(self._config_file).idle_minutes
        except RemnicError:
            return Config.idle_minutes

    def preload(self, *, at_once: bool = False) -> None:
        """The hook that started the daemon is waiting, and goes first."""
        self._has_answered.wait(0 if at_once else _FIRST_ANSWER_S)
        import_module("remnic.session.tools")
        with suppress(RemnicError):
            load_model(load_user_config(self._config_file))

    def end_mcp_sessions(self) -> None:
        """Let each finish its call. Their pipes find the next daemon."""
        for connection in list(self._mcp):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)

    def _count_request(self) -> None:
        self.last_request = time.monotonic()

    def _serve_mcp(self, connection: socket.socket, greeting: bytes) -> None:
        self._has_answered.set()
        with self._importing:  # the SDK takes a second to import, which hooks must not wait for
            gc.disable()  # it makes many objects and no garbage
            try:
                from remnic.daemon.mcp_connection import serve_connection
            finally:
                gc.enable()

        self._mcp.add(connection)
        try:
            connection.sendall(ANSWERED)
            serve_connection(connection, greeting, self._count_request)
        finally:
            self._mcp.discard(connection)

    def handle(self, connection: socket.socket) -> None:
        self._count_request()
        with suppress(OSError, ValueError), connection:
            connection.settimeout(_SLOWEST_SENDER_S)
            with connection.makefile("rb") as stream:
                if stream.peek().startswith(f"{MCP}\0".encode()):
                    self._serve_mcp(connection, stream.readline())
                    return
                client, config, expires, payload = stream.read().split(b"\0", 3)
            if client.decode() == PING:
                self.preload(at_once=True)
                connection.sendall(ANSWERED)
                return
            left = float(expires) - time.time()
            config_file = Path(os.fsdecode(config)) if config else None
            request = Request(client.decode(), config_file, payload, is_late=left < 0)
            with deadline.within(math.inf if request.is_late else left):
                response = respond(request)
            self._has_answered.set()
            connection.sendall(ANSWERED + response.output)
            connection.close()
            if response.chore:
                with suppress(RemnicError):
                    response.chore()
