"""The search indexes that a process holds. Those of projects that are not in use are let go."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence

import apsw

from remnic import deadline
from remnic.store.sqlite_index import SpaceIndex, refreshed

_LATEST_SEARCHES = 3
"""The indexes of that many different scopes stay, however large they are."""
_MOST_OTHER_ROWS = 3000
_IN_USE_S = 900
_MOST_BUILT_IN_A_HURRY = 15_000


class IndexCache:
    def __init__(self) -> None:
        self._indexes: dict[int, tuple[SpaceIndex, float]] = {}
        """The last used last, each with when that was."""
        self._building: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._searches: deque[frozenset[int]] = deque(maxlen=_LATEST_SEARCHES)
        self._lock = threading.Lock()

    def get(
        self, connection: apsw.Connection, space_ids: Sequence[int], model: str | None
    ) -> list[SpaceIndex]:
        found = [self._current(connection, space_id, model) for space_id in space_ids]
        with self._lock:
            search = next((s for s in self._searches if s.issuperset(space_ids)), None)
            if search is not None:
                self._searches.remove(search)
            self._searches.append(search or frozenset(space_ids))
            self._let_go()
        return found

    def _current(self, connection: apsw.Connection, space_id: int, model: str | None) -> SpaceIndex:
        """A hook waits for no long build: it goes by words alone, or by the index that there is."""
        held, lock = self._held(space_id), self._building[space_id]
        if not lock.acquire(timeout=0.1 if held and deadline.is_hurried() else -1):
            assert held
            return held
        try:
            held = self._held(space_id)
            lacks_vectors = model and (not held or held.model != model)
            if lacks_vectors and deadline.is_hurried() and _is_large(connection, space_id):
                model = None
            index = refreshed(held, connection, space_id, model)
            with self._lock:
                self._indexes.pop(space_id, None)
                self._indexes[space_id] = index, time.monotonic()
            return index
        finally:
            lock.release()

    def _held(self, space_id: int) -> SpaceIndex | None:
        return self._indexes.get(space_id, (None,))[0]

    def _let_go(self) -> None:
        latest, room = frozenset[int]().union(*self._searches), _MOST_OTHER_ROWS
        for space_id, (index, used) in reversed(list(self._indexes.items())):
            if space_id not in latest or time.monotonic() - used > _IN_USE_S:
                room -= len(index.base.seqs)
                if room < 0:
                    del self._indexes[space_id]


def _is_large(connection: apsw.Connection, space_id: int) -> bool:
    count = connection.execute("SELECT count(*) FROM memories WHERE space = ?", (space_id,)).get
    return bool(count > _MOST_BUILT_IN_A_HURRY)
