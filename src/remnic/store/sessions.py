"""What sessions were shown and what their turns have done. This file can be deleted at any time."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from remnic.store import distill_queue
from remnic.store.session_file import SessionFile

LOG_ROWS = 5000
_MARK_ROWS = 50_000
_SESSION_LIFE_S = 30 * 86_400
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS marks (
        seq INTEGER PRIMARY KEY, session, kind, item, UNIQUE (session, kind, item));
    CREATE TABLE IF NOT EXISTS turns (session PRIMARY KEY, project, at, words, record);
    CREATE TABLE IF NOT EXISTS presence (
        session PRIMARY KEY, project, client, first_root, root, folder, in_turn, at);
    CREATE INDEX IF NOT EXISTS by_project ON presence (project, at);
    CREATE TABLE IF NOT EXISTS usual (place PRIMARY KEY, model, prompts, vector);
    CREATE TABLE IF NOT EXISTS costs (seq INTEGER PRIMARY KEY, place, at, session, chars);
    CREATE TABLE IF NOT EXISTS log (  -- `place` is the project's key
        seq INTEGER PRIMARY KEY, place, at, client, session, occasion, memory, reason);
"""
# Release 0.1.0 kept prompts and file names among the marks.
_DROP_OLD_MARKS = """
    DELETE FROM marks WHERE item GLOB 'file *' OR kind IN ('turn', 'edited', 'visited', 'branch')
"""


class LogEntry(NamedTuple):
    at: float
    client: str
    session: str
    occasion: str
    memory: str
    reason: str


class Presence(NamedTuple):
    """Where a session was at its latest event."""

    session: str
    project: str
    client: str
    first_root: str
    root: str
    folder: str
    in_turn: bool
    at: float


class Sessions:
    """Sets of strings by session and kind, open turns, and a log. All drop their oldest rows."""

    def __init__(self, folder: Path) -> None:
        self.file = SessionFile(folder / "sessions.db", _SCHEMA + distill_queue.SCHEMA)
        self.queue = distill_queue.DistillQueue(self.file)

    def marked(self, session: str, kind: str) -> list[str]:
        sql = "SELECT item FROM marks WHERE session = ? AND kind = ? ORDER BY seq"
        return [item for (item,) in self.file.execute(sql, session, kind)]

    def mark(self, session: str, kind: str, items: Iterable[str]) -> list[str]:
        """Add items and return those that are new, so that of two racing hooks one wins."""
        added = self.file.execute_many(
            "INSERT OR IGNORE INTO marks VALUES (NULL, ?, ?, ?) RETURNING item, seq",
            [(session, kind, item) for item in items],
        )
        if any(seq % 1000 == 0 for _, seq in added):
            self.file.execute("DELETE FROM marks WHERE seq <= ?", added[-1][1] - _MARK_ROWS)
        return [item for item, _ in added]

    def copy_marks(self, source: str, target: str) -> None:
        sql = "INSERT OR IGNORE INTO marks SELECT NULL, ?, kind, item FROM marks WHERE session = ?"
        self.file.execute(sql, target, source)

    def clear(self, session: str, kind: str) -> list[str]:
        """Return the items that there were."""
        sql = "DELETE FROM marks WHERE session = ? AND kind = ? RETURNING item"
        return [item for (item,) in self.file.execute(sql, session, kind)]

    def turn(self, session: str) -> tuple[str, str] | None:
        """Return the words and the record of the session's open turn."""
        found = self.file.execute("SELECT words, record FROM turns WHERE session = ?", session)
        return found[0] if found else None

    def with_turns_in(self, project: str | None, most: int) -> list[str]:
        """Return the last active sessions of a project or, given None, of all."""
        sql = "SELECT session FROM turns WHERE project = coalesce(?, project) ORDER BY at DESC"
        return [session for (session,) in self.file.execute(f"{sql} LIMIT ?", project, most)]

    def set_turn(self, session: str, project: str, words: str, record: str) -> None:
        sql = "REPLACE INTO turns VALUES (?, ?, ?, ?, ?)"
        self.file.execute(sql, session, project, time.time(), words, record)

    def drop_turn(self, session: str) -> None:
        self.file.execute("DELETE FROM turns WHERE session = ?", session)

    def presence(self, session: str) -> Presence | None:
        found = self.file.execute("SELECT * FROM presence WHERE session = ?", session)
        return Presence(*found[0]) if found else None

    def present_in(self, project: str, most: int = 50) -> list[Presence]:
        """Return the project's sessions, the last active first."""
        sql = "SELECT * FROM presence WHERE project = ? ORDER BY at DESC LIMIT ?"
        return [Presence(*row) for row in self.file.execute(sql, project, most)]

    def set_presence(self, presence: Presence) -> None:
        self.file.execute("REPLACE INTO presence VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *presence)

    def drop_old_sessions(self) -> None:
        oldest = time.time() - _SESSION_LIFE_S
        for table in ("turns", "presence", "calls"):
            self.file.execute(f"DELETE FROM {table} WHERE at < ?", oldest)
        self.queue.drop_kept_before(oldest)

    def mean_prompt(self, key: str, model: str) -> tuple[int, bytes] | None:
        """Return how many of a project's prompts have been averaged, and their mean vector."""
        sql = "SELECT prompts, vector FROM usual WHERE place = ? AND model = ?"
        return next(iter(self.file.execute(sql, key, model)), None)

    def set_mean_prompt(self, key: str, model: str, prompts: int, vector: bytes) -> None:
        self.file.execute("REPLACE INTO usual VALUES (?, ?, ?, ?)", key, model, prompts, vector)

    def log(self, key: str, entries: Sequence[LogEntry]) -> None:
        added = self.file.execute_many(
            "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
            [(key, *entry) for entry in entries],
        )
        if added:
            self.file.execute("DELETE FROM log WHERE seq <= ?", added[-1][0] - LOG_ROWS)

    def recent(self, key: str, limit: int) -> list[LogEntry]:
        sql = (
            "SELECT at, client, session, occasion, memory, reason FROM log WHERE place = ?"
            " ORDER BY seq DESC LIMIT ?"
        )
        return [LogEntry(*row) for row in self.file.execute(sql, key, limit)]

    def shown_since(self, key: str, since: float) -> int:
        sql = "SELECT count(*) FROM log WHERE place = ? AND at >= ?"
        return int(self.file.execute(sql, key, since)[0][0])

    def add_cost(self, key: str, at: float, session: str, chars: int) -> None:
        sql = "INSERT INTO costs VALUES (NULL, ?, ?, ?, ?) RETURNING seq"
        [(seq,)] = self.file.execute(sql, key, at, session, chars)
        if seq % 100 == 0:
            self.file.execute("DELETE FROM costs WHERE seq <= ?", seq - LOG_ROWS)

    def costs(self, key: str, since: float = 0) -> dict[str, int]:
        """Return how many characters the hooks have put before each session."""
        sql = "SELECT session, sum(chars) FROM costs WHERE place = ? AND at >= ? GROUP BY session"
        return dict(self.file.execute(sql, key, since))

    def forget_words(self, project: str | None, is_quoting: Callable[[str], bool]) -> None:
        """Blank what open turns were asked: all of the project's, and any other that quotes."""
        turns = self.file.execute("SELECT session, project, words FROM turns")
        self.file.execute_many(
            "UPDATE turns SET words = '' WHERE session = ?",
            [(session,) for session, of, words in turns if of == project or is_quoting(words)],
        )
        self.queue.drop_quoting(is_quoting)

    def forget_project(self, project: str, key: str) -> bool:
        """Drop all that its sessions left here, and tell whether there was any."""
        dropped = []
        for table in ("log", "usual", "costs", "calls"):
            dropped += self.file.execute(f"DELETE FROM {table} WHERE place = ? RETURNING 1", key)
        for table in ("turns", "presence", "jobs", "passages"):
            dropped += self.file.execute(
                f"DELETE FROM {table} WHERE project = ? RETURNING 1", project
            )
        return bool(dropped)

    def scrub(self, ids: Sequence[str]) -> list[Path]:
        """Drop purged ids from the log. Return the files in which erased text may remain."""
        self.file.execute_many("DELETE FROM log WHERE memory = ?", [(id_,) for id_ in ids])
        self.file.execute(_DROP_OLD_MARKS)
        return self.file.flush()

    def close(self) -> None:
        self.file.close()
