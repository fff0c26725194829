"""Read a Markdown file into its front matter and its body."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from remnic.errors import RemnicError
from remnic.memory import MAX_CUE_CHARS, MAX_CUES
from remnic.text.masking import mask_secrets
from remnic.text.private import without_private
from remnic.transfer.lines import text_lines

_MOST_CHARS = 5_000_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\s*[\w-]+:.{0,20000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_ENTRY_START = re.compile(r"\n(?=[\w-]+:)")


@dataclass(frozen=True)
class Document:
    path: Path
    fields: dict[str, Any]
    """By their names in lower case. Every scalar is a string."""
    body: str
    first_line: int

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
    text = "\n".join(lines)
    if not (found := _FRONT_MATTER.match(text)):
        return Document(path, {}, without_private(text, open_tag_hides=False), 1)
    fields = dict(map(_entry, _ENTRY_START.split(found[1].strip())))
    return Document(
        path,
        fields,
        without_private(text[found.end() :], open_tag_hides=False),
        found[0].count("\n") + 1,
    )


def _entry(text: str) -> tuple[str, Any]:
    """Each entry is read apart, since Cursor writes `globs: *.ts`, which is not YAML."""
    key, _, raw = text.partition(":")
    try:
        return key.lower(), yaml.load(text, yaml.BaseLoader)[key]
    except (yaml.YAMLError, TypeError, KeyError, RecursionError):
        return key.lower(), raw.strip()
