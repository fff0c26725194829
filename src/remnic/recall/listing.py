"""List memories by their fields. The CLI, REST, the page and the API share these filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from remnic.memory import Memory, Space
from remnic.recall.freshness import freshened
from remnic.store.protocol import ACTIVE, Selection
from remnic.text.terms import ref_term
from remnic.workspace import Workspace

if TYPE_CHECKING:
    pass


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
