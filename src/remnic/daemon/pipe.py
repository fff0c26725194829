"""`remnic mcp`: pass lines between a client and the daemon, and outlive that daemon.

It keeps what a new daemon needs to go on: the handshake, the declared context, and the requests
without an answer. Those are sent again, which is safe because every tool can be repeated.
Like the hook's entry, it imports next to nothing.
"""

import _json
import _socket
import os
import select
import sys

from remnic import daemon_socket
from remnic.daemon_socket import CONTEXT, MCP, greeted

_SILENCE_S = 10
_MOST_LOSSES = 2

_STATE = "REMNIC_PIPE_STATE"


class _PlainJson:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


_scan = _json.make_scanner(_PlainJson)  # type: ignore[arg-type]


def _head_of(line: bytes) -> tuple[object, object]:
    """Return a message's id and method. What is wrong with a line is the server's to say."""
    try:
        message = _scan(line.decode().lstrip("\ufeff \t"), 0)[0]
        method = message.get("method")
        is_cancelling = method == "notifications/cancelled"
        id_ = message["params"]["requestId"] if is_cancelling else message.get("id")
    except Exception:
        return None, None
    return id_ if type(id_) in (int, str) else None, method


def serve(config: str, folder: str) -> None:
    config = daemon_socket.config_path(config)
    if "${" in folder:  # Cursor does not always fill in ${workspaceFolder}
        folder = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
        folder = folder if os.path.isdir(folder) else ""
    try:
        folder = os.path.abspath(folder)
    except FileNotFoundError:
        folder = "/"
    session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    if hasattr(_socket, "AF_UNIX"):
        Pipe(config, folder, session).run()
    else:
        from remnic.mcp.stdio import serve_stdio

        serve_stdio(config, folder, session)


class Pipe:
    def __init__(self, config: str, folder: str, session: str) -> None:
        self._config, self._folder, self._session = config, folder, session
        self._code = _code_stamp()
        self._server: _socket.socket | None = None
        self._serves_itself = False
        self._losses = 0
        self._context = b""
        self._from_client, self._from_server, self._to_server = (
            bytearray(),
            bytearray(),
            bytearray(),
        )
        self._handshake: list[bytes] = []
        self._waiting: dict[object, bytes] = {}
        self._repeated: set[object] = set()
        """The ids of requests that the client has had its answer to."""

    def run(self) -> None:
        self._take_over()
        is_open = True
        while is_open or self._server:
            if self._to_server and not self._server:
                self._connect()
            server = [self._server.fileno()] if self._server else []
            readable, writable, _ = select.select(
                [0, *server] if is_open else server,
                server if self._to_server else [],
                [],
                _SILENCE_S if self._waiting or self._serves_itself else None,
            )
            if 0 in readable:
                chunk = os.read(0, 1 << 20)
                is_open = bool(chunk)
                self._read_client(chunk or b"\n" * bool(self._from_client))
                if not is_open and self._to_server and not self._server:
                    self._connect()
            try:
                self._exchange(bool(set(server) & set(readable)), is_open)
                if not (readable or writable):
                    self._check_pulse()
            except OSError:
                self._lose_server()
                if self._waiting:
                    self._connect()

    def _exchange(self, has_news: bool, is_open: bool) -> None:
        if not (server := self._server):
            return
        if has_news:
            if not (chunk := server.recv(1 << 20)):
                raise ConnectionResetError
            self._read_server(chunk)
        if self._to_server:
            try:
                del self._to_server[: server.send(self._to_server)]
            except BlockingIOError:
                return
        if not (is_open or self._to_server):
            server.shutdown(_socket.SHUT_WR)

    def _read_client(self, chunk: bytes) -> None:
        for line in _whole_lines(self._from_client, chunk):
            id_, method = _head_of(line)
            if method == "notifications/cancelled":
                self._waiting.pop(id_, None)
            elif method and id_ is not None:
                self._waiting[id_] = line
            self._to_server += line + b"\n"

    def _read_server(self, chunk: bytes) -> None:
        for line in _whole_lines(self._from_server, chunk):
            if line.startswith(CONTEXT):
                self._context = line[1:]
                continue
            id_, method = _head_of(line)
            if id_ in self._repeated and not method:
                self._repeated.remove(id_)
                continue
            request = b"" if method else self._waiting.pop(id_, b"")
            if (
                b"initialize" in request
                and _head_of(request)[1] == "initialize"
                and b'"result"' in line
            ):
                self._handshake = [
                    request,
                    b'{"jsonrpc":"2.0","method":"notifications/initialized"}',
                ]
            self._losses = 0
            _print(line)

    def _check_pulse(self) -> None:
        """A slow call may go on, but not in a daemon that answers nobody."""
        from remnic.daemon.pipe_fallback import daemon_answers

        if self._serves_itself:
            if not self._waiting and daemon_answers(self._config, patience=1):
                self._hand_over()  # which lets go of the model
        elif not daemon_answers(self._config):
            self._serves_itself = True
            raise TimeoutError

    def _lose_server(self) -> None:
        if self._server:
            self._server.close()
        self._server, self._from_server = None, bytearray()
        self._losses += bool(self._waiting)
        if self._losses > _MOST_LOSSES:
            import json

            error = {"code": -32603, "message": "Remnic stopped during this call. Try it again."}
            for id_ in self._waiting:
                _print(json.dumps({"jsonrpc": "2.0", "id": id_, "error": error}).encode())
            self._waiting, self._losses = {}, 0
        self._to_server[:] = b"".join(line + b"\n" for line in self._waiting.values())

    def _connect(self) -> None:
        if _code_stamp() not in (self._code, None):
            self._hand_over()
        greeting = os.fsencode(f"{MCP}\0{self._config}\0{self._folder}\0{self._session}\0")
        greeting += self._context + b"\n"
        server = None
        if not self._serves_itself:
            try:
                server = greeted(
                    daemon_socket.connect(daemon_socket.data_folder(self._config)), greeting
                )
            except TimeoutError:
                self._serves_itself = True
            except Exception:  # whatever it was, the slow path finds it again
                pass
        if not server:
            from remnic.daemon.pipe_fallback import new_daemon, own_server

            server = None if self._serves_itself else new_daemon(self._config, greeting)
            self._serves_itself = not server
            server = server or own_server(greeting)
        server.setblocking(False)
        self._server, self._repeated = server, {_head_of(line)[0] for line in self._handshake[:1]}
        self._to_server[:0] = b"".join(line + b"\n" for line in self._handshake)

    def _hand_over(self) -> None:
        """Start afresh in this process. After an upgrade, it may not know its daemon's name."""
        import tempfile

        with tempfile.TemporaryFile(buffering=0) as state:
            unsent = self._to_server + self._from_client
            state.write(b"\0".join([self._context, b"\n".join(self._handshake), unsent]))
            os.set_inheritable(state.fileno(), True)
            options = ["-C", self._folder, "--config", self._config]
            command = [sys.executable, "-P", "-m", "remnic", "mcp", *options]
            os.execve(sys.executable, command, os.environ | {_STATE: str(state.fileno())})

    def _take_over(self) -> None:
        if descriptor := os.environ.pop(_STATE, None):
            with open(int(descriptor), "rb") as state:
                state.seek(0)
                self._context, handshake, unsent = state.read().split(b"\0", 2)
            self._handshake = handshake.splitlines()
            self._read_client(unsent)


def _whole_lines(unfinished: bytearray, chunk: bytes) -> list[bytes]:
    *lines, rest = chunk.split(b"\n")
    if lines:
        lines[0] = bytes(unfinished) + lines[0]
        unfinished.clear()
    unfinished += rest
    return lines


def _code_stamp() -> tuple[int, int] | None:
    try:
        return (info := os.stat(__file__)).st_ino, info.st_mtime_ns
    except OSError:
        return None


def _print(line: bytes) -> None:
    try:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(0)  # the client has gone
