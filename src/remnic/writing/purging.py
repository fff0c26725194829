"""Erase memories for good, and report wherever their text may remain."""

from collections.abc import Sequence
from dataclasses import dataclass

from remnic import registry
from remnic.errors import RemnicError
from remnic.memory import Memory, Space
from remnic.scope.names import Project
from remnic.store.protocol import Selection, Store
from remnic.store.routing import Stores


@dataclass(frozen=True)
class Purged:
    count: int
    remains: list[str]


def purge_memory(stores: Stores, store: Store, memory: Memory) -> Purged:
    store.erase([memory.id])
    holding_text = Selection(containing=memory.content)
    copies = [
        f"memory {other.id} in {other.namespace} holds the same text"
        for searched in dict.fromkeys([stores.local, store])
        for space in searched.spaces()
        for other in searched.select(space, holding_text)
    ]
    return Purged(1, [*copies, *_scrub(stores, [memory.id], store is not stores.local)])


def purge_spaces(stores: Stores, spaces: Sequence[Space]) -> Purged:
    ids = []
    for space in spaces:
        for store in stores.holding(space):
            with store.transaction(space):
                held = [memory.id for memory in store.select(space)]
                store.erase(held)
            ids += held
    return Purged(len(ids), _scrub(stores, ids, any(map(stores.is_shared, spaces))))


def purge_project(stores: Stores, project: Project) -> Purged:
    """Erase a project's memories on every branch, and the records that name it."""
    if not (spaces := registry.spaces_of(stores, project)):
        raise RemnicError(
            f"{project} has no memories.", fix="`remnic projects` lists those that do."
        )
    for key, pair in stores.local.records(registry.LINKS).items():
        if list(project) in pair:
            stores.local.set_record(registry.LINKS, key, None)
    for folder, seen in stores.local.records(registry.FOLDERS).items():
        others = [entry for entry in seen if entry["project"] != list(project)]
        if others != seen:
            stores.local.set_record(registry.FOLDERS, folder, others or None)
    return purge_spaces(stores, spaces)


def _scrub(stores: Stores, ids: Sequence[str], was_shared: bool) -> list[str]:
    remains = [
        f"{path} is a backup from before an upgrade"
        if path.suffix == ".backup"
        else f"{path} is in use by a reader, and is cleaned once that has finished"
        for path in (*stores.local.scrub(), *stores.sessions.scrub(ids))
    ]
    if was_shared:
        remains.append(
            "the team database keeps erased rows until VACUUM, and in its logs and backups"
        )
    return remains
