"""Read a memory folder of the TypeScript Remnic."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from remnic.dates import now, parse_time
from remnic.errors import RemnicError
from remnic.memory import Json
from remnic.patterns import regex
from remnic.transfer.lines import MAX_LINE_BYTES, Incoming, parse_line

_OTHER_DATA = ("questions", "entities", "artifacts", "identity", "summaries", "state", "config")
_FILE = regex(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_PROJECT_NAMESPACE = regex(r"(?:(.+?)-)??(project-(?:origin|root|tag)-.+)")


def is_upstream(folder: Path) -> bool:
    """Upstream keeps each memory in a subfolder, with a header that has its id."""
    if any(folder.glob("namespaces/*/facts")) or any(folder.glob("facts/[0-9]*-[0-9]*/*.md")):
        return True
    for path in folder.glob("*/**/*.md"):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= MAX_LINE_BYTES:
                header, _ = _split(path.read_text(encoding="utf-8-sig", errors="replace"))
                if {"id", "category"} <= header.keys():
                    return True
    return False


def read_upstream(folder: Path, on_unplaced: Callable[[str], None]) -> Iterator[Incoming]:
    """Yield the folder's memories, and report each Markdown file that is not one of them."""
    for path in sorted(folder.rglob("*.md")):
        relative = path.relative_to(folder)
        try:
            line = parse_line(_read(path, relative.parts))
        except RemnicError as error:
            on_unplaced(f"{relative.as_posix()}: {error}")
        else:
            yield Incoming(relative.as_posix(), line)


def _read(path: Path, parts: tuple[str, ...]) -> Json:
    namespace = "default"
    if parts[0] == "namespaces" and len(parts) > 2:
        namespace, parts = _namespace(parts[1]), parts[2:]
    if len(parts) == 1 or parts[0] in _OTHER_DATA:
        raise RemnicError("Other data, not a memory.")
    if not path.is_file() or path.stat().st_size > MAX_LINE_BYTES:
        raise RemnicError("Not a file of at most 1 MB.")
    header, content = _split(path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
    if not header:
        raise RemnicError("It has no header; upstream's secure store may have encrypted it.")
    refs = [header["entityref"]] if header.get("entityref") else []
    if "decision-record" in (tags := _list(header.get("tags", ""))):
        refs += _list(_split(content)[0].get("entityrefs", ""))
    return {
        "id": header.get("id") or path.stem,
        "content": content,
        "category": header.get("category"),
        "entityRefs": refs,
        "tags": tags,
        "namespace": namespace,
        "status": _status(header, archived=parts[0] == "archive"),
        "supersededBy": header.get("supersededby"),
        "createdAt": header.get("created"),
        "updatedAt": header.get("updated"),
    }


def _namespace(folder_name: str) -> str:
    stored = folder_name
    if folder_name.startswith("ns-"):
        with suppress(ValueError):
            stored = bytes.fromhex(folder_name[3:]).decode()
    if stored == "default":
        return stored
    found = _PROJECT_NAMESPACE.fullmatch(stored)
    # A capped name ends in a hash that includes its base, and only `default` can be foreseen.
    if not found or (found[1] not in (None, "default") and len(stored) >= 63):
        raise RemnicError(f"The namespace {stored} names no project.")
    return found[2]


def _split(text: str) -> tuple[dict[str, str], str]:
    """The header looks like YAML and is not: its values are neither quoted nor escaped."""
    if not (found := _FILE.fullmatch(text)):
        return {}, text
    pairs = (line.partition(":") for line in found[1].split("\n") if line[:1].strip())
    return {key.strip().lower(): value.strip() for key, _, value in pairs}, found[2].strip()


def _list(value: str) -> list[str]:
    items = (item.strip() for item in value.removeprefix("[").removesuffix("]").split(","))
    return [item.removeprefix('"').removesuffix('"') for item in items if item]


def _status(header: dict[str, str], archived: bool) -> str:
    status = header.get("status", "").lower() or "active"
    decided = re.search(r'"decisionStatus"\s*:\s*"(\w+)"', header.get("structuredattributes", ""))
    if status == "active" and decided and decided[1] in ("superseded", "rejected"):
        status = decided[1]
    expired = header.get("expiresat") and parse_time(header["expiresat"]) < now()
    if status == "active" and (archived or expired or "archivedat" in header):
        return "forgotten"
    return status if status in ("active", "superseded") else "forgotten"
