"""The one way in for what Remnic learns by itself: notes, lessons and commits."""

from collections.abc import Sequence

from remnic import registry
from remnic.memory import Memory, changed, space_of
from remnic.sources import NOTES
from remnic.store.sql import Store
from remnic.store.types import Selection
from remnic.writing.gate import admit, write


def learn(store: Store, memory: Memory) -> Memory | None:
    """Write a memory, unless it is known or the user has got rid of it. Return it if written.

    A note may be written again until the user forgets or keeps it, and so may a retired lesson.
    """
    admitted = admit(memory)
    memory, space = admitted.memory, space_of(memory)
    with store.transaction(space):
        if store.records(registry.PURGED, memory.id):
            return None
        for present in store.get([memory.id]):
            is_same = (present.content, present.entity_refs) == (memory.content, memory.entity_refs)
            is_retired = present.source == "distilled" and present.status == "superseded"
            if not is_retired and (
                is_same or not is_untouched(present) or present.source not in NOTES
            ):
                return None
            admitted = admitted._replace(memory=changed(memory))
        # In any status, so that what was forgotten does not come back under another id.
        twins = store.select(space, Selection(same_text_as=memory.content))
        for twin in [twin for twin in twins if twin.id != memory.id]:
            if not (is_untouched(twin) and twin.source == memory.source in NOTES):
                return None
            store.erase([twin.id])  # the same work again, of which the latest counts
        write(store, [admitted])
    return admitted.memory


def is_untouched(memory: Memory) -> bool:
    """Forgetting changes a learned memory's status, and keeping or rewording it its source."""
    return memory.status == "active" and memory.source not in ("user", "import")


def unlearn(store: Store, ids: Sequence[str]) -> int:
    """Erase those that the user has not touched, and return how many they were."""
    with store.transaction():
        if untouched := [memory.id for memory in store.get(ids) if is_untouched(memory)]:
            store.erase(untouched)
    return len(untouched)
