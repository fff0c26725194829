"""One project in the local store, as sync sees it: what it offers, and what it takes in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from remnic import registry
from remnic.errors import StoreError
from remnic.memory import Memory, just_after, space_of
from remnic.sources import policy
from remnic.store.routing import Stores
from remnic.transfer.exporting import line_of
from remnic.transfer.sync.ledger import Ledger
from remnic.transfer.sync.wire import FOR_GOOD, Gone, for_others, gone_line, precedence
from remnic.writing import purging
from remnic.writing.gate import Admitted, admit, write
from remnic.writing.saving import merged, same_text

_BATCH = 100
"""Keeps each transaction too short for a hook to notice."""


class Replica:
    def __init__(self, stores: Stores, project: str, is_personal: bool) -> None:
        self._stores, self._store = stores, stores.local
        self._project, self._is_personal = project, is_personal
        self._ledger = Ledger(self._store, f"{project} {'all' if is_personal else 'shared'}")
        self.purged = set(self._store.records(registry.PURGED))
        self.changes: Counter[str] = Counter()
        self.reworded: dict[str, str] = {}
        """The texts that other stores' have replaced, by id."""
        self._erased: list[str] = []
        self._look()

    def _travels(self, memory: Memory) -> bool:
        if not policy(memory.source).leaves_machine:
            return self._is_personal
        return not self._stores.is_shared(space_of(memory))

    def _is_in_project(self, memory: Memory) -> bool:
        return registry.fingerprint(space_of(memory)) == self._project

    def _may_change(self, memory: Memory) -> bool:
        return self._travels(memory) and (self._is_personal or self._is_in_project(memory))

    def _as_offered(self, memory: Memory) -> Memory:
        return memory if self._is_personal else for_others(memory)

    def _look(self) -> None:
        """Read the project, and note what has left it since the last look."""
        spaces = (s for s in self._store.spaces() if registry.fingerprint(s) == self._project)
        found = (memory for space in spaces for memory in self._store.select(space))
        self._present = {memory.id: memory for memory in found if self._travels(memory)}
        lost = self._lost_among(self._ledger.missing_from(self._present))
        for id_, at in self._ledger.gone.items():
            if (memory := self._present.get(id_)) and memory.updated_at < at < FOR_GOOD:
                self._present[id_] = self._made_again(memory)
        self._ledger.update(self._present, lost)
        self.offered = {
            line_of(self._as_offered(memory)): memory
            for _, memory in sorted(self._present.items())
            if not self._ledger.covers(memory)
        }

    def _lost_among(self, ids: list[str]) -> set[str]:
        """Not lost is what went to the team's database, or to another project that is synced."""
        if not ids:
            return set()
        try:
            found = [memory for store in self._stores.all() for memory in store.get(ids)]
        except StoreError:
            return set()
        moved_on = (
            memory
            for memory in found
            if self._is_personal
            or (self._is_in_project(memory) and policy(memory.source).leaves_machine)
        )
        return set(ids) - {memory.id for memory in moved_on}

    def _made_again(self, memory: Memory) -> Memory:
        """`learn` brings back what `--undo` erased, under its old date."""
        renewed = replace(memory, updated_at=just_after(self._ledger.gone[memory.id]))
        with self._store.transaction():
            if self._store.get([memory.id]) == [memory]:
                write(self._store, [admit(renewed)])
        return renewed

    def wants(self, memory: Memory) -> bool:
        if memory.id in self.purged:
            self._ledger.withdraw(memory.id, FOR_GOOD)
            return False
        own = self._present.get(memory.id)
        is_news = not own or (own is not memory and own.updated_at <= memory.updated_at)
        return is_news and self._travels(memory)

    def take(self, versions: Sequence[Admitted], withdrawn: Iterable[Gone]) -> None:
        for gone in withdrawn:
            is_news = self._ledger.withdraw(gone.id, gone.at)
            if gone.is_purged and self._is_personal:
                self._purge(gone.id)
            elif is_news:
                self._retire(gone)
        for start in range(0, len(versions), _BATCH):
            with self._store.transaction():
                for admitted in versions[start : start + _BATCH]:
                    self._take_version(admitted.memory)

    def _take_version(self, theirs: Memory) -> None:
        own = next(iter(self._store.get([theirs.id])), None)
        if self._ledger.covers(theirs) or self._store.records(registry.PURGED, theirs.id):
            return
        theirs = self._as_offered(theirs)
        if own and (
            not self._may_change(own) or precedence(theirs) <= precedence(self._as_offered(own))
        ):
            return
        memory = theirs if self._is_personal else _from_someone_else(theirs, own)
        write(self._store, [Admitted(memory, [])])
        self.changes["changed" if own else "added"] += 1
        if own and own.content != memory.content and not policy(own.source).automatic:
            self.reworded.setdefault(own.id, own.content)
        self.changes["awaitingKeep"] += memory.awaits_keep and memory.status == "active"
        if memory.status == "active":
            self._fold_twins(memory)

    def _fold_twins(self, memory: Memory) -> None:
        """Two stores may have saved the same thing, each under an id of its own."""
        twin = same_text(self._store, memory)
        if twin and self._may_change(twin):
            first, second = sorted([memory, twin], key=lambda m: (m.created_at, m.id))
            if merged(first, second) == first:
                at = just_after(second.updated_at)
                retired = replace(second, status="superseded", superseded_by=first.id)
                write(self._store, [admit(replace(retired, updated_at=at))])

    def _retire(self, gone: Gone) -> None:
        with self._store.transaction():
            for own in self._store.get([gone.id]):
                if not (self._travels(own) and self._is_in_project(own)):
                    return
                if own.updated_at > gone.at:
                    return
                if self._is_personal and policy(own.source).automatic:
                    self._store.erase([own.id])
                else:
                    at = just_after(own.updated_at) if gone.at == FOR_GOOD else gone.at
                    write(self._store, [admit(replace(own, status="forgotten", updated_at=at))])
                self.changes["withdrawn"] += 1

    def _purge(self, id_: str) -> None:
        if id_ in self.purged:
            return
        self.purged.add(id_)
        with self._store.transaction():
            held = self._store.get([id_])
            self._store.erase([id_])
            self._store.set_record(registry.PURGED, id_, self._project)
        for memory in held:
            purging.forget_quotes(self._stores, memory)
            self._erased.append(id_)
            self.changes["purged"] += 1

    def finish(self) -> tuple[bytes, list[str]]:
        """Return the content of this store's file, and where purged text may remain at home."""
        if self.changes:
            self._look()
        self._ledger.save()
        held = {memory.id for memory in self.offered.values()}
        gone = (
            gone_line(Gone(id_, at, id_ in self.purged))
            for id_, at in sorted(self._ledger.gone.items())
            if id_ not in held
        )
        content = "".join(f"{line}\n" for line in (*self.offered, *gone)).encode()
        return content, purging.scrub_files(self._stores, self._erased) if self._erased else []


def _from_someone_else(theirs: Memory, own: Memory | None) -> Memory:
    """A rule stands only while it is the text that this user granted, and has not forgotten."""
    is_granted = bool(
        own
        and own.always
        and (own.content, space_of(own)) == (theirs.content, space_of(theirs))
        and (own.status == "active" or theirs.status != "active")
    )
    return replace(
        theirs,
        always=theirs.always and is_granted,
        awaits_keep=theirs.always and not is_granted,
        quote=own.quote if own else None,
        session=own.session if own else None,
    )
