"""Find the memory that holds the fix for a command's error. Only an exact, rare match will do."""

import builtins
from difflib import SequenceMatcher

from remnic.memory import Memory
from remnic.patterns import regex
from remnic.recall.search import by_words
from remnic.text.error_lines import error_lines
from remnic.text.everyday import telling_terms
from remnic.text.terms import terms
from remnic.workspace import Workspace

_CANDIDATES, _MOST_SHOWN, _MOST_HOLDERS = 20, 2, 3
_WORDS_OF_A_QUOTE, _TELLING_IN_A_QUOTE = 4, 2
_RED_TEST = regex(r"(?i)assert|expect|^\W*(?:FAIL|not ok)")
_CODE = regex(
    r"\b(?:[A-Z][A-Z\d]+(?:_[A-Z\d]+)+|E(?!RROR|XCEPTION)[A-Z]{4,}|[A-Z]{1,4}-?\d{4,5}"
    r"|[A-Z]\w+(?:Error|Exception))\b"
)
_NAMED_ERROR = regex(r"(?i:error): ([a-z]++(?:-[a-z]++){2,})\s*$")
_EVERY_PROGRAMS_ERRORS = {*dir(builtins), "ReferenceError", "RangeError", "NullPointerException"}
_NOISE = frozenset(terms("failed failure passed test expected exit status warning fatal found"))
_WORD = regex(r"'|[^\s'\"`()\[\]{}<>,;]*\w")


def fixes_for(workspace: Workspace, output: str, *, is_failure: bool) -> list[Memory]:
    if not (lines := error_lines(output, is_failure)):
        return []
    candidates = [hit.memory for hit in by_words(workspace, "\n".join(lines), _CANDIDATES)]
    texts = {memory.id: "\n".join([memory.content[:4000], *memory.when]) for memory in candidates}
    holders = [
        [id_ for id_, text in texts.items() if code in _CODE.findall(text)]
        for code in _codes(lines)
    ]
    named = (found[1] for line in lines if (found := _NAMED_ERROR.search(line)))
    holders += ([id_ for id_, text in texts.items() if name in text] for name in named)
    holders += ([id_ for id_, text in texts.items() if _quotes(text, line)] for line in lines)
    rare = {id_ for ids in holders if len(ids) <= _MOST_HOLDERS for id_ in ids}
    return [memory for memory in candidates if memory.id in rare][:_MOST_SHOWN]


def _codes(lines: list[str]) -> set[str]:
    """A red test names the constants that it compares, and they are not its error."""
    reports = (line.rpartition(" - ")[2] for line in lines)
    found = {code for line in reports if not _RED_TEST.search(line) for code in _CODE.findall(line)}
    return found - _EVERY_PROGRAMS_ERRORS


def _quotes(text: str, line: str) -> bool:
    ours, theirs = (_WORD.findall(side.casefold()) for side in (line, text))
    start, _, size = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match()
    run = ours[start : start + size]
    if run[-1:] == ["'"] and run.count("'") % 2:
        return False  # the same message, about another name
    words = [word for word in run if word != "'"]
    telling = [word for word in words if not word.isdigit() and telling_terms(word) - _NOISE]
    return len(words) >= _WORDS_OF_A_QUOTE and len(telling) >= _TELLING_IN_A_QUOTE
