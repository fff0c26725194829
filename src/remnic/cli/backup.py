"""backup."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from remnic.cli.invocation import Invocation
from remnic.dates import now
from remnic.errors import RemnicError


def backup(run: Invocation, path: Annotated[Path, Argument(help="A new file.")]) -> None:
    """Copy the local store. Safe while others write."""
    store = run.workspace().stores.local
    if path.is_dir():
        path /= f"remnic-{now():%Y%m%d-%H%M%S}.db"
    if path.exists():
        raise RemnicError(f"{path} exists.", fix="Name a new file.")
    if not path.absolute().parent.is_dir():
        raise RemnicError(f"The folder {path.parent} does not exist.")
    store.backup(path)
    run.result({"path": str(path.absolute())}, f"Backed up {store.path} to {path}.")
