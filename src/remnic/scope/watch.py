"""Notice when any file that an answer was derived from has changed."""

import os
import stat
import time
from pathlib import Path

_LARGEST_COMPARED = 65536
_LONGEST_TRUST_S = 60


def stamp(path: str | Path) -> object:
    """Return a value that changes when the file does.

    A small file is compared whole: two branch switches can share an inode, a size and a clock tick.
    """
    try:
        info = os.stat(path)
        if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_COMPARED:
            with open(path, "rb", buffering=0) as file:
                return info.st_uid, file.read()
    except OSError as error:
        return error.errno
    return info.st_uid, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def identity(path: str | Path) -> object:
    """Like `stamp`, but a folder stays the same while files come and go in it."""
    try:
        info = os.stat(path)
    except OSError as error:
        return error.errno
    return (info.st_uid, info.st_ino, info.st_mode) if stat.S_ISDIR(info.st_mode) else stamp(path)


class Watch:
    """Add each file before reading from it, so that a change in between is noticed."""

    def __init__(self) -> None:
        self._stamps: dict[str, object] = {}
        self._identities: dict[str, object] = {}
        self._expires = time.monotonic() + _LONGEST_TRUST_S

    def content(self, *paths: Path) -> None:
        for path in paths:
            self._stamps.setdefault(str(path), stamp(path))

    def presence(self, *paths: Path) -> None:
        for path in paths:
            self._identities.setdefault(str(path), identity(path))

    def unchanged(self) -> bool:
        return (
            time.monotonic() < self._expires
            and all(identity(path) == seen for path, seen in self._identities.items())
            and all(stamp(path) == seen for path, seen in self._stamps.items())
        )
