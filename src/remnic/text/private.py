"""`<private>` tags: what the user puts in them is never stored, searched for or sent."""

import re

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def without_private(text: str) -> str:
    """A tag that is never closed hides the rest. One that stands in backticks is only a word."""
    kept, depth, done = [], 0, 0
    for tag in _TAG.finditer(text):
        if text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]:
            continue
        if not depth:
            kept.append(text[done : tag.start()])
        depth, done = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join(kept) + ("" if depth else text[done:])
