"""The per-user daemon. It keeps the model and indexes warm, and holds nothing else."""

import fcntl
import importlib
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from remnic.hooks.control import LOCK_NAME, PING
from remnic.hooks.entry import ANSWERED, SOCKET_NAME

_TICK_S = 0.5
_SLOWEST_SENDER_S = 5


def main(data_folder: Path, config_file: Path | None) -> None:
    os.umask(0o077)
    os.environ.pop("REMNIC_CONFIG_PATH", None)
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
        self._footing = self._present_footing()
        self._last_request = time.monotonic()
        self._stopping = False
        self._chores = threading.Lock()

    def serve(self, listener: socket.socket) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        # Before any thread starts: two that import at once can see each other's half-made modules.
        importlib.import_module("remnic.hooks.handler")
        listener.settimeout(_TICK_S)
        threading.Thread(target=self._preload, daemon=True).start()
        workers: list[threading.Thread] = []
        while not self._stopping:
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                self._stopping |= self._is_idle() or self._present_footing() != self._footing
                continue
            if self._present_footing() != self._footing:
                connection.close()  # the hook answers by itself, with the new code
                break
            self._last_request = time.monotonic()
            workers = [worker for worker in workers if worker.is_alive()]
            workers.append(threading.Thread(target=self._handle, args=[connection], daemon=True))
            workers[-1].start()
        listener.close()
        if self._present_footing()[0] == self._footing[0]:
            self._socket_path.unlink(missing_ok=True)
        deadline = time.monotonic() + 1
        for worker in workers:
            worker.join(max(deadline - time.monotonic(), 0))
        os._exit(0)

    def _present_footing(self) -> list[object]:
        """Identify the socket and the installed code. Either changes when it is time to leave."""
        footing: list[object] = []
        for path in (self._socket_path, __file__):
            try:
                info = os.stat(path)
                footing.append((info.st_ino, info.st_mtime_ns))
            except OSError:
                footing.append(None)
        return footing

    def _is_idle(self) -> bool:
        from remnic.config import Config, load_user_config
        from remnic.errors import RemnicError

        try:
            minutes = load_user_config(self._config_file).idle_minutes
        except RemnicError:
            minutes = Config.idle_minutes
        return time.monotonic() - self._last_request > 60 * minutes

    def _preload(self) -> None:
        from remnic.config import load_user_config
        from remnic.errors import RemnicError
        from remnic.text.model import load_model

        with suppress(RemnicError):
            load_model(load_user_config(self._config_file))

    def _handle(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection:
            from remnic.hooks.handler import Request, respond

            connection.settimeout(_SLOWEST_SENDER_S)
            with connection.makefile("rb") as stream:
                client, config, expires, payload = stream.read().split(b"\0", 3)
            if client.decode() == PING:
                self._preload()
                connection.sendall(ANSWERED)
                return
            if time.time() > float(expires):
                return  # the hook has stopped waiting, and has handled the event itself
            config_file = Path(os.fsdecode(config)) if config else None
            response = respond(Request(client.decode(), config_file, payload, float(expires)))
            connection.sendall(ANSWERED + response.output)
            connection.close()
            if response.chore and self._chores.acquire(blocking=False):
                try:
                    response.chore()
                finally:
                    self._chores.release()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2] else None)
