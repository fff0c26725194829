"""What running sessions need between hooks, and the log of what they were shown."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from remnic.store.session_file import SessionFile
from remnic.store.sql import marks
from remnic.store.turn_log import TurnLog

LOG_ROWS = 5000
_SESSION_LIFE_S = 30 * 86_400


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
    has_started: bool
    """Its client has sent a start, and so expects an opening."""
    in_turn: bool
    has_ended: bool
    at: float
    areas: str
    """If it roams among repositories: the folders that hold them, a line each."""


class Observed:
    """What `observe` has had of each session. It keeps projects apart, so only age evicts it."""

    def __init__(self, file: SessionFile) -> None:
        self._file = file

    def has(self, session: str, item: str) -> bool:
        sql = "SELECT 1 FROM observed WHERE session = ? AND item = ?"
        return bool(self._file.execute(sql, session, item))

    def first(self, session: str, item: str, value: str = "") -> str:
        """Return the value that the item was first given."""
        sql = "INSERT INTO observed VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET at = excluded.at"
        return str(
            self._file.execute(f"{sql} RETURNING value", session, item, value, time.time())[0][0]
        )


class Sessions:
    def __init__(self, folder: Path) -> None:
        self.file = SessionFile(folder / "sessions.db")
        self.turns = TurnLog(self.file)
        self.observed = Observed(self.file)

    def shown(self, session: str, audience: str) -> set[str]:
        sql = "SELECT item FROM shown WHERE session = ? AND audience = ?"
        return {item for (item,) in self.file.execute(sql, session, audience)}

    def add_shown(self, session: str, audience: str, items: Iterable[str]) -> list[str]:
        """Return the items that are new, so that of two racing hooks one wins."""
        added = self.file.execute_many(
            "INSERT OR IGNORE INTO shown VALUES (?, ?, ?, ?) RETURNING item",
            [(session, audience, item, time.time()) for item in items],
        )
        return [item for (item,) in added]

    def clear_shown(self, session: str, audience: str) -> None:
        self.file.execute("DELETE FROM shown WHERE session = ? AND audience = ?", session, audience)

    def is_first_arrival(self, event: str, within: float) -> bool:
        self.file.execute("DELETE FROM arrivals WHERE at < ?", time.time() - within)
        sql = "INSERT OR IGNORE INTO arrivals VALUES (?, ?) RETURNING 1"
        return bool(self.file.execute(sql, event, time.time()))

    def add_looks(self, key: str, projects: Sequence[str]) -> None:
        """Count a turn that lost the agent's words to these other repositories."""
        rows = [(key, project, time.time()) for project in projects]
        self.file.execute_many("INSERT INTO looks VALUES (?, ?, ?)", rows)

    def looks(self, key: str) -> Counter[str]:
        return Counter(
            p for (p,) in self.file.execute("SELECT project FROM looks WHERE place = ?", key)
        )

    def add_notice(self, key: str, notice: str) -> None:
        self.file.execute("INSERT INTO notices VALUES (?, ?, ?)", key, notice, time.time())

    def take_notices(self, key: str) -> list[str]:
        if not self.file.execute("SELECT 1 FROM notices WHERE place = ?", key):
            return []
        taken = self.file.execute("DELETE FROM notices WHERE place = ? RETURNING notice", key)
        return [notice for (notice,) in taken]

    def presence(self, session: str) -> Presence | None:
        found = self.file.execute("SELECT * FROM presence WHERE session = ?", session)
        return Presence(*found[0]) if found else None

    def present_in(self, project: str, most: int = 50) -> list[Presence]:
        """Return the project's sessions, the last active first."""
        sql = "SELECT * FROM presence WHERE project = ? ORDER BY at DESC LIMIT ?"
        return [Presence(*row) for row in self.file.execute(sql, project, most)]

    def in_turn_since(self, moment: float) -> list[Presence]:
        rows = self.file.execute("SELECT * FROM presence WHERE in_turn AND at > ?", moment)
        return [Presence(*row) for row in rows]

    def set_presence(self, presence: Presence) -> None:
        self.file.execute(f"REPLACE INTO presence VALUES ({marks(presence)})", *presence)

    def drop_old_sessions(self) -> None:
        oldest = time.time() - _SESSION_LIFE_S
        for table in (
            "sessions",
            "presence",
            "shown",
            "edits",
            "observed",
            "notices",
            "calls",
            "looks",
        ):
            self.file.execute(f"DELETE FROM {table} WHERE at < ?", oldest)

    def mean_prompt(self, key: str, model: str) -> tuple[int, bytes] | None:
        """Return how many of a project's prompts have been averaged, and their mean vector."""
        sql = "SELECT prompts, vector FROM mean_prompts WHERE place = ? AND model = ?"
        return next(iter(self.file.execute(sql, key, model)), None)

    def set_mean_prompt(self, key: str, model: str, prompts: int, vector: bytes) -> None:
        self.file.execute(
            "REPLACE INTO mean_prompts VALUES (?, ?, ?, ?)", key, model, prompts, vector
        )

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

    def add_call(self, key: str, client: str, chars: int) -> int:
        sql = "INSERT INTO calls VALUES (?, ?, ?, NULL, ?) RETURNING rowid"
        return int(self.file.execute(sql, key, time.time(), client, chars)[0][0])

    def end_call(self, call: int, chars: int, problem: str | None) -> None:
        sql = "UPDATE calls SET chars = chars + ?, problem = ? WHERE rowid = ?"
        self.file.execute(sql, chars, problem, call)

    def calls_since(self, moment: float, key: str | None = None) -> list[int]:
        """Return how many characters each call to a model sent and received."""
        sql = "SELECT chars FROM calls WHERE at >= ? AND place = coalesce(?, place)"
        return [chars for (chars,) in self.file.execute(sql, moment, key)]

    def call_problems(self) -> list[str]:
        """Return what went wrong in each client's latest call."""
        latest = self.file.execute("SELECT max(rowid), problem FROM calls GROUP BY client")
        return list(dict.fromkeys(problem for _, problem in latest if problem))

    def forget_project(self, project: str, key: str) -> bool:
        """Drop all that its sessions left here, and tell whether there was any."""
        dropped = self.file.execute("DELETE FROM presence WHERE project = ? RETURNING 1", project)
        for table in ("log", "mean_prompts", "costs", "calls", "notices", "looks"):
            dropped += self.file.execute(f"DELETE FROM {table} WHERE place = ? RETURNING 1", key)
        self.file.execute("DELETE FROM looks WHERE project = ?", project)
        self.turns.drop_project(project)
        return bool(dropped)

    def scrub(self, ids: Sequence[str]) -> list[Path]:
        """Drop purged ids from the log. Return the files in which erased text may remain."""
        self.file.execute_many("DELETE FROM log WHERE memory = ?", [(id_,) for id_ in ids])
        self.file.execute_many(
            "DELETE FROM notices WHERE instr(notice, ?)", [(id_,) for id_ in ids]
        )
        return self.file.flush()

    def close(self) -> None:
        self.file.close()
