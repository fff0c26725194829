"""remember and edit."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from remnic.cli.invocation import Invocation, read_text, tell
from remnic.cli.options import Anywhere, Id, Refs, Tags
from remnic.memory import MAX_CONTENT_CHARS, Level
from remnic.scope.rules import describe
from remnic.writing import editing
from remnic.writing.saving import Saved, save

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
