"""distill, and what `init` and `learn --sessions` say of it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from remnic.capture.endings import store_cut_off
from remnic.capture.lessons import digest, jobs
from remnic.capture.lessons.changes import Changes
from remnic.capture.lessons.request import INSTRUCTIONS, Request
from remnic.capture.replay import Replay
from remnic.cli.invocation import Invocation, tell
from remnic.cli.printing import summary
from remnic.config import load_user_config
from remnic.connectors import clients
from remnic.session.log import tokens_in
from remnic.store.distill_queue import DigestTurn, Job
from remnic.text.display import count
from remnic.workspace import open_workspace

_PRODUCTS = {"claude-code": "Claude Code", "codex-cli": "Codex"}
_SHARE_FOR_DIGESTS = 0.88


def distill(
    run: Invocation,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the requests and call nothing.")
    ] = False,
) -> None:
    if not load_user_config(run.config_file).distill:
        tell("Distilling is off. `remnic config set distill.enabled true` turns it on.")
    store_cut_off(open_workspace(run.config_file, None), everywhere=True)
    if dry_run:
        _print_requests(run)
        return
    report = jobs.distill(run.config_file, clients, only_due=False, announce=_announce)
    changes = Changes(
        [memory for each in report.changes.values() for memory in each.added],
        [pair for each in report.changes.values() for pair in each.replaced],
    )
    done = f"{count(report.sessions, 'session')} in {count(report.calls, 'call')}"
    outcome = f"Distilled {done}: {changes.outcome()}."
    if unfounded := sum(each.unfounded for each in report.changes.values()):
        outcome += f" Left out, as forgotten or without a real quote: {unfounded:,}."
    if report.waiting:
        reason = "a failed call" if report.problems else "distill.dailyCalls"
        outcome += f" Still waiting, because of {reason}: {report.waiting:,}."
    retired = [older for older, newer in changes.replaced if not newer]
    lines = [
        *(f"[{memory.id}] {summary(memory, 200)}" for memory in changes.added),
        *(f"[{memory.id}] (retired) {summary(memory, 200)}" for memory in retired),
    ]
    run.result(
        {
            "sessions": report.sessions,
            "calls": report.calls,
            **changes.counts(),
            "memories": [m.to_json() for m in run.workspace().stores.ranks.applied(changes.added)],
            "waiting": report.waiting,
            "problems": report.problems,
        },
        "\n".join([*lines, outcome]),
    )
    if report.problems:
        tell(*(f"remnic: {problem}" for problem in report.problems))
        raise typer.Exit(1)


def _subject(request: Request) -> str:
    return f"{count(len(request.digests), 'session')} of {next(iter(request.digests)).project}"


def _announce(request: Request) -> None:
    tell(f"Distilling {_subject(request)}, about {tokens_in(len(request.text)):,} tokens.")


def _print_requests(run: Invocation) -> None:
    requests = list(jobs.waiting_requests(run.config_file, clients))
    data = [
        {
            "session": next(iter(request.digests)).session,
            "sessions": [job.session for job in request.digests],
            "project": next(iter(request.digests)).project,
            "request": request.text,
        }
        for request in requests
    ]
    texts = (f"=== {_subject(request)}\n{request.text}" for request in requests)
    run.result({"requests": data}, "\n".join(texts) or "No session is waiting.")


def undistilled(replay: Replay) -> dict[Job, list[DigestTurn]]:
    return replay.undistilled(lambda name: bool(clients.CLIENTS[name].model_call))


def tell_the_cost(run: Invocation, waiting: Mapping[Job, list[DigestTurn]]) -> int:
    """Return how many calls the sessions will take."""
    workspace, total = run.workspace(), 0
    config = workspace.config
    room = _SHARE_FOR_DIGESTS * (config.distill_request_chars - len(INSTRUCTIONS))
    for group in jobs.groups_of(config, list(waiting), clients):
        chars = sum(digest.size_of(digest.fitted(waiting[job])) for job in group)
        calls, last = min(math.ceil(chars / room), len(group)), group[-1]
        where = "here" if last.project == workspace.scope.project else f"in {last.project}"
        command = config.distill_command
        model = Path(command[0]).name if command else _PRODUCTS[last.client]
        tokens = int(float(f"{tokens_in(chars + calls * len(INSTRUCTIONS)):.2g}"))
        tell(
            f"{count(len(group), 'past session')} {where}:"
            f" {count(calls, 'call')} to {model}, about {tokens:,} tokens"
        )
        total += calls
    return total
