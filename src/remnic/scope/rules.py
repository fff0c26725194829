"""Which spaces a scope reads, and which one a write goes to."""

from dataclasses import dataclass
from pathlib import Path

from remnic.errors import RemnicError
from remnic.memory import DEFAULT, GLOBAL, Level, Space
from remnic.scope.names import Project, namespace


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Where a request stands: its project and branch, and the settings that apply there."""

    project: str | None = None
    project_id: str | None = None
    branch: str | None = None
    root: Path | None = None
    default_branch: str | None = None
    project_scope: bool = True
    branch_scope: bool = False
    global_fallback: bool = True
    enabled: bool = True
    problem: str | None = None
    """Why the project is unknown, and the fix."""
    linked: tuple[Project, ...] = ()
    repositories: tuple[Path, ...] = ()
    """Those that the folder holds, if it is none itself."""

    @property
    def namespace(self) -> str | None:
        """The namespace that a write goes to, or None if it would be refused."""
        try:
            return write_space(self).namespace
        except RemnicError:
            return None


def project_in(scope: Scope) -> Project | None:
    return Project(scope.project_id, scope.project) if scope.project_id else None


def projects_in(scope: Scope) -> list[Project]:
    """Return the scope's project and those linked to it."""
    return [project, *scope.linked] if (project := project_in(scope)) else []


def read_spaces(scope: Scope) -> list[Space]:
    if not scope.enabled:
        return []
    if not scope.project_scope or not (scope.project_id or scope.problem or scope.repositories):
        spaces = [DEFAULT]
    else:
        branches = [scope.branch, None] if scope.branch_scope and scope.branch else [None]
        spaces = [project.space(branch) for branch in branches for project in projects_in(scope)]
    return [*spaces, GLOBAL] if scope.global_fallback else spaces


def write_space(scope: Scope, level: Level | None = None) -> Space:
    if level not in (None, "project", "branch", "global"):
        raise RemnicError(f"There is no scope {level!r}.", fix="Use project, branch or global.")
    if not scope.enabled:
        raise RemnicError(
            "Remnic is switched off here.",
            fix="Run `remnic config set codingMode.enabled true --repo` to switch it on.",
        )
    if not scope.project_scope:
        return DEFAULT
    if scope.problem:
        raise RemnicError(f"The project is unknown, so nothing was written. {scope.problem}")
    if level == "global":
        return GLOBAL
    project = project_in(scope)
    if project is None:
        if scope.repositories:
            raise RemnicError(
                f"Nothing was written, since this is {describe(scope)}.",
                fix="Say which it is for, with cwd or -C.",
            )
        if level:
            raise RemnicError(
                f"This folder is in no git repository, so it has no {level} scope.",
                fix="Work in the repository, or name it with -C or cwd.",
            )
        return DEFAULT
    if level == "branch" and not scope.branch_scope:
        raise RemnicError(
            "Branch scope is off, so a branch's memory would never be read.",
            fix="Run `remnic config set codingMode.branchScope true --repo`.",
        )
    if level == "project" or not scope.branch_scope:
        return project.space()
    if scope.branch is None:
        raise RemnicError(
            "HEAD is detached, so there is no branch to write to.",
            fix="Check out a branch, or save with scope project (--scope project).",
        )
    return project.space(scope.branch)


def with_aliases(scope: Scope, space: Space) -> list[Space]:
    """Return `space` and its counterparts in linked projects, which count as the same place."""
    spaces = [project.space(space.branch) for project in projects_in(scope)]
    return spaces if space in spaces else [space]


def describe(scope: Scope) -> str:
    """Name the scope in a few words, for replies."""
    project = project_in(scope)
    if not scope.project_scope:
        return "the default namespace (projectScope is off)"
    if scope.repositories:
        names = ", ".join(root.name for root in scope.repositories[:20])
        more = " and more" if scope.repositories[20:] else ""
        return f"a folder of repositories ({names}{more})"
    if project is None:
        return "an unknown project" if scope.problem else "no project (the default namespace)"
    return (
        f"{project}, branch {scope.branch}" if scope.branch_scope and scope.branch else f"{project}"
    )


def context_line(scope: Scope) -> str:
    missing = "(unknown)" if scope.problem else "(none)"
    shown = {
        "project": scope.project_id or missing,
        "branch": scope.branch or ("(detached)" if scope.project_id else missing),
        "root": scope.root or missing,
        "defaultBranch": scope.default_branch or ("(unknown)" if scope.project_id else missing),
        "projectScope": str(scope.project_scope).lower(),
        "branchScope": str(scope.branch_scope).lower(),
        "effectiveNamespace": effective_namespace(scope) or missing,
    }
    return "Coding-agent context: " + ", ".join(f"{key}={value}" for key, value in shown.items())


def effective_namespace(scope: Scope) -> str | None:
    """Return the narrowest namespace in use: on a detached HEAD, the project's."""
    if scope.namespace is None and scope.enabled and scope.project_id:
        return namespace(scope.project_id)
    return scope.namespace
