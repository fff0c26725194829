"""Start, stop and look at the daemon of a data folder."""

import _socket
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

from remnic import daemon_socket
from remnic.files import make_data_folder

LOCK_NAME = daemon_socket.SOCKET_NAME.removesuffix(".sock") + ".lock"
HAS_SOCKETS = hasattr(_socket, "AF_UNIX")
Process = subprocess.Popen[bytes]
_POLL_S = 0.005
_RESPAWN_S = 0.4


def connect_or_start(
    data_folder: Path, config_file: Path | None, deadline: float
) -> _socket.socket:
    """Racing callers may each start one; all but the one that gets the lock leave at once."""
    make_data_folder(data_folder)
    next_start = 0.0
    while True:
        try:
            return daemon_socket.connect(str(data_folder))
        except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
            if time.monotonic() > deadline or not os.access(data_folder, os.W_OK):
                raise
        if time.monotonic() >= next_start and running_pid(data_folder) is None:
            next_start = time.monotonic() + _RESPAWN_S
            launch("server", data_folder, config_file or "")
        time.sleep(_POLL_S)


def launch(module: str, *arguments: Path | str) -> Process:
    return subprocess.Popen(
        # -P: a module in the user's repository must never be imported in place of ours.
        [sys.executable, "-P", "-m", f"remnic.daemon.{module}", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )


def running_pid(data_folder: Path) -> int | None:
    """Return the id of the process that holds the daemon's lock. A stale file holds no lock."""
    try:
        import fcntl

        with (data_folder / LOCK_NAME).open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(lock.read() or 0) or None
    except (ImportError, OSError):
        pass
    return None


def answers(data_folder: Path, config_file: Path | None, patience: float) -> bool:
    """Start the daemon if none is running, and tell whether it answers in time."""
    deadline = time.monotonic() + patience
    try:
        with chdir(os.curdir):  # connecting changes the working folder
            connection = connect_or_start(data_folder, config_file, deadline)
        daemon_socket.exchange(
            connection, daemon_socket.PING, str(config_file or ""), b"", deadline
        )
    except OSError:
        return False
    return True


def stop(data_folder: Path) -> None:
    """Ask the daemon to leave, and kill it if it is stuck. It holds nothing that could be lost."""
    if not HAS_SOCKETS:
        return
    for request in (signal.SIGTERM, signal.SIGKILL):
        if not (pid := running_pid(data_folder)):
            return
        with suppress(ProcessLookupError):
            os.kill(pid, request)
        deadline = time.monotonic() + 2
        while running_pid(data_folder) == pid and time.monotonic() < deadline:
            time.sleep(_POLL_S)
