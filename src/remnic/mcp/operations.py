"""What the tools and the REST routes do, apart from how they word the result."""

from typing import TYPE_CHECKING, Protocol

from remnic.capture import news
from remnic.errors import NotFoundError, RemnicError
from remnic.git import GitError
from remnic.mcp import arguments
from remnic.memory import GLOBAL, Level, Memory, Space, space_of
from remnic.recall import asked
from remnic.recall.freshness import freshened
from remnic.scope.checkout import find_checkout
from remnic.scope.resolve import Declared, Location
from remnic.scope.rules import describe
from remnic.store.protocol import Store
from remnic.workspace import Workspace
from remnic.writing.saving import Saved, save

if TYPE_CHECKING:
    from remnic.recall.search import Recalled


class Caller(Protocol):
    """A client, with the context that it has declared and the rights that it has."""

    @property
    def may_name_folders(self) -> bool: ...

    def open(self, location: Location, session_key: str | None) -> Workspace:
        """Open `location` or, given None, the caller's declared or default one."""

    def declare(self, location: Location, session_key: str | None) -> None: ...

    def declared(self, session_key: str | None) -> Location: ...

    def check_write(self, level: Level | None = None) -> None: ...


def workspace_for(caller: Caller, given: arguments.Addressed) -> Workspace:
    if given.project_tag and caller.declared(given.session_key):
        given = given.model_copy(update={"project_tag": None})  # as upstream has it
    return caller.open(given.location(), given.session_key)


def spaces_for(workspace: Workspace, given: arguments.Addressed) -> list[Space]:
    """Return the readable spaces, or the one of them that a `namespace` argument names."""
    if not given.namespace:
        return workspace.readable
    wanted = (given.namespace, given.namespace.removeprefix("default-"))
    if spaces := [space for space in workspace.readable if space.namespace in wanted]:
        return spaces
    raise NotFoundError(f"That namespace was not found in {describe(workspace.scope)}.")


def recall(workspace: Workspace, given: arguments.Recall) -> "Recalled":
    limit = 5 if given.top_k is None else given.top_k
    spaces = spaces_for(workspace, given)
    return asked.recall(
        workspace, given.query, limit=limit, as_of=given.as_of, since=given.since, spaces=spaces
    )


def store(caller: Caller, workspace: Workspace, given: arguments.Store) -> Saved:
    level = given.scope
    if given.namespace and not level and workspace.scope.project_scope:
        space = spaces_for(workspace, given)[0]
        if space == GLOBAL:
            level = "global"
        elif workspace.scope.project_id:
            level = "branch" if space.branch else "project"
    caller.check_write(level)
    saved = save(
        workspace,
        given.content,
        source="agent",
        category=given.category or "fact",
        refs=[*(given.entity_refs or ()), *filter(None, [given.entity_ref])],
        tags=given.tags or (),
        when=[given.when] if isinstance(given.when, str) else given.when or (),
        always=bool(given.always),
        level=level,
        supersedes=given.supersedes,
        dry_run=bool(given.dry_run),
    )
    if saved.is_new and not given.dry_run and not workspace.stores.shared_only:
        news.add(workspace, [saved.memory])
    return saved


def find(workspace: Workspace, given: arguments.Addressed, memory_id: str) -> tuple[Store, Memory]:
    spaces = spaces_for(workspace, given)
    holder, memory = workspace.find(memory_id)
    if space_of(memory) not in spaces or memory.status == "forgotten":
        raise NotFoundError(f"Memory {memory.id} was not found in {describe(workspace.scope)}.")
    return holder, next(freshened(workspace, [memory]))


def set_context(caller: Caller, given: arguments.Located) -> tuple[Workspace, list[str]]:
    """Declare or clear the caller's context. Return where it now stands, and any warning."""
    location = given.location()
    if location is None and not given.clears_context:
        raise RemnicError("Give cwd, originUrl or codingContext; codingContext null clears it.")
    if location is not None and (problem := caller.open(location, None).scope.problem):
        raise RemnicError(problem)
    caller.declare(location, given.session_key)
    warnings = (
        _disagreements(location)
        if isinstance(location, Declared) and caller.may_name_folders
        else []
    )
    return caller.open(None, given.session_key), warnings


def _disagreements(declared: Declared) -> list[str]:
    try:
        checkout = find_checkout(declared.root) if declared.root else None
    except GitError:
        return []  # the client's folder may be on another machine
    if checkout is None:
        return []
    if declared.project.id not in (checkout.project.id, checkout.upstream_id):
        seen = f"project {checkout.project.id}"
    elif declared.branch != checkout.branch:
        seen = f"branch {checkout.branch or '(detached)'}"
    else:
        return []
    return [f"Warning: git disagrees, and has {seen} at rootPath. Pass cwd to follow git."]
