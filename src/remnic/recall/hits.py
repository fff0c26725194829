"""A scored memory, and the rules that put the best few in their final order."""

from dataclasses import dataclass, replace

from remnic.memory import AUTOMATIC_SOURCES, Memory

_STALE_SHARE = 0.6
_NEAR_THE_BEST = 0.45
_STEP = 1e-3


@dataclass(frozen=True)
class Hit:
    memory: Memory
    terms: dict[str, float]
    """The parts of the score, which is their sum."""
    relevance: float
    floor: float

    @property
    def score(self) -> float:
        return sum(self.terms.values())

    @property
    def relevant(self) -> bool:
        return self.relevance >= self.floor

    @property
    def automatic(self) -> bool:
        return self.memory.source in AUTOMATIC_SOURCES

    @property
    def text_score(self) -> float:
        return self.terms["words"] + self.terms["meaning"]

    def adjusted(self, term: str, by: float) -> "Hit":
        return replace(self, terms=self.terms | {term: self.terms.get(term, 0) + by})

    def reason(self) -> str:
        """Name the terms that make up the score, largest first."""
        parts = sorted(self.terms.items(), key=lambda term: -term[1])
        return ", ".join(f"{name} {value:+.2f}" for name, value in parts if value)

    def verdict(self) -> str:
        """Say whether unasked recall would show this, and why not."""
        if self.relevant:
            return f"relevance {self.relevance:.2f} reaches the floor {self.floor:.2f}"
        words = "few shared words" if self.terms["words"] > 0 else "no shared word"
        return (
            f"relevance {self.relevance:.2f} is under the floor {self.floor:.2f}: {words},"
            " no rare identifier or touched file, and not close enough in meaning"
        )


def standing_out(hits: list[Hit]) -> list[Hit]:
    """Drop what matches far less than its best rival, unless it is about a touched file."""

    def bar(hit: Hit) -> float:
        rivals = (other for other in hits if hit.automatic or not other.automatic)
        best = max(other.text_score for other in rivals)
        return min(best, _NEAR_THE_BEST * best)

    return [hit for hit in hits if hit.terms.get("refs") or hit.text_score >= bar(hit)]


def choose(hits: list[Hit], limit: int) -> list[Hit]:
    """Return the best `limit` hits. Each rule is a term of the score, so `--explain` shows it."""
    hits = [
        hit.adjusted("stale", (_STALE_SHARE - 1) * max(hit.score, _STEP))
        if hit.memory.stale
        else hit
        for hit in hits
    ]
    return _in_order(_deliberate_first(_best_text_kept(_in_order(hits), limit), limit))[:limit]


def _best_text_kept(hits: list[Hit], limit: int) -> list[Hit]:
    """Refs are a bias, not a filter: they cannot push out the best match of the text."""
    if limit < 2 or len(hits) <= limit:
        return hits
    best = max(hits, key=lambda hit: hit.text_score)
    if "refs" not in best.terms or not best.relevant or best.memory.stale or best in hits[:limit]:
        return hits
    lifted = best.adjusted("bestText", hits[limit - 1].score - best.score + _STEP)
    return _in_order([lifted if hit is best else hit for hit in hits])


def _deliberate_first(hits: list[Hit], limit: int) -> list[Hit]:
    """Keep learned memories and work notes below each relevant one that was saved on purpose."""
    deliberate = [hit for hit in hits if not hit.automatic][:limit]
    protected = [hit.score for hit in deliberate if hit.relevant and not hit.memory.stale]
    if not protected:
        return hits
    ceiling = min(protected)
    return [
        hit.adjusted("automatic", ceiling - _STEP * (1 + place / len(hits)) - hit.score)
        if hit.automatic and hit.score > ceiling - 2 * _STEP
        else hit
        for place, hit in enumerate(hits)
    ]


def _in_order(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda h: (h.score, h.memory.created_at, h.memory.id), reverse=True)
