"""Work through the sessions that wait: one call each, newest first, within the daily limit."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from remnic import registry
from remnic.capture import notices
from remnic.capture.lessons.call import ask_model
from remnic.capture.lessons.reply import parse_reply, save_reply
from remnic.capture.lessons.request import Passage, Request, build_request
from remnic.errors import RemnicError
from remnic.files import make_data_folder
from remnic.memory import Memory
from remnic.model_call import ModelCall
from remnic.recall.indexing import fill_vectors
from remnic.scope.names import Project
from remnic.scope.resolve import Declared
from remnic.store.distill_queue import Job
from remnic.workspace import Workspace, open_workspace

IDLE_S = 30 * 60
_DAY_S, _RETRY_AFTER_S = 86_400, 3600

CallFor = Callable[[str, Path], ModelCall]


@dataclass
class Distilled:
    sessions: int = 0
    memories: list[Memory] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    waiting: int = 0


def calls_left(workspace: Workspace) -> int:
    made = len(workspace.stores.sessions.calls_since(time.time() - _DAY_S))
    return max(workspace.config.distill_daily_calls - made, 0)


def next_due(workspace: Workspace) -> float:
    """Return when there will be a call to make, as far as can be told."""
    if not workspace.config.distill or not calls_left(workspace):
        return math.inf
    silent = workspace.stores.sessions.turns.awaiting_drafts(None).values()
    dues = [
        *(_due(workspace, job) for job in workspace.stores.queue.jobs()),
        *(at + IDLE_S for at in silent),
    ]
    return min(dues, default=math.inf)


def _due(workspace: Workspace, job: Job) -> float:
    present = workspace.stores.sessions.presence(job.session)
    return max(job.not_before, present.at + IDLE_S if present and not present.has_ended else 0)


def drop_those_switched_off(config_file: Path | None) -> None:
    stores = open_workspace(config_file, None).stores
    if stores.local.path.exists() and stores.queue.drop(
        lambda job: not _workspace_of(config_file, job)
    ):
        stores.local.scrub()


def waiting_requests(config_file: Path | None) -> Iterator[tuple[Job, Request]]:
    for workspace, job in _waiting(open_workspace(config_file, None), math.inf):
        yield job, build_request(workspace, _passages(workspace, job))


def distill(config_file: Path | None, call_for: CallFor, *, only_due: bool) -> Distilled:
    from filelock import FileLock  # slow to import

    anywhere, report = open_workspace(config_file, None), Distilled()
    queue = anywhere.stores.queue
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
    anywhere.stores.local.scrub()
    anywhere.stores.sessions.file.flush()
    return report


def _waiting(anywhere: Workspace, due_by: float) -> Iterator[tuple[Workspace, Job]]:
    if not anywhere.config.distill:
        return
    for job in reversed(anywhere.stores.queue.jobs()):
        if _due(anywhere, job) <= due_by and (
            workspace := _workspace_of(anywhere.config_file, job)
        ):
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

    queue, sessions = workspace.stores.queue, workspace.stores.sessions
    request = build_request(workspace, _passages(workspace, job))
    # Counted first, so that a call which kills us still counts against both limits.
    call = sessions.add_call(registry.log_key(workspace.scope), job.client, len(request.text))
    queue.update(
        job := job._replace(failures=job.failures + 1, not_before=time.time() + _RETRY_AFTER_S)
    )
    try:
        reply = parse_reply(ask_model(call_in, request.text))
        saved = save_reply(workspace, job, request, reply) if queue.turns(job) else []
    except RemnicError as error:
        sessions.end_call(call, 0, str(error))
        raise
    queue.finish(job, job.at)
    for memory in saved:
        notices.add(workspace, notices.about_saving(memory))
    fill_vectors(workspace, workspace.readable)
    return saved


def _passages(workspace: Workspace, job: Job) -> list[Passage]:
    lines = (line for turn in workspace.stores.queue.turns(job) for line in turn.lines)
    return [Passage(seq, *line) for seq, line in enumerate(lines)]
