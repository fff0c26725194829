"""Of two memories that nearly repeat each other, the newer is more likely to be true."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from remnic.memory import Memory
from remnic.sources import policy
from remnic.text.terms import terms

SAME_WORDS = 0.6
_MOST_COMPARED, _READ_CHARS = 20, 2000


@lru_cache(maxsize=256)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def overlap(one: Memory, other: Memory) -> float:
    return _share(*(_terms_of(memory.content[:_READ_CHARS]) for memory in (one, other)))


def _share(ours: frozenset[str], theirs: frozenset[str]) -> float:
    shared = len(ours & theirs)
    return shared / (len(ours) + len(theirs) - shared or 1)


def outdated(memories: Sequence[Memory], ages: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the positions of an older memory and of a newer that repeats it, the oldest first.

    `ages` tells apart those of one second: the lower is the later.
    """
    rows = range(min(len(memories), _MOST_COMPARED))
    in_time = sorted(rows, key=lambda row: (memories[row].created_at, -ages[row]))
    held = [_terms_of(memories[row].content[:_READ_CHARS]) for row in rows]
    for older, newer in combinations(in_time, 2):
        if _share(held[older], held[newer]) >= SAME_WORDS:
            one, other = memories[older], memories[newer]
            may_lead = policy(one.source).automatic or not policy(other.source).automatic
            if may_lead and not other.stale:
                yield older, newer
