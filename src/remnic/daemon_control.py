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


def connect_or_start(
    data_folder: Path, config_file: Path | None, deadline: float
) -> _socket.socket:
    make_data_folder(data_folder)
    return daemon_socket.connect_or_start(str(data_folder), str(config_file or ""), deadline)


def launch_job(*arguments: Path | str) -> Process:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "remnic.daemon.background", *arguments],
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
