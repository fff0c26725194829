"""A digest is a session as a model reads it: the user's words, the answers, and what failed."""

from collections.abc import Iterator, Sequence

from remnic import registry
from remnic.capture import notes
from remnic.decoding import storable
from remnic.store.distill_queue import DigestTurn, Job, Line
from remnic.store.turn_log import Author
from remnic.turns.guard import Guard
from remnic.turns.turn import Turn
from remnic.workspace import Workspace


def enqueue(home: Workspace, author: Author, turns: Sequence[Turn]) -> None:
    """While distilling is off, or no model can take the session, nothing is kept for it."""
    scope, config = home.scope, home.config
    if config.distill and (author.has_a_model or config.distill_command):
        job = Job(
            id=registry.digest_of(author.session, scope.project, scope.namespace),
            session=author.session,
            client=author.client,
            project_id=scope.project_id or "",
            project=scope.project or "",
            root=storable(str(scope.root)),
            branch=scope.branch,
            branch_scope=scope.branch_scope,
            project_scope=scope.project_scope,
            at=turns[-1].ended,
            transcript=storable(author.transcript),
        )
        home.stores.queue.add(job, [turn for turn in map(digest_of, turns) if turn.lines])


def digest_of(turn: Turn) -> DigestTurn:
    lines = [(kind, text) for kind, text in _lines(turn) if text]
    return DigestTurn(turn.started, turn.ended, notes.asked(turn), lines)


def scrubbed(turn: DigestTurn, guard: Guard) -> DigestTurn:
    lines = [(kind, guard.scrub(text)) for kind, text in turn.lines]
    return turn._replace(asked=guard.scrub(turn.asked), lines=lines)


def _lines(turn: Turn) -> Iterator[Line]:
    yield "user", turn.request
    for step in turn.steps:
        if step.kind == "user":
            yield "user", step.text
        elif step.kind == "failure":
            yield "failed", f"$ {step.text}\n{step.errors}"
    yield "agent", turn.answer or ""
