"""At a prompt: begin the turn, save what the user asked to be remembered, and recall."""

from remnic.capture import turns
from remnic.capture.requests import fact_to_remember
from remnic.errors import RemnicError
from remnic.recall.block import without_blocks
from remnic.recall.search import search
from remnic.scope.rules import describe
from remnic.session.audience import Audience
from remnic.session.reply import Reply
from remnic.text.display import printable, shorten
from remnic.writing.saving import save


def on_prompt(audience: Audience, reply: Reply) -> None:
    workspace, event = audience.workspace, audience.event
    prompt = without_blocks(event.text)
    notices = []
    if event.folder_is_a_guess:
        workspace.stores.sessions.drop_turn(event.session)
    elif not event.subagent:
        turns.begin_turn(workspace, event, prompt)
        if turns.may_capture(workspace) and (fact := fact_to_remember(prompt)):
            notices.append(_remember(audience, reply, fact))
    if prompt.strip():
        found = search(workspace, prompt, unasked=True)
        reply.lacks_vectors = found.lacks_vectors
        reasons = {hit.memory.id: hit.reason() for hit in found.hits}
        reply.context = audience.show(found.memories, "prompt", reasons=reasons, notices=notices)


def _remember(audience: Audience, reply: Reply, fact: str) -> str:
    try:
        saved = save(audience.workspace, printable(fact), source="user")
    except RemnicError as error:
        reply.faults.append(error)
        return not_saved(error)
    audience.mark(saved.memory.id)
    where = describe(audience.workspace.scope)
    told = f"As the user asked, Remnic saved this as {saved.memory.id} in {where}:"
    return " ".join([told, f'"{shorten(saved.memory.content, 300)}"', *saved.remarks()])


def not_saved(error: RemnicError) -> str:
    return f"Remnic could not save what the user asked it to remember; tell the user. {error}"
