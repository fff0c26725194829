"""Erase memories for good, and report wherever their text may remain."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from remnic import registry
from remnic.errors import RemnicError
from remnic.memory import DEFAULT, Memory, Space, original_of, space_of
from remnic.scope.names import Project
from remnic.store.routing import Stores
from remnic.store.sql import Store
from remnic.store.types import Selection
from remnic.writing.unwanted import Quotes, record_purge

_MOST_NAMED = 20


@dataclass(frozen=True)
class Purged:
    count: int
    remains: list[str]


def erase(store: Store, space: Space, ids: Sequence[str]) -> None:
    """Erase memories, and keep their ids so that they are not learned again."""
    with store.transaction(space):
        store.erase(ids)
        for id_ in ids:
            store.set_record(registry.PURGED, id_, registry.fingerprint(space))


def with_lost_versions(store: Store, id_: str) -> list[Memory]:
    """Return a memory, and its versions that lost a conflict in a sync."""
    held = store.get([id_])
    older = (
        m for space in store.spaces() for m in store.select(space, Selection(superseded_by=id_))
    )
    return [*held, *(memory for memory in older if original_of(memory) == id_)]


def purge_memory(stores: Stores, store: Store, memory: Memory) -> Purged:
    with store.transaction(space_of(memory)):
        has_moved = not store.get([memory.id])
        erase(
            store,
            space_of(memory),
            [memory.id, *(m.id for m in with_lost_versions(store, memory.id))],
        )
    searched = stores.all() if has_moved else list(dict.fromkeys([stores.local, store]))
    for other in searched:
        for moved in other.get([memory.id]):
            erase(other, space_of(moved), [moved.id])
    forget_quotes(stores, memory)
    was_shared = len(searched) > 1
    return Purged(1, [*_copies(searched, memory), *scrub(stores, [memory.id], was_shared)])


def forget_quotes(stores: Stores, memory: Memory) -> None:
    quotes = Quotes.of(memory.content)
    record_purge(stores.local, memory)
    stores.sessions.turns.drop_quoting(quotes.are_in)
    stores.sessions.turns.drop_requests(memory.project)
    stores.queue.drop_quoting(quotes.are_in, memory.session)


def _copies(searched: Sequence[Store], memory: Memory) -> list[str]:
    """Name the memories that hold the text or a part of it, as a note does that quotes a prompt."""
    quotes = Quotes.of(memory.content)
    copies = [
        f"memory {other.id} in {other.namespace} holds some of the same text"
        for store in searched
        for space in store.spaces()
        for other in store.select(space)
        if other.content == memory.content
        or quotes.are_in("\n".join([other.content, other.quote or "", *other.when]))
    ]
    if len(copies) > _MOST_NAMED:
        copies[_MOST_NAMED:] = [f"and so do {len(copies) - _MOST_NAMED:,} more"]
    return copies


def purge_spaces(stores: Stores, spaces: Sequence[Space], *, everywhere: bool) -> Purged:
    """Only `everywhere` tells the stores that sync with this one."""
    ids: list[str] = []
    for space in spaces:
        for store in stores.holding(space):
            with store.transaction(space):
                held = list(store.select(space))
                # Commits stay in git whatever we do, and `learn` must be able to start afresh.
                erase(store, space, [m.id for m in held if everywhere and m.source != "history"])
                store.erase([memory.id for memory in held])
            ids += (memory.id for memory in held)
        if space == DEFAULT:
            stores.sessions.turns.drop_quoting(lambda _: True)
            stores.queue.drop(lambda job: not job.project_scope)
        stores.ranks.drop(space)
        stores.queue.set_errors(space, Counter())
        stores.local.set_record(registry.PROJECTS_PURGED, registry.fingerprint(space), time.time())
    remains = scrub(stores, ids, any(map(stores.is_shared, spaces)))
    for key in () if everywhere else stores.local.records(registry.SYNC_LEDGERS):
        if key.split()[0] in map(registry.fingerprint, spaces):  # or it would report them as gone
            stores.local.set_record(registry.SYNC_LEDGERS, key, None)
    return Purged(len(ids), remains)


def purge_project(stores: Stores, project: Project, *, everywhere: bool) -> Purged:
    """Erase a project's memories on every branch, and the records that name it."""
    spaces = registry.spaces_of(stores, project)
    had_sessions = stores.sessions.forget_project(project.name or "", registry.key_of(project))
    had_sessions |= stores.queue.drop(lambda job: job.project == project.name)
    if not spaces and not had_sessions:
        raise RemnicError(
            f"{project} has no memories.", fix="`remnic projects` lists those that do."
        )
    local = stores.local
    local.set_record(registry.PROJECTS_PURGED, registry.fingerprint(project.space()), time.time())
    for key, pair in local.records(registry.LINKS).items():
        if list(project) in pair:
            local.set_record(registry.LINKS, key, None)
    for key, context in local.records(registry.CONTEXTS).items():
        if context.get("project") == list(project):
            local.set_record(registry.CONTEXTS, key, None)
    for folder, seen in local.records(registry.FOLDERS).items():
        others = [entry for entry in seen if entry["project"] != list(project)]
        if others != seen:
            local.set_record(registry.FOLDERS, folder, others or None)
    for key in local.records(registry.IMPORTED):
        if key.startswith(registry.fingerprint(project.space())):
            local.set_record(registry.IMPORTED, key, None)
    # Or the next round would bring the project back.
    for key, sync in local.records(registry.SYNC_KEPT).items():
        if sync["project"] == registry.fingerprint(project.space()):
            local.set_record(registry.SYNC_KEPT, key, None)
    return purge_spaces(stores, spaces, everywhere=everywhere)


def scrub_files(stores: Stores, ids: Sequence[str]) -> list[str]:
    """Flush erased text out of the data folder's logs. Return where some may remain."""
    return [
        f"{path} is a copy of the store from before an upgrade or a restore"
        if path.suffix == ".backup"
        else f"{path} is in use by a reader, and is cleaned once that has finished"
        for path in (*stores.local.scrub(), *stores.sessions.scrub(ids))
    ]


def scrub(stores: Stores, ids: Sequence[str], was_shared: bool) -> list[str]:
    remains = scrub_files(stores, ids)
    remains += (
        f"{folder} holds it until every store has synced, and its carrier may keep old versions;"
        " a store that syncs without --all only forgets it"
        for folder in registry.sync_folders_with(stores.local, ids)
    )
    if was_shared:
        remains.append(
            "the team database keeps erased rows until VACUUM, and in its logs and backups"
        )
    return remains
