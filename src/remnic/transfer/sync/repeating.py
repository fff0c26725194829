"""The syncs that the daemon repeats."""

from pathlib import Path
from typing import NamedTuple

from remnic import registry
from remnic.store.routing import Stores

_WANTED = "sync-wanted"


class Repeated(NamedTuple):
    folder: Path
    project: str | None
    """A fingerprint, or None for the whole store."""


def repeated(stores: Stores) -> list[Repeated]:
    records = stores.local.records(registry.SYNC_KEPT).values()
    return [Repeated(Path(record["folder"]), record["project"]) for record in records]


def start(stores: Stores, sync: Repeated) -> None:
    """A project's file has one content, so a sync of it and one of all cannot share a folder."""
    for other in repeated(stores):
        if other.folder == sync.folder and None in (other.project, sync.project):
            stop(stores, other)
    record = {"folder": str(sync.folder), "project": sync.project}
    stores.local.set_record(registry.SYNC_KEPT, registry.digest_of(*sync), record)


def stop(stores: Stores, sync: Repeated) -> None:
    stores.local.set_record(registry.SYNC_KEPT, registry.digest_of(*sync), None)


def ask_for_a_round(stores: Stores) -> None:
    if repeated(stores):
        (stores.config.data_dir / _WANTED).touch()


def take_request(stores: Stores) -> bool:
    if is_wanted := (request := stores.config.data_dir / _WANTED).exists():
        request.unlink(missing_ok=True)
    return is_wanted
