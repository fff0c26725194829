"""Slow work, in a process of its own: it cannot delay a hook, and outlives a killed daemon."""

import os
import signal
import sys
from pathlib import Path

from remnic.capture.distilling import jobs
from remnic.connectors.clients import model_command
from remnic.hooks import faults


def main(config_file: Path | None) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a model's CLI is ended too
    os.nice(10)
    try:
        jobs.distill(config_file, model_command, only_due=True)
    except Exception as error:
        faults.record(config_file, error)
        sys.exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1] else None)
