"""Choose what a session is told at its start."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from remnic.capture.endings import store_cut_off
from remnic.decoding import text_of
from remnic.errors import StoreError
from remnic.git import GitError
from remnic.memory import Memory
from remnic.projects import branches, links
from remnic.recall.freshness import freshened
from remnic.recall.listing import newest
from remnic.session.audience import Audience
from remnic.session.handover import is_about, where_work_stands
from remnic.sources import KEY_FACTS, NOTES
from remnic.store.types import Selection
from remnic.text import display
from remnic.text.terms import terms
from remnic.workspace import Workspace

GUIDANCE = (
    "When you learn something that a later session here would need (a decision and its reason, a"
    " convention, a trap), save it with remnic_memory_store, with cues in `when`: what someone"
    " would be asking or seeing when they need it. Set `always` only for the user's rules for"
    " nearly every task. Do not save secrets, passing state, or what the code already says."
)
KEY_CATEGORIES = ("decision", "convention", "rule", "principle", "preference", "correction")
_INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")
_PASSAGE_BREAK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+#]|\d+[.)]))")
_ALREADY_SAID = 0.85
_OPENING = "opening note"
_MOST_MEMORIES = 10
_BRANCH_CHECK_S = 0.3


def on_start(audience: Audience, *, context_is_new: bool) -> None:
    if context_is_new:
        audience.lose_context()
    if audience.event.subagent:
        audience.show_rules()
    elif audience.event.hook.is_heard:
        _open(audience)


def open_if_missed(audience: Audience) -> None:
    """Give a context the opening that its start was too slow for, or that compaction took."""
    event = audience.event
    present = audience.workspace.stores.sessions.presence(event.session)
    if not event.subagent and present and present.has_started:
        _open(audience)


def _open(audience: Audience) -> None:
    workspace = audience.workspace
    if _OPENING in audience.seen():
        return  # resumed, with the note still in its context
    audience.show_rules()
    with audience.reply.optional():
        store_cut_off(workspace, but=audience.event.session)
    seen = audience.seen()
    notices = [] if workspace.scope.problem else [GUIDANCE, *_notices(workspace)]
    while len("\n".join(notices)) > 0.6 * workspace.config.budget_chars:
        notices.pop()
    memories = _key_memories(workspace, audience.event.session, seen)
    reasons = {m.id: "where work left off" if m.source in NOTES else m.category for m in memories}
    audience.show(memories, "start", reasons=reasons, notices=notices, covering=[_OPENING])


def _key_memories(workspace: Workspace, session: str, hidden: Collection[str]) -> list[Memory]:
    """Return where work on this branch left off, then decisions and conventions, then the rest."""
    considered = {
        memory.id: memory
        for categories in ((), KEY_CATEGORIES)
        for memory in newest(
            workspace, Selection(statuses=("active",), sources=KEY_FACTS, categories=categories)
        )
        if memory.id not in hidden and not memory.always
    }
    subfolder = _subfolder(workspace)
    ordered = sorted(
        freshened(workspace, considered.values()),
        key=lambda memory: (not memory.stale, _importance(memory, subfolder), memory.created_at),
        reverse=True,
    )
    passages = list(_instruction_passages(workspace))
    unsaid = (memory for memory in ordered if not _is_said(memory, passages))
    recent_work = list(
        freshened(workspace, where_work_stands(workspace, session, subfolder, hidden))
    )
    key = list(islice(unsaid, _MOST_MEMORIES - len(recent_work)))
    # The second note follows the first only if they are one session's, and so one story.
    together = 1 + (len({note.session for note in recent_work}) == 1)
    return [*recent_work[:together], *key, *recent_work[together:]]


def _notices(workspace: Workspace) -> list[str]:
    """Return what waits for the user's decision: merged branches, and projects to link."""
    found: list[str] = []
    with suppress(GitError, StoreError):  # a notice is never worth the note itself
        found += map(str, links.offers(workspace))
        found += _merged_branches(workspace)
    return found


def _merged_branches(workspace: Workspace) -> Iterator[str]:
    scope = workspace.scope
    if not scope.project_scope or not scope.branch or scope.branch != scope.default_branch:
        return
    deadline = time.monotonic() + _BRANCH_CHECK_S
    merged = [
        f"{display.shorten(branches.name_of(workspace, space), 80)} ({display.memories(active)})"
        for space, active, *_ in branches.branch_summaries(workspace)
        if time.monotonic() < deadline and branches.state_of(workspace, space) == "merged"
    ]
    if merged:
        yield (
            f"Merged branches have memories waiting: {', '.join(merged[:3])}."
            " The user can keep them for the project with `remnic promote BRANCH`."
        )


def _subfolder(workspace: Workspace) -> str:
    root, folder = workspace.scope.root, workspace.folder
    return (
        f"{folder.relative_to(root).as_posix()}/"
        if root and folder and root in folder.parents
        else ""
    )


def _importance(memory: Memory, subfolder: str) -> int:
    importance = 2 if memory.category in KEY_CATEGORIES else 0
    if subfolder and is_about(memory, subfolder):
        return importance + 4
    # A memory about certain files is shown when they are touched; the others have only this.
    return importance + (not memory.entity_refs)


def _instruction_passages(workspace: Workspace) -> Iterator[set[str]]:
    root, folder = workspace.scope.root, workspace.folder
    if not root or not folder:
        return
    for parent in (folder, *folder.parents):
        for name in _INSTRUCTION_FILES if parent.is_relative_to(root) else ():
            if os.path.isfile(parent / name):
                with suppress(OSError), open(parent / name, "rb") as file:
                    passages = _PASSAGE_BREAK.split(text_of(file.read(100_000)))
                    yield from (set(terms(passage)) for passage in passages)


def _is_said(memory: Memory, passages: list[set[str]]) -> bool:
    own = set(terms(memory.content)) if passages else set()
    return bool(own) and any(len(own & said) >= _ALREADY_SAID * len(own) for said in passages)
