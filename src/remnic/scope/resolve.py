"""The one function that turns a folder, or a declared context, into a scope."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from remnic.config import Config, with_repository_layers
from remnic.git import GitError
from remnic.memory import Json
from remnic.scope.checkout import Checkout, find_checkout
from remnic.scope.names import Project
from remnic.scope.neighbours import repositories_lately_in
from remnic.scope.rules import Scope

_NO_FOLDER = "The client gave no folder. Pass cwd, or call remnic_set_coding_context first."


@dataclass(frozen=True)
class Declared:
    """A context that a client states. `root` is used only if git there has the same project."""

    project: Project
    branch: str | None = None
    default_branch: str | None = None
    root: Path | None = None


Location = Path | Declared | None
"""Where a request says that it is: a folder, a declared context, or nowhere."""


def location_to_json(location: Location) -> Json:
    if not isinstance(location, Declared):
        return {"cwd": str(location)} if location else {}
    return {
        "project": location.project,
        "branch": location.branch,
        "default": location.default_branch,
        "root": location.root and str(location.root),
    }


def location_from_json(record: Json | None) -> Location:
    if not record or "cwd" in record:
        return Path(record["cwd"]) if record else None
    root = Path(record["root"]) if record["root"] else None
    return Declared(Project(*record["project"]), record["branch"], record["default"], root)


class Resolved(NamedTuple):
    scope: Scope
    config: Config
    """The user's settings with the repository's layers on top."""
    checkout: Checkout | None


def resolve(config: Config, location: Location) -> Resolved:
    scope, checkout = Scope(), None
    if location is None:
        scope = Scope(problem=_NO_FOLDER)
    elif isinstance(location, Declared):
        checkout = _agreeing_checkout(location)
        scope = Scope(
            project=(checkout or location).project.name,
            project_id=(checkout or location).project.id,
            branch=location.branch,
            default_branch=location.default_branch,
        )
    else:
        try:
            if not (checkout := find_checkout(location)) and config.project_scope:
                scope = Scope(repositories=repositories_lately_in(location))
        except GitError as error:
            scope = Scope(problem=str(error))
        if checkout:
            scope = Scope(
                project=checkout.project.name,
                project_id=checkout.project.id,
                branch=checkout.branch,
                default_branch=checkout.default_branch,
            )
    if checkout:
        config = with_repository_layers(
            config, checkout.root, checkout.common_dir, checkout.is_committed
        )
    scope = replace(
        scope,
        root=checkout.root if checkout else None,
        project_scope=config.project_scope,
        branch_scope=config.branch_scope,
        global_fallback=config.global_fallback,
        enabled=config.enabled,
    )
    return Resolved(scope, config, checkout)


def _agreeing_checkout(declared: Declared) -> Checkout | None:
    try:
        checkout = find_checkout(declared.root) if declared.root else None
    except GitError:
        return None
    if checkout is None:
        return None
    by_id = (Project(checkout.project.id, None), Project(checkout.upstream_id, None))
    return checkout if declared.project in (checkout.project, *by_id) else None
