"""init."""

import sys
from typing import Annotated

import typer
from typer import Option

from remnic.cli import doctor
from remnic.cli.connectors import carry_out, chosen_clients, described
from remnic.cli.invocation import Invocation, progress_of, tell
from remnic.config import load_user_config
from remnic.connectors import clients
from remnic.connectors.wiring import installed_commands
from remnic.errors import RemnicError
from remnic.recall.indexing import fill_vectors
from remnic.text.model import fetch_model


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
    checks = doctor.report(run)
    if any(check.level == "failure" and not check.awaits_user for check in checks):
        raise typer.Exit(1)
