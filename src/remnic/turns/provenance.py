"""Tell whether the repository that a folder holds now is the one that a past session was in."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Literal

from remnic import git
from remnic.turns.past import Past

Verdict = Literal["proven", "likely", "doubtful", "another"]
_LEAST_SHARE_PRESENT, _FILES_OF_A_PROOF = 0.34, 3
_IN_ANY_REPOSITORY = frozenset(
    ".gitignore AGENTS.md CHANGELOG.md CLAUDE.md Dockerfile LICENSE Makefile README.md"
    " package.json pyproject.toml".split()
)
_FIRST_COMMIT_WITHIN_S = 3600


def judge(root: Path, started: float, past: Past) -> Verdict:
    found = (
        git.run(root, "cat-file", "--batch-check", stdin="\n".join(past.commits))
        if past.commits
        else ""
    )
    if " commit " in found:
        return "proven"
    history_began, clone_began = _beginnings(root)
    ended = max([started, *(turn.ended for turn in past.turns)]) + _FIRST_COMMIT_WITHIN_S
    present = {name for name in past.touched if os.path.lexists(root / name)}
    if ended < history_began or len(present) < _LEAST_SHARE_PRESENT * len(past.touched):
        return "another"
    if ended < clone_began:
        return "doubtful"
    if len(present - _IN_ANY_REPOSITORY) >= _FILES_OF_A_PROOF:
        return "proven"  # its commits may have been squashed away
    return "doubtful" if past.commits else "likely"


@lru_cache(maxsize=64)
def _beginnings(root: Path) -> tuple[int, int]:
    """Return when the first commit was written, and when this clone was first used."""
    if not git.commit_of(root, "HEAD"):
        return 0, 0
    roots = git.run(root, "log", "--max-parents=0", "--format=%at", "HEAD", "--", timeout=60)
    is_shallow = git.run(root, "rev-parse", "--is-shallow-repository") == "true"
    log = git.run(root, "log", "-g", "--date=unix", "--format=%gd %gs", "HEAD", "--", timeout=20)
    when, _, action = log.rpartition("\n")[2].partition("} ")
    # Old entries expire, and then the first one tells nothing.
    is_birth = action.startswith(("clone:", "commit (initial)", "initial pull"))
    return 0 if is_shallow else min(map(int, roots.split())), int(
        when.partition("{")[2]
    ) if is_birth else 0
