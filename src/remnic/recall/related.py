"""A note is one moment. Its reason may be in the turn before, and later work may overturn it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from remnic.memory import Memory, space_of
from remnic.recall.hits import Hit
from remnic.sources import NOTES
from remnic.store.types import Selection
from remnic.workspace import Workspace

_FOLLOWED_UP = 2
_NEARLY_AS_RELEVANT, _SAME_FILES = 0.6, 0.5


def neighbours(workspace: Workspace, memory: Memory) -> tuple[Memory | None, Memory | None]:
    """Return the notes of its session that come just before and just after it."""
    if not memory.session:
        return None, None
    spaces = list(dict.fromkeys([space_of(memory), *workspace.readable]))
    spaces = [space for space in spaces if space.project == memory.project]
    own = Selection(statuses=("active",), session=memory.session)
    notes = [
        m
        for m in workspace.stores.select(spaces, own, newest_first=False)
        if m.source in NOTES or m.id == memory.id
    ]
    at = next((at for at, note in enumerate(notes) if note.id == memory.id), None)
    if at is None:
        return None, None
    return next(iter(notes[:at][-1:]), None), next(iter(notes[at + 1 :]), None)


def related(
    workspace: Workspace, hits: Sequence[Hit], pool: Sequence[Hit]
) -> Iterator[tuple[Memory, str]]:
    """Yield the notes that go with the best hits, each with how. `pool` holds the next best too."""
    shown = [hit.memory for hit in hits]
    best = (hit for hit in hits if hit.memory.source in NOTES)
    for place, hit in enumerate(islice(best, _FOLLOWED_UP)):
        before, after = neighbours(workspace, hit.memory)
        later = [o for o in pool if o.memory not in shown and _goes_on_from(hit, o)]
        if later:
            yield (
                max(later, key=lambda other: other.score).memory,
                f"later work than {hit.memory.id}",
            )
        if before and not place:
            yield before, f"the turn before {hit.memory.id}"
        if after and not place:
            yield after, f"the turn after {hit.memory.id}"


def _goes_on_from(hit: Hit, other: Hit) -> bool:
    ours, theirs = set(hit.memory.entity_refs), set(other.memory.entity_refs)
    has_the_same_files = len(ours & theirs) >= _SAME_FILES * len(ours | theirs) > 0
    is_as_relevant = other.text_score >= _NEARLY_AS_RELEVANT * hit.text_score
    return (
        other.memory.source in NOTES
        and other.memory.created_at > hit.memory.created_at
        and (has_the_same_files or (is_as_relevant and bool(ours & theirs or not ours)))
    )
