"""What a hook does when no daemon has answered: start one, or else do the work itself."""

import time
from contextlib import suppress
from pathlib import Path

from remnic import daemon_control
from remnic.config import load_user_config
from remnic.daemon_socket import exchange
from remnic.deadline import within
from remnic.errors import RemnicError

_TIME_TO_PRINT_S = 0.05


def answer(
    client: str, config: str, payload: bytes, start_by: float | None, gives_up: float
) -> bytes:
    """`start_by` is None if a daemon is there and has not answered."""
    config_file = Path(config) if config else None
    if daemon_control.HAS_SOCKETS and start_by:
        with suppress(OSError, RemnicError):
            data_folder = load_user_config(config_file).data_dir
            connection = daemon_control.connect_or_start(data_folder, config_file, start_by)
            # A new daemon gets all the time: starting its work over here could not overtake it.
            return exchange(connection, client, config, payload, gives_up - _TIME_TO_PRINT_S)

    from remnic.hooks.handler import Request, respond

    with within(gives_up - time.monotonic()):
        return respond(Request(client, config_file, payload)).output
