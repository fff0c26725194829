"""Start the background process when there is work for it."""

import math
import time
from contextlib import suppress
from pathlib import Path

from remnic.capture.distilling import jobs
from remnic.config import load_user_config
from remnic.errors import RemnicError
from remnic.hooks import control
from remnic.workspace import open_workspace

_LOOK_EVERY_S = 1
_REST_AFTER_A_FAULT_S = 600


class Scheduler:
    def __init__(self, config_file: Path | None) -> None:
        self._config_file = config_file
        self._worker: control.Process | None = None
        self._next_look = 0.0
        self._due = math.inf

    @property
    def has_work(self) -> bool:
        """Whether the daemon should stay, though it is idle."""
        return self._worker is not None or self._due < math.inf

    def tick(self) -> None:
        if time.monotonic() < self._next_look or (self._worker and self._worker.poll() is None):
            return
        has_failed = bool(self._worker and self._worker.returncode)
        self._next_look = time.monotonic() + (
            _REST_AFTER_A_FAULT_S if has_failed else _LOOK_EVERY_S
        )
        self._worker, self._due = None, math.inf
        with suppress(RemnicError, OSError):
            if load_user_config(self._config_file).distill and not has_failed:
                self._due = jobs.next_due(open_workspace(self._config_file, None))
            if self._due <= time.time():
                self._worker = control.launch("background", self._config_file or "")

    def stop(self) -> None:
        if self._worker:
            self._worker.terminate()
