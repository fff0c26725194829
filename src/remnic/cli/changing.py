"""remember, edit, forget, restore and move."""

from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from remnic.cli.invocation import Invocation, read_text, tell
from remnic.cli.reading import Anywhere
from remnic.errors import RemnicError
from remnic.lifecycle.purging import Purged, purge_memory
from remnic.memory import DEFAULT, MAX_CONTENT_CHARS, Level
from remnic.scope.rules import describe, write_space
from remnic.text import display
from remnic.writing import editing
from remnic.writing.saving import Saved, save

Id = Annotated[str, Argument(metavar="ID")]
Refs = Annotated[
    list[str] | None, Option("--ref", metavar="PATH", help="A file it is about; repeatable.")
]
Tags = Annotated[list[str] | None, Option("--tag", metavar="TAG", help="Repeatable.")]
_MOST_READ = 2 * MAX_CONTENT_CHARS


def remember(
    run: Invocation,
    text: Annotated[str, Argument(help="The fact; - reads stdin.")],
    refs: Refs = None,
    category: Annotated[str, Option(help="One word, such as decision or convention.")] = "fact",
    tags: Tags = None,
    scope: Annotated[Level | None, Option(help="Default: the narrowest in use.")] = None,
    supersedes: Annotated[str | None, Option(metavar="ID", help="The memory it replaces.")] = None,
) -> None:
    """Save a memory."""
    workspace = run.workspace()
    saved = save(
        workspace,
        read_text(text, _MOST_READ),
        source="user",
        category=category,
        refs=refs or (),
        tags=tags or (),
        level=scope,
        supersedes=supersedes,
    )
    memory = saved.memory
    where = memory.namespace if scope == "global" else describe(workspace.scope)
    if scope == "project" and memory.project:
        where = memory.project
    outcome = "Saved" if saved.is_new else "Already saved"
    run.result(memory.to_json(), f"{outcome} as {memory.id} in {where}.")
    tell(*saved.remarks())


def edit(
    run: Invocation,
    memory_id: Id,
    text: Annotated[str | None, Argument(help="The new text; - reads stdin.")] = None,
    refs: Refs = None,
    category: str | None = None,
    tags: Tags = None,
    anywhere: Anywhere = False,
) -> None:
    """Replace a memory's text, category, refs or tags. An empty --ref or --tag clears them."""
    if text is None and not (refs or category or tags):
        raise BadParameter("Give a new text, --category, --ref or --tag.")
    workspace = run.workspace()
    memory, masked = editing.edit(
        workspace,
        *workspace.find(memory_id, anywhere=anywhere),
        content=None if text is None else read_text(text, _MOST_READ),
        category=category,
        refs=refs or None,
        tags=tags or None,
    )
    run.result(memory.to_json(), f"Changed {memory.id}.")
    tell(*Saved(memory, masked).remarks())


def forget(
    run: Invocation,
    memory_id: Id,
    purge: Annotated[bool, Option("--purge", help="Erase it for good.")] = False,
    anywhere: Anywhere = False,
) -> None:
    """Stop recalling a memory."""
    workspace = run.workspace()
    store, memory = workspace.find(memory_id, anywhere=anywhere)
    if purge:
        report_purge(run, purge_memory(workspace.stores, store, memory))
    else:
        memory = editing.forget(store, memory)
        run.result(memory.to_json(), f"Forgot {memory.id}. `remnic restore {memory.id}` undoes it.")


def report_purge(run: Invocation, purged: Purged) -> None:
    traces = "".join(f"\n  {place}" for place in purged.remains)
    verdict = f"The text may remain:{traces}" if traces else "No trace is left in the data folder."
    run.result(
        {"purged": purged.count, "remains": purged.remains},
        f"Erased {display.memories(purged.count)}. {verdict}",
    )


def restore(run: Invocation, memory_id: Id, anywhere: Anywhere = False) -> None:
    """Make a forgotten or superseded memory active again."""
    memory = editing.restore(*run.workspace().find(memory_id, anywhere=anywhere))
    run.result(memory.to_json(), f"Restored {memory.id}.")


def move(
    run: Invocation,
    memory_ids: Annotated[list[str], Argument(metavar="ID...")],
    scope: Annotated[
        Literal["project", "branch", "global", "default"] | None,
        Option("--scope", "--to", help="Default: where `remember` would write."),
    ] = None,
) -> None:
    """Move memories from anywhere into a scope of this folder."""
    workspace = run.workspace()
    space = DEFAULT if scope == "default" else write_space(workspace.scope, scope)
    if space == DEFAULT and scope != "default":
        raise RemnicError(
            "Here a memory would go to the default namespace.",
            fix="Run this in the repository that it belongs to, or give --scope default.",
        )
    found = [workspace.find(memory_id, anywhere=True) for memory_id in memory_ids]
    moved = [editing.move(workspace, store, memory, space).to_json() for store, memory in found]
    run.result(
        moved[0] if len(moved) == 1 else {"namespace": space.namespace, "memories": moved},
        f"Moved {display.memories(len(moved))} to {space.project or space.namespace}"
        + (f", branch {space.branch}." if space.branch else "."),
    )
