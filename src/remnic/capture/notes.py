"""Work notes: what a turn was asked, how the agent summed it up, and which files it changed."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from remnic import git
from remnic.capture import turns
from remnic.capture.turns import Turn
from remnic.capture.work_branch import branch_of_work
from remnic.decoding import storable
from remnic.memory import Memory, space_of
from remnic.scope.checkout import find_checkout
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


def end_turn(workspace: Workspace, session: str, turn: Turn, summary: str) -> Callable[[], None]:
    """Close the turn, and return the step that saves its note, which may have to be repeated."""
    left_the_project = any(
        step.edited or _was_changed(step.root, turn.started) for step in turn.foreign_steps
    )
    # No later turn may quote a prompt that was about another project.
    turns.restart(workspace, session, replace(turn, asked="") if left_the_project else turn)
    home = None if left_the_project else _home_of(workspace, turn)
    if not home or not (files := _changed_files(turn)):
        return lambda: None
    parts = {"Asked": turn.asked, "Done": turns.gist(summary, _LONGEST_SUMMARY)}
    content = " ".join(f"{name}: {text}" for name, text in parts.items() if text)
    return partial(_save_note, home, session, content or "Changed files.", files)


def _home_of(workspace: Workspace, turn: Turn) -> Workspace | None:
    """Return the workspace of the work tree and branch in which the work was done."""
    roots = [turn.root, *(step.root for step in turn.own_steps)]
    home = workspace.at(Path(next(filter(os.path.isdir, reversed(roots)), turn.root)))
    if not home.checkout or (home.scope.project, home.scope.project_scope) != (
        turn.project,
        turn.project_scope,
    ):
        return None
    branch = branch_of_work(turn, home.checkout)
    home = replace(home, scope=replace(home.scope, branch=branch, branch_scope=turn.branch_scope))
    return home if turns.may_capture(home) else None


def _changed_files(turn: Turn) -> list[str]:
    files = turn.edited
    # A stash rewrites the files that were changed before the turn, so their times say nothing.
    if not any(step.stashed for step in turn.steps):
        for root in dict.fromkeys(step.root for step in turn.own_steps if not step.edited):
            files += _changed_since(Path(root), turn.started)
    return list(dict.fromkeys(map(storable, files)))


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


def _was_changed(root: str, started: float) -> bool:
    """Tell whether the turn changed another repository. In doubt, it did."""
    try:
        if not os.path.isdir(root) or not (checkout := find_checkout(Path(root))):
            return False
        # A file that git has put back is no longer among the changed ones, but the index tells.
        files = [
            checkout.git_dir / "index",
            *(checkout.root / p for p in _uncommitted(checkout.root)),
        ]
    except git.GitError:
        return True
    return any(_changed_at(file) >= started for file in files)


def _uncommitted(root: Path) -> list[str]:
    return [path for path in git.uncommitted_files(root) if not _BY_PRODUCT.search(path)]


def _changed_since(root: Path, started: float) -> list[str]:
    """Return the uncommitted or newly committed files, as far as git can say in time."""
    paths = []
    with suppress(git.GitError):
        paths += _uncommitted(root)
    with suppress(git.GitError):
        since = f"--since=@{int(started) - 1}"
        paths += git.fields(root, "log", since, "--format=", "--name-only", "--no-renames", "-z")
    return [path for path in paths if _changed_at(root / path) >= started]


def _changed_at(path: Path) -> float:
    """A deleted file has no time of its own, but its folder has."""
    info = next(filter(os.path.lexists, (path, *path.parents))).lstat()
    return info.st_mtime if os.name == "nt" else info.st_ctime  # there, ctime is the creation
