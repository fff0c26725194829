"""Score candidates, and judge which are relevant enough to show unasked. Pure functions.

docs/recall.md explains each term, and `benchmarks/recall.py` measures a change to any weight.
"""

import math
from dataclasses import dataclass

import numpy as np

from remnic.recall.query import Query
from remnic.store.evidence import Candidates, Flags, Floats, Integers, Statistics

_UNSEEN_MEMORIES = 20
"""Added to every count of memories, so that a project's first few say little about rarity."""
_BM25_K1, _BM25_B = 1.2, 0.75
_DAY = 86_400e6
_AUTOMATIC_SHARE = 0.85
_DETAILED_TERMS = 40
_NAMES_THE_FILE = 0.5
FLOOR = 0.185
_SHORT_PROMPT = 8
_SMALL_PROJECT = 70


@dataclass(frozen=True)
class Meaning:
    """How the query's vector relates to the centre of the searched memories."""

    familiarity: float = 0.0
    to_centre: float = 0.0
    centre_squared: float = 0.0


@dataclass(frozen=True)
class Scores:
    terms: dict[str, Floats]
    total: Floats
    relevance: Floats
    floor: Floats

    @property
    def relevant(self) -> Flags:
        return self.relevance >= self.floor


def rarity(frequencies: Integers, memories: int) -> Floats:
    """Return BM25's IDF, scaled so that a term in one memory, or in none, has 1."""
    count = memories + _UNSEEN_MEMORIES + 1
    idf: Floats = np.log(count / (np.maximum(frequencies, 1) + 0.5)).clip(0.01)
    return idf / math.log(count / 1.5)


def centre_of(statistics: Statistics) -> Floats:
    return np.asarray(statistics.vector_sum / (statistics.embedded + 10), np.float32)


def term_weights(query: Query, statistics: Statistics) -> Floats:
    priors = np.array([*query.words.values(), *query.refs.values()])
    weights: Floats = priors * rarity(statistics.frequencies, statistics.memories)
    return weights


def score(
    query: Query, statistics: Statistics, found: Candidates, meaning: Meaning, now: int
) -> Scores:
    """Score every candidate. `now` is in microseconds since 1970."""
    weights = term_weights(query, statistics)
    is_word = np.arange(len(weights)) < len(query.words)
    matched = _sum_by_row(found, weights * is_word)
    coverage = matched / max(float(weights[is_word].sum()), 1e-9)
    # A memory that still waits for its vector must not be buried under those that have one.
    closeness = np.where(np.isnan(found.cosine), 0.5 * coverage, _centred_cosine(found, meaning))
    closeness *= meaning.familiarity
    if query.is_diff:
        terms = {"words": 0.6 * _scaled(_bm25(found, weights * is_word, statistics))}
        terms["meaning"] = 0.45 * closeness
    else:
        terms = {"words": 0.6 * coverage, "meaning": closeness}
        terms["detail"] = 0.03 * np.log1p(np.minimum(found.length, _DETAILED_TERMS))
    exactness = _best_by_row(found, np.array([0.0] * len(query.words) + [*query.refs.values()]))
    if query.refs:
        terms["refs"] = 0.25 * exactness + 0.25 * _scaled(_sum_by_row(found, weights * ~is_word))
        terms["recency"] = 0.3 / (1 + np.maximum(now - found.created, 0) / (60 * _DAY))
    total = np.sum(list(terms.values()), axis=0)
    terms["automatic"] = np.where(found.automatic, (_AUTOMATIC_SHARE - 1) * total.clip(0), 0)

    relevance = _relevance(query, found, weights, matched, coverage, meaning)
    relevance[exactness >= _NAMES_THE_FILE] = 1
    floor = np.where(found.automatic, _floor(statistics.memories), _floor(statistics.deliberate))
    return Scores(terms, total + terms["automatic"], relevance, floor)


def _relevance(
    query: Query,
    found: Candidates,
    weights: Floats,
    matched: Floats,
    coverage: Floats,
    meaning: Meaning,
) -> Floats:
    """Measure the evidence on its own, where a score only compares one memory with another."""
    substance = sum(query.words.values())
    # One shared word is chance, and a longer prompt shares more by chance.
    beyond_chance = np.maximum(matched - max(1.0, 0.35 * math.sqrt(substance)), 0)
    by_meaning = np.nan_to_num(found.cosine) * meaning.familiarity + 0.15 * beyond_chance
    relevance: Floats = by_meaning * substance / (substance + 1)
    unread = np.isnan(found.cosine) | (meaning.familiarity < 0.5)
    if unread.any():
        by_words = 0.3 * beyond_chance + 0.4 * coverage * np.sqrt(np.minimum(matched, 1))
        relevance = np.where(unread, by_words, relevance)
    # Any long technical text is a little like any other, so it has to come closer.
    relevance *= max(min(_SHORT_PROMPT / max(substance, 1), 1) ** 0.4, 0.5)
    if query.identifiers:
        exact = [term in query.identifiers for term in query.words] + [False] * len(query.refs)
        relevance += 0.35 * _best_by_row(found, weights * exact) ** 2
    return relevance


def _floor(memories: int) -> float:
    """The best chance match among more memories is a better one, so the floor rises with them."""
    return FLOOR + 0.025 * math.log(max(memories / _SMALL_PROJECT, 1))


def _centred_cosine(found: Candidates, meaning: Meaning) -> Floats:
    """Return the cosine after taking away what all the project's memories have in common."""
    product = found.cosine - found.centre_cosine + (meaning.centre_squared - meaning.to_centre)
    lengths = (1 + meaning.centre_squared - 2 * found.centre_cosine) * (
        1 + meaning.centre_squared - 2 * meaning.to_centre
    )
    cosine: Floats = product / np.sqrt(np.maximum(lengths, 1e-3))
    return cosine


def _bm25(found: Candidates, weights: Floats, statistics: Statistics) -> Floats:
    mean_length = max(statistics.total_length / max(statistics.memories, 1), 1)
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * found.length / mean_length)
    saturation = found.posting_count / (found.posting_count + damping[found.posting_row])
    return _sum_by_row(found, weights, saturation)


def _sum_by_row(found: Candidates, by_term: Floats, by_posting: Floats | float = 1.0) -> Floats:
    values = by_term[found.posting_term] * by_posting
    return np.bincount(found.posting_row, values, len(found.ids)).astype(float, copy=False)


def _best_by_row(found: Candidates, by_term: Floats) -> Floats:
    best = np.zeros(len(found.ids))
    if by_term.any():
        np.maximum.at(best, found.posting_row, by_term[found.posting_term])
    return best


def _scaled(values: Floats) -> Floats:
    return values / max(float(values.max(initial=0)), 1e-9)


def best_rows(values: Floats, most: int, among: Flags | None = None) -> list[int]:
    """Return the rows with the highest values, in no particular order."""
    rows = np.arange(len(values)) if among is None else np.flatnonzero(among)
    if len(rows) > most:
        rows = rows[np.argpartition(-values[rows], most)[:most]]
    return [int(row) for row in rows]
