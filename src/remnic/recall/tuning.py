"""The ranker's numbers. `benchmarks/tuning.py` shows what each is worth on unseen projects."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Tuning:
    # The score, which orders memories.
    words: float
    """For holding all of a prompt's terms."""
    detail: float
    """Times the logarithm of a memory's length."""
    rule: float
    """For a standing rule, which shares no topic with the tasks that need it."""
    broadness: float
    """How much of a memory's likeness to the project's usual prompt is taken off its meaning."""
    diff_meaning: float
    """The share of meaning that counts for a diff, which the model reads poorly."""
    refs: float
    recency: float
    """For a new memory, when changes are reviewed."""

    # Relevance, which decides whether a hook speaks.
    floor: float
    shared_words: float
    """For each rare word in common, beyond those of chance."""
    long_prompts: float
    """The power by which relevance falls with a prompt's length."""
    uncued: float
    """Off the floor for a memory without cues. Cues bring a memory nearer to every prompt."""
    note: float
    """Onto the floor for a note."""
    crowding: float
    """Onto the floor, times the logarithm of the project's size: more memories, better flukes."""
    eagerness: float
    """How far `recall.eagerness` moves the floor."""
    near_the_best: float
    """How far below the most relevant memory another may be."""


TUNING = Tuning(
    words=0.7,
    detail=0.03,
    rule=0.07,
    broadness=0.6,
    diff_meaning=0.45,
    refs=0.5,
    recency=0.3,
    floor=0.275,
    shared_words=0.12,
    long_prompts=0.25,
    uncued=0.045,
    note=0.15,
    crowding=0.025,
    eagerness=0.07,
    near_the_best=0.1,
)
"""Measured with the default model, and used with any other too."""
