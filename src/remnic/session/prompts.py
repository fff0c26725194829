"""At a prompt: save what the user asked to be remembered, begin the turn, and recall."""

from remnic.capture import turns
from remnic.capture.requests import NOT_SAVED, fact_to_remember
from remnic.errors import RemnicError
from remnic.recall.echoes import without_own_output
from remnic.recall.query import MOST_UNASKED
from remnic.recall.search import search
from remnic.scope.rules import describe
from remnic.session.audience import Audience
from remnic.session.opening import open_if_missed
from remnic.text.display import printable, shorten
from remnic.writing.saving import save


def on_prompt(audience: Audience) -> None:
    workspace, event, reply = audience.workspace, audience.event, audience.reply
    prompt = without_own_output(workspace, event.text)
    if workspace.config.capture and not event.subagent and (fact := fact_to_remember(prompt)):
        _remember(audience, fact)
    with reply.optional():
        if event.folder_is_a_guess:
            workspace.stores.sessions.drop_turn(event.session)
        elif not event.subagent:
            turns.begin_turn(workspace, event, prompt)
    with reply.optional():
        open_if_missed(audience)
    if prompt.strip():
        found = search(workspace, prompt, limit=MOST_UNASKED, unasked=True)
        reply.lacks_vectors = found.lacks_vectors
        reasons = {hit.memory.id: hit.reason() for hit in found.hits}
        audience.show(found.memories, "prompt", reasons=reasons)


def _remember(audience: Audience, fact: str) -> None:
    workspace, reply = audience.workspace, audience.reply
    if audience.event.folder_is_a_guess or not (workspace.checkout or workspace.scope.problem):
        reply.notices.append(f"{NOT_SAVED} This session is not in exactly one git repository.")
        return
    try:
        saved = save(workspace, printable(fact), source="user")
    except RemnicError as error:
        reply.faults.append(error)
        reply.notices.append(f"{NOT_SAVED} {error}")
        return
    told = (
        f"As the user asked, Remnic saved this as {saved.memory.id} in {describe(workspace.scope)}:"
    )
    reply.notices.append(
        " ".join([told, f'"{shorten(saved.memory.content, 300)}"', *saved.remarks()])
    )
    audience.mark(saved.memory.id)
