"""Read a Markdown file of notes: a memory for each top-level bullet or paragraph."""

import re
from collections.abc import Iterator
from pathlib import Path

from remnic.errors import RemnicError
from remnic.memory import MAX_CONTENT_CHARS
from remnic.transfer.lines import Incoming, parse_line, text_lines

_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,9}[.)])(?:\s+(?:\[[ xX]\]\s+)?|$)")
_HEADING_OR_RULE = re.compile(r"#{1,6}(?:\s.*)?|[-*_](?: ?[-*_]){2,}|<!--.*-->")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_FENCE = re.compile(r"```|~~~")


def read_markdown(path: Path) -> Iterator[Incoming]:
    for where, lines in _notes(path):
        if content := "\n".join(lines).strip():
            yield Incoming(where, parse_line({"content": content}))


def _notes(path: Path) -> Iterator[tuple[str, list[str]]]:
    start, size = "", 0
    note: list[str] = []
    bullet_indent: int | None = None
    fence: str | None = None
    after_blank = False
    for where, line in _without_front_matter(text_lines(path)):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        bullet = _BULLET.match(line)
        if fence or _FENCE.match(text):  # code belongs to the note before it
            fence = (None if text.startswith(fence) else fence) if fence else text[:3]
        elif not text:
            after_blank = True
            continue
        elif (
            _UNDERLINE.fullmatch(text)
            and len(note) == 1
            and bullet_indent is None
            and not after_blank
        ):
            note = []
            continue
        elif _HEADING_OR_RULE.fullmatch(text):
            yield start, note
            note, bullet_indent = [], None
            continue
        elif (bullet or after_blank) and (bullet_indent is None or indent <= bullet_indent + 1):
            yield start, note
            note, bullet_indent = [], indent if bullet else None
            line = line[bullet.end() :] if bullet else line
        if not note:
            start, size = where, 0
        note.append(line.rstrip())
        after_blank = False
        if (size := size + len(line)) > MAX_CONTENT_CHARS:
            raise RemnicError(f"{start}: The note is longer than {MAX_CONTENT_CHARS:,} characters.")
    yield start, note


def _without_front_matter(lines: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    held: list[tuple[str, str]] = []
    for where, line in lines:
        held.append((where, line))
        if held[0][1].strip() != "---" or len(held) > 100:
            break
        if len(held) > 1 and line.strip() == "---":
            if re.match(r"[\w-]+:", held[1][1]):
                held = []
            break
    yield from held
    yield from lines
