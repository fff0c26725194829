"""The daemon's side of a connection, and all else in it that needs the slow imports."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from remnic import deadline
from remnic.config import Config, load_user_config
from remnic.errors import RemnicError
from remnic.hooks.control import PING
from remnic.hooks.entry import ANSWERED
from remnic.hooks.handler import Request, respond
from remnic.text.model import load_model

_SLOWEST_SENDER_S = 5


class Connections:
    def __init__(self, config_file: Path | None) -> None:
        self._config_file = config_file

    def idle_minutes(self) -> float:
        try:
            return load_user_config(self._config_file).idle_minutes
        except RemnicError:
            return Config.idle_minutes

    def preload(self) -> None:
        with suppress(RemnicError):
            load_model(load_user_config(self._config_file))

    def handle(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection:
            connection.settimeout(_SLOWEST_SENDER_S)
            with connection.makefile("rb") as stream:
                client, config, expires, payload = stream.read().split(b"\0", 3)
            if client.decode() == PING:
                self.preload()
                connection.sendall(ANSWERED)
                return
            if time.time() > float(expires):
                return  # the hook has stopped waiting, and has handled the event itself
            config_file = Path(os.fsdecode(config)) if config else None
            with deadline.within(float(expires) - time.time()):
                response = respond(Request(client.decode(), config_file, payload))
            connection.sendall(ANSWERED + response.output)
            connection.close()
            if response.chore:
                with suppress(RemnicError):
                    response.chore()
