"""After a tool call: note what it changed, and recall for the files or the diff that it showed."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from remnic.capture import turns
from remnic.capture.shell import shell_effects
from remnic.decoding import storable
from remnic.recall.query import MAX_QUERY_CHARS
from remnic.recall.search import about_files, search
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.session.audience import Audience
from remnic.sources import NOTES
from remnic.text.diffs import parse_diff
from remnic.text.display import shorten
from remnic.writing.refs import relative_to

_SHOWS_DIFFS = re.compile(r"\b(?:git|gh|glab|jj|diff|patch)\b")
_PER_FILE = 3
_MOST_FILES = 50


def on_tool(audience: Audience) -> str:
    workspace, event = audience.workspace, audience.event
    folder = event.folder / event.tool_folder
    shell = shell_effects(event.command, folder)
    patch = event.patch or (event.command if "*** Begin Patch" in event.command else "")
    edited = _located(folder / path for path in (*event.edited, *parse_diff(patch).files))
    if event.took_effect:
        with audience.reply.optional():
            turns.record_changes(workspace, event.session, edited, shell)
    if not (workspace.checkout and workspace.config.on_file_access and event.is_heard):
        return ""
    project = workspace.checkout.project
    touched = [*_located([*(folder / path for path in event.read), *shell.read]), *edited]
    own = [path for checkout, path in touched if checkout.project == project]
    if _SHOWS_DIFFS.search(event.command):
        source = checkout_holding(shell.git_folder or shell.final_folder or folder)
        names_a_repository = " -R " in event.command or " --repo" in event.command
        if (
            source
            and source.project == project
            and not names_a_repository
            and (text := _for_diff(audience))
        ):
            return text
    return _for_files(audience, own) if own else ""


def _for_files(audience: Audience, paths: list[str]) -> str:
    seen = audience.seen()
    paths = [path for path in dict.fromkeys(paths) if _mark_of(path) not in seen]
    if not paths:
        return ""
    hits = about_files(audience.workspace, paths, _PER_FILE + min(len(seen), 3 * _PER_FILE))
    unseen = [hit.memory for hit in hits if hit.memory.id not in seen]
    # Every turn that edits a file leaves a note, and only the latest says where it stands.
    notes = sorted((m for m in unseen if m.source in NOTES), key=lambda m: m.created_at)
    memories = [memory for memory in unseen if memory not in notes[:-1]][:_PER_FILE]
    if not memories:
        return ""
    names = shorten(", ".join(paths), 120)
    return audience.show(
        memories,
        "file",
        reasons={memory.id: f"refers to {names}" for memory in memories},
        about=f"about {names}",
        covering=[_mark_of(path) for path in paths],
    )


def _mark_of(path: str) -> str:
    """A hash, so that a purged project leaves no file name behind."""
    return "path " + hashlib.sha256(path.encode()).hexdigest()[:16]


def _for_diff(audience: Audience) -> str:
    output = audience.event.text[:MAX_QUERY_CHARS]
    if not parse_diff(output[:100_000]).files:
        return ""
    found = search(audience.workspace, output, unasked=True)
    reasons = {hit.memory.id: hit.reason() for hit in found.hits}
    return audience.show(found.memories, "diff", reasons=reasons, about="about this diff")


def _located(paths: Iterable[Path]) -> list[tuple[Checkout, str]]:
    """Return each path's own checkout, and the path from that checkout's root."""
    real = [
        Path(os.path.realpath(path)) for path in list(paths)[:_MOST_FILES] if "\0" not in str(path)
    ]
    return [
        (checkout, storable(relative))
        for path in real
        if (checkout := checkout_holding(path))
        and (relative := relative_to(checkout.root, str(path)))
    ]
