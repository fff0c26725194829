"""projects, branches and promote."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from remnic.cli.changing import report_purge
from remnic.cli.invocation import Invocation, tell
from remnic.errors import RemnicError
from remnic.lifecycle import branches, links, purging
from remnic.lifecycle.overview import overviews
from remnic.memory import DEFAULT, GLOBAL, Json, format_time
from remnic.projects import named_project
from remnic.scope.rules import describe
from remnic.text import display

_PROJECT_HELP = "An origin URL, a clone, or an id or name from `remnic projects`."


def list_projects(run: Invocation) -> None:
    """List the projects in the store."""
    found = overviews(run.workspace().stores)
    data = [
        {
            "name": overview.name,
            "id": overview.project and overview.project.id,
            "namespace": overview.project.space().namespace if overview.project else overview.name,
            "memories": overview.active,
            "branches": overview.branches,
            "lastUsed": format_time(overview.last_used),
            "shared": overview.is_shared,
            "linked": [str(other) for other in overview.linked],
        }
        for overview in found
    ]
    rows = [
        (
            overview.project.id if overview.project else "",
            overview.active,
            overview.branches,
            overview.last_used.date(),
            overview.name
            + " (team)" * overview.is_shared
            + "".join(f" = {other}" for other in overview.linked),
        )
        for overview in found
    ]
    run.table(
        {"projects": data},
        ["id", "memories", "branches", "last used", "project"],
        rows,
        "No memories yet.",
    )


def link(run: Invocation, other: Annotated[str, Argument(help=_PROJECT_HELP)]) -> None:
    """Make this project and another read each other's memories."""
    workspace = run.workspace()
    project = named_project(workspace.stores, other)
    links.link(workspace, project)
    run.result(
        {"project": workspace.scope.project, "linked": str(project)},
        f"Linked {workspace.scope.project} and {project}. `remnic projects unlink` undoes it.",
    )


def unlink(
    run: Invocation, other: Annotated[str | None, Argument(help="Default: every link.")] = None
) -> None:
    """Undo a link. Each project keeps the memories that were written in it."""
    workspace = run.workspace()
    removed = list(
        map(str, links.unlink(workspace, named_project(workspace.stores, other) if other else None))
    )
    run.result(
        {"project": workspace.scope.project, "unlinked": removed}, f"Unlinked {', '.join(removed)}."
    )


def purge(
    run: Invocation,
    name: Annotated[str, Argument(metavar="PROJECT", help=_PROJECT_HELP)],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Erase a project's memories for good, on every branch."""
    stores = run.workspace().stores
    loose = [space for space in (GLOBAL, DEFAULT) if space.namespace == name]
    project = None if loose else named_project(stores, name)
    whose = " for the whole team" if project and stores.is_shared(project.space()) else ""
    if not yes and not sys.stdin.isatty():
        raise RemnicError(
            "A purge cannot be undone, so nothing was erased.", fix="Confirm with --yes."
        )
    if yes or typer.confirm(
        f"Erase every memory of {display.one_line(str(project or name))}{whose}?", err=True
    ):
        report_purge(
            run,
            purging.purge_project(stores, project)
            if project
            else purging.purge_spaces(stores, loose),
        )


def list_branches(run: Invocation) -> None:
    """List the branches with memories: open, merged or gone."""
    workspace = run.workspace()
    if not workspace.checkout:
        raise RemnicError(workspace.scope.problem or "This folder is in no git repository.")
    data: list[Json] = [
        {
            "branch": branches.name_of(workspace, summary.space),
            "namespace": summary.space.namespace,
            "memories": summary.active,
            "state": branches.state_of(workspace, summary.space),
            "lastUsed": format_time(summary.last_written),
        }
        for summary in branches.branch_summaries(workspace)
    ]
    run.table(
        {"project": workspace.scope.project, "branches": data},
        ["state", "memories", "last used", "branch"],
        [(row["state"], row["memories"], row["lastUsed"][:10], row["branch"]) for row in data],
        f"No branch of {describe(workspace.scope)} has memories of its own.",
    )
    if data and not workspace.scope.branch_scope:
        tell("codingMode.branchScope is off, so these memories are not read.")


def promote(run: Invocation, branch: str) -> None:
    """Move a branch's memories to its project."""
    promoted = branches.promote(run.workspace(), branch)
    run.result(
        {"branch": branch, "moved": promoted.moved, "duplicates": promoted.duplicates},
        f"Moved {display.memories(promoted.moved)} from {branch} to the project."
        + (f" It had {promoted.duplicates:,} more already." if promoted.duplicates else ""),
    )
