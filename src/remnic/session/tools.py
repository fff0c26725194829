"""After a tool call: recall for its files, its diff or its error."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from remnic.events import ToolRan
from remnic.memory import Memory
from remnic.recall.failures import fixes_for
from remnic.recall.query import MAX_QUERY_CHARS, MOST_UNASKED
from remnic.recall.search import about_files, last_commit_on, search
from remnic.session.audience import Audience
from remnic.sources import NOTES
from remnic.text.diffs import parse_diff
from remnic.text.display import shorten
from remnic.turns.turn import Step

_SHOWS_DIFFS = re.compile(r"\b(?:git|gh|glab|jj|diff|patch)\b")
_PER_FILE, _NOTES_PER_FILE = 3, 2
_MOST_FILES = 50
_LONGEST_SUBJECT = 100


def on_tool(audience: Audience, call: ToolRan, steps: Sequence[Step]) -> None:
    workspace = audience.workspace
    if not (workspace.checkout and audience.event.hook.is_heard):
        return
    own = [step for step in steps if step.site and step.site.project == workspace.scope.project]
    # A command that also looked at another repository has no step: its output may be that one's.
    outcomes = {step.kind for step in own if call.command} & {"command", "failure"}
    if "failure" in outcomes:
        _for_failure(audience, call)
    if not workspace.config.on_file_access:
        return
    if outcomes and _SHOWS_DIFFS.search(call.command):
        _for_diff(audience, call.output[:MAX_QUERY_CHARS])
    if not any(audience.reply.blocks):
        read, edited = (
            [s.text for s in own if s.kind == kind][:_MOST_FILES] for kind in ("read", "edit")
        )
        _for_files(audience, read, edited)


def _for_files(audience: Audience, read: list[str], edited: list[str]) -> None:
    if not (read or edited):
        return
    workspace, seen = audience.workspace, audience.seen()
    paths = [path for path in dict.fromkeys([*read, *edited]) if _mark_of(path) not in seen]
    hits = about_files(workspace, paths, _PER_FILE + min(len(seen), 3 * _PER_FILE)) if paths else []
    unseen = [hit.memory for hit in hits if hit.memory.id not in seen]
    # Every turn that edits a file leaves a note, and the last session's say where it stands.
    notes = [hit for hit in hits if hit.memory in unseen and hit.memory.source in NOTES]
    notes.sort(key=lambda hit: hit.memory.created_at, reverse=True)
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


def _for_diff(audience: Audience, output: str) -> None:
    if parse_diff(output[:100_000]).files:
        found = search(audience.workspace, output, limit=MOST_UNASKED, unasked=True)
        reasons = {hit.memory.id: hit.reason() for hit in found.hits}
        audience.show(found.memories, "diff", reasons=reasons, about="about this diff")


def _for_failure(audience: Audience, call: ToolRan) -> None:
    if found := fixes_for(audience.workspace, call.output, is_failure=call.failed):
        reasons = {memory.id: "quotes the error" for memory in found}
        audience.show(found, "failure", reasons=reasons, about="about this error")
