"""Reach the daemon. Every hook and every `remnic mcp` runs this, so it imports next to nothing."""

import _socket
import os
import sys
import time

from remnic import __version__

SOCKET_NAME = f"daemon-{__version__}.sock"
FAULT_LOG = "hook-faults.log"
ANSWERED = b"+"
MCP, PING = "mcp", "ping"
"""What a connection that is no hook's gives in place of a client's name."""
CONTEXT = b"#"
"""Starts a line from the daemon that is for the pipe: the context that the client has declared."""
START_S = 10
_CONNECT_S, _POLL_S, _RESPAWN_S = 1.2, 0.004, 0.8


def config_path(given: str) -> str:
    config = given or os.environ.get("REMNIC_CONFIG_PATH", "")
    return config and os.path.abspath(os.path.expanduser(config))


def data_folder(config: str) -> str:
    """Find `dataDir` without `json`, whose import costs more than the rest of the hook.

    A wrong guess costs only time: every request names its config, and the daemon reads that.
    """
    path = config or os.path.expanduser("~/.config/remnic/config.json")
    folder = "~/.local/share/remnic"
    if os.path.isfile(path):
        with open(path, "rb") as file:
            text = file.read().decode(errors="replace")
        if (key := text.lower().rfind('"datadir"')) >= 0:
            from _json import scanstring

            folder = scanstring(text, text.index('"', key + len('"dataDir"')) + 1)[0]
    return os.path.join(os.path.dirname(path), os.path.expanduser(folder))


def connect(folder: str) -> _socket.socket:
    """Connect from inside the folder, since a socket's path can have only about 100 bytes."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(_CONNECT_S)
        os.chdir(folder)
        if os.stat(SOCKET_NAME).st_uid != os.getuid():
            raise PermissionError("the socket belongs to another user")
        connection.connect(SOCKET_NAME)
    except OSError:
        connection.close()
        raise
    return connection


def connect_or_start(folder: str, config: str, deadline: float) -> _socket.socket:
    """Racing callers may each start one; all but the one that gets the lock leave at once."""
    next_start = 0.0
    while True:
        try:
            return connect(folder)
        except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
            if time.monotonic() > deadline or not os.access(folder, os.W_OK):
                raise
        if time.monotonic() >= next_start:
            next_start = time.monotonic() + _RESPAWN_S
            # -P: a module in the user's repository must never be imported in place of ours.
            command = [sys.executable, "-P", "-m", "remnic.daemon.server", folder, config]
            quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
            os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet, setsid=True)
        time.sleep(_POLL_S)


def exchange(
    connection: _socket.socket, client: str, config: str, payload: bytes, deadline: float
) -> bytes:
    """Send one request and return the answer. Raises OSError if none comes by the deadline."""
    answer = b""
    try:
        expires = time.time() + deadline - time.monotonic()
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        connection.sendall(os.fsencode(f"{client}\0{config}\0{expires}\0") + payload)
        connection.shutdown(_socket.SHUT_WR)
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        while chunk := connection.recv(65536):
            answer += chunk
    finally:
        connection.close()
    if not answer.startswith(ANSWERED):
        raise ConnectionError("the daemon gave no answer")
    return answer[1:]


def greeted(connection: _socket.socket, greeting: bytes) -> _socket.socket:
    try:
        connection.settimeout(START_S)
        connection.sendall(greeting)
        if connection.recv(1) != ANSWERED:
            raise ConnectionError("the daemon is leaving")
    except OSError:
        connection.close()
        raise
    return connection
