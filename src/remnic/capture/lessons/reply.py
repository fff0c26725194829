"""Read a model's reply, which is untrusted, and save what the session bears out."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from remnic import registry
from remnic.capture.lessons.request import MOST_MEMORIES, Request, is_own
from remnic.errors import RemnicError
from remnic.memory import MAX_CUE_CHARS, MAX_CUES, Json, Memory, just_after, space_fields
from remnic.recall.block import OPEN
from remnic.recall.listing import newest
from remnic.scope.rules import write_space
from remnic.sources import KEY_FACTS
from remnic.store.distill_queue import Job
from remnic.store.types import Selection
from remnic.text.display import shorten
from remnic.text.terms import folded, overlap
from remnic.workspace import Workspace
from remnic.writing.authority import Actor, may_replace
from remnic.writing.gate import admit, write
from remnic.writing.learning import learn
from remnic.writing.refs import with_refs

_OBJECT_START = re.compile(r'\{\s*"(?:memories|cues)"')
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]*\w[^\s\u3040-\u9fff]*")
_WORDS_OF_A_QUOTE = 3
_LONGEST_CONTENT, _LONGEST_QUOTE, _MOST_REFS, _MOST_TRIED = 2000, 1000, 20, 100
_SAME_WORDS, _SAME_MEANING, _MOST_FORGOTTEN = 0.5, 0.8, 300


def parse_reply(text: str) -> Json:
    """Take the last object of the right shape: a model may think aloud before it answers."""
    for start in reversed(list(islice(_OBJECT_START.finditer(text), _MOST_TRIED))):
        with suppress(ValueError, RecursionError):
            reply: Json = json.JSONDecoder().raw_decode(text, start.start())[0]
            if isinstance(reply.get("memories"), list):
                return reply
            if "memories" not in reply:
                return reply | {"memories": []}
    if text.strip(" \r\n`").removeprefix("json").strip() == "{}":
        return {"memories": []}
    raise RemnicError("Its reply was not the JSON that was asked for.")


def save_reply(workspace: Workspace, job: Job, request: Request, reply: Json) -> list[Memory]:
    store = workspace.stores.local
    own = {memory.id: memory for memory in request.known if is_own(workspace, memory)}
    drafts = (
        (memory, older)
        for memory, older in _borne_out(workspace, job, request, reply, own)
        if not _was_forgotten(workspace, memory)
    )
    saved = []
    for memory, older in list(islice(drafts, MOST_MEMORIES)):
        if added := learn(store, memory, [older] if older else []):
            saved.append(added)
    cues = reply.get("cues")
    for id_, given in cues.items() if isinstance(cues, dict) else ():
        with suppress(RemnicError), store.transaction():
            for present in store.get([id_]) if id_ in own else ():
                if not present.when and (when := _cues(given)):
                    cued = replace(present, when=when, updated_at=just_after(present.updated_at))
                    write(store, [admit(cued)])
    return saved


def _borne_out(
    workspace: Workspace, job: Job, request: Request, reply: Json, own: dict[str, Memory]
) -> Iterator[tuple[Memory, Memory | None]]:
    """Yield each memory whose quote is real, with the one that it may supersede."""
    space = write_space(workspace.scope)
    at = datetime.fromtimestamp(int(job.at), UTC)
    for item in reply["memories"][:_MOST_TRIED]:
        if not isinstance(item, dict):
            continue
        content, quote = (_text(item.get(key)) for key in ("content", "quote"))
        speakers = {p.kind for p in request.passages if _holds(p.text, quote)}
        if (
            len(_WORD.findall(quote)) < _WORDS_OF_A_QUOTE
            or not speakers - {"failed"}
            or len(content) > _LONGEST_CONTENT
            or OPEN in content
        ):
            continue
        older = own.get(_text(item.get("supersedes")))
        actor: Actor = "model quoting the user" if "user" in speakers else "model"
        if older and (older.created_at > at or not may_replace(actor, older, workspace.author)):
            older = None
        category = _text(item.get("category"))
        memory = Memory(
            id=registry.digest_of(space, folded(content)),
            content=content,
            quote=shorten(quote, _LONGEST_QUOTE),
            category=category if re.fullmatch("[A-Za-z]{1,20}", category) else "fact",
            entity_refs=_refs(item.get("entityRefs")),
            when=_cues(item.get("when")),
            always=item.get("always") is True and "user" in speakers,
            source="distilled",
            session=job.session,
            author=workspace.author,
            branch=job.branch,
            created_at=at,
            **space_fields(space),
        )
        with suppress(RemnicError):
            yield with_refs(workspace, admit(memory).memory), older


def _was_forgotten(workspace: Workspace, memory: Memory) -> bool:
    """A model never words a thing the same way twice."""
    selection = Selection(statuses=("forgotten",), sources=KEY_FACTS)
    forgotten = newest(workspace, selection, _MOST_FORGOTTEN)
    if any(
        overlap(memory.content, other.content) >= _SAME_WORDS
        or folded(other.quote or "") == folded(memory.quote or "")
        for other in forgotten
    ):
        return True
    embedder = workspace.embedder()
    if not (forgotten and embedder and embedder.familiarity(memory.content) > 0.5):
        return False
    vector = embedder.embed(memory.content)
    return any(vector @ embedder.embed(other.content) >= _SAME_MEANING for other in forgotten)


def _holds(text: str, quote: str) -> bool:
    """Spacing aside, and in whole words."""
    words = r"\s*".join(map(re.escape, quote.split()))
    return bool(re.search(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", text))


def _refs(value: Any) -> tuple[str, ...]:
    inside = (ref for ref in _texts(value) if ref[0] not in "/~" and ".." not in ref.split("/"))
    return tuple(islice(inside, _MOST_REFS))


def _text(value: Any) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _cues(value: Any) -> tuple[str, ...]:
    return tuple(cue for cue in _texts(value) if len(cue) <= MAX_CUE_CHARS)[:MAX_CUES]
