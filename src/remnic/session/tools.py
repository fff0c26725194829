"""After a tool call: note what it changed, and recall for its files, its diff or its error."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from remnic.capture import turns
from remnic.capture.lessons import material
from remnic.capture.shell import shell_effects
from remnic.decoding import storable
from remnic.events import Event
from remnic.memory import Memory
from remnic.recall.failures import error_lines, fixes_for
from remnic.recall.query import MAX_QUERY_CHARS, MOST_UNASKED
from remnic.recall.search import about_files, last_commit_on, search
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.session.audience import Audience
from remnic.sources import NOTES
from remnic.text.diffs import parse_diff
from remnic.text.display import shorten
from remnic.workspace import Workspace
from remnic.writing.refs import relative_to

_SHOWS_DIFFS = re.compile(r"\b(?:git|gh|glab|jj|diff|patch)\b")
_PER_FILE, _NOTES_PER_FILE = 3, 2
_MOST_FILES = 50
_LONGEST_SUBJECT = 100


def on_tool(audience: Audience) -> None:
    workspace, event = audience.workspace, audience.event
    folder = event.folder / event.tool_folder
    shell = shell_effects(event.command, folder)
    patch = event.patch or (event.command if "*** Begin Patch" in event.command else "")
    edited = _located(folder / path for path in (*event.edited, *parse_diff(patch).files))
    read = _located([*(folder / path for path in event.read), *shell.read])
    if event.took_effect:
        with audience.reply.optional():
            named = [*shell.named, *(folder / path for path in event.searched)]
            looked_at = [*(checkout for checkout, _ in read), *_checkouts(named)]
            turns.record_tool(workspace, event, edited, shell, looked_at)
    if not (workspace.checkout and event.is_heard):
        return
    project = workspace.checkout.project
    ran_in = event.command and checkout_holding(shell.git_folder or shell.final_folder or folder)
    ran_here = bool(ran_in and ran_in.project == project)
    if ran_here and (event.failed or not shell.only_looks):
        _for_failure(audience)
        with audience.reply.optional():
            _keep_if_failed(workspace, event)
    if not workspace.config.on_file_access:
        return
    names_a_repository = " -R " in event.command or " --repo" in event.command
    if ran_here and _SHOWS_DIFFS.search(event.command) and not names_a_repository:
        _for_diff(audience)
    if not any(audience.reply.blocks):
        read_here, edited_here = (
            [path for checkout, path in files if checkout.project == project]
            for files in (read, edited)
        )
        _for_files(audience, read_here, edited_here)


def _for_files(audience: Audience, read: list[str], edited: list[str]) -> None:
    if not (read or edited):
        return
    workspace, seen = audience.workspace, audience.seen()
    paths = [path for path in dict.fromkeys([*read, *edited]) if _mark_of(path) not in seen]
    hits = about_files(workspace, paths, _PER_FILE + min(len(seen), 3 * _PER_FILE)) if paths else []
    unseen = [hit.memory for hit in hits if hit.memory.id not in seen]
    # Every turn that edits a file leaves a note, and the last session's say where it stands.
    notes = [hit for hit in hits if hit.memory in unseen and hit.memory.source in NOTES]
    notes.sort(key=lambda hit: (hit.memory.created_at, -hit.age), reverse=True)
    latest = [
        h.memory for h in notes[:_NOTES_PER_FILE] if h.memory.session == notes[0].memory.session
    ]
    memories = [*(m for m in unseen if m.source not in NOTES), *latest][:_PER_FILE]
    covering = [_mark_of(path) for path in paths]
    first_edits = [path for path in edited if _mark_of(f"edited {path}") not in seen]
    if first_edits and len(memories) < _PER_FILE:
        memories += map(_subject_only, last_commit_on(workspace, first_edits))
        covering += (_mark_of(f"edited {path}") for path in first_edits)
    if memories:
        names = shorten(", ".join(dict.fromkeys([*paths, *first_edits])), 120)
        reasons = {memory.id: f"refers to {names}" for memory in memories}
        audience.show(memories, "file", reasons=reasons, about=f"about {names}", covering=covering)


def _subject_only(commit: Memory) -> Memory:
    subject = shorten(commit.content.partition("\n")[0], _LONGEST_SUBJECT)
    return replace(commit, content=subject, entity_refs=())


def _mark_of(path: str) -> str:
    """A hash, so that a purged project leaves no file name behind."""
    return "path " + hashlib.sha256(path.encode()).hexdigest()[:16]


def _for_diff(audience: Audience) -> None:
    output = audience.event.text[:MAX_QUERY_CHARS]
    if parse_diff(output[:100_000]).files:
        found = search(audience.workspace, output, limit=MOST_UNASKED, unasked=True)
        reasons = {hit.memory.id: hit.reason() for hit in found.hits}
        audience.show(found.memories, "diff", reasons=reasons, about="about this diff")


def _for_failure(audience: Audience) -> None:
    event = audience.event
    if found := fixes_for(audience.workspace, event.text, is_failure=bool(event.failed)):
        reasons = {memory.id: "quotes the error" for memory in found}
        audience.show(found, "failure", reasons=reasons, about="about this error")


def _keep_if_failed(workspace: Workspace, event: Event) -> None:
    if material.is_wanted(workspace, event) and (event.failed or error_lines(event.text, False)):
        turn = turns.open_turn(workspace, event.session)
        if turn and not turn.saw_other_projects:
            material.keep(workspace, event, "failure", material.failure_of(event))


def _checkouts(named: list[Path]) -> list[Checkout]:
    """Most of a command's words are no path, and those stay in the folder that it ran in."""
    paths = [path for path in dict.fromkeys(named) if "\0" not in str(path)]
    folders = (p if os.path.isdir(p) else p.parent for p in paths if os.path.exists(p))
    return list(filter(None, map(checkout_holding, list(dict.fromkeys(folders))[:_MOST_FILES])))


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
