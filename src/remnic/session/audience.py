"""Show an agent nothing twice, and keep the record that `remnic log` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from remnic import deadline
from remnic.capture.endings import OWN
from remnic.events import Event
from remnic.memory import Memory
from remnic.recall import block
from remnic.recall.rules import standing_rules
from remnic.registry import log_key
from remnic.session.reply import Reply
from remnic.store.sessions import LogEntry
from remnic.workspace import Workspace


@dataclass(frozen=True)
class Audience:
    """One context window: a session's main agent, or one of its subagents."""

    workspace: Workspace
    event: Event
    reply: Reply

    @property
    def _kind(self) -> str:
        return f"shown {self.event.subagent}"

    def seen(self) -> set[str]:
        sessions, session = self.workspace.stores.sessions, self.event.session
        with self.reply.optional():
            return {*sessions.marked(session, self._kind), *sessions.marked(session, OWN)}
        return set()

    def mark(self, *items: str) -> list[str]:
        """Return the items that no other hook has marked first."""
        with self.reply.optional():
            return self.workspace.stores.sessions.mark(self.event.session, self._kind, items)
        return list(items)

    def lose_context(self) -> None:
        with self.reply.optional():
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
    ) -> None:
        """Add a block of those not yet seen. `covering` is marked as seen along with them."""
        if not deadline.left():
            return  # nobody waits for this any more, so it must not count as shown

        def render(chosen: Sequence[Memory]) -> block.Block:
            said = sum(len(notice) + 1 for notice in self.reply.remarks)
            return block.render(
                self.workspace.scope,
                chosen,
                about=about,
                notices=notices,
                budget=max(self.workspace.config.budget_chars - said, 0),
                most_bytes=block.MAX_BYTES - len(self.reply.text.encode()),
            )

        seen = self.seen() if memories else set()
        text, shown = render([memory for memory in memories if memory.id not in seen])
        won = self.mark(*(memory.id for memory in shown), *covering)
        if any(memory.id not in won for memory in shown):  # a parallel tool call's hook was first
            text, shown = render([memory for memory in shown if memory.id in won])
        self._tell(text, shown, occasion, reasons or {})

    def show_rules(self) -> None:
        rules = standing_rules(self.workspace)
        if deadline.left() and self.mark(*(rule.id for rule in rules.fitting)):
            self._tell(rules.text, rules.fitting, "start", {r.id: "rule" for r in rules.fitting})

    def _tell(
        self, text: str, shown: Sequence[Memory], occasion: str, reasons: Mapping[str, str]
    ) -> None:
        event = self.event
        self.reply.blocks.append(text)
        self.reply.shown += shown
        entries = [
            LogEntry(event.at, event.client, event.session, occasion, m.id, reasons.get(m.id, ""))
            for m in shown
        ]
        with self.reply.optional():
            self.workspace.stores.sessions.log(log_key(self.workspace.scope), entries)
