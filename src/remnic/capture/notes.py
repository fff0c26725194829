"""Work notes: what a turn was asked, how the agent summed it up, and which files it changed."""

import os
import re
from dataclasses import replace
from pathlib import Path

from remnic import git
from remnic.capture import turns
from remnic.capture.turns import Turn
from remnic.memory import Memory, space_of
from remnic.scope.checkout import Checkout, find_checkout
from remnic.sources import NOTES
from remnic.workspace import Workspace
from remnic.writing.saving import save, supersede

OWN = "own"
"""The kind of mark that lists a session's own work notes."""
_NOTES_PER_SESSION = 3
_MOST_FILES = 20
_LONGEST_SUMMARY = 380
_BY_PRODUCT = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|\.\w+_cache|\.?venv|[^/]+\.egg-info)/"
    r"|\.(?:pyc|log|coverage|tsbuildinfo|DS_Store)$"
)


def end_turn(workspace: Workspace, session: str, turn: Turn, summary: str) -> None:
    """Save the turn's note. `workspace` is that of the folder in which the prompt was given."""
    # Until the turn is known to have stayed in its project, no later one may quote its prompt.
    turns.restart(workspace, session, replace(turn, asked=""))
    roots = dict.fromkeys(step.root for step in turn.steps if not step.edited)
    visited = [c for root in roots if os.path.isdir(root) and (c := find_checkout(Path(root)))]
    own = [checkout for checkout in visited if checkout.project.name == turn.project]
    if any(step.edited for step in turn.foreign_steps) or any(
        _was_changed(checkout, turn.started) for checkout in visited if checkout not in own
    ):
        return
    turns.restart(workspace, session, turn)
    worked_on = [step.branch for step in turn.own_steps if step.branch]
    branch = worked_on[-1] if worked_on and not turn.branch_scope else turn.branch
    then = replace(workspace.scope, branch=branch, branch_scope=turn.branch_scope)
    workspace = replace(workspace, scope=then)
    moved = (then.project, then.namespace) != (turn.project, turn.namespace)
    if moved or not turns.may_capture(workspace):
        return
    files = turn.edited
    # A stash rewrites the files that were changed before the turn, so their times say nothing.
    if not any(step.stashed for step in turn.steps):
        files = files + [
            path for checkout in own for path in _changed_since(checkout, turn.started)
        ]
    if files:
        parts = {"Asked": turn.asked, "Done": turns.gist(summary, _LONGEST_SUMMARY)}
        content = " ".join(f"{name}: {text}" for name, text in parts.items() if text)
        _save_note(workspace, session, content or "Changed files.", list(dict.fromkeys(files)))


def _save_note(workspace: Workspace, session: str, content: str, files: list[str]) -> None:
    saved = save(workspace, content, source="session", category="work", refs=files[:_MOST_FILES])
    if saved.memory.source in NOTES:
        workspace.stores.sessions.mark(session, OWN, [saved.memory.id])
        _keep_few(workspace, session, saved.memory)


def _keep_few(workspace: Workspace, session: str, newest: Memory) -> None:
    """Let the newest note supersede the session's slightest earlier ones."""
    store, own = workspace.stores.local, workspace.stores.sessions.marked(session, OWN)
    earlier = [
        note
        for note in store.get(own)
        if (note.status, note.source, space_of(note)) == ("active", "session", space_of(newest))
        and note.id != newest.id
    ]

    def worth(note: Memory) -> tuple[int, int]:
        return len(set(note.entity_refs) - set(newest.entity_refs)), own.index(note.id)

    for note in sorted(earlier, key=worth, reverse=True)[_NOTES_PER_SESSION - 1 :]:
        supersede(store, note, newest)


def _was_changed(checkout: Checkout, started: float) -> bool:
    """A file that git has put back is no longer among the changed ones, but the index tells."""
    staged = _changed_at(checkout.git_dir / "index") >= started
    return staged or bool(_changed_since(checkout, started))


def _changed_since(checkout: Checkout, started: float) -> list[str]:
    """Return the uncommitted or newly committed files that were written after `started`."""
    paths = [path for path in git.uncommitted_files(checkout.root) if not _BY_PRODUCT.search(path)]
    if checkout.commit:
        since = f"--since=@{int(started) - 1}"
        paths += git.fields(
            checkout.root, "log", since, "--format=", "--name-only", "--no-renames", "-z"
        )
    return [path for path in paths if _changed_at(checkout.root / path) >= started]


def _changed_at(path: Path) -> float:
    """A deleted file has no time of its own, but its folder has."""
    nearest = next(filter(os.path.lexists, (path, *path.parents)))
    return nearest.lstat().st_ctime
