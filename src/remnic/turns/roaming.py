"""Tell which repository a session that began above several of them is working in."""

import os
from collections.abc import Sequence
from pathlib import Path

from remnic.events import Event, ToolRan
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.turns.shell import shell_effects

_MOST_PATHS = 50


def checkout_worked_in(event: Event, areas: Sequence[Path]) -> Checkout | None:
    """Return the repository under `areas` whose file a call touched, or in which it ran."""
    if not isinstance(call := event.what, ToolRan):
        return None
    folder = event.folder / call.folder
    shell = shell_effects(call.command, folder)
    ran_in = [shell.ran_in] if call.command and shell.ran_in else []
    paths: list[str | Path] = [
        *call.edited,
        *call.read,
        *shell.read,
        *call.searched,
        *ran_in,
        *shell.named,
    ]
    for path in (Path(os.path.normpath(folder / path)) for path in paths[:_MOST_PATHS]):
        if any(map(path.is_relative_to, areas)) and (checkout := checkout_holding(path)):
            return checkout
    return None
