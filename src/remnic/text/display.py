"""Make anyone's text safe to show in a terminal or to an agent."""

import json

from remnic.patterns import regex

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]"
# Controls, direction overrides, invisible characters and tags, and halves of surrogate pairs.
_HIDDEN = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f"
)
_UNPRINTABLE = regex(f"{_ESCAPE_SEQUENCE}|[{_HIDDEN}]")
_UNSAFE_IN_JSON = regex(f"[{_HIDDEN}\x85\u2028\u2029]")


def printable(text: str) -> str:
    """Drop what could steer a terminal or hide text. Every kind of line break becomes `\\n`."""
    return "\n".join(_UNPRINTABLE.sub("", text).splitlines())


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def json_text(value: object, indent: int | None = None) -> str:
    """Return readable JSON in which whatever `printable` would drop is spelled as an escape."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _UNSAFE_IN_JSON.sub(lambda found: json.dumps(found[0])[1:-1], text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(0, most - 1)].rstrip() + "…"


def both_ends(text: str, most: int) -> str:
    """Cut from the middle. A request ends with its conditions, and a summary with what remains."""
    if len(text) <= most:
        return text
    head = 2 * most // 5
    return f"{text[:head].rstrip()} … {text[len(text) - max(most - head - 3, 0) :].lstrip()}"


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def memories(number: int) -> str:
    return count(number, "memory", "memories")
