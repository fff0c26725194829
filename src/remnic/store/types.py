"""What the rest of Remnic asks of a store."""

import enum
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from remnic.memory import Memory, Space

if TYPE_CHECKING:
    from remnic.store.evidence import Candidates, Probe, Statistics


class Trait(enum.IntFlag):
    """What the ranker must know of a memory before it has loaded it."""

    AUTOMATIC = enum.auto()
    EXACT_ONLY = enum.auto()
    FINDING = enum.auto()
    CUED = enum.auto()
    RULE = enum.auto()


class Embedding(NamedTuple):
    model: str
    vector: bytes
    """float32, little-endian, of unit length."""


class Terms(NamedTuple):
    version: int
    codes: Sequence[int]


class Entry(NamedTuple):
    """A memory with what is derived from it. With no embedding, one that still fits is kept."""

    memory: Memory
    terms: Terms
    embedding: Embedding | None = None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Conditions on memories. An empty one selects all."""

    statuses: Sequence[str] = ()
    sources: Sequence[str] = ()
    categories: Sequence[str] = ()
    same_text_as: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    session: str | None = None
    superseded_by: str | None = None
    lacking_model: str | None = None
    only_rules: bool = False


EVERYTHING = Selection()
ACTIVE = Selection(statuses=("active",))


class Summary(NamedTuple):
    space: Space
    active: int
    total: int
    last_written: datetime


class Store(Protocol):
    def transaction(self, space: Space | None = None) -> AbstractContextManager[None]:
        """Commit this thread's writes together, keeping other writers out of `space` meanwhile."""

    def put(self, entries: Sequence[Entry]) -> None:
        """Insert memories, or replace those with the same ids."""

    def set_embeddings(self, embedded: Sequence[tuple[Memory, Embedding]]) -> None:
        """Store vectors, except for memories whose text or cues have changed since."""

    def with_terms_before(self, space: Space, version: int, most: int) -> list[str]:
        """Return the ids of some memories whose terms are of an earlier version."""

    def erase(self, ids: Sequence[str]) -> None: ...

    def relabel(self, old: Space, new: Space) -> None:
        """Move every memory of one space into another."""

    def get(self, ids: Sequence[str]) -> list[Memory]: ...

    def select(
        self, space: Space, selection: Selection = EVERYTHING, *, newest_first: bool = True
    ) -> Iterator[Memory]:
        """Stream memories in order of creation. The caller may write meanwhile."""

    def count(self, space: Space, selection: Selection = EVERYTHING) -> int: ...

    def spaces(self, prefix: str = "") -> list[Space]:
        """Return the spaces that hold memories, and whose namespace starts with `prefix`."""

    def summary(self, space: Space) -> Summary | None: ...

    def statistics(self, spaces: Sequence[Space], probe: "Probe") -> "Statistics": ...

    def candidates(self, spaces: Sequence[Space], probe: "Probe") -> "list[Candidates]": ...

    def records(self, kind: str, key: str | None = None) -> dict[str, Any]:
        """Return small JSON values that are not memories, such as links and tokens, by key."""

    def set_record(self, kind: str, key: str, value: Any) -> None:
        """Store a record, or with None delete it."""

    def close(self) -> None: ...
