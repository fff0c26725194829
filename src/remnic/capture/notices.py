"""Lines that tell the user what was saved. They are for the client's screen, never the model."""

from collections import Counter
from contextlib import suppress

from remnic import registry
from remnic.config import load_user_config
from remnic.errors import StoreError
from remnic.memory import Memory
from remnic.scope.rules import project_in
from remnic.sources import NOTES
from remnic.text.display import one_line, shorten
from remnic.workspace import Workspace

_DISTILLING_IS_OFF = (
    "Remnic can learn this project's lessons from your sessions, with your own agent's model."
    " That is off; `remnic init` says what it would cost, and asks. You are told this once."
)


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
    waiting = workspace.stores.sessions.take_notices(registry.log_key(workspace.scope))
    is_off = workspace.checkout and not load_user_config(workspace.config_file).distill
    return waiting or ([_DISTILLING_IS_OFF] if is_off and tell_of_distilling(workspace) else [])


def tell_of_distilling(workspace: Workspace) -> bool:
    """Record that the user has heard of it, and tell whether this is the first time."""
    with suppress(OSError):
        (workspace.config.data_dir / "told-of-distilling").touch(exist_ok=False)
        return True
    return False


def about_saving(memory: Memory, replaced: Memory | None = None) -> str:
    who = "An agent" if memory.source == "agent" else "Remnic"
    if not replaced:
        return f"{who} saved {_named(memory)}. Undo: remnic forget {memory.id}"
    undo = f"remnic forget {memory.id} --restore"
    return f"{who} saved {_named(memory)} in place of {_named(replaced)}. Undo: {undo}"


def about_retiring(memory: Memory, who: str = "An agent") -> str:
    return f"{who} retired {_named(memory)}. Undo: remnic restore {memory.id}"


def _named(memory: Memory) -> str:
    quoted = f'"{shorten(one_line(memory.content[:400]), 60)}"'
    if memory.source in NOTES:
        return "a note of a turn"
    return f"the standing rule {quoted}" if memory.always else quoted


def about_other_repositories(turns: Counter[str]) -> str:
    costliest = ", ".join(f"{name} ({number:,})" for name, number in turns.most_common(3))
    return (
        f"Turns kept without the agent's words, after a look into another repository: {costliest}"
    )


MAY_QUOTE = (
    "If one may be quoted here, name it: `remnic config set capture.mayQuote PATTERN --repo`."
)
