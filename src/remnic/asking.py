"""Recall and listing for someone who asked: the CLI, MCP, HTTP and the Python API."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from remnic.errors import RemnicError, StoreError
from remnic.memory import Memory, Space, parse_time
from remnic.recall.freshness import freshened
from remnic.store.protocol import ACTIVE, Selection
from remnic.text.model import load_model
from remnic.text.terms import ref_term
from remnic.workspace import Workspace
from remnic.writing.vectors import fill_vectors

if TYPE_CHECKING:
    from remnic.recall.search import Recalled

_FILLED_PER_RECALL = 200


def recall(
    workspace: Workspace,
    text: str,
    *,
    limit: int = 5,
    as_of: str | datetime | None = None,
    spaces: Sequence[Space] | None = None,
) -> "Recalled":
    """Return the best there is, with warnings about whatever could not be searched."""
    from remnic.recall.search import search  # numpy, which `list` must not wait for

    moment = parse_time(as_of) if as_of else None
    found = search(workspace, text, limit=limit, as_of=moment, spaces=spaces)
    warnings = []
    if found.lacks_vectors and not found.warnings:
        try:
            fill_vectors(workspace, workspace.readable, most=_FILLED_PER_RECALL)
            found = search(workspace, text, limit=limit, as_of=moment, spaces=spaces)
        except StoreError as error:
            warnings.append(f"Some memories were searched by words only. {error}")
    try:
        load_model(workspace.config)
    except RemnicError as error:
        warnings.append(f"Searched by words and refs only. {error}")
    return replace(found, warnings=[*scope_warnings(workspace), *found.warnings, *warnings])


def scope_warnings(workspace: Workspace) -> list[str]:
    if not workspace.scope.enabled:
        return ["Remnic is switched off here (codingMode.enabled is false)."]
    if workspace.scope.problem and workspace.scope.project_scope:
        return [f"The project is unknown, so none was read. {workspace.scope.problem}"]
    return []


@dataclass(frozen=True)
class Filters:
    selection: Selection = ACTIVE
    tag: str | None = None
    ref: str | None = None
    """A file, or a folder that holds one."""
    since: datetime | None = None
    stale_only: bool = False


def listing(
    workspace: Workspace, filters: Filters, spaces: Sequence[Space] | None = None
) -> Iterator[Memory]:
    """Yield memories, newest first."""
    stored = workspace.stores.select(
        workspace.readable if spaces is None else spaces, filters.selection
    )
    under = ref_term(filters.ref.removeprefix("./")) + "/" if filters.ref else None
    for memory in freshened(workspace, stored):
        if filters.since and memory.created_at < filters.since:
            return
        if (
            (not filters.stale_only or memory.stale)
            and (not filters.tag or filters.tag in memory.tags)
            and (not under or any(f"{ref_term(r)}/".startswith(under) for r in memory.entity_refs))
        ):
            yield memory
