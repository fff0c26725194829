"""Tell whether a branch's work has reached the default branch."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from remnic import git
from remnic.scope.checkout import Checkout

State = Literal["open", "merged", "gone"]
_PLAIN_DIFF = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
_RAW = ("--raw", "--no-abbrev", "--no-renames", "-z")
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
    if tip and any(_is_merged(checkout, tip, target, bool(own_commit)) for target in targets):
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


def _is_merged(checkout: Checkout, tip: str, target: str, has_own_commits: bool) -> bool:
    root = checkout.root
    base = git.ask(root, "merge-base", tip, target)
    if base is None:
        return False
    if base == tip:
        # A new branch is an ancestor too, but it sits on the default branch's own line.
        line = git.run(root, "rev-list", "--first-parent", "--parents", target, f"^{tip}")
        first_parents = {commit for row in line.splitlines() for commit in row.split()[1:2]}
        return has_own_commits or (tip != target and tip not in first_parents)
    try:
        return _was_squashed(root, base, tip, target)
    except git.GitError:
        if checkout.clone_filter:
            return False  # what would tell is on the server
        raise


def _was_squashed(root: Path, base: str, tip: str, target: str) -> bool:
    """A trial merge would be simpler, and would write objects into the user's repository."""
    results = _results(git.fields(root, "diff", *_RAW, base, tip, "--"))
    if not results:
        return False
    files = [path for path, _ in results]
    paths = [f":(literal){path}" for path in files] if len(files) <= 200 else []
    since = ("log", f"-{_MOST_COMMITS}", f"{base}..{target}")
    if results <= _results(git.fields(root, *since, "--format=", *_RAW, "--", *paths)):
        return True
    # Where the default branch had changed the same files, only the patches tell.
    patches = ("-p", "--format=commit %H", *_PLAIN_DIFF, "--")
    landed = _patch_ids(root, git.run(root, *since, *patches, *paths))
    squashed = _patch_ids(root, git.run(root, "diff", *_PLAIN_DIFF, base, tip, "--"))
    rebased = _patch_ids(root, git.run(root, "log", f"{base}..{tip}", *patches))
    return any(wanted and wanted <= landed for wanted in (squashed, rebased))


def _results(raw: list[str]) -> set[tuple[str, str]]:
    """Return each changed path with the id of the content that it was given."""
    return {(path, row.split()[3]) for row, path in zip(raw[::2], raw[1::2], strict=True)}


def _patch_ids(root: Path, patches: str) -> set[str]:
    listed = git.run(root, "patch-id", "--stable", stdin=patches + "\n")
    return {line.partition(" ")[0] for line in listed.splitlines()}
