"""Ask git which files a turn's commands changed."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from remnic import git
from remnic.capture.turns import Turn
from remnic.decoding import storable
from remnic.scope.checkout import find_checkout

_BY_PRODUCT = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|\.\w+_cache|\.?venv|[^/]+\.egg-info)/"
    r"|\.(?:pyc|log|coverage|tsbuildinfo|DS_Store)$"
)


def changed_files(turn: Turn, until: float = math.inf) -> list[str]:
    files = turn.edited
    # A stash rewrites the files that were changed before the turn, so their times say nothing.
    if not any(step.stashed for step in turn.steps):
        for root in dict.fromkeys(step.root for step in turn.own_steps if not step.edited):
            files += _changed_between(Path(root), turn.started, until)
    return list(dict.fromkeys(map(storable, files)))


def changed_another_project(turn: Turn) -> bool:
    return any(step.edited or _was_changed(step.root, turn.started) for step in turn.foreign_steps)


def _was_changed(root: str, started: float) -> bool:
    """In doubt, it was."""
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


def _changed_between(root: Path, started: float, until: float) -> list[str]:
    """Return the uncommitted or newly committed files, as far as git can say in time."""
    paths = []
    with suppress(git.GitError):
        paths += _uncommitted(root)
    with suppress(git.GitError):
        since = f"--since=@{int(started) - 1}"
        paths += git.fields(root, "log", since, "--format=", "--name-only", "--no-renames", "-z")
    return [path for path in paths if started <= _changed_at(root / path) <= until]


def _changed_at(path: Path) -> float:
    """A deleted file has no time of its own, but its folder has."""
    info = next(filter(os.path.lexists, (path, *path.parents))).lstat()
    return info.st_mtime if os.name == "nt" else info.st_ctime  # there, ctime is the creation
