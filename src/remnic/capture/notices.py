"""The line that tells the user what was saved. It is for the client's screen, never the model."""

from collections.abc import Sequence
from contextlib import suppress

from remnic import registry
from remnic.errors import StoreError
from remnic.memory import Memory, space_of
from remnic.scope.rules import project_in
from remnic.sources import NOTES
from remnic.text.display import one_line, shorten
from remnic.workspace import Workspace

_UNTOLD = "untold"


def add(workspace: Workspace, saved: Sequence[Memory]) -> None:
    """Leave word of what was saved outside a hook, for the project's next hook to pass on."""
    if workspace.config.notices and project_in(workspace.scope):
        with suppress(StoreError):
            workspace.stores.sessions.mark(_key(workspace), _UNTOLD, [m.id for m in saved])


def take(workspace: Workspace) -> list[Memory]:
    sessions = workspace.stores.sessions
    if not sessions.marked(_key(workspace), _UNTOLD):
        return []
    ids = sessions.clear(_key(workspace), _UNTOLD)
    found = (memory for store in workspace.near_stores for memory in store.get(ids))
    return [m for m in found if m.status == "active" and space_of(m) in workspace.readable]


def _key(workspace: Workspace) -> str:
    return registry.digest_of(registry.log_key(workspace.scope))


def line_about(saved: Sequence[Memory]) -> str:
    memory = max(saved, key=lambda memory: memory.always)
    more = f" It saved {len(saved) - 1} more: see remnic list." if len(saved) > 1 else ""
    what = f'"{shorten(one_line(memory.content[:400]), 60)}"'
    if memory.source in NOTES:
        what = "a note of this turn"
    elif memory.always:
        what = f"the standing rule {what}"
    return f"Remnic saved {what}. Undo: remnic forget {memory.id}{more and '.'}{more}"
