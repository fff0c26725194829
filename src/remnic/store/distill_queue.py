"""What waits to be distilled, and the calls that were made. It lives in `sessions.db`."""

import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from remnic.store.session_file import SessionFile

SCHEMA = """
    CREATE TABLE IF NOT EXISTS jobs (
        id PRIMARY KEY, session, client, project_id, project, root, branch, branch_scope,
        project_scope, at, due, failures);
    CREATE TABLE IF NOT EXISTS passages (  -- `job` is null until the turn's scope is known
        seq INTEGER PRIMARY KEY AUTOINCREMENT, job, session, project, kept, kind, text);
    CREATE INDEX IF NOT EXISTS by_job ON passages (job, session);
    CREATE TABLE IF NOT EXISTS calls (place, at, client, problem);
"""
_MOST_OF_A_KIND = 200

Kind = Literal["user", "agent", "failure"]


class Passage(NamedTuple):
    seq: int
    kind: Kind
    text: str


class Job(NamedTuple):
    """One session's work in one namespace."""

    id: str
    session: str
    client: str
    project_id: str
    project: str
    root: str
    branch: str | None
    branch_scope: bool
    project_scope: bool
    at: float
    """When the session was last active."""
    due: float
    failures: int = 0


class DistillQueue:
    def __init__(self, file: SessionFile) -> None:
        self._file = file

    def add(self, session: str, project: str, said: Iterable[tuple[Kind, str]]) -> None:
        self._file.execute_many(
            "INSERT INTO passages VALUES (NULL, NULL, ?, ?, ?, ?, ?)",
            [(session, project, time.time(), kind, text) for kind, text in said],
        )

    def settle(self, job: Job) -> None:
        """Give the passages of a session's latest turn to a job."""
        with self._file.transaction():
            if not self._file.execute(
                "UPDATE passages SET job = ? WHERE job IS NULL AND session = ? AND project = ?"
                " RETURNING 1",
                *(job.id, job.session, job.project),
            ):
                return
            self._file.execute(f"REPLACE INTO jobs VALUES ({', '.join('?' * len(job))})", *job)
            self._file.execute(
                "DELETE FROM passages WHERE seq IN (SELECT seq FROM (SELECT seq, row_number()"
                " OVER (PARTITION BY kind ORDER BY seq DESC) AS n FROM passages WHERE job = ?)"
                " WHERE n > ?)",
                *(job.id, _MOST_OF_A_KIND),
            )

    def drop_unsettled(self, session: str) -> None:
        self._file.execute("DELETE FROM passages WHERE job IS NULL AND session = ?", session)

    def set_due(self, session: str, due: float) -> None:
        sql = "UPDATE jobs SET due = ? WHERE session = ? AND NOT failures"
        self._file.execute(sql, due, session)

    def add_attempt(self, job: Job) -> None:
        self._file.execute("UPDATE jobs SET failures = failures + 1 WHERE id = ?", job.id)

    def postpone(self, client: str, until: float) -> None:
        """After a failure, the client's other jobs would fail alike."""
        self._file.execute("UPDATE jobs SET due = max(due, ?) WHERE client = ?", until, client)

    def unsettled_before(self, moment: float) -> list[str]:
        sql = "SELECT session FROM passages WHERE job IS NULL GROUP BY session HAVING max(kept) < ?"
        return [session for (session,) in self._file.execute(sql, moment)]

    def next_due(self, idle: float) -> float:
        """Return when a job is due, or a turn without an end has been silent for `idle`."""
        [(due,)] = self._file.execute(
            "SELECT min(due) FROM (SELECT due FROM jobs UNION ALL"
            " SELECT max(kept) + ? FROM passages WHERE job IS NULL GROUP BY session)",
            idle,
        )
        return float("inf") if due is None else float(due)

    def jobs(self) -> list[Job]:
        """Return the newest first."""
        return [Job(*row) for row in self._file.execute("SELECT * FROM jobs ORDER BY at DESC")]

    def passages(self, job: Job) -> list[Passage]:
        sql = "SELECT seq, kind, text FROM passages WHERE job = ? ORDER BY seq"
        return [Passage(*row) for row in self._file.execute(sql, job.id)]

    def erase(self, job: Job, up_to: float = float("inf")) -> None:
        """Erase its passages, except those that the session has added since they were read."""
        self._file.execute("DELETE FROM passages WHERE job = ? AND seq <= ?", job.id, up_to)
        self._file.execute("UPDATE jobs SET failures = 0 WHERE id = ?", job.id)
        self._drop_empty_jobs()

    def drop_sessions(self, sessions: Iterable[str]) -> None:
        self._file.execute_many("DELETE FROM passages WHERE session = ?", [(s,) for s in sessions])
        self._drop_empty_jobs()

    def drop_quoting(self, is_quoting: Callable[[str], bool]) -> None:
        """A session that says a thing once may say it again in other words, so all of it goes."""
        passages = self._file.execute("SELECT session, text FROM passages")
        self.drop_sessions({session for session, text in passages if is_quoting(text)})

    def drop_kept_before(self, moment: float) -> None:
        self._file.execute("DELETE FROM passages WHERE kept < ?", moment)
        self._drop_empty_jobs()

    def _drop_empty_jobs(self) -> None:
        self._file.execute(
            "DELETE FROM jobs WHERE NOT EXISTS (SELECT 1 FROM passages WHERE job = jobs.id)"
        )

    def add_call(self, key: str, client: str) -> int:
        sql = "INSERT INTO calls VALUES (?, ?, ?, NULL) RETURNING rowid"
        return int(self._file.execute(sql, key, time.time(), client)[0][0])

    def set_problem(self, call: int, problem: str) -> None:
        self._file.execute("UPDATE calls SET problem = ? WHERE rowid = ?", problem, call)

    def calls_since(self, moment: float, key: str | None = None) -> int:
        sql = "SELECT count(*) FROM calls WHERE at >= ? AND place = coalesce(?, place)"
        return int(self._file.execute(sql, moment, key)[0][0])

    def problems(self) -> list[str]:
        """Return what went wrong in each client's latest call."""
        latest = self._file.execute("SELECT max(rowid), problem FROM calls GROUP BY client")
        return list(dict.fromkeys(problem for _, problem in latest if problem))
