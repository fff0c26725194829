"""distill."""

from typing import Annotated

import typer
from typer import Option

from remnic.capture.endings import store_cut_off
from remnic.capture.lessons import jobs
from remnic.cli.invocation import Invocation, tell
from remnic.cli.printing import summary
from remnic.config import load_user_config
from remnic.connectors.clients import model_call
from remnic.text import display
from remnic.workspace import open_workspace


def distill(
    run: Invocation,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the requests and call nothing.")
    ] = False,
) -> None:
    """Have a model draw memories from the sessions that wait."""
    if not load_user_config(run.config_file).distill:
        tell("Distilling is off. `remnic config set distill.enabled true` turns it on.")
    store_cut_off(open_workspace(run.config_file, None), everywhere=True)
    if dry_run:
        requests = [
            {"session": job.session, "project": job.project, "request": request.text}
            for job, request in jobs.waiting_requests(run.config_file)
        ]
        texts = (f"=== {r['project']}, session {r['session']}\n{r['request']}" for r in requests)
        run.result({"requests": requests}, "\n".join(texts) or "No session is waiting.")
        return
    report = jobs.distill(run.config_file, model_call, only_due=False)
    outcome = (
        f"Distilled {display.count(report.sessions, 'session')}"
        f" into {display.memories(len(report.memories))}."
    )
    if report.waiting:
        reason = "a failed call" if report.problems else "distill.dailyCalls"
        outcome += f" Still waiting, because of {reason}: {report.waiting:,}."
    run.result(
        {
            "sessions": report.sessions,
            "memories": [memory.to_json() for memory in report.memories],
            "waiting": report.waiting,
            "problems": report.problems,
        },
        "\n".join([*(f"[{m.id}] {summary(m, 200)}" for m in report.memories), outcome]),
    )
    if report.problems:
        tell(*(f"remnic: {problem}" for problem in report.problems))
        raise typer.Exit(1)
