"""Recall for someone who asked: the CLI, MCP, HTTP and the Python API."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from remnic import deadline
from remnic.dates import parse_typed_time
from remnic.errors import RemnicError, StoreError
from remnic.memory import Memory, Space
from remnic.recall import block
from remnic.recall.freshness import freshened
from remnic.recall.hits import unmatched
from remnic.recall.indexing import fill_vectors, refresh_terms
from remnic.recall.related import related
from remnic.scope.rules import Scope
from remnic.sources import NOTES
from remnic.store.types import Selection
from remnic.text.model import load_model
from remnic.text.note_parts import excerpt
from remnic.workspace import Workspace

if TYPE_CHECKING:
    from remnic.recall.search import Recalled

_FILLED_PER_RECALL = 200
_FILLING_S = 5
_POOL, _LONGEST_EXCERPT = 30, 900


def recall(
    workspace: Workspace,
    text: str,
    *,
    limit: int = 5,
    as_of: str | datetime | None = None,
    since: str | datetime | None = None,
    spaces: Sequence[Space] | None = None,
) -> "Recalled":
    """Return the best there is, with warnings about whatever could not be searched."""
    from remnic.recall.search import search  # numpy, which `list` must not wait for

    moment = parse_typed_time(as_of) if as_of else None
    start = parse_typed_time(since) if since else None
    run = partial(search, workspace, text, limit=limit, as_of=moment, since=start, spaces=spaces)
    with suppress(StoreError):  # the search says which store is out of reach
        refresh_terms(workspace, workspace.readable)
    found = run()
    warnings = []
    if found.lacks_vectors and not found.warnings:
        try:
            with deadline.within(_FILLING_S):
                fill_vectors(workspace, workspace.readable, most=_FILLED_PER_RECALL)
            found = run()
        except StoreError as error:
            warnings.append(f"Some memories were searched by words only. {error}")
    try:
        load_model(workspace.config)
    except RemnicError as error:
        warnings.append(f"Searched by words and refs only. {error}")
    if not found.touched and any(hit.memory.source in NOTES for hit in found.hits):
        taken, pool = {hit.memory.id for hit in found.hits}, run(limit=_POOL).hits
        close = related(workspace, found.hits, pool)
        found.related.update((m, how) for m, how in close if m.id not in taken and not moment)
    if start:  # "what did we do yesterday?" shares no word with the answer
        period = workspace.stores.select(
            workspace.readable if spaces is None else spaces,
            Selection(statuses=("active",), since=start),
        )
        taken = {hit.memory.id for hit in found.hits}
        others = (m for m in period if m.id not in taken and (not moment or m.created_at < moment))
        with suppress(StoreError):
            newest = freshened(workspace, islice(others, limit - len(found.hits)))
            found = replace(found, hits=[*found.hits, *map(unmatched, newest)])
    return replace(found, warnings=[*scope_warnings(workspace), *found.warnings, *warnings])


def text_for(question: str, memory: Memory) -> str:
    """Return the part of a note that answers. Other memories need no such choice."""
    return excerpt(memory.content, question, _LONGEST_EXCERPT) if memory.source in NOTES else ""


def as_block(scope: Scope, question: str, found: "Recalled", remarks: Sequence[str] = ()) -> str:
    def line(scope: Scope, memory: Memory) -> str:
        how = filter(None, [found.related.get(memory)])
        return block.entry(scope, memory, text_for(question, memory), *how)

    return block.render(scope, [*found.memories, *found.related], remarks=remarks, line=line).text


def scope_warnings(workspace: Workspace) -> list[str]:
    if not workspace.scope.enabled:
        return ["Remnic is switched off here (codingMode.enabled is false)."]
    if workspace.scope.problem and workspace.scope.project_scope:
        return [f"The project is unknown, so none was read. {workspace.scope.problem}"]
    return ["Give cwd or -C to search one of them."] if workspace.scope.repositories else []
