"""`remnic-hook CLIENT [--config FILE]`: pass stdin to the daemon and print its answer.

This runs on every prompt and file access, so it imports only what the interpreter has loaded
already, and two small C modules. It always exits 0: exit code 2 would swallow the user's prompt.
"""

import _socket
import _thread
import os
import sys
import time

from remnic import __version__

SOCKET_NAME = f"daemon-{__version__}.sock"
FAULT_LOG = "hook-faults.log"
ANSWERED = b"+"
DAEMON_WAIT_S = 1.2
GIVE_UP_S = 1.8
_LARGEST_EVENT = 64_000_000


last_words = b""
"""What to print if time runs out."""
_data_folder_in_use = ""
_printing = _thread.allocate_lock()


def main() -> None:
    try:
        _thread.start_new_thread(_give_up, ())
        _print(_answer(time.monotonic() + DAEMON_WAIT_S))
    finally:
        os._exit(0)  # also skips the interpreter's shutdown, which takes longer than the hook


def _print(answer: bytes) -> None:
    if _printing.acquire(timeout=0.1):  # never released: a hook answers once
        while answer:
            answer = answer[os.write(1, answer) :]


def _give_up() -> None:
    time.sleep(GIVE_UP_S)
    try:
        _print(last_words)
        if _data_folder_in_use:
            path = os.path.join(_data_folder_in_use, FAULT_LOG)
            line = time.strftime("%Y-%m-%dT%H:%M:%SZ A hook ran out of time.\n", time.gmtime())
            os.write(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), line.encode())
    finally:
        os._exit(0)


def _answer(deadline: float) -> bytes:
    global _data_folder_in_use
    arguments = [
        part
        for argument in sys.argv[1:]
        for part in argument.replace("--config=", "--config\0").split("\0")
    ]
    is_named = "--config" in arguments[:-1]
    config = config_path(arguments.pop(arguments.index("--config") + 1) if is_named else "")
    client = next((argument for argument in arguments if argument[:1] != "-"), "")
    payload = sys.stdin.buffer.read(_LARGEST_EVENT)
    if os.environ.get("REMNIC_HOOKS") == "off":  # in the program that distils
        return b""
    tried = False
    try:
        _data_folder_in_use = data_folder(config)
        connection = connect(_data_folder_in_use)
        tried = True
        return exchange(connection, client, config, payload, deadline)
    except Exception:  # whatever went wrong, the slow path finds it again and logs it
        from remnic.hooks.fallback import answer_slowly

        return answer_slowly(client, config, payload, deadline, daemon_failed=tried)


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
        if (key := text.rfind('"dataDir"')) >= 0:
            from _json import scanstring

            folder = scanstring(text, text.index('"', key + len('"dataDir"')) + 1)[0]
    return os.path.join(os.path.dirname(path), os.path.expanduser(folder))


def connect(folder: str) -> _socket.socket:
    """Connect from inside the folder, since a socket's path can have only about 100 bytes."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(DAEMON_WAIT_S)
        os.chdir(folder)
        if os.stat(SOCKET_NAME).st_uid != os.getuid():
            raise PermissionError("the socket belongs to another user")
        connection.connect(SOCKET_NAME)
    except OSError:
        connection.close()
        raise
    return connection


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
