"""Work through the sessions that wait: one call each, newest first, within the daily limit."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from remnic import registry
from remnic.capture import notices
from remnic.capture.endings import note_cut_off_turns, note_if_cut_off
from remnic.capture.lessons.call import ask_model
from remnic.capture.lessons.material import IDLE_S
from remnic.capture.lessons.reply import parse_reply, save_reply
from remnic.capture.lessons.request import Request, build_request
from remnic.errors import RemnicError
from remnic.files import make_data_folder
from remnic.memory import Memory
from remnic.model_call import ModelCall
from remnic.recall.indexing import fill_vectors
from remnic.scope.names import Project
from remnic.scope.resolve import Declared
from remnic.store.distill_queue import Job
from remnic.workspace import Workspace, open_workspace

MOST_ATTEMPTS = 3
_DAY_S, _RETRY_AFTER_S = 86_400, 3600

CallFor = Callable[[str, Path], ModelCall]


@dataclass
class Distilled:
    sessions: int = 0
    memories: list[Memory] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    waiting: int = 0


def calls_left(workspace: Workspace) -> int:
    made = workspace.stores.sessions.queue.calls_since(time.time() - _DAY_S)
    return max(workspace.config.distill_daily_calls - made, 0)


def next_due(workspace: Workspace) -> float:
    """Return when there will be a call to make, as far as can be told."""
    if not workspace.config.distill or not calls_left(workspace):
        return math.inf
    return workspace.stores.sessions.queue.next_due(IDLE_S)


def drop_those_switched_off(config_file: Path | None) -> None:
    anywhere = open_workspace(config_file, None)
    sessions = anywhere.stores.sessions
    if not sessions.file.path.exists():
        return
    if not anywhere.config.distill:
        sessions.queue.drop_kept_before(math.inf)
    for job in sessions.queue.jobs():
        if not _workspace_of(config_file, job):
            sessions.queue.erase(job)
    sessions.file.flush()


def waiting_requests(config_file: Path | None) -> Iterator[tuple[Job, Request]]:
    for workspace, job in _waiting(open_workspace(config_file, None), math.inf):
        yield job, build_request(workspace, workspace.stores.sessions.queue.passages(job))


def distill(config_file: Path | None, call_for: CallFor, *, only_due: bool) -> Distilled:
    from filelock import FileLock  # slow to import

    anywhere, report = open_workspace(config_file, None), Distilled()
    queue = anywhere.stores.sessions.queue
    failing: set[str] = set()
    drop_those_switched_off(config_file)
    make_data_folder(anywhere.config.data_dir)
    with FileLock(anywhere.config.data_dir / "distill.lock", mode=0o600):
        for workspace, job in _waiting(anywhere, time.time() if only_due else math.inf):
            if calls_left(workspace) and job.client not in failing:
                try:
                    report.memories += _distill(workspace, job, call_for)
                    report.sessions += 1
                except RemnicError as error:
                    report.problems.append(str(error))
                    failing.add(job.client)
    report.waiting = len(queue.jobs())
    anywhere.stores.sessions.file.flush()
    return report


def _waiting(anywhere: Workspace, due_by: float) -> Iterator[tuple[Workspace, Job]]:
    if not anywhere.config.distill:
        return
    note_cut_off_turns(anywhere, everywhere=True)
    queue = anywhere.stores.sessions.queue
    for session in queue.unsettled_before(time.time() - IDLE_S):
        note_if_cut_off(anywhere, session)
        queue.drop_unsettled(session)
    for job in queue.jobs():
        if job.due <= due_by and (workspace := _workspace_of(anywhere.config_file, job)):
            yield workspace, job


def _workspace_of(config_file: Path | None, job: Job) -> Workspace | None:
    """The folder may by now be gone, on another branch, or another repository."""
    declared = Declared(Project(job.project_id, job.project), job.branch, root=Path(job.root))
    workspace = open_workspace(config_file, declared)
    scope = replace(
        workspace.scope, branch_scope=bool(job.branch_scope), project_scope=bool(job.project_scope)
    )
    is_on = workspace.config.distill and workspace.config.capture and scope.enabled
    return replace(workspace, scope=scope) if is_on else None


def _distill(workspace: Workspace, job: Job, call_for: CallFor) -> list[Memory]:
    def call_in(scratch: Path) -> ModelCall:
        config = workspace.config
        own = ModelCall(config.distill_command)
        call = own if own.command else call_for(job.client, scratch)
        return call._replace(inherits=(*call.inherits, *config.distill_env))

    queue = workspace.stores.sessions.queue
    if not (passages := queue.passages(job)):
        return []
    # Counted first, so that a call which kills us still counts against both limits.
    call = queue.add_call(registry.log_key(workspace.scope), job.client)
    queue.add_attempt(job)
    try:
        if job.failures >= MOST_ATTEMPTS:
            raise RemnicError("A session was interrupted too often while it was distilled.")
        request = build_request(workspace, passages)
        reply = parse_reply(ask_model(call_in, request.text))
        is_purged = passages[0] not in queue.passages(job)
        saved = [] if is_purged else save_reply(workspace, job, request, reply)
    except RemnicError as error:
        queue.set_problem(call, str(error))
        queue.postpone(job.client, time.time() + _RETRY_AFTER_S)
        if job.failures + 1 >= MOST_ATTEMPTS:
            queue.erase(job)
            raise RemnicError(f"{error} After three tries, that session was dropped.") from None
        raise
    queue.erase(job, up_to=passages[-1].seq)
    notices.add(workspace, saved)
    fill_vectors(workspace, workspace.readable)
    return saved
