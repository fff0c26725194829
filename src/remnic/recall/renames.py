"""Follow files through `git mv`. Stored refs stay, since another branch may lack the move."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from remnic import deadline, git
from remnic.scope.checkout import Checkout

_RECENT_COMMITS = 1000
_SHARE_OF_TIME = 0.4
_ONLY_RENAMES = ("-l200", "--diff-filter=R", "--name-status", "--no-relative", "-z")


@dataclass
class _Renames:
    """The moves seen in one work tree, on any branch. The files that exist say which hold now."""

    commit: str | None = None
    index_stamp: object = None
    later: dict[str, set[str]] = field(default_factory=dict)
    earlier: dict[str, set[str]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def read(self, checkout: Checkout, *command: str) -> None:
        # Telling similar files needs their content, which a partial clone may not have.
        likeness = "-M100%" if checkout.clone_filter else "-M"
        with suppress(git.GitError), deadline.within(deadline.left() * _SHARE_OF_TIME):
            listed = git.fields(checkout.root, *command, likeness, *_ONLY_RENAMES, "--", timeout=1)
            for old, new in zip(listed[1::3], listed[2::3], strict=False):
                self._add(old, new)

    def _add(self, old: str, new: str) -> None:
        self.later[old] = self.later.get(old, set()) | {new}
        self.earlier[new] = self.earlier.get(new, set()) | {old}
        (old_folder, old_name), (new_folder, new_name) = os.path.split(old), os.path.split(new)
        if old_name == new_name and old_folder and new_folder:
            self._add(old_folder, new_folder)


_by_root: dict[Path, _Renames] = {}


def _renames(checkout: Checkout) -> _Renames:
    renames = _by_root.setdefault(checkout.root, _Renames())
    with renames.lock:
        if checkout.commit and checkout.commit != renames.commit:
            # `-n` counts only the commits that pass the filter, so the walk needs its own end.
            with suppress(git.GitError):
                oldest = git.commit_of(checkout.root, f"{checkout.commit}~{_RECENT_COMMITS}")
                ends = [f"^{commit}" for commit in (oldest, renames.commit) if commit]
                renames.read(
                    checkout, "log", "--format=", "--ignore-missing", checkout.commit, *ends
                )
            renames.commit = checkout.commit
        with suppress(OSError):
            info = (checkout.git_dir / "index").stat()
            if (stamp := (info.st_ino, info.st_size, info.st_mtime_ns)) != renames.index_stamp:
                renames.read(checkout, "diff", "--cached")
                renames.index_stamp = stamp
    return renames


def _reached(start: str, steps: Mapping[str, set[str]]) -> Iterator[str]:
    seen = [start]
    for path in seen:
        seen += sorted(steps.get(path, set()).difference(seen))
    return iter(seen[1:])


def present_name(checkout: Checkout, missing: str) -> str | None:
    """Return where a file or folder that is gone has moved to in this work tree."""
    later = _reached(missing.rstrip("/"), _renames(checkout).later)
    return next((path for path in later if is_in_work_tree(checkout, path)), None)


def is_in_work_tree(checkout: Checkout, path: str) -> bool:
    try:
        return os.path.exists(f"{checkout.root}/{path}") or checkout.is_left_out(path)
    except git.GitError:
        return True  # not known to be gone


def with_former_names(checkout: Checkout | None, paths: Sequence[str]) -> list[str]:
    if not checkout or not paths:
        return list(paths)
    earlier = _renames(checkout).earlier
    former = (old for path in paths if path in earlier for old in _reached(path, earlier))
    return [*paths, *(old for old in former if not is_in_work_tree(checkout, old))]
