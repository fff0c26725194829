"""init."""

import sys
from typing import Annotated

import typer
from typer import Option

from remnic.cli import doctor
from remnic.cli.connectors import carry_out, chosen_clients, described
from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.config import default_file, load_user_config, write_setting
from remnic.connectors import clients
from remnic.connectors.wiring import installed_commands
from remnic.errors import RemnicError
from remnic.recall.indexing import fill_vectors
from remnic.text.model import fetch_model


def init(
    run: Invocation,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Connect clients without asking; read no past work.")
    ] = False,
) -> None:
    """Fetch the model, connect your clients, and bring in past work."""
    from remnic.cli.first_memories import offer_first_memories

    try:
        fetch_model(load_user_config(run.config_file), tell)
        workspace = run.workspace()
        fill_vectors(workspace, workspace.stores.local.spaces(), progress=progress_of("Embedding"))
    except RemnicError as error:
        tell(str(error))
    found = chosen_clients(None)
    if found and not yes and not sys.stdin.isatty():
        tell("No client was connected: there is no terminal to ask at. Pass --yes.")
        found = []
    agreed = [
        client
        for client in found
        if yes or typer.confirm(f"Connect {client.name}?", True, err=True)
    ]
    commands = installed_commands(run.config_file)
    outcomes = carry_out(agreed, lambda client: clients.plan_install(client, commands), False)
    tell(*(line for outcome in outcomes for line in described(outcome, "connected")))
    may_ask = not yes and sys.stdin.isatty()
    if may_ask:
        _offer_distilling(run)
    try:
        offer_first_memories(run, may_ask=may_ask)
    except RemnicError as error:
        tell(str(error))
    checks = doctor.report(run)
    if any(check.level == "failure" and not check.awaits_user for check in checks):
        raise typer.Exit(1)


def _offer_distilling(run: Invocation) -> None:
    config = load_user_config(run.config_file)
    if config.distill:
        return
    tell(
        "Distilling has a model draw rules and findings from each finished session. It sends that"
        " session's words, masked, through Claude Code or Codex to that CLI's default provider, and"
        " spends your quota there: one call of about 10,000 tokens at most a session (Codex adds"
        f" as much again), and {config.distill_daily_calls} calls a day at most."
    )
    if typer.confirm("Turn on distilling?", False, err=True):
        write_setting(run.config_file or default_file(), "distill.enabled", "true")
