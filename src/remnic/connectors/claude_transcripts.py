"""Claude Code's transcripts, as the events that its hooks would have sent."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from remnic.connectors.payloads import text_at, with_tool
from remnic.connectors.transcripts import (
    folder_at,
    joined_text,
    object_in,
    objects_in,
    records,
    time_of,
)
from remnic.connectors.wrappers import users_words
from remnic.events import Event, Transcript
from remnic.memory import Json

_RECORDS_BEFORE_A_FOLDER = 500
_MOST_OPEN_CALLS = 200
_REJECTED_WITH = "To tell you how to proceed, the user said:\n"


def transcripts(client: str, home: Path) -> Iterator[Transcript]:
    for path in sorted(home.glob("projects/*/*.jsonl")):
        found = Transcript(client=client, session=path.stem, path=path, records_branches=True)
        try:
            head = islice(records(path), _RECORDS_BEFORE_A_FOLDER)
            first = next((record for record in head if folder_at(text_at(record, "cwd"))), None)
        except OSError:
            yield replace(found, unreadable="its file cannot be read")
            continue
        if first and not first.get("isSidechain"):
            found = replace(
                found,
                folder=folder_at(first["cwd"]),
                started=time_of(first, path.stat().st_mtime),
                branch=_branch_of(first),
            )
            yield replace(found, events=partial(_with_subagents, found))


def _branch_of(record: Json) -> str | None:
    branch = text_at(record, "gitBranch")
    return None if branch in ("", "HEAD") else branch


def _with_subagents(transcript: Transcript) -> Iterator[Event]:
    """A subagent's edits are part of the turn, though its words are not the user's."""
    helpers = [
        (event for event in _events(transcript, path) if event.kind == "tool")
        for path in sorted(transcript.path.with_suffix("").glob("subagents/**/*.jsonl"))[:100]
    ]
    return heapq.merge(*helpers, _events(transcript, transcript.path), key=lambda event: event.at)


def _events(transcript: Transcript, path: Path) -> Iterator[Event]:
    assert transcript.folder
    event = Event(kind="tool", name="", session=transcript.session, folder=transcript.folder)
    event = replace(event, at=transcript.started, branch=transcript.branch)
    calls: dict[str, tuple[Event, Json]] = {}
    answer: Event | None = None
    for record in records(path):
        if (kind := record.get("type")) not in ("user", "assistant", "attachment"):
            continue
        event = replace(
            event,
            at=time_of(record, event.at),
            folder=folder_at(text_at(record, "cwd")) or event.folder,
            branch=_branch_of(record) if "gitBranch" in record else event.branch,
        )
        message = object_in(record.get("message"))
        blocks = objects_in(message.get("content"))
        for block in blocks:
            if block.get("type") == "tool_use":
                calls = dict(list(calls.items())[-_MOST_OPEN_CALLS:])
                calls[text_at(block, "id")] = event, block
            elif call := calls.pop(text_at(block, "tool_use_id"), None):
                yield from _outcome(*call, block, record, event.at)
        if record.get("isSidechain"):
            continue
        if kind == "assistant":
            answer = _answer(event, record, message, answer)
        elif words := _typed(record, message):
            yield from filter(None, [answer])
            is_aside = kind == "attachment" and not answer
            yield replace(event, kind="prompt", text=users_words(words), is_aside=is_aside)
            answer = None
    yield from filter(None, [answer])


def _answer(event: Event, record: Json, message: Json, earlier: Event | None) -> Event | None:
    """Older versions give no stop reason: there, the answer is the text that no call follows."""
    if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return earlier
    calls = any(block.get("type") == "tool_use" for block in objects_in(message.get("content")))
    if calls or message.get("stop_reason") == "tool_use":
        return None
    text = joined_text(message.get("content"))
    return replace(event, kind="stop", text=text) if text.strip() else earlier


def _typed(record: Json, message: Json) -> str:
    attachment = object_in(record.get("attachment"))
    if attachment.get("type") == "queued_command":
        return joined_text(attachment.get("prompt"))
    if record.get("isMeta") or record.get("isCompactSummary"):
        return ""
    text = joined_text(message.get("content"))
    is_notice = text == "Warmup" or text.startswith(("[Request interrupted", "<local-command-"))
    return "" if is_notice else text


def _outcome(event: Event, call: Json, result: Json, record: Json, at: float) -> Iterator[Event]:
    output, failed = joined_text(result.get("content")), bool(result.get("is_error"))
    ran = not failed or output.startswith("Exit code ")
    payload = {"tool_name": call.get("name"), "tool_input": call.get("input")}
    if tool := with_tool(replace(event, at=at, failed=failed, took_effect=ran), payload, output):
        yield tool
    if record.get("isSidechain"):
        return
    said = []
    if failed and output.startswith("The user doesn't want"):
        said.append(output.partition(_REJECTED_WITH)[2].partition("\n\nNote: The user's")[0])
    elif call.get("name") == "AskUserQuestion":
        asked = object_in(record.get("toolUseResult"))
        questions = objects_in(asked.get("questions"))
        offered = [text_at(o, "label") for q in questions for o in objects_in(q.get("options"))]
        answers = (a for a in object_in(asked.get("answers")).values() if isinstance(a, str))
        said += (a for a in answers if offered and not any(map(a.startswith, offered)))
    for words in filter(None, said):
        yield replace(event, at=at, kind="prompt", text=words, is_aside=True)
