"""What sessions were shown and what their turns have done. This file can be deleted at any time."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from remnic.errors import StoreError
from remnic.files import make_data_folder
from remnic.store.sqlite import truncate_log

LOG_ROWS = 5000
_MARK_ROWS = 50_000
_TURN_LIFE_S = 30 * 86_400
_WAIT_MS = 1000
_SCHEMA = """
    PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
    PRAGMA journal_size_limit = 1000000;
    CREATE TABLE IF NOT EXISTS marks (
        seq INTEGER PRIMARY KEY, session, kind, item, UNIQUE (session, kind, item));
    CREATE TABLE IF NOT EXISTS turns (session PRIMARY KEY, project, at, record);
    CREATE TABLE IF NOT EXISTS log (  -- `place` is the project's key
        seq INTEGER PRIMARY KEY, place, at, client, session, occasion, memory, reason);
"""


class LogEntry(NamedTuple):
    at: float
    client: str
    session: str
    occasion: str
    memory: str
    reason: str


class Sessions:
    """Sets of strings by session and kind, open turns, and a log. All drop their oldest rows."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "sessions.db"
        self._lock = threading.RLock()
        self._open: tuple[apsw.Connection, int] | None = None

    def marked(self, session: str, kind: str) -> list[str]:
        sql = "SELECT item FROM marks WHERE session = ? AND kind = ? ORDER BY seq"
        return [item for (item,) in self._execute(sql, [(session, kind)])]

    def mark(self, session: str, kind: str, items: Iterable[str]) -> list[str]:
        """Add items and return those that are new, so that of two racing hooks one wins."""
        added = self._execute(
            "INSERT OR IGNORE INTO marks VALUES (NULL, ?, ?, ?) RETURNING item, seq",
            [(session, kind, item) for item in items],
        )
        if any(seq % 1000 == 0 for _, seq in added):
            self._execute("DELETE FROM marks WHERE seq <= ?", [(added[-1][1] - _MARK_ROWS,)])
        return [item for item, _ in added]

    def clear(self, session: str, *kinds: str) -> None:
        sql = "DELETE FROM marks WHERE session = ? AND kind = ?"
        self._execute(sql, [(session, kind) for kind in kinds])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other hooks out between a read and the write that depends on it."""
        with self._lock:
            self._execute("BEGIN IMMEDIATE", [()])
            try:
                yield
                self._execute("COMMIT", [()])
            finally:
                if self._open and self._open[0].in_transaction:
                    self._open[0].execute("ROLLBACK")

    def turn(self, session: str) -> str | None:
        found = self._execute("SELECT record FROM turns WHERE session = ?", [(session,)])
        return found[0][0] if found else None

    def set_turn(self, session: str, project: str, record: str) -> None:
        self._execute(
            "REPLACE INTO turns VALUES (?, ?, ?, ?)", [(session, project, time.time(), record)]
        )

    def drop_turn(self, session: str) -> None:
        self._execute("DELETE FROM turns WHERE session = ?", [(session,)])

    def drop_old_turns(self) -> None:
        self._execute("DELETE FROM turns WHERE at < ?", [(time.time() - _TURN_LIFE_S,)])

    def log(self, project: str, entries: Sequence[LogEntry]) -> None:
        added = self._execute(
            "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
            [(project, *entry) for entry in entries],
        )
        if added:
            self._execute("DELETE FROM log WHERE seq <= ?", [(added[-1][0] - LOG_ROWS,)])

    def recent(self, project: str, limit: int) -> list[LogEntry]:
        found = self._execute(
            "SELECT at, client, session, occasion, memory, reason FROM log WHERE place = ?"
            " ORDER BY seq DESC LIMIT ?",
            [(project, limit)],
        )
        return [LogEntry(*row) for row in found]

    def scrub(self, ids: Sequence[str]) -> list[Path]:
        """Drop purged ids, and open turns, which quote prompts. Return files left unclean."""
        self._execute("DELETE FROM log WHERE memory = ?", [(id_,) for id_ in ids])
        self._execute("DELETE FROM marks WHERE kind NOT GLOB 'shown*' AND kind <> 'own'", [()])
        self._execute("DELETE FROM turns", [()])
        with self._lock:
            connection = self._connection()
            clean = truncate_log(connection)
            connection.set_busy_timeout(_WAIT_MS)
        return [] if clean else [self.path, Path(f"{self.path}-wal")]

    def close(self) -> None:
        if self._open:
            self._open[0].close()
            self._open = None

    def _execute(self, sql: str, parameters: Sequence[Sequence[Any]]) -> list[Any]:
        if not parameters:
            return []
        with self._lock:
            try:
                try:
                    return self._run(sql, parameters)
                except (apsw.CorruptError, apsw.NotADBError):
                    self.close()
                    for suffix in ("", "-wal", "-shm"):
                        Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                    return self._run(sql, parameters)
            except apsw.Error as error:
                raise StoreError(f"Cannot use {self.path} ({error}).", fix="Delete it.") from error

    def _run(self, sql: str, parameters: Sequence[Sequence[Any]]) -> list[Any]:
        connection = self._connection()
        with connection if len(parameters) > 1 else nullcontext():
            found: list[Any] = connection.executemany(sql, parameters).fetchall()
        return found

    def _connection(self) -> apsw.Connection:
        if self._open and self.path.exists() and self.path.stat().st_ino == self._open[1]:
            return self._open[0]
        self.close()
        make_data_folder(self.path.parent)
        connection = apsw.Connection(str(self.path))
        self.path.chmod(0o600)
        connection.set_busy_timeout(_WAIT_MS)
        deadline = time.monotonic() + _WAIT_MS / 1000
        while not self._open:
            try:
                connection.execute(_SCHEMA).fetchall()
                self._open = connection, self.path.stat().st_ino
            except apsw.BusyError:  # switching to WAL does not wait by itself
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        return connection
