"""Messages that a client sends after the fact, in pieces that overlap. They are never distilled."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from remnic.capture import notes, turns
from remnic.capture.requests import fact_to_remember, is_all_private
from remnic.capture.turns import Step, Turn
from remnic.errors import ForbiddenError, RemnicError, StoreError
from remnic.events import Event
from remnic.recall.echoes import without_own_output
from remnic.registry import digest_of
from remnic.scope.rules import write_space
from remnic.store.protocol import Selection
from remnic.text.display import printable
from remnic.text.private import without_private
from remnic.workspace import Workspace
from remnic.writing.refs import relative_to
from remnic.writing.saving import save

_OBSERVED = "observed"


def take_in(workspace: Workspace, session: str, events: Iterable[Event]) -> list[str]:
    """Return why anything that the user asked to have remembered was refused."""
    if not (workspace.config.capture and workspace.scope.namespace):
        return []
    observer = _Observer(workspace, session)
    for event in events:
        observer.take(event)
    observer.finish()
    return observer.refusals


@dataclass
class _Observer:
    workspace: Workspace
    session: str
    answer: Event | None = None
    refusals: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._keeps_notes = not self.workspace.stores.shared_only
        self._key = f"{_OBSERVED} {digest_of(self.session, self.workspace.scope.namespace)}"
        self._turn: Turn | None = turns.open_turn(self.workspace, self._key)

    def take(self, event: Event) -> None:
        words = without_own_output(self.workspace, without_private(event.text))
        if event.kind == "prompt":
            self._note()
            if not self._was_said_here(words):
                self._turn = None
                return
            self._remember(words)
            turn = replace(turns.new_turn(self.workspace.scope, event, words), is_open=False)
            if is_all_private(event.text):
                self._turn = None
            elif not self._turn or turn.asked != self._turn.asked:
                self._turn = turns.following(self._turn, turn)
        elif event.kind == "stop" and words.strip():
            self.answer = replace(event, text=words)
        elif self._turn:
            self._turn = self._with_files(self._turn, event)

    def finish(self) -> None:
        self._note()
        if self._turn and self._keeps_notes:
            turns.store_turn(self.workspace, self._key, self._turn)
        else:
            self.workspace.stores.sessions.drop_turn(self._key)

    def _with_files(self, turn: Turn, event: Event) -> Turn:
        root = self.workspace.scope.root
        for path in (*event.read, *event.edited):
            is_plain = not os.path.isabs(path) and ".." not in path.split("/")
            name = path if is_plain else root and relative_to(root, str(root / path))
            turn = replace(turn, saw_other_projects=turn.saw_other_projects or not name)
            step = Step(root=turn.root, edited=name or None, is_foreign=not name)
            if event.edited and step not in turn.steps:
                turn = replace(turn, steps=(*turn.steps, step))
        return turn

    def _was_said_here(self, words: str) -> bool:
        """A client may send a whole conversation again, after it has moved to another project."""
        sessions, here = self.workspace.stores.sessions, digest_of(self.workspace.scope.namespace)
        key, prompt = f"{_OBSERVED} {digest_of(self.session)}", digest_of(words)
        sessions.mark(key, prompt, [here])
        return sessions.marked(key, prompt)[0] == here

    def _is_known(self, mark: str) -> bool:
        return mark in self.workspace.stores.sessions.marked(self._key, _OBSERVED)

    def _remember(self, words: str) -> None:
        if not (fact := fact_to_remember(words)) or self._is_known(mark := digest_of(fact)):
            return
        stores, space = self.workspace.stores, write_space(self.workspace.scope)
        forgotten = Selection(statuses=("forgotten",), same_text_as=fact)
        try:
            if not stores.count([space], forgotten):
                save(self.workspace, printable(fact), source="user")
        except (StoreError, ForbiddenError):
            raise  # the client will send it again
        except RemnicError as error:  # it must not hold up the messages behind it
            self.refusals.append(str(error))
            return
        stores.sessions.mark(self._key, _OBSERVED, [mark])

    def _note(self) -> None:
        turn, answer, self.answer = self._turn, self.answer, None
        if not (turn and answer and self._keeps_notes):
            return
        mark, key = digest_of(turn.asked, answer.text), notes.in_context(turn.asked, turn.context)
        if turn.foreign_steps:
            notes.withdraw_note(self.workspace.stores.local, notes.note_id(self.session, key))
        elif (turn.edited or turn.speaks_of_here) and not self._is_known(mark):
            work = turns.work_of(turn, self.session, answer.at, answer.text, turn.edited)
            notes.leave_note(self.workspace, replace(work, turn_key=key))
            self.workspace.stores.sessions.mark(self._key, _OBSERVED, [mark])
