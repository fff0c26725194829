"""Tell whether a branch's work has reached the default branch."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from remnic import git
from remnic.scope.checkout import Checkout

State = Literal["open", "merged", "gone"]
_PLAIN_DIFF = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
_MOST_COMMITS = 300
_MOST_REFLOG_ENTRIES = 5000


def branch_state(checkout: Checkout, branch: str) -> State:
    root = checkout.root
    tips = git.branch_tips(root, branch)
    if branch == checkout.default_branch or (branch == checkout.branch and not tips):
        return "open"
    own_commit = _last_own_commit(root, branch)
    tip = tips[0] if tips else own_commit
    targets = git.branch_tips(root, checkout.default_branch)
    if tip and any(_is_merged(root, tip, target, bool(own_commit)) for target in targets):
        return "merged"
    return "open" if tips else "gone"


def _last_own_commit(root: Path, branch: str) -> str | None:
    """Return the last commit made on the branch here. HEAD's reflog outlives a deleted branch's."""
    if git.commit_of(root, f"refs/heads/{branch}"):
        made = (c for c, action in _reflog(root, f"refs/heads/{branch}") if _makes_commit(action))
        return next(made, None)
    left_at = None
    entries = _reflog(root, "HEAD") if git.commit_of(root, "HEAD") else []
    for (_, action), (before, _) in pairwise(entries):
        if action.startswith("checkout: moving from "):
            left_at = before if action.startswith(f"checkout: moving from {branch} to ") else None
        elif left_at and _makes_commit(action):
            return left_at
    return None


def _makes_commit(action: str) -> bool:
    return action.startswith(("commit", "cherry-pick", "revert", "am:"))


def _reflog(root: Path, name: str) -> Sequence[tuple[str, str]]:
    listed = git.run(root, "log", "-g", f"-{_MOST_REFLOG_ENTRIES}", "--format=%H %gs", name, "--")
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in listed.split("\n")]


def _is_merged(root: Path, tip: str, target: str, has_own_commits: bool) -> bool:
    base = git.ask(root, "merge-base", tip, target)
    if base is None:
        return False
    if base == tip:
        # A new branch is an ancestor too, but it sits on the default branch's own line.
        line = git.run(root, "rev-list", "--first-parent", "--parents", target, f"^{tip}")
        first_parents = {commit for row in line.splitlines() for commit in row.split()[1:2]}
        return has_own_commits or (tip != target and tip not in first_parents)
    files = git.fields(root, "diff", "--name-only", "--no-renames", "-z", base, tip, "--")
    if not files:
        return False
    merged = git.ask(root, "merge-tree", "--write-tree", target, tip)
    if merged == git.run(root, "rev-parse", f"{target}^{{tree}}"):
        return True
    # Once the default branch edits the same lines again, only the squashed commit's patch tells.
    wanted = _patch_ids(root, git.run(root, "diff", *_PLAIN_DIFF, base, tip, "--"))
    paths = [f":(literal){path}" for path in files] if len(files) <= 200 else []
    since = ("log", "-p", "--format=commit %H", f"-{_MOST_COMMITS}", f"{base}..{target}")
    return bool(wanted & _patch_ids(root, git.run(root, *since, *_PLAIN_DIFF, "--", *paths)))


def _patch_ids(root: Path, patches: str) -> set[str]:
    listed = git.run(root, "patch-id", "--stable", stdin=patches + "\n")
    return {line.partition(" ")[0] for line in listed.splitlines()}
