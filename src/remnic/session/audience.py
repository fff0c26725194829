"""Show an agent nothing twice, and keep the record that `remnic log` prints."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from remnic import deadline
from remnic.capture.notes import OWN
from remnic.events import Event
from remnic.memory import Memory
from remnic.recall import block
from remnic.session.log import log_key
from remnic.store.sessions import LogEntry
from remnic.workspace import Workspace


@dataclass(frozen=True)
class Audience:
    """One context window: a session's main agent, or one of its subagents."""

    workspace: Workspace
    event: Event

    @property
    def _kind(self) -> str:
        return f"shown {self.event.subagent}"

    def seen(self) -> set[str]:
        sessions, session = self.workspace.stores.sessions, self.event.session
        return {*sessions.marked(session, self._kind), *sessions.marked(session, OWN)}

    def mark(self, *items: str) -> list[str]:
        return self.workspace.stores.sessions.mark(self.event.session, self._kind, items)

    def lose_context(self) -> None:
        self.workspace.stores.sessions.clear(self.event.session, self._kind)

    def show(
        self,
        memories: Sequence[Memory],
        occasion: str,
        *,
        reasons: Mapping[str, str] | None = None,
        about: str = "",
        notices: Sequence[str] = (),
        covering: Sequence[str] = (),
    ) -> str:
        """Return the block for those not yet seen. `covering` is marked as seen along with them."""
        if not deadline.left():
            return ""  # nobody waits for this any more, so it must not count as shown

        def render(chosen: Sequence[Memory]) -> block.Block:
            scope, budget = self.workspace.scope, self.workspace.config.budget_chars
            return block.render(scope, chosen, about=about, notices=notices, budget=budget)

        seen = self.seen() if memories else set()
        text, shown = render([memory for memory in memories if memory.id not in seen])
        won = self.mark(*(memory.id for memory in shown), *covering)
        if any(memory.id not in won for memory in shown):  # a parallel tool call's hook was first
            text, shown = render([memory for memory in shown if memory.id in won])
        self.workspace.stores.sessions.log(
            log_key(self.workspace.scope),
            [
                LogEntry(
                    time.time(),
                    self.event.client,
                    self.event.session,
                    occasion,
                    m.id,
                    (reasons or {}).get(m.id, ""),
                )
                for m in shown
            ],
        )
        return text
