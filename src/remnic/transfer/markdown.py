"""Read a Markdown file of notes: a memory for each top-level bullet or paragraph."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

from remnic.errors import RemnicError
from remnic.memory import MAX_CONTENT_CHARS
from remnic.transfer.lines import Incoming, parse_line, text_lines

_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,9}[.)])(?:\s+(?:\[[ xX]\]\s+)?|$)")
_HEADING = re.compile(r"#{1,6}(?:\s.*)?")
_RULE = re.compile(r"[-*_](?: ?[-*_]){2,}|={3,}")
_COMMENT = re.compile(r"<!--.*-->")
_LEAD_IN = re.compile(r".{1,200}:[*_]{0,2}")
_NEGATION = re.compile(
    r"\b(?:never|not|don['\u2019]?ts?|avoid|forbidden|banned|deprecated|rejected|anti-?patterns?)\b",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_FENCE = re.compile(r"```|~~~")


@dataclass
class _Block:
    kind: Literal["heading", "bullet", "paragraph"]
    where: str
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def read_markdown(path: Path) -> Iterator[Incoming]:
    """A bullet keeps the words that lead into it: under "Never:", alone it says the opposite."""
    heading = lead_in = ""
    blocks = chain(
        (b for b in _blocks(path) if b.text or b.kind == "heading"), [_Block("heading", "")]
    )
    for block, following in pairwise(blocks):
        if block.kind == "heading":
            title = block.text.strip("#*_ ")
            leads_in = title.endswith(":") or _NEGATION.search(title)
            heading, lead_in = f"{title.rstrip(':')}: " if leads_in else "", ""
        elif (block.kind, following.kind) == ("paragraph", "bullet") and _LEAD_IN.fullmatch(
            block.text
        ):
            lead_in = f"{block.text} "
        else:
            lead_in = lead_in if block.kind == "bullet" else ""
            yield Incoming(block.where, parse_line({"content": heading + lead_in + block.text}))


def _blocks(path: Path) -> Iterator[_Block]:
    block, size = _Block("paragraph", ""), 0
    bullet_indent: int | None = None
    fence: str | None = None
    after_blank = False
    for where, line in _without_front_matter(text_lines(path)):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        bullet = _BULLET.match(line)
        if fence or _FENCE.match(text):  # code belongs to the note before it
            fence = (None if text.startswith(fence) else fence) if fence else text[:3]
        elif not text or _COMMENT.fullmatch(text):
            after_blank = True
            continue
        elif _HEADING.fullmatch(text) or _RULE.fullmatch(text):
            is_title = block.kind == "paragraph" and len(block.lines) == 1 and not after_blank
            if is_title and _UNDERLINE.fullmatch(text):
                yield replace(block, kind="heading")
            else:
                yield from (block, _Block("heading", where, [text]))
            block, bullet_indent = _Block("paragraph", where), None
            continue
        elif (bullet or after_blank) and (bullet_indent is None or indent <= bullet_indent + 1):
            yield block
            block = _Block("bullet" if bullet else "paragraph", where)
            bullet_indent = indent if bullet else None
            line = line[bullet.end() :] if bullet else line
        if not block.lines:
            block.where, size = where, 0
        block.lines.append(line.rstrip())
        after_blank = False
        if (size := size + len(line)) > MAX_CONTENT_CHARS:
            raise RemnicError(
                f"{block.where}: The note is longer than {MAX_CONTENT_CHARS:,} characters."
            )
    yield block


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
