"""Read a Markdown file into its front matter and its body."""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from remnic.errors import RemnicError
from remnic.memory import MAX_CUE_CHARS, MAX_CUES
from remnic.patterns import regex
from remnic.text.masking import mask_secrets
from remnic.text.private import without_private
from remnic.transfer.lines import text_lines

_MOST_CHARS = 5_000_000
GLOB_KEYS = ("globs", "glob", "paths", "applyto", "filematchpattern")
MODE_KEYS = ("alwaysapply", "trigger", "inclusion", "type")
_RULE_KEY = regex(rf"(?im)^[ \t]*(?:{'|'.join((*GLOB_KEYS, *MODE_KEYS[:-1]))})[ \t]*[:=]")
# Editors put a second block after the first, a title or a comment before it, or lose a fence.
_BLOCK = regex(
    r"(?P<before>(?:\s|<!--.{0,2000}?-->|#[^\n]*+)*+)(?P<fence>(?:-{3,}[ \t]*\n\s*)*+)"
    r"(?P<entries>(?:#[^\n]*\n\s*)*+[\w\"'-]+[ \t]*:.{0,20000}?)"
    r"\n[ \t]*(?:-{3,}|\.{3})[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_PROSE = regex(r"(?m)^(?![\w\"'-]+[ \t]*:|[\s#\]-]|$)")
_ENTRY_START = regex(r"\n(?=[\w-]+[ \t]*:)")


@dataclass(frozen=True)
class Document:
    path: Path
    fields: dict[str, Any]
    """By their names in lower case. Every scalar is a string."""
    body: str
    """With blank lines in the place of the front matter."""

    def text(self, *keys: str) -> str:
        value: Any = self.fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return " ".join(value.split()) if isinstance(value, str) else ""

    def cues(self) -> list[str]:
        """The description says when the file is needed. A long one makes several cues."""
        description = mask_secrets(without_private(self.text("description"), open_tag_hides=False))[
            0
        ]
        return textwrap.wrap(description, MAX_CUE_CHARS)[:MAX_CUES]


def read_document(path: Path) -> Document:
    lines, size = [], 0
    for _, line in text_lines(path):
        lines.append(line)
        if (size := size + len(line) + 1) > _MOST_CHARS:
            raise RemnicError(f"{path} is longer than the limit of 5 MB for Markdown.")
    text, fields = "\n".join(lines), dict[str, Any]()
    while found := _BLOCK.match(text):
        is_plain = found["fence"] and not (fields or found["before"].strip())
        if not is_plain and (
            _PROSE.search(found["entries"]) or not _RULE_KEY.search(found["entries"])
        ):
            break
        fields |= {
            key: v for key, v in _entries(_unindented(found)).items() if v or key not in fields
        }
        blanks = "\n" * text.count("\n", found.end("before"), found.end())
        text = found["before"] + blanks + text[found.end() :]
    start = "\n".join(text.strip().split("\n")[:6])
    if re.match(r"-{3}|\+{3}", start) and _RULE_KEY.search(start):
        raise RemnicError(
            f"{path}: Its front matter cannot be read, so it is unknown when its rules apply.",
            fix="Write it as YAML, between two lines of ---.",
        )
    return Document(path, fields, without_private(text, open_tag_hides=False))


def _unindented(found: re.Match[str]) -> str:
    margin = found["fence"].rpartition("\n")[2]
    return textwrap.dedent(margin + found["entries"])


def _entries(block: str) -> dict[str, Any]:
    """What is not YAML as a whole is read by entries, since Cursor writes `globs: *.ts`."""
    with suppress(yaml.YAMLError, RecursionError):
        if isinstance(loaded := yaml.load(block, yaml.BaseLoader), dict):
            return {key.lower(): value for key, value in loaded.items()}
    if len(entries := _ENTRY_START.split(block)) > 1:
        return {key: value for entry in entries for key, value in _entries(entry).items()}
    key, _, raw = block.partition(":")
    return {key.strip().lower(): raw.strip()}
