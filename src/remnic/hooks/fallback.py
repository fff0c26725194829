"""What a hook does when no daemon has answered: start one, or else do the work itself."""

import time
from contextlib import suppress
from pathlib import Path

from remnic.capture.requests import NOT_SAVED, fact_to_remember
from remnic.config import load_user_config
from remnic.deadline import within
from remnic.errors import RemnicError
from remnic.hooks import control, entry, wire

_TIME_TO_PRINT_S = 0.05


def _prepare_last_words(client: str, payload: bytes) -> None:
    """If time runs out, a "remember that" must not vanish without a word."""
    with suppress(RemnicError):
        event = wire.parse(client, payload)
        if event and event.kind == "prompt" and fact_to_remember(event.text):
            reason = "It ran out of time; remnic_memory_store can still save it."
            entry.last_words = wire.output(event, f"{NOT_SAVED} {reason}")


def answer_slowly(
    client: str, config: str, payload: bytes, deadline: float, *, daemon_failed: bool
) -> bytes:
    config_file = Path(config) if config else None
    _prepare_last_words(client, payload)
    gives_up = deadline - entry.DAEMON_WAIT_S + entry.GIVE_UP_S
    if control.HAS_SOCKETS and not daemon_failed:
        with suppress(OSError, RemnicError):
            data_folder = load_user_config(config_file).data_dir
            connection = control.connect_or_start(data_folder, config_file, deadline)
            # A new daemon gets all the time: starting its work over here could not overtake it.
            return entry.exchange(connection, client, config, payload, gives_up - _TIME_TO_PRINT_S)

    from remnic.hooks.handler import Request, respond

    with within(gives_up - time.monotonic()):
        return respond(Request(client, config_file, payload)).output
