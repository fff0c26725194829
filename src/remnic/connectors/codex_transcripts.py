"""Codex's rollouts, old and new, as the events that its hooks would have sent."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from remnic.connectors.payloads import text_at
from remnic.connectors.transcripts import folder_at, joined_text, object_in, records, time_of
from remnic.connectors.wrappers import users_words
from remnic.events import Event, Transcript
from remnic.memory import Json

_BULKY = (b'"type":"compacted"', b'"type":"reasoning"', b'"type":"token_count"')
_EXIT_CODE = re.compile(r'(?:Process exited with code |Exit code: |"exit_code": ?)(-?\d+)')
_SHELL_CALLS = ("exec_command", "shell", "shell_command", "container.exec")
_MOST_OPEN_CALLS = 200


def transcripts(client: str, home: Path) -> Iterator[Transcript]:
    for folder in ("sessions", "archived_sessions"):
        for path in sorted((home / folder).rglob("rollout-*.jsonl*")):
            found = Transcript(client=client, session=path.stem[-36:], path=path)
            try:
                yield _with_head(found)
            except OSError:
                yield replace(found, unreadable="its file cannot be read")


def _with_head(found: Transcript) -> Transcript:
    if found.path.suffix != ".jsonl":
        return replace(found, unreadable="its file is compressed")
    first = next(records(found.path), {})
    meta = object_in(first.get("payload")) or first
    git = object_in(meta.get("git"))
    found = replace(
        found,
        session=text_at(meta, "id") or found.session,
        started=time_of(first, found.path.stat().st_mtime),
        folder=folder_at(text_at(meta, "cwd")),
        origin=text_at(git, "repository_url") or None,
        branch=text_at(git, "branch") or None,
    )
    if meta.get("thread_source") == "subagent" or "subagent" in object_in(meta.get("source")):
        return replace(found, unreadable="it is a subagent's")
    return replace(found, events=partial(_events, found))


def _events(transcript: Transcript) -> Iterator[Event]:
    folder = transcript.folder or Path("/")
    event = Event(kind="tool", name="", session=transcript.session, folder=folder)
    event = replace(event, at=transcript.started)
    calls: dict[str, Event] = {}
    asked = answer = ""
    for record in records(transcript.path, _BULKY):
        item = object_in(record.get("payload")) or record
        item = object_in(item.get("item")) if item.get("type") == "item_completed" else item
        kind, earlier = item.get("type"), event
        event = replace(event, at=time_of(record, event.at))
        if kind == "message" and item is record:  # the oldest files have only the model's items
            kind = {"user": "UserMessage", "assistant": "AgentMessage"}.get(text_at(item, "role"))
        if record.get("type") == "turn_context":
            event = replace(event, folder=folder_at(text_at(item, "cwd")) or event.folder)
        elif kind in ("UserMessage", "user_message"):
            words = users_words(text_at(item, "message") or joined_text(item.get("content")))
            if answer:
                yield replace(earlier, kind="stop", text=answer)
            if words != asked:  # some versions record a prompt in both shapes
                yield replace(event, kind="prompt", text=words)
            asked, answer = words, ""
        elif kind in ("AgentMessage", "agent_message") and item.get("phase") != "commentary":
            asked, answer = "", text_at(item, "message") or joined_text(item.get("content"))
        elif kind in ("task_complete", "turn_aborted"):
            if kind == "task_complete" and (text := text_at(item, "last_agent_message") or answer):
                yield replace(event, kind="stop", text=text)
            asked = answer = ""
        elif call := _call(event, item):
            calls = dict(list(calls.items())[-_MOST_OPEN_CALLS:]) | {text_at(item, "call_id"): call}
            asked = answer = ""
        elif tool := _finished(event, item, calls):
            yield tool
    if answer:
        yield replace(event, kind="stop", text=answer)


def _call(event: Event, item: Json) -> Event | None:
    given = object_in(item.get("arguments") or item.get("action"))
    if item.get("name") == "apply_patch":
        return replace(event, patch=text_at(item, "input") or text_at(given, "input"))
    if item.get("name") in _SHELL_CALLS or item.get("type") == "local_shell_call":
        script = _script(given.get("cmd") or given.get("command"))
        return replace(event, command=script, tool_folder=text_at(given, "workdir"))
    return None


def _finished(event: Event, item: Json, calls: dict[str, Event]) -> Event | None:
    match item.get("type"):
        case "FileChange":
            edited = tuple(object_in(item.get("changes")))
            return replace(event, edited=edited, took_effect=item.get("status") == "completed")
        case "CommandExecution":
            return replace(
                event,
                command=_script(item.get("command")),
                tool_folder=unquote(text_at(item, "cwd").removeprefix("file://")),
                text=text_at(item, "aggregated_output"),
                failed=bool(item.get("exit_code")),
            )
        case "function_call_output" | "custom_tool_call_output" if call := calls.pop(
            text_at(item, "call_id"), None
        ):
            output = joined_text(item.get("output"))
            code = _EXIT_CODE.search(f"{output[:300]} {output[-300:]}")
            return replace(
                call,
                at=event.at,
                text=text_at(object_in(output), "output") or output.split("Output:\n", 1)[-1],
                failed=code[1] != "0" if code else None,
                took_effect=not call.patch or "Success" in output,
            )
    return None


def _script(command: object) -> str:
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    return words[-1] if words[-2:-1] in (["-lc"], ["-c"]) else shlex.join(words)
