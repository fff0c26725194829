"""The order of a project's lasting memories, which is that of the brief."""

from contextlib import suppress

from remnic.errors import StoreError
from remnic.memory import Memory, space_of
from remnic.recall.listing import newest
from remnic.sources import KEY_FACTS
from remnic.store.types import Selection
from remnic.workspace import Workspace

_KEY_CATEGORIES = ("decision", "convention", "rule", "principle", "preference", "correction")


def lasting_in_order(workspace: Workspace) -> list[Memory]:
    """What the user saved since the last ranking leads, then the ranked, then the rest."""
    ranks, readable = workspace.stores.ranks, workspace.readable
    entries = {id_: fields for space in readable for id_, fields in ranks.of(space).items()}
    found = [
        memory
        for categories in ((), _KEY_CATEGORIES)
        for memory in newest(
            workspace, Selection(statuses=("active",), sources=KEY_FACTS, categories=categories)
        )
    ]
    older = list({id_ for id_ in entries if entries[id_].get("rank")} - {m.id for m in found})
    for store in workspace.near_stores:
        with suppress(StoreError):
            found += (
                m for m in store.get(older) if m.status == "active" and space_of(m) in readable
            )
    subfolder = workspace.subfolder

    def order(memory: Memory) -> tuple[object, ...]:
        group = (
            1 if memory.rank else 0 if memory.source == "user" and memory.id not in entries else 2
        )
        # A memory about certain files is shown when they are touched. The others have only this.
        is_near = subfolder and any(f"{ref}/".startswith(subfolder) for ref in memory.entity_refs)
        worth = (
            4 * bool(is_near) + 2 * (memory.category in _KEY_CATEGORIES) + (not memory.entity_refs)
        )
        return group, memory.rank or -worth

    memories = sorted(ranks.applied({memory.id: memory for memory in found}.values()), key=order)
    ordered = [memory for memory in memories if not memory.pinned]
    for memory in (memory for memory in memories if memory.pinned):
        ordered.insert((memory.rank or 1) - 1, memory)
    return ordered
