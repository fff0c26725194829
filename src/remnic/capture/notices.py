"""Lines that tell the user what was saved. They are for the client's screen, never the model."""

from contextlib import suppress

from remnic import registry
from remnic.errors import StoreError
from remnic.memory import Memory
from remnic.scope.rules import project_in
from remnic.sources import NOTES
from remnic.text.display import one_line, shorten
from remnic.workspace import Workspace


def add(workspace: Workspace, notice: str) -> None:
    """Leave word of what happened outside a hook, for the project's next hook to pass on."""
    if (
        workspace.config.notices
        and project_in(workspace.scope)
        and not workspace.stores.shared_only
    ):
        with suppress(StoreError):
            workspace.stores.sessions.add_notice(registry.log_key(workspace.scope), notice)


def take(workspace: Workspace) -> list[str]:
    return workspace.stores.sessions.take_notices(registry.log_key(workspace.scope))


def about_saving(memory: Memory) -> str:
    return f"Remnic saved {_named(memory)}. Undo: remnic forget {memory.id}"


def _named(memory: Memory) -> str:
    quoted = f'"{shorten(one_line(memory.content[:400]), 60)}"'
    if memory.source in NOTES:
        return "a note of this turn"
    return f"the standing rule {quoted}" if memory.always else quoted
