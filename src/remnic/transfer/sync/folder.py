"""The files of a sync folder. Each is `PROJECT-STORE.jsonl`, and only that store writes it."""

import hashlib
import os
import platform
import secrets
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from remnic import registry
from remnic.errors import RemnicError
from remnic.files import replace_file
from remnic.patterns import regex
from remnic.store.sqlite import SqliteStore

_LARGEST_FILE_BYTES = 500_000_000
_NAME = regex(r"([0-9a-f]{12})-.+\.jsonl")
_OWN_FILES = "sync-file"
_VERSIONS_KEPT = 100


def files_by_project(folder: Path, skip: Callable[[str], None]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        if named := _NAME.fullmatch(name):
            found[named[1]].append(folder / name)
        elif name.endswith(".jsonl") and not name.startswith("."):
            skip(f"{folder / name}: This is not named like a sync file.")
    return found


def checksum(path: Path) -> str:
    """Refuse what is not safe to read. Line endings do not count, since git may change them."""
    if path.is_symlink() or not path.is_file():
        raise RemnicError(f"{path}: This is not a plain file.")
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        raise RemnicError(f"{path}: The file is larger than the limit of 500 MB.")
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk.replace(b"\r", b""))
    return digest.hexdigest()[:16]


class OwnFile:
    """This store's file for a project. A copy of the store must never take the same one.

    So the name changes when the store has moved, or someone else has written the file.
    """

    def __init__(self, store: SqliteStore, folder: Path, project: str) -> None:
        self._store, self._folder, self._project = store, folder, project
        self._key = f"{project} {registry.digest_of(folder)}"
        self._record = store.records(_OWN_FILES, self._key).get(self._key, {})
        home = store.path, store.path.stat().st_ino
        if "salt" in self._record:  # release 0.2 made the name anew each time, with the host's
            name = registry.digest_of(self._record.pop("salt"), platform.node(), *home)
            self._record |= {"name": name, "home": registry.digest_of(*home)}
            store.set_record(_OWN_FILES, self._key, self._record)
        if self._record.get("home") != registry.digest_of(*home) or not self._is_untouched():
            name = secrets.token_hex(6)
            self._record = {"name": name, "home": registry.digest_of(*home), "written": []}

    @property
    def path(self) -> Path:
        return self._folder / f"{self._project}-{self._record['name']}.jsonl"

    def _is_untouched(self) -> bool:
        """A carrier may put an earlier version back, as git does on another branch."""
        try:
            return not os.path.lexists(self.path) or checksum(self.path) in self._record["written"]
        except (RemnicError, OSError):
            return False

    def write(self, content: bytes) -> str:
        """Return the checksum. A file that would not change is left alone."""
        new = hashlib.sha256(content).hexdigest()[:16]
        is_current = checksum(self.path) == new if self.path.exists() else not content
        if not is_current:
            self._record["written"] = [new, *self._record["written"]][:_VERSIONS_KEPT]
            self._store.set_record(_OWN_FILES, self._key, self._record)
            # Whoever may read the folder may read this: a container's user is seldom the host's.
            replace_file(self.path, content, new_mode=self._folder.stat().st_mode & 0o644)
        return new
