"""At a prompt: save what the user asked to be remembered, begin the turn, and recall."""

from collections.abc import Sequence

from remnic.capture.endings import abandon_turn, begin_turn
from remnic.capture.nudge import NUDGE, may_be_lasting
from remnic.capture.requests import NOT_SAVED, fact_to_remember, is_all_private
from remnic.capture.turns import may_capture
from remnic.errors import RemnicError
from remnic.memory import Space
from remnic.recall.echoes import without_own_output
from remnic.recall.query import MOST_UNASKED
from remnic.recall.search import search
from remnic.scope.rules import describe
from remnic.session.audience import Audience
from remnic.session.opening import open_if_missed
from remnic.text.display import printable, shorten
from remnic.text.private import without_private
from remnic.writing.saving import save

_MOST_NUDGES = 3


def on_prompt(audience: Audience) -> None:
    workspace, event, reply = audience.workspace, audience.event, audience.reply
    prompt = without_own_output(workspace, without_private(event.text))
    is_private = is_all_private(event.text)
    if workspace.config.capture and not event.subagent and (fact := fact_to_remember(prompt)):
        _remember(audience, fact)
    elif may_capture(workspace) and not (event.subagent or is_private) and may_be_lasting(prompt):
        with reply.optional():
            _nudge(audience)
    with reply.optional():
        if is_private:
            abandon_turn(workspace, event.session)  # the answer would tell what was asked
        elif not event.subagent:
            begin_turn(workspace, event, prompt)
    with reply.optional():
        open_if_missed(audience)
    recall_for(audience, prompt)


def recall_for(
    audience: Audience, prompt: str, most: int = MOST_UNASKED, spaces: Sequence[Space] | None = None
) -> None:
    if prompt.strip():
        found = search(audience.workspace, prompt, limit=most, unasked=True, spaces=spaces)
        audience.reply.lacks_vectors = found.lacks_vectors
        reasons = {hit.memory.id: hit.reason() for hit in found.hits}
        audience.show(found.memories, "prompt", reasons=reasons)


def _nudge(audience: Audience) -> None:
    sessions, session = audience.workspace.stores.sessions, audience.event.session
    given = len(sessions.marked(session, "nudge"))
    if given < _MOST_NUDGES and sessions.mark(session, "nudge", [str(given)]):
        audience.reply.remarks.append(NUDGE)


def _remember(audience: Audience, fact: str) -> None:
    workspace, reply = audience.workspace, audience.reply
    if audience.event.folder_is_a_guess or not (workspace.checkout or workspace.scope.problem):
        reply.remarks.append(f"{NOT_SAVED} This session is not in exactly one git repository.")
        return
    try:
        saved = save(workspace, printable(fact), source="user")
    except RemnicError as error:
        reply.faults.append(error)
        reply.remarks.append(f"{NOT_SAVED} {error}")
        return
    told = (
        f"As the user asked, Remnic saved this as {saved.memory.id} in {describe(workspace.scope)}:"
    )
    reply.remarks.append(
        " ".join([told, f'"{shorten(saved.memory.content, 300)}"', *saved.remarks()])
    )
    audience.mark(saved.memory.id)
    if saved.is_new:
        reply.saved.append(saved.memory)
