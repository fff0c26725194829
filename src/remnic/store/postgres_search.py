"""Search inside PostgreSQL.

Vectors are compared exactly, within the space. An approximate index over all projects would fill
its short list with other projects' rows, and a small project would lose results.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from remnic.memory import Space
from remnic.store import rows
from remnic.store.evidence import Candidates, Probe, Statistics
from remnic.store.segment import Row, Segment
from remnic.store.sql import AUTOMATIC, TRAITS

_BEST_PER_SOURCE = 50
_NO_DATE = 2**62
_ADMITTED = "space = ? AND status = 'active' AND created >= ? AND created < ?"
_POSTINGS = "postings WHERE space = ? AND term = ANY (?::int[]) AND created >= ? AND created < ?"
_BEST_BY_TERMS = f"""
    SELECT memory FROM {_POSTINGS} GROUP BY memory
    ORDER BY sum((?::real[])[array_position(?::int[], term)]) DESC, max(created) DESC
    LIMIT {_BEST_PER_SOURCE}
"""
_COSINE = "CASE WHEN model = ? THEN -(vector <#> ?::vector) END"
_BEST_BY_MEANING = f"""
    SELECT seq FROM memories WHERE {_ADMITTED} AND model = ?
    ORDER BY vector <#> ?::vector LIMIT {_BEST_PER_SOURCE}
"""


def _array(values: Any) -> str:
    return "{" + ",".join(map(str, values.tolist())) + "}"


def _period(probe: Probe) -> tuple[int, int]:
    return (
        -_NO_DATE if probe.since is None else probe.since,
        _NO_DATE if probe.before is None else probe.before,
    )


class Search:
    def __init__(self, execute: Callable[[str, Sequence[object]], list[Any]]) -> None:
        self._execute = execute
        self._totals = lru_cache(maxsize=1024)(self._read_totals)

    def statistics(self, spaces: Sequence[Space], probe: Probe) -> Statistics:
        total = Statistics(probe.terms * 0)
        period = _period(probe)
        for space_id, revision in self._revisions(spaces):
            counted = dict(
                self._execute(
                    f"SELECT term, count(*) FROM {_POSTINGS} GROUP BY term",
                    (space_id, _array(probe.terms), *period),
                )
            )
            frequencies = np.array([counted.get(term, 0) for term in probe.terms.tolist()], int)
            total += Statistics(frequencies, *self._totals(space_id, revision, probe.model, period))
        return total

    def _read_totals(
        self, space_id: int, _revision: int, model: str | None, period: tuple[int, int]
    ) -> Any:
        return self._execute(
            f"SELECT count(*), count(*) FILTER (WHERE NOT {AUTOMATIC}),"
            " coalesce(sum(cardinality(terms)), 0), count(*) FILTER (WHERE model = ?)"
            f" FROM memories WHERE {_ADMITTED}",
            (model, space_id, *period),
        )[0]

    def candidates(self, spaces: Sequence[Space], probe: Probe) -> list[Candidates]:
        return [self._best(space_id, probe) for space_id, _ in self._revisions(spaces)]

    def _best(self, space_id: int, probe: Probe) -> Candidates:
        """Return the best few by words, by refs and by meaning, with all evidence on each."""
        period = _period(probe)
        weights = np.ones(len(probe.terms)) if probe.weights is None else probe.weights
        sources: list[str] = []
        parameters: list[object] = [probe.model, probe.vector]
        for part in (slice(probe.words), slice(probe.words, None)):
            if part.stop is not None or len(probe.terms[part]):
                terms = _array(probe.terms[part])
                sources.append(_BEST_BY_TERMS)
                parameters += space_id, terms, *period, _array(weights[part]), terms
        if probe.vector is not None:
            sources.append(_BEST_BY_MEANING)
            parameters += space_id, *period, probe.model, probe.vector
        found = self._execute(
            f"SELECT seq, id, created, {TRAITS}, array_send(terms), {_COSINE}"
            f" FROM memories WHERE seq = ANY (ARRAY(({') UNION ('.join(sources)}))) ORDER BY seq",
            parameters,
        )
        segment = Segment(
            (Row._make((*row[:4], _packed(row[4]), None)) for row in found), len(found)
        )
        cosine = np.array([row[5] for row in found], np.float32)
        return segment.with_cosines(probe, np.ones(len(found), bool), cosine)

    def _revisions(self, spaces: Sequence[Space]) -> list[Any]:
        wanted = " OR ".join(["(namespace = ? AND project = ? AND branch = ?)"] * len(spaces))
        keys = [part for space in spaces for part in rows.space_key(space)]
        return self._execute(f"SELECT id, revision FROM spaces WHERE {wanted}", keys)


def _packed(sent: bytes) -> bytes:
    """Repack an int[] in wire form (a 20-byte header, then length and value), without a loop."""
    return np.frombuffer(sent, ">i4")[6::2].astype("<i4").tobytes()
