"""`<private>` tags: what the user puts in them is never stored, searched for or sent."""

import re

from remnic.text.everyday import telling_terms

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_WORD = re.compile(r"(?=([\u3040-\u9fff\uac00-\ud7af]{2}))|([^\W_\u3040-\u9fff\uac00-\ud7af]{3,})")
_MOST_WORDS = 2000


def _split(text: str) -> tuple[str, str, bool]:
    """Return what is outside the tags, what is inside, and whether the last is still open."""
    outside: list[str] = []
    inside: list[str] = []
    depth = done = 0
    for tag in _TAG.finditer(text):
        if text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]:
            continue
        (inside if depth else outside).append(text[done : tag.start()])
        depth, done = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    (inside if depth else outside).append(text[done:])
    return "".join(outside), "\n".join(inside), bool(depth)


def without_private(text: str) -> str:
    """A tag that is never closed hides the rest. One that stands in backticks is only a word."""
    return _split(text)[0]


def private_words(text: str) -> list[str]:
    """Return each private passage, and its words that could give it away."""
    outside, inside, _ = _split(text)
    if not inside:
        return []
    public = outside.lower()
    words = dict.fromkeys(pair or word for pair, word in _WORD.findall(inside.lower()))
    telling = [
        word for word in list(words)[:_MOST_WORDS] if telling_terms(word) and word not in public
    ]
    return [*(line for line in inside.split("\n", _MOST_WORDS) if len(line) >= 4), *telling]
