"""Turn a prompt, or a diff with its request, into weighted terms and a text to embed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from remnic.patterns import regex
from remnic.text.diffs import Diff
from remnic.text.everyday import EVERYDAY_TERMS, telling_terms
from remnic.text.terms import code_names, identifier_terms, path_words, refs_naming, terms

MAX_QUERY_CHARS = 12_000_000
MAX_RESULTS = 200
MOST_UNASKED = 3
_READ_CHARS = 20_000
_MENTION = regex(r"(?<![\w@/])@(?:\./)?((?=[\w-]{0,200}+[./]\w)[\w./-]{1,300}\w)")
_MOST_WORDS = 300
_EMBEDDED_HEAD, _EMBEDDED_TAIL = 350, 200
EVERYDAY_WEIGHT = 0.35
_PLAIN_WORD = regex(r"[^\W\d_]{3,40}")


@dataclass(frozen=True)
class Query:
    words: Mapping[str, float]
    """Terms, each with how much it matters before its rarity is known."""
    identifiers: frozenset[str]
    refs: Mapping[str, float]
    """Ref terms that name a touched file, each with how exactly it does."""
    gist: str
    """The text to embed."""
    spelled: frozenset[str] = frozenset()
    """Its names from code, as they were written."""
    is_diff: bool = False
    is_for_lasting: bool = False
    """Notes and commits cannot answer it."""
    about_changes: bool = False
    """It holds a diff, or asks for a review."""

    @property
    def says_something(self) -> bool:
        return not EVERYDAY_TERMS.issuperset(self.words)


def prior_weight(term: str) -> float:
    return EVERYDAY_WEIGHT if term in EVERYDAY_TERMS else 1.0


def mentioned_files(text: str) -> list[str]:
    """Return the paths of mentions such as `@src/pay.py`."""
    return _MENTION.findall(_ends(text, _READ_CHARS // 2, _READ_CHARS // 2))[:_MOST_WORDS]


def prose_query(text: str, files: Sequence[str], *, is_review: bool = False) -> Query:
    # What a long prompt asks for stands before or after whatever was pasted into it.
    read = _MENTION.sub(_name_in_words, _ends(text, _READ_CHARS // 2, _READ_CHARS // 2))
    found = list(dict.fromkeys(terms(read)))
    if len(found) > _MOST_WORDS:
        found = found[: _MOST_WORDS // 2] + found[-_MOST_WORDS // 2 :]
    return Query(
        words={term: prior_weight(term) for term in found},
        identifiers=frozenset(identifier_terms(read)),
        refs=ref_terms(files),
        gist=_ends(read, _EMBEDDED_HEAD, _EMBEDDED_TAIL),
        spelled=frozenset(code_names(read)),
        about_changes=is_review,
    )


def _name_in_words(mention: re.Match[str]) -> str:
    """A file's name says what it is about. Its folders and extension are in every mention."""
    return re.sub(r"[-_]", " ", PurePosixPath(mention[1]).stem)


def diff_query(diff: Diff, touched: Sequence[str]) -> Query:
    prose = _ends("\n".join(diff.prose).strip(), 1000, 1000)
    changed = _start(diff.changed)
    counts: Counter[str] = Counter()
    for text, weight in (
        (prose, 4),
        (path_words(diff.files[:2000])[:_READ_CHARS], 4),
        (_start(diff.sections), 2),
        (changed, 2),
        (_start(diff.context), 1),
    ):
        for term, times in Counter(terms(text)).items():
            counts[term] += weight * times
    asked = " ".join(word for word in prose[:300].split() if telling_terms(word))
    gist = f"{asked} {_start(diff.files[:5])} {_start(diff.sections[:4])} {changed[:2000]}"
    return Query(
        words={
            term: prior_weight(term) * n / (n + 2) for term, n in counts.most_common(_MOST_WORDS)
        },
        identifiers=frozenset(identifier_terms(f"{prose}\n{changed}")),
        refs=ref_terms(touched),
        gist=" ".join(dict.fromkeys(_PLAIN_WORD.findall(gist))),
        is_diff=True,
        about_changes=True,
    )


def ref_terms(touched: Iterable[str]) -> dict[str, float]:
    exactness: dict[str, float] = {}
    for path in touched:
        for term, how_exact in refs_naming(path):
            exactness[term] = max(how_exact, exactness.get(term, 0))
    return exactness


def _start(lines: Sequence[str]) -> str:
    return "\n".join(lines[:2000])[:_READ_CHARS]


def _ends(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail else f"{text[:head]}\n{text[-tail:]}"
