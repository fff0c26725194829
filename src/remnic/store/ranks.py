"""What only this store knows of a memory: its rank, and a lesson's evidence.

They are records and not columns, so that a memory in the team's database can have them too.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from remnic.memory import Json, Memory, Space, space_of
from remnic.store.rows import record_key
from remnic.store.sql import Store

_RANKS = "ranks"


@dataclass(frozen=True)
class Ranks:
    store: Store

    def of(self, space: Space) -> dict[str, Json]:
        """Return fields by id. Whatever was there at the last ranking has an entry."""
        key = record_key(space)
        return dict(self.store.records(_RANKS, key).get(key, {}))

    def applied(self, memories: Iterable[Memory]) -> Iterator[Memory]:
        entries = cache(self.of)
        for memory in memories:
            if fields := entries(space_of(memory)).get(memory.id):
                typed: Json = {**fields, "sessions": tuple(fields.get("sessions", ()))}
                memory = replace(memory, **typed)
            yield memory

    def update(self, space: Space, changes: Mapping[str, Json]) -> None:
        with self.store.transaction():
            entries = self.of(space)
            entries |= {id_: entries.get(id_, {}) | fields for id_, fields in changes.items()}
            self.store.set_record(_RANKS, record_key(space), entries)

    def carry(self, memory: Memory, space: Space) -> None:
        """Record in `space` what a memory has been given, by a read or by an import."""
        names = ("rank", "pinned", "sessions", "unconfirmed")
        if fields := {name: getattr(memory, name) for name in names if getattr(memory, name)}:
            self.update(space, {memory.id: fields})

    def drop(self, space: Space) -> None:
        self.store.set_record(_RANKS, record_key(space), None)
