"""Save many memories that bring their own ids and dates, as `learn` and `import` do."""

from collections.abc import Collection, Sequence

from remnic import registry
from remnic.memory import Space, space_of
from remnic.store.protocol import Selection, Store
from remnic.store.rows import digest
from remnic.writing.gate import Admitted, write


def unpurged(store: Store, batch: Sequence[Admitted]) -> list[Admitted]:
    """Leave out what the user has purged. Only an import, which they ask for, brings that back."""
    return [new for new in batch if not store.records(registry.PURGED, new.memory.id)]


def add_new(
    store: Store, batch: Sequence[Admitted], may_repeat: Collection[str] = ()
) -> list[Admitted]:
    """Write those whose id and text are both new, and return them.

    A text counts in any status, so that what was forgotten does not come back under another id.
    The memories named in `may_repeat` are told apart by id alone.
    """
    with store.transaction():
        ids = {memory.id for memory in store.get([memory.id for memory, _ in batch])}
        texts: set[tuple[Space, int]] = set()
        new = []
        for admitted in batch:
            memory, space = admitted.memory, space_of(admitted.memory)
            text = space, digest(memory.content)
            if memory.id in ids:
                continue
            if memory.id not in may_repeat and (
                text in texts or store.count(space, Selection(same_text_as=memory.content))
            ):
                continue
            ids.add(memory.id)
            texts.add(text)
            new.append(admitted)
        write(store, new)
    return new
