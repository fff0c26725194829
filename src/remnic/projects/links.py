"""Join two projects, reversibly. No memory moves: each side keeps its own and reads the other's."""

from dataclasses import dataclass

from remnic import git, registry
from remnic.decoding import storable
from remnic.errors import RemnicError
from remnic.scope.names import Project, root_project
from remnic.scope.rules import project_in, projects_in
from remnic.workspace import Workspace


@dataclass(frozen=True)
class Offer:
    project: Project
    reason: str

    def __str__(self) -> str:
        return (
            f"{self.reason} ({self.project}), which has memories that are not read here."
            f" The user can join the two with `remnic projects link {self.project.id}`."
        )


def _own(workspace: Workspace) -> Project:
    if project := project_in(workspace.scope):
        return project
    raise RemnicError(workspace.scope.problem or "This folder is in no git repository.")


def link(workspace: Workspace, other: Project) -> None:
    own = _own(workspace)
    if other == own:
        raise RemnicError(f"{other} is this folder's own project.")
    if not other.name and not registry.spaces_of(workspace.stores, other):
        raise RemnicError(f"No project has the id {other.id}.", fix="`remnic projects` lists them.")
    pair = sorted([own, other], key=registry.key_of)
    workspace.stores.home.set_record(registry.LINKS, " | ".join(map(registry.key_of, pair)), pair)


def unlink(workspace: Workspace, other: Project | None) -> list[Project]:
    """Remove this project's link to `other`, or all its links. Return the projects let go."""
    own, store = _own(workspace), workspace.stores.home
    removed = []
    for key, pair in store.records(registry.LINKS).items():
        ends = [Project(*end) for end in pair]
        if own in ends:
            far = ends[1 - ends.index(own)]
            if other in (None, far, Project(far.id, None)):
                store.set_record(registry.LINKS, key, None)
                removed.append(far)
    if not removed:
        raise RemnicError(f"{own} has no link{f' to {other}' if other else 's'}.")
    return removed


def offers(workspace: Workspace) -> list[Offer]:
    """Return the projects with memories that this one may be a continuation or a fork of."""
    checkout = workspace.checkout
    if not checkout or not workspace.scope.project_scope or not workspace.scope.enabled:
        return []
    folder = storable(str(checkout.main_root))
    seen = workspace.stores.home.records(registry.FOLDERS, folder).get(folder, [])
    was = "This folder used to be another project"
    found = {root_project(checkout.main_root.as_posix()): was}
    for entry in seen:
        project = Project(*entry["project"])
        found[project] = was
        # Without the commit that was checked out then, it is another repository in an old folder.
        if (
            entry["commit"]
            and project != checkout.project
            and not git.commit_of(checkout.root, entry["commit"])
        ):
            del found[project]
    if upstream := checkout.remote_project("upstream"):
        found[upstream] = "The remote named upstream is another project"
    return [
        Offer(project, reason)
        for project, reason in found.items()
        if project not in projects_in(workspace.scope)
        and registry.spaces_of(workspace.stores, project)
    ]
