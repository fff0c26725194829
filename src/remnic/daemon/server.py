"""The per-user daemon. It keeps the model and indexes warm, and holds nothing else."""

import fcntl
import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from remnic.daemon_control import LOCK_NAME
from remnic.daemon_socket import SOCKET_NAME

_TICK_S = 0.5


def main(data_folder: Path, config_file: Path | None) -> None:
    os.umask(0o077)
    os.closerange(3, 1024)  # a client waits for every pipe that it gave its hook
    gc.disable()  # the imports make many objects and no garbage
    os.environ.pop("REMNIC_CONFIG_PATH", None)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it scans every installed package
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its helper threads spin after every search
    lock = (data_folder / LOCK_NAME).open("a")
    if not _acquire(lock.fileno()):
        return
    lock.truncate(0)
    print(os.getpid(), file=lock, flush=True)
    # Listen before the slow imports, so that hooks can queue up meanwhile.
    os.chdir(data_folder)
    Path(SOCKET_NAME).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET_NAME)
    listener.listen(128)
    os.chdir("/")
    Daemon(data_folder / SOCKET_NAME, config_file).serve(listener)


def _acquire(lock: int) -> bool:
    for _ in range(10):  # a caller that only looks at the lock holds it for a moment
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.01)
    return False


class Daemon:
    def __init__(self, socket_path: Path, config_file: Path | None) -> None:
        self._socket_path = socket_path
        self._config_file = config_file
        self._identity_at_start = self._identity()
        self._stopping = False

    def serve(self, listener: socket.socket) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        # Before any thread starts: two that import at once can see each other's half-made modules.
        from remnic.daemon.connections import Connections
        from remnic.daemon.scheduler import Scheduler

        gc.freeze()
        gc.enable()
        connections, scheduler = Connections(self._config_file), Scheduler(self._config_file)
        listener.settimeout(_TICK_S)
        threading.Thread(target=connections.preload, daemon=True).start()
        workers: list[threading.Thread] = []
        while not self._stopping:
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                is_idle = (
                    time.monotonic() - connections.last_request > 60 * connections.idle_minutes()
                )
                self._stopping |= self._identity() != self._identity_at_start
                if not self._stopping:
                    scheduler.tick()
                    self._stopping |= is_idle and not scheduler.has_work
                continue
            if self._identity() != self._identity_at_start:
                connection.close()  # the hook answers by itself, with the new code
                break
            workers = [worker for worker in workers if worker.is_alive()]
            workers.append(
                threading.Thread(target=connections.handle, args=[connection], daemon=True)
            )
            workers[-1].start()
        listener.close()
        scheduler.stop()
        connections.end_mcp_sessions()
        if self._identity()[0] == self._identity_at_start[0]:
            self._socket_path.unlink(missing_ok=True)
        deadline = time.monotonic() + 1
        for worker in workers:
            worker.join(max(deadline - time.monotonic(), 0))
        os._exit(0)

    def _identity(self) -> list[object]:
        """Identify the socket and the installed code. Either changes when it is time to leave."""
        stamps: list[object] = []
        for path in (self._socket_path, __file__):
            try:
                info = os.stat(path)
                stamps.append((info.st_ino, info.st_mtime_ns))
            except OSError:
                stamps.append(None)
        return stamps


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2] else None)
