"""Of two memories that nearly repeat each other, the newer is more likely to be true."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from remnic.memory import Memory
from remnic.sources import policy
from remnic.text.terms import terms

SAME_WORDS = 0.6
_MOST_COMPARED, _READ_CHARS = 20, 2000


@lru_cache(maxsize=256)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def overlap(one: Memory, other: Memory) -> float:
    ours, theirs = (_terms_of(memory.content[:_READ_CHARS]) for memory in (one, other))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def outdated(memories: Sequence[Memory], ages: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the positions of an older memory and of a newer that repeats it, the oldest first.

    `ages` tells apart those of one second: the lower is the later.
    """
    rows = range(min(len(memories), _MOST_COMPARED))
    in_time = sorted(rows, key=lambda row: (memories[row].created_at, -ages[row]))
    for position, older in enumerate(in_time):
        for newer in in_time[position + 1 :]:
            one, other = memories[older], memories[newer]
            may_lead = policy(one.source).automatic or not policy(other.source).automatic
            if may_lead and not other.stale and overlap(one, other) >= SAME_WORDS:
                yield older, newer
