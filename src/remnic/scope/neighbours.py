"""Find the repositories under a folder that is in none, in bounded time."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

_DEEPEST, _MOST_ENTRIES, _MOST_IN_A_FOLDER = 3, 2000, 500
_NOT_ENTERED = ("node_modules", "__pycache__", "venv")


class Neighbours(NamedTuple):
    roots: list[Path]
    is_complete: bool


def is_repository(folder: str | Path) -> bool:
    return os.path.lexists(f"{folder}/.git") or os.path.isdir(f"{folder}/.jj")


def repositories_in(folder: Path) -> Neighbours:
    """Look at the nearest levels first. The home folder and those above it are not searched."""
    if Path.home().resolve().is_relative_to(os.path.realpath(folder)):
        return Neighbours([], False)
    roots, waiting, budget, is_complete = list[Path](), [(str(folder), 1)], _MOST_ENTRIES, True
    for parent, depth in waiting:
        if budget <= 0:
            return Neighbours(sorted(roots), False)
        with suppress(OSError), os.scandir(parent) as listing:
            entries = list(islice(listing, _MOST_IN_A_FOLDER))
            budget, is_complete = budget - 1 - len(entries), is_complete and not next(listing, None)
            for entry in entries:
                if entry.name[0] == "." or entry.name in _NOT_ENTERED or not entry.is_dir():
                    continue
                if is_repository(entry.path):
                    roots.append(Path(entry.path))
                elif depth < _DEEPEST:
                    waiting.append((entry.path, depth + 1))
                else:
                    is_complete = False
    return Neighbours(sorted(roots), is_complete)
