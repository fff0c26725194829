"""What a store has offered of a project, and what of that is gone, so that it cannot come back."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from remnic import registry
from remnic.memory import Memory, just_after, original_of
from remnic.store.rows import from_microseconds, to_microseconds
from remnic.store.sql import Store
from remnic.transfer.sync.merging import Histories
from remnic.transfer.sync.wire import FOR_GOOD


class Ledger:
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._saved = store.records(registry.SYNC_LEDGERS, key).get(key, {"held": {}, "gone": {}})
        self._held: dict[str, int] = dict(self._saved["held"])
        self.histories: dict[str, Histories] = dict(self._saved.get("histories", {}))
        self.gone = {id_: from_microseconds(at) for id_, at in self._saved["gone"].items()}

    def missing_from(self, present: Mapping[str, Memory]) -> list[str]:
        return [id_ for id_ in self._held if id_ not in present]

    def update(self, present: Mapping[str, Memory], lost: Iterable[str]) -> None:
        for id_ in lost:
            self.withdraw(id_, just_after(from_microseconds(self._held[id_])))
        self._held = {id_: to_microseconds(memory.updated_at) for id_, memory in present.items()}

    def withdraw(self, id_: str, at: datetime) -> bool:
        """Tell whether that is news."""
        is_news = id_ not in self.gone or self.gone[id_] < at
        if is_news:
            self.gone[id_] = at
        return is_news

    def covers(self, memory: Memory) -> bool:
        gone = self.gone.get(memory.id)
        return self.gone.get(original_of(memory)) == FOR_GOOD or bool(
            gone and memory.updated_at <= gone
        )

    def save(self) -> None:
        gone = {id_: to_microseconds(at) for id_, at in self.gone.items()}
        histories = {id_: self.histories[id_] for id_ in self._held if id_ in self.histories}
        if (record := {"held": self._held, "gone": gone, "histories": histories}) != self._saved:
            self._store.set_record(registry.SYNC_LEDGERS, self._key, record)
