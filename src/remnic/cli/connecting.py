"""init, and connectors install, remove and list."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer
from typer import Argument, BadParameter, Option

from remnic.cli import doctor
from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.config import load_user_config
from remnic.connectors import clients
from remnic.connectors.clients import CLIENTS, Plan
from remnic.connectors.wiring import Client, installed_commands
from remnic.errors import RemnicError
from remnic.memory import Json
from remnic.text.model import fetch_model
from remnic.writing.vectors import fill_vectors

Names = Annotated[
    list[str] | None,
    Argument(
        metavar="[CLIENT]...",
        help=f"{', '.join(CLIENTS)}. Default: those found on this machine.",
        autocompletion=lambda: list(CLIENTS),
    ),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the change and write nothing.")]


def init(
    run: Invocation, yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False
) -> None:
    """Fetch the model, connect your clients, and check it all."""
    try:
        fetch_model(load_user_config(run.config_file), tell)
        workspace = run.workspace()
        fill_vectors(workspace, workspace.stores.local.spaces(), progress=progress_of("Embedding"))
    except RemnicError as error:
        tell(str(error))
    found = _chosen(None)
    if found and not yes and not sys.stdin.isatty():
        tell("No client was connected: there is no terminal to ask at. Pass --yes.")
        found = []
    agreed = [
        client
        for client in found
        if yes or typer.confirm(f"Connect {client.name}?", True, err=True)
    ]
    commands = installed_commands(run.config_file)
    outcomes = _carry_out(agreed, lambda client: clients.plan_install(client, commands), False)
    tell(*(line for outcome in outcomes for line in _described(outcome, "connected")))
    checks = doctor.report(run)
    if any(check.level == "failure" and not check.awaits_user for check in checks):
        raise typer.Exit(1)


def install(run: Invocation, names: Names = None, dry_run: DryRun = False) -> None:
    """Add Remnic's hooks and MCP server to a client's config."""
    load_user_config(run.config_file)  # a config that cannot be read must not be wired in
    commands = installed_commands(run.config_file)
    _report(
        run,
        _carry_out(_chosen(names), lambda c: clients.plan_install(c, commands), dry_run),
        "connected",
    )


def remove(run: Invocation, names: Names = None, dry_run: DryRun = False) -> None:
    """Take Remnic's entries, and only those, out of a client's config."""
    _report(run, _carry_out(_chosen(names), clients.plan_removal, dry_run), "disconnected")


def list_clients(run: Invocation) -> None:
    """Show which clients are connected."""
    commands = installed_commands(run.config_file)
    states = {name: clients.status(client, commands) for name, client in CLIENTS.items()}
    run.table(
        {
            "clients": [
                {"name": name, "state": s.state, "detail": s.detail, "fix": s.fix}
                for name, s in states.items()
            ]
        },
        ["client", "state", ""],
        [(name, s.state, f"{s.detail}. {s.fix}" if s.detail else "") for name, s in states.items()],
        "",
    )


def _chosen(names: Sequence[str] | None) -> list[Client]:
    if unknown := [name for name in names or () if name not in CLIENTS]:
        raise BadParameter(f"There is no client {unknown[0]!r}. Choose from {', '.join(CLIENTS)}.")
    return (
        [CLIENTS[name] for name in names]
        if names
        else list(filter(clients.is_present, CLIENTS.values()))
    )


def _carry_out(
    chosen: Sequence[Client], plan_for: Callable[[Client], Plan], dry_run: bool
) -> list[Json]:
    """One client's broken file does not keep the others from being done."""
    outcomes = []
    for client in chosen:
        outcome: Json = {"name": client.name, "changed": [], "remarks": []}
        try:
            plan = plan_for(client)
            if dry_run:
                outcome["diff"] = "\n".join(change.diff() for change in plan.changes)
            else:
                plan.apply()
            outcome |= {
                "changed": [str(change.path) for change in plan.changes],
                "remarks": plan.remarks,
            }
        except (RemnicError, OSError) as error:
            outcome["error"] = str(error)
        outcomes.append(outcome)
    return outcomes


def _described(outcome: Json, verb: str) -> list[str]:
    if "error" in outcome:
        return [f"{outcome['name']}: {outcome['error']}"]
    if not outcome["changed"]:
        headline = f"{outcome['name']}: already {verb}; nothing to change."
    elif "diff" in outcome:
        headline = f"{outcome['name']}: this would change.\n{outcome['diff']}"
    else:
        headline = f"{outcome['name']}: {verb}, in {' and '.join(outcome['changed'])}."
    return [headline, *(f"  {remark}" for remark in outcome["remarks"])]


def _report(run: Invocation, outcomes: list[Json], verb: str) -> None:
    done = [
        line for outcome in outcomes if "error" not in outcome for line in _described(outcome, verb)
    ]
    nothing = "" if outcomes else f"No client was found. Name one of {', '.join(CLIENTS)}."
    run.result({"clients": outcomes}, "\n".join(done) or nothing)
    if failed := [outcome for outcome in outcomes if "error" in outcome]:
        tell(*(line for outcome in failed for line in _described(outcome, verb)))
        raise typer.Exit(1)
