"""Carry out what a reply may change: add, replace, retire, confirm and rank."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from remnic.capture import notices
from remnic.capture.lessons.reply import Evidence, Lesson, cues_in, evidence_for, lessons_in, quoted
from remnic.capture.lessons.request import Request, forgotten, is_own
from remnic.errors import RemnicError
from remnic.memory import Json, Memory, changed, just_after, space_of
from remnic.scope.rules import write_space
from remnic.text.display import count
from remnic.text.terms import folded, overlap
from remnic.workspace import Workspace
from remnic.writing.authority import Actor, may_replace
from remnic.writing.gate import admit, write
from remnic.writing.learning import learn

_MOST_MEMORIES = 40
_SAME_WORDS, _SAME_MEANING = 0.5, 0.8
_REWORDED = 0.7


@dataclass
class Changes:
    added: list[Memory] = field(default_factory=list)
    replaced: list[tuple[Memory, Memory | None]] = field(default_factory=list)
    """Each with what took its place, or with None if it was retired."""
    unfounded: int = 0
    """How many memories were left out, for want of a real quote or as forgotten."""

    def counts(self) -> dict[str, int]:
        successors = {newer.id for _, newer in self.replaced if newer}
        return {
            "learned": sum(memory.id not in successors for memory in self.added),
            "changed": len(successors),
            "retired": sum(not newer for _, newer in self.replaced),
        }

    def outcome(self) -> str:
        learned, changed, retired = self.counts().values()
        return f"{count(learned, 'lesson')} learned, {changed} changed, {retired} retired"

    def notice(self) -> str:
        """Name what the user must not miss: a new rule, and the end of what was no lesson."""
        if not (self.added or self.replaced):
            return ""
        lines = [f"Remnic: {self.outcome()}. See them: remnic brief"]
        weighty = [
            (old, new) for old, new in self.replaced if old.source != "distilled" or old.always
        ]
        named = [newer for _, newer in weighty]
        for older, newer in weighty:
            lines.append(
                notices.about_saving(newer, older)
                if newer
                else notices.about_retiring(older, "Remnic")
            )
        rules = (memory for memory in self.added if memory.always and memory not in named)
        return "\n".join([*lines, *map(notices.about_saving, rules)])


def apply(workspace: Workspace, request: Request, reply: Json, changes: Changes) -> None:
    """The changes and the end of the sessions' wait are one transaction."""
    lessons = _not_forgotten(workspace, list(lessons_in(workspace, request, reply)))
    queue = workspace.stores.queue
    with workspace.stores.local.transaction():
        if not all(map(queue.turns, request.digests)):
            return  # one was purged during the call, and any part of the reply may tell of it
        _Editor(workspace, request, changes).run(lessons[:_MOST_MEMORIES], reply)
        changes.unfounded += len(reply["memories"]) - len(lessons)
        queue.set_errors(write_space(workspace.scope), request.errors)
        for job in request.digests:
            queue.finish(job)


def _not_forgotten(workspace: Workspace, lessons: list[Lesson]) -> list[Lesson]:
    """A model never words a thing the same way twice."""
    gone = forgotten(workspace)
    embedder = workspace.embedder() if gone else None
    vectors = [embedder.embed(memory.content) for memory in gone] if embedder else []

    def is_back(new: Memory) -> bool:
        if embedder and embedder.familiarity(new.content) > 0.5:
            vector = embedder.embed(new.content)
            if any(vector @ other >= _SAME_MEANING for other in vectors):
                return True
        return any(
            overlap(new.content, old.content) >= _SAME_WORDS
            or folded(old.quote or "") == folded(new.quote or "")
            for old in gone
        )

    return [lesson for lesson in lessons if not is_back(lesson.memory)]


class _Editor:
    def __init__(self, workspace: Workspace, request: Request, changes: Changes) -> None:
        self._workspace, self._request, self._changes = workspace, request, changes
        self._store, self._space = workspace.stores.local, write_space(workspace.scope)
        self._order = [memory.id for memory in request.known]
        self._places: dict[str, object] = {}
        known = workspace.stores.ranks.of(self._space)
        self._entries = {
            m.id: known.get(m.id, {}) for m in request.known if space_of(m) == self._space
        }
        # What the user has changed during the call is no longer what the model was shown.
        own = (m for m in request.known if is_own(workspace, m) and self._store.get([m.id]) == [m])
        self._own = {memory.id: memory for memory in own}

    def run(self, lessons: Sequence[Lesson], reply: Json) -> None:
        for memory in self._own.values():
            if memory.quote and (evidence := evidence_for(self._request, memory.quote)):
                self._confirm(memory.id, evidence, [memory])
        for item, evidence in quoted(self._request, reply["seenAgain"]):
            if (seen := self._own.get(str(item.get("id")))) and not seen.unconfirmed:
                self._confirm(seen.id, evidence, [seen])
        self._places |= reply["ranks"]
        for lesson in lessons:
            self._add(lesson)
        for item, evidence in quoted(self._request, reply["retire"]):
            for memory in self._replaceable([str(item.get("id"))], evidence):
                self._retire(memory, None)
        for memory in self._own.values():
            if not memory.when and (when := cues_in(reply["cues"].get(memory.id))):
                with suppress(RemnicError):
                    cued = replace(memory, when=when, updated_at=just_after(memory.updated_at))
                    write(self._store, [admit(cued)])
        self._rank()

    def _add(self, lesson: Lesson) -> None:
        memory, evidence = lesson.memory, lesson.evidence
        others = (known for known in self._request.known if known.source != "distilled")
        if any(overlap(known.content, memory.content) == 1 for known in others):
            return
        reworded = (
            known.id
            for known in self._own.values()
            if (known.source, known.always) == ("distilled", memory.always)
            and overlap(known.content, memory.content) >= _REWORDED
        )
        olders = self._replaceable(lesson.supersedes or list(reworded), evidence, memory.content)
        if repeated := self._own.get(memory.id):
            olders = [older for older in olders if older != repeated]
        elif learn(self._store, memory):
            self._changes.added.append(memory)
            places = [self._order.index(older.id) for older in olders]
            self._order.insert(min(places, default=len(self._order)), memory.id)
        else:
            return
        self._confirm(memory.id, evidence, [*olders, *filter(None, [repeated])])
        self._places[memory.id] = lesson.rank
        for older in olders:
            self._retire(older, memory)

    def _replaceable(self, ids: Sequence[str], evidence: Evidence, by: str = "") -> list[Memory]:
        def is_allowed(memory: Memory) -> bool:
            is_the_users = evidence.is_the_users_on(memory.content, by)
            actor: Actor = "model quoting the user" if is_the_users else "model"
            return (
                may_replace(actor, memory, self._workspace.author)
                and memory.created_at <= evidence.at
                and (memory.unconfirmed or not evidence.is_weak)
                and (is_the_users or not self._entries[memory.id].get("pinned"))
            )

        return [memory for id_, memory in self._own.items() if id_ in ids and is_allowed(memory)]

    def _retire(self, memory: Memory, successor: Memory | None) -> None:
        retired = changed(memory, status="superseded", superseded_by=successor and successor.id)
        write(self._store, [admit(retired)])
        self._changes.replaced.append((self._own.pop(memory.id), successor))
        self._order.remove(memory.id)
        if successor and self._entries[memory.id].get("pinned"):
            self._entries[successor.id] |= {"pinned": True, "rank": memory.rank}

    def _confirm(self, id_: str, evidence: Evidence, earlier: Sequence[Memory]) -> None:
        """Record the sessions that bear a lesson out, with those of what it grew from."""
        entry = self._entries.setdefault(id_, {})
        held = (session for memory in earlier for session in memory.sessions)
        sessions = list(dict.fromkeys([*entry.get("sessions", ()), *held, *evidence.sessions]))
        is_new_or_unconfirmed = all(memory.unconfirmed for memory in earlier)
        entry["sessions"] = sessions
        entry["unconfirmed"] = evidence.is_weak and is_new_or_unconfirmed and len(sessions) == 1

    def _rank(self) -> None:
        pinned = {id_ for id_, entry in self._entries.items() if entry.get("pinned")}
        places = {
            id_: place
            for id_, place in self._places.items()
            if type(place) is int and place > 0 and id_ in self._entries and id_ in self._order
        }
        order = [id_ for id_ in self._order if id_ not in places]
        at = -1
        for id_ in sorted(places, key=places.__getitem__):
            order.insert(at := min(max(places[id_] - 1, at + 1), len(order)), id_)
        for rank, id_ in enumerate(order, 1):
            if id_ in self._entries and id_ not in pinned:
                self._entries[id_]["rank"] = rank
        self._workspace.stores.ranks.update(self._space, self._entries)
