"""Turn past sessions into notes, once, and take that back."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from remnic import registry
from remnic.capture import notes
from remnic.capture.endings import OWN, note_cut_off_turns
from remnic.capture.lessons import material
from remnic.capture.replay.folding import Folding, PastTurn
from remnic.capture.replay.placing import Place, Placer, UnplacedError
from remnic.errors import RemnicError
from remnic.events import Transcript
from remnic.memory import Json, Memory, Space, changed, space_of
from remnic.scope.names import Project
from remnic.scope.rules import project_in
from remnic.sources import NOTES
from remnic.workspace import Workspace
from remnic.writing.batches import add_new, unpurged
from remnic.writing.gate import Admitted, admit, write
from remnic.writing.refs import with_refs

_REUSED = "its folder now holds other files"
_LEAST_SHARE_PRESENT = 0.34
_IN_ANY_REPOSITORY = frozenset(
    ".gitignore AGENTS.md CHANGELOG.md CLAUDE.md Dockerfile LICENSE Makefile README.md"
    " package.json pyproject.toml".split()
)


@dataclass
class Replayed:
    sessions: int = 0
    known: int = 0
    notes: Counter[Space] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    undistilled: list[tuple[Transcript, Place]] = field(default_factory=list)


def _own_project(workspace: Workspace) -> Project:
    if not (project := project_in(workspace.scope)):
        raise RemnicError(
            workspace.scope.problem or "This folder is in no git repository.",
            fix="Run it in one, or pass --all.",
        )
    return project


def _mark_of(project: Project) -> str:
    return registry.fingerprint(project.space())


class Replay:
    """One run. A session's record holds its file's size, its turns' keys and its notes' ids."""

    def __init__(self, workspace: Workspace, *, everywhere: bool, since: float = 0) -> None:
        self._workspace, self._store, self._since = workspace, workspace.stores.local, since
        self._only = None if everywhere else _own_project(workspace)
        self._records: dict[str, Json] = self._store.records(registry.REPLAYED)
        self._owners = {t: key for key, record in self._records.items() for t in record["turns"]}
        self._reused_at: dict[Path, float] = defaultdict(lambda: -math.inf)
        self._purged = self._store.records(registry.PURGED).keys()
        self._confirmed: set[Path] = set()
        self.report = Replayed()

    def run(self, found: Sequence[Transcript], progress: Callable[[int, int], None]) -> Replayed:
        note_cut_off_turns(self._workspace, everywhere=not self._only)
        placed, unproven = list(self._placed(found)), []
        for done, (transcript, place) in enumerate(placed, 1):
            if not self._replay(transcript, place, on_trust=False):
                unproven.append((transcript, place))
            progress(done, len(placed))
        # A session that touched no telling file is judged by the others in its folder.
        for transcript, place in unproven:
            reused_at = self._reused_at[place.root]
            is_in_doubt = reused_at > -math.inf and place.root not in self._confirmed
            if is_in_doubt or transcript.started <= reused_at:
                self.report.skipped[_REUSED] += 1
            else:
                self._replay(transcript, place, on_trust=True)
        for space in self.report.notes:
            notes.drop_oldest(self._store, space)
        return self.report

    def _placed(self, found: Sequence[Transcript]) -> Iterator[tuple[Transcript, Place]]:
        """Yield the oldest first, so that a turn is its own session's and not a fork's."""
        placer = Placer(self._workspace)
        for transcript in sorted(found, key=lambda t: (t.started, _stat(t.path)[1])):
            try:
                place = placer.place(transcript)
            except UnplacedError as reason:
                self.report.skipped[transcript.unreadable or str(reason)] += 1
                continue
            if not place.is_there:  # Codex saw another repository in that folder
                self._reused_at[place.root] = transcript.started
            if self._only not in (None, place.project):
                continue
            if not (place.workspace.scope.enabled and place.workspace.config.capture):
                self.report.skipped["Remnic or its capture is switched off there"] += 1
            elif transcript.unreadable:
                self.report.skipped[transcript.unreadable] += 1
            else:
                yield transcript, place

    def _replay(self, transcript: Transcript, place: Place, *, on_trust: bool) -> bool:
        """Return False if nothing shows that the folder is still the same repository."""
        key, size = registry.digest_of(transcript.session), _stat(transcript.path)[0]
        record = self._records.get(key, {})
        if record.get("project", _mark_of(place.project)) != _mark_of(place.project):
            self.report.skipped["it was read when its folder had another origin"] += 1
            return True
        is_noted = self._was_noted_by_hooks(transcript)
        if record.get("size") == size and record["since"] <= self._since:
            self.report.known += 1
        else:
            try:
                folded = Folding(place, transcript).run()
                if not (on_trust or transcript.origin or self._is_borne_out(folded)):
                    return False
            except (UnplacedError, OSError) as reason:
                is_ours = isinstance(reason, UnplacedError)
                self.report.skipped[str(reason) if is_ours else "its file cannot be read"] += 1
                return True
            record = self._save(key, folded, record | {"size": size}, is_noted)
        if place.is_there and not on_trust:
            self._confirmed.add(place.root)
        is_due = not is_noted and record["last"] > record.get("queued", 0)
        if is_due and self._purged.isdisjoint(record["turns"]):
            self.report.undistilled.append((transcript, place))
        return True

    def _was_noted_by_hooks(self, transcript: Transcript) -> bool:
        return bool(
            self._store.records(registry.NOTED, registry.digest_of(transcript.session))
            or self._workspace.stores.sessions.marked(transcript.session, OWN)
        )

    def _is_borne_out(self, folded: Folding) -> bool:
        root, touched = folded.place.root, folded.touched
        present = sum(os.path.lexists(root / name) for name in touched)
        if present < _LEAST_SHARE_PRESENT * len(touched):
            self._reused_at[root] = max(self._reused_at[root], folded.transcript.started)
            raise UnplacedError(_REUSED)
        return not touched <= _IN_ANY_REPOSITORY

    def _own_turns(self, key: str, folded: Folding, since: float) -> list[PastTurn]:
        return [
            turn
            for turn in folded.done
            if self._owners.setdefault(turn.key, key) == key and turn.work.ended >= since
        ]

    def _save(self, key: str, folded: Folding, record: Json, is_noted: bool) -> Json:
        store, place = self._store, folded.place
        since = min(self._since, record.get("since", math.inf))
        turns = self._own_turns(key, folded, since)
        ids: list[str] = record.get("notes", [])
        with store.transaction():
            if not is_noted:
                ids = self._write(unpurged(store, _notes_of(place, turns)), ids)
            self._records[key] = record = record | {
                "project": _mark_of(place.project),
                "session": folded.transcript.session,
                "since": since,
                "last": max((turn.work.ended for turn in turns), default=0),
                "turns": [turn.key for turn in turns],
                "notes": ids,
            }
            store.set_record(registry.REPLAYED, key, record)
            if ids and place.workspace.checkout:
                registry.record_folder(store, place.workspace.checkout)
        self.report.known += is_noted
        self.report.sessions += not is_noted
        return record

    def _write(self, made: list[Admitted], earlier: list[str]) -> list[str]:
        """A session may have gone on: a note may have grown, and an unfinished one ended."""
        store, by_id = self._store, {new.memory.id: new.memory for new in made}
        for old in store.get(earlier):
            if old.id not in by_id:
                notes.withdraw_note(store, old.id)
            elif _is_untouched(old) and old.content != (new := by_id[old.id]).content:
                write(
                    store, [admit(changed(old, content=new.content, entity_refs=new.entity_refs))]
                )
        added = [memory for memory, _ in add_new(store, made)]
        self.report.notes.update(map(space_of, added))
        return [*(id_ for id_ in earlier if id_ in by_id), *(memory.id for memory in added)]

    def calls_to_distil(self, can_distil: Callable[[str], bool]) -> int:
        """Narrow `undistilled` to what a model can take, and count the calls that is at most."""
        self.report.undistilled = [
            (transcript, place)
            for transcript, place in self.report.undistilled
            if place.workspace.config.distill
            and (place.workspace.config.distill_command or can_distil(transcript.client))
        ]
        return sum(
            len({turn.branch for turn in Folding(place, transcript).run().done})
            if place.workspace.scope.branch_scope
            else 1
            for transcript, place in self.report.undistilled
        )

    def queue_for_distilling(self) -> None:
        sessions = self._workspace.stores.sessions
        for transcript, place in self.report.undistilled:
            key = registry.digest_of(transcript.session)
            record = self._records[key]
            folded = Folding(place, transcript, keeps_passages=True).run()
            with sessions.file.transaction():
                for turn in self._own_turns(key, folded, record["since"]):
                    if turn.work.ended > record.get("queued", 0):
                        sessions.queue.add(transcript.session, str(place.project), turn.passages)
                        home = _on_branch(place, turn.branch)
                        material.settle(
                            home, transcript.session, transcript.client, turn.work.ended
                        )
            self._store.set_record(registry.REPLAYED, key, record | {"queued": record["last"]})


def _stat(path: Path) -> tuple[int, float]:
    try:
        return (info := path.stat()).st_size, info.st_mtime
    except OSError:
        return 0, 0


def _on_branch(place: Place, branch: str | None) -> Workspace:
    return replace(place.workspace, scope=replace(place.workspace.scope, branch=branch))


def _is_untouched(note: Memory) -> bool:
    return note.status == "active" and note.source in NOTES


def _notes_of(place: Place, turns: Sequence[PastTurn]) -> list[Admitted]:
    made: dict[str, Memory] = {}
    previous = None
    for turn in turns:
        home = _on_branch(place, turn.branch)
        if turn.may_be_noted and (note := notes.note_for(home, turn.work, previous)):
            previous = note if previous and note.id == previous.id else replace(note, id=turn.key)
            made[previous.id] = previous
    return [admit(_anchored(place, note)) for note in made.values()]


def _anchored(place: Place, note: Memory) -> Memory:
    """A file that is gone already makes no anchor by itself, and the note would never be stale."""
    anchored = with_refs(replace(place.workspace, folder=None), note)
    edited: dict[str, list[str]] = {ref: [] for ref in note.entity_refs if place.is_there}
    return replace(anchored, anchors={**edited, **anchored.anchors})


def undo(workspace: Workspace, *, everywhere: bool) -> int:
    """Erase the notes that replay made, except those that the user has forgotten or kept."""
    store, erased = workspace.stores.local, 0
    only = None if everywhere else _mark_of(_own_project(workspace))
    for key, record in store.records(registry.REPLAYED).items():
        if only in (None, record["project"]):
            with store.transaction():
                ids = [note.id for note in store.get(record["notes"]) if _is_untouched(note)]
                store.erase(ids)
                store.set_record(registry.REPLAYED, key, None)
            if record.get("queued"):
                workspace.stores.sessions.queue.drop_sessions([record["session"]])
            erased += len(ids)
    return erased
