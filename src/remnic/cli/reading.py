"""query, list, show and log."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from remnic import asking
from remnic.cli.invocation import Invocation, read_text, tell
from remnic.lifecycle.showings import recent_showings
from remnic.memory import Json, Memory, Source, parse_time
from remnic.recall.freshness import freshened
from remnic.recall.query import MAX_QUERY_CHARS, MAX_RESULTS
from remnic.scope.rules import describe, effective_namespace
from remnic.store.protocol import Selection
from remnic.text.display import one_line, printable, shorten
from remnic.writing.editing import history

if TYPE_CHECKING:
    from remnic.recall.hits import Hit

Anywhere = Annotated[bool, Option("--all", help="Look in every project, not only here.")]
_TABLE_ROWS = 50


def _with_verdict(memory: Memory) -> Json:
    return memory.to_json() | {"stale": memory.stale}


def _brief(memory: Memory, longest: int) -> str:
    marks = ["stale"] * memory.stale + [memory.status] * (memory.status != "active")
    text = shorten(one_line(memory.content[: 4 * longest]), longest)
    return "".join(f"({mark}) " for mark in marks) + text


def query(
    run: Invocation,
    text: Annotated[str, Argument(help="A question or a diff; - reads stdin.")],
    limit: Annotated[int, Option(min=0, max=MAX_RESULTS)] = 5,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="Only memories from before this.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show each term of each score.")] = False,
) -> None:
    """Search this project's memory."""
    workspace = run.workspace()
    found = asking.recall(workspace, read_text(text, MAX_QUERY_CHARS), limit=limit, as_of=as_of)
    tell(*found.warnings)
    results, lines = [], []
    if found.touched:
        lines.append(f"Touched: {shorten(one_line(', '.join(found.touched[:50])), 300)}")
    for hit, memory in zip(found.hits, found.memories, strict=True):
        explained = {"explain": _explanation(hit)} if explain else {}
        results.append(_with_verdict(memory) | {"score": memory.score, **explained})
        refs = shorten(one_line(", ".join(memory.entity_refs)), 100)
        facts = filter(None, [memory.category, str(memory.created_at.date()), refs])
        lines += [f"[{memory.id}] {_brief(memory, 400)}", f"    {' · '.join(facts)}"]
        if explain:
            lines += [f"    score {hit.score:.2f} = {hit.reason()}", f"    {hit.verdict()}"]
    if not results:
        lines.append(f"No memories found in {describe(workspace.scope)}.")
    namespace = effective_namespace(workspace.scope)
    run.result(
        {"namespace": namespace, "touchedFiles": found.touched, "results": results},
        "\n".join(lines),
    )


def _explanation(hit: "Hit") -> Json:
    return {
        "terms": {name: round(value, 4) + 0.0 for name, value in hit.terms.items()},
        "relevance": round(hit.relevance, 4),
        "floor": round(hit.floor, 4),
        "aboveFloor": hit.relevant,
        "why": hit.verdict(),
    }


def list_memories(
    run: Invocation,
    category: str | None = None,
    tag: str | None = None,
    ref: Annotated[str | None, Option(metavar="PATH", help="About this file or folder.")] = None,
    source: Source | None = None,
    status: Literal["active", "superseded", "forgotten", "all"] = "active",
    contains: Annotated[str | None, Option(metavar="TEXT")] = None,
    since: Annotated[str | None, Option(metavar="DATE")] = None,
    stale: Annotated[bool, Option("--stale", help="Only those whose code is gone.")] = False,
    namespace: Annotated[
        str | None, Option(help="List this namespace, readable here or not.")
    ] = None,
    limit: Annotated[int | None, Option(min=0, help="Default: 50 in a table, all in JSON.")] = None,
) -> None:
    """List the memories that are readable here, newest first."""
    workspace = run.workspace()
    tell(*asking.scope_warnings(workspace))
    selection = Selection(
        statuses=() if status == "all" else (status,),
        sources=(source,) if source else (),
        categories=(category.lower(),) if category else (),
        containing=printable(contains) if contains else None,
    )
    filters = asking.Filters(selection, tag, ref, parse_time(since) if since else None, stale)
    spaces = None
    if namespace:
        named = [space for space in workspace.stores.spaces() if space.namespace == namespace]
        spaces = [space for space in named if space in workspace.readable] or named
    listed = asking.listing(workspace, filters, spaces)
    memories = list(islice(listed, _TABLE_ROWS if limit is None and not run.as_json else limit))
    run.table(
        {
            "namespace": namespace or effective_namespace(workspace.scope),
            "memories": [_with_verdict(m) for m in memories],
        },
        ["id", "date", "scope", "category", "memory"],
        []
        if run.as_json
        else [
            (m.id, m.created_at.date(), _scope_of(m), m.category, _brief(m, 160)) for m in memories
        ],
        f"No memories found in {namespace or describe(workspace.scope)}.",
    )
    if limit is None and next(listed, None):
        tell(f"These are the newest {_TABLE_ROWS}; --limit shows more.")


def _scope_of(memory: Memory) -> str:
    if "-branch-" in memory.namespace:
        return "branch"
    return "project" if memory.namespace.startswith("project-") else memory.namespace


def show(
    run: Invocation, memory_id: Annotated[str, Argument(metavar="ID")], anywhere: Anywhere = False
) -> None:
    """Show one memory in full, with what it superseded."""
    workspace = run.workspace()
    [memory] = freshened(workspace, [workspace.find(memory_id, anywhere=anywhere)[1]])
    others = history(workspace, memory)
    fields = _with_verdict(memory)
    lines = [memory.content, ""]
    lines += (
        f"{name:<13}{one_line(', '.join(value) if isinstance(value, list) else str(value))}"
        for name, value in fields.items()
        if value and name not in ("format", "content")
    )
    if others:
        lines += [
            "",
            "History:",
            *(f"  [{m.id}] {m.created_at.date()} {_brief(m, 200)}" for m in others),
        ]
    run.result(fields | {"history": [other.to_json() for other in others]}, "\n".join(lines))


def log(run: Invocation, limit: Annotated[int, Option(min=0, max=10**6)] = 30) -> None:
    """Show what recent sessions here were shown, when and why."""
    workspace = run.workspace()
    entries = recent_showings(workspace, limit)
    rows = [
        (
            entry["at"],
            f"{entry['client']} {entry['session'][-6:]}",
            entry["event"],
            entry["id"],
            f"{shorten(one_line(entry['content'] or '(erased)'), 70)} ({entry['why']})",
        )
        for entry in entries
    ]
    run.table(
        {"namespace": effective_namespace(workspace.scope), "entries": entries},
        ["when", "session", "at", "id", "memory (why)"],
        rows,
        f"No session in {describe(workspace.scope)} has been shown a memory yet.",
    )
