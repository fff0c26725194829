"""Score candidates, and judge which are relevant enough to show unasked. Pure functions.

The weights are in `tuning.py`, and docs/recall.md explains each term.
"""

import math
from dataclasses import dataclass

import numpy as np

from remnic.recall.query import Query
from remnic.recall.tuning import Tuning
from remnic.store.evidence import Candidates, Flags, Floats, Integers, Statistics
from remnic.store.types import Trait

_UNSEEN_MEMORIES = 20
"""Added to every count of memories, so that a project's first few say little about rarity."""
_BM25_K1, _BM25_B = 1.2, 0.75
_RECENCY_HALVED_AT = 60 * 86_400e6
_AUTOMATIC_SHARE = 0.85
_DETAILED_TERMS = 40
_NAMES_THE_FILE = 0.5
_RARE_IDENTIFIER_HOLDERS = 3
_SHORT_PROMPT_TERMS = 8
_SMALL_PROJECT = 70
_SHARED_BY_CHANCE = 0.35
"""Times the root of a prompt's length: the weight of words that any memory may share with it."""
_WORDS_ALONE = 0.5
"""The relevance of holding all of a prompt's words, where the model cannot read it."""
READABLE = 0.5
"""The share of a prompt that the model must know for its meaning to count."""
_EAGERNESS = {"quiet": 1, "normal": 0, "eager": -1}


@dataclass(frozen=True)
class Scores:
    terms: dict[str, Floats]
    total: Floats
    relevance: Floats
    floor: Floats
    exact: Flags
    """It names a touched file, or holds a rare identifier of the query."""
    relevant: Flags


def rarity(frequencies: Integers, memories: int) -> Floats:
    """Return BM25's IDF, scaled so that a term in one memory, or in none, has 1."""
    count = memories + _UNSEEN_MEMORIES + 1
    idf: Floats = np.log(count / (np.maximum(frequencies, 1) + 0.5)).clip(0.01)
    return idf / math.log(count / 1.5)


def term_weights(query: Query, statistics: Statistics) -> Floats:
    priors = np.array([*query.words.values(), *query.refs.values()])
    weights: Floats = priors * rarity(statistics.frequencies, statistics.memories)
    return weights


def score(
    query: Query,
    statistics: Statistics,
    found: Candidates,
    familiarity: float,
    tuning: Tuning,
    eagerness: str,
    now: int,
) -> Scores:
    """Score every candidate. `now` is in microseconds since 1970."""
    weights = term_weights(query, statistics)
    is_word = np.arange(len(weights)) < len(query.words)
    matched = _sum_by_row(found, weights * is_word)
    coverage = matched / max(float(weights[is_word].sum()), 1e-9)
    # A memory that still waits for its vector must not be buried under those that have one.
    meaning = familiarity * np.where(np.isnan(found.cosine), coverage / 2, found.cosine)
    if query.is_diff:
        terms = {"words": tuning.words * _scaled(_bm25(found, weights * is_word, statistics))}
        terms["meaning"] = tuning.diff_meaning * meaning
    else:
        terms = {"words": tuning.words * coverage, "meaning": meaning}
        terms["detail"] = tuning.detail * np.log1p(np.minimum(found.length, _DETAILED_TERMS))
        terms["rule"] = tuning.rule * found.having(Trait.RULE)
    exactness = _best_by_row(found, np.array([0.0] * len(query.words) + [*query.refs.values()]))
    if query.refs:
        how_many = _scaled(_sum_by_row(found, weights * ~is_word))
        terms["refs"] = tuning.refs * (exactness + how_many) / 2
    if query.about_changes:
        age = np.maximum(now - found.created, 0)
        terms["recency"] = tuning.recency / (1 + age / _RECENCY_HALVED_AT)
    total = np.sum(list(terms.values()), axis=0)
    terms["automatic"] = (_AUTOMATIC_SHARE - 1) * total.clip(0) * found.having(Trait.AUTOMATIC)

    is_read = ~np.isnan(found.cosine) & (familiarity >= READABLE)
    relevance = _relevance(query, meaning, matched, coverage, is_read, tuning)
    floor = _floor(found, statistics, tuning) + tuning.eagerness * _EAGERNESS[eagerness]
    # A note speaks for a review, or on a strong match. Sharing a name or a file is none.
    is_quiet = found.having(Trait.NOTE) & (not query.about_changes)
    identified = _holds_rare_identifier(query, found, statistics) & ~found.having(Trait.NOTE)
    names_the_file = (exactness >= _NAMES_THE_FILE) & ~is_quiet
    relevant = (relevance >= floor) | names_the_file
    if not query.about_changes:
        relevant &= ~found.having(Trait.EXACT_ONLY)
    exact = identified | (names_the_file & relevant)
    return Scores(terms, total + terms["automatic"], relevance, floor, exact, relevant | identified)


def _relevance(
    query: Query, meaning: Floats, matched: Floats, coverage: Floats, is_read: Flags, tuning: Tuning
) -> Floats:
    """Measure the evidence on its own, where a score only compares one memory with another."""
    if not query.says_something:
        return meaning * 0
    length = sum(query.words.values())
    beyond_chance = np.maximum(matched - max(1.0, _SHARED_BY_CHANCE * math.sqrt(length)), 0)
    # A word or two are close to much by chance, and any long technical text is like any other.
    with_meaning = (meaning + tuning.shared_words * beyond_chance) * length / (length + 1)
    by_words = 2 * tuning.shared_words * beyond_chance + _WORDS_ALONE * coverage * np.minimum(
        matched, 1
    )
    damping = max(min(_SHORT_PROMPT_TERMS / length, 1) ** tuning.long_prompts, 0.5)
    relevance: Floats = np.where(is_read, with_meaning, by_words) * damping
    return relevance


def _floor(found: Candidates, statistics: Statistics, tuning: Tuning) -> Floats:
    among_all, among_deliberate = (
        tuning.crowding * math.log(max(count / _SMALL_PROJECT, 1))
        for count in (statistics.memories, statistics.deliberate)
    )
    # Notes and commits are long and loose, so their want of cues earns them nothing.
    deliberate = among_deliberate - tuning.uncued * ~found.having(Trait.CUED)
    automatic = among_all + tuning.note * found.having(Trait.NOTE)
    return tuning.floor + np.where(found.having(Trait.AUTOMATIC), automatic, deliberate)


def _holds_rare_identifier(query: Query, found: Candidates, statistics: Statistics) -> Flags:
    """Learned memories that repeat an identifier do not hide the one that was saved about it."""
    holds = np.zeros(len(found.ids), bool)
    if query.identifiers and not query.is_diff:
        is_identifier = [term in query.identifiers for term in (*query.words, *query.refs)]
        postings = np.array(is_identifier)[found.posting_term]
        rows, terms = found.posting_row[postings], found.posting_term[postings]
        automatic = found.having(Trait.AUTOMATIC)[rows]
        deliberate = np.bincount(terms[~automatic], minlength=len(is_identifier))
        holders = np.where(automatic, statistics.frequencies[terms], deliberate[terms])
        holds[rows[holders <= _RARE_IDENTIFIER_HOLDERS]] = True
    return holds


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
