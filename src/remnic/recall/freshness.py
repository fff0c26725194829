"""Judge a memory against the work tree as it is now. Nothing about the verdict is stored."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from remnic.memory import Memory, space_of
from remnic.recall.renames import is_in_work_tree, present_name
from remnic.scope.checkout import Checkout
from remnic.scope.rules import projects_in
from remnic.sources import policy
from remnic.text.terms import is_identifier
from remnic.workspace import Workspace

_LARGEST_READ = 2_000_000
_MOST_IDENTIFIERS = 20
_MENTION = re.compile(r"(?<![\w/])(`)?([A-Za-z_]\w{2,80})(?![\w/])(?=(\(\)|`)?)", re.ASCII)


def anchors_for(root: Path, content: str, refs: Sequence[str]) -> dict[str, list[str]]:
    """Map each ref that exists now to the identifiers in `content` that its file holds."""
    present = [ref for ref in refs if _is_inside(ref) and os.path.exists(root / ref)]
    for ref in sorted(present, key=len, reverse=True):
        if "." in ref or "/" in ref:
            content = content.replace(ref, " ").replace(os.path.basename(ref) or ref, " ")
    mentioned = dict.fromkeys(
        name
        for quote, name, after in _MENTION.findall(content if present else "")
        if is_identifier(name) or after == "()" or (quote and after) or _is_constant(name)
    )
    names = tuple(mentioned)[:_MOST_IDENTIFIERS]
    return {ref: _held(root / ref, names) or [] for ref in present}


def freshened(workspace: Workspace, memories: Iterable[Memory]) -> Iterator[Memory]:
    """Mark stale memories, and show the refs of moved files under their present names."""
    checkout, projects = workspace.checkout, projects_in(workspace.scope)
    for memory in memories:
        if checkout and memory.anchors and any(p.holds(space_of(memory)) for p in projects):
            yield _judged(checkout, memory)
        else:
            yield memory


def _judged(checkout: Checkout, memory: Memory) -> Memory:
    anchors = {ref: names for ref, names in memory.anchors.items() if _is_inside(ref)}
    present = {ref: _present_path(checkout, ref) for ref in anchors}
    files = [checkout.root / path for path in present.values() if path]
    # A commit or a note lists all that it touched, passing files such as changesets included.
    needed = 1 if policy(memory.source).automatic else len(anchors)
    # Code moves between a memory's files, so its identifiers may be in any of them.
    stale = len(files) < min(needed, len(anchors)) or any(
        all(_held(file, tuple(names)) == [] for file in files)
        for names in anchors.values()
        if names
    )
    refs = tuple(dict.fromkeys(present.get(ref) or ref for ref in memory.entity_refs))
    if not stale and refs == memory.entity_refs:
        return memory
    return replace(memory, entity_refs=refs, stale=stale)


def _present_path(checkout: Checkout, ref: str) -> str | None:
    return ref if is_in_work_tree(checkout, ref) else present_name(checkout, ref)


def _is_constant(name: str) -> bool:
    return name.isupper() and len(name) >= 5


def _is_inside(ref: str) -> bool:
    return not os.path.isabs(ref) and ".." not in ref.split("/")


def _held(file: Path, names: tuple[str, ...]) -> list[str] | None:
    """Return which of `names` the file holds as whole words, or None if it cannot be read."""
    if not names:
        return []
    try:
        info = file.stat()
        if not stat.S_ISREG(info.st_mode):
            return []
        if info.st_size > _LARGEST_READ:
            return None
        return list(
            _search(file, names, (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns))
        )
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _search(file: Path, names: tuple[str, ...], _version: object) -> tuple[str, ...]:
    text = file.read_bytes()
    return tuple(
        name
        for name in names
        if name.encode() in text and re.search(rb"%b\b(?<!\w%b)" % ((name.encode(),) * 2), text)
    )
