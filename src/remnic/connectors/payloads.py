"""Read hook payloads, and the shape that Claude Code and Codex share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from remnic.events import Event
from remnic.memory import Json

Payload = Mapping[str, Any]
_PATH_KEYS = ("file_path", "filePath", "dir_path", "notebook_path", "path")
_READ_TOOLS = ("Read",)
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MOVING_TOOLS = ("EnterWorktree", "ExitWorktree")
_SHELL_TOOLS = ("Bash", "Shell", "PowerShell")


def text_at(payload: object, *keys: str) -> str:
    """Return the first string under one of the keys. A client's next version may send anything."""
    values = (payload.get(key) for key in keys) if isinstance(payload, Mapping) else ()
    return next((value for value in values if isinstance(value, str) and value), "")


def with_tool(event: Event, payload: Payload, output: object) -> Event | None:
    tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
    path = text_at(given, *_PATH_KEYS)
    if tool in _READ_TOOLS and path:
        return replace(event, read=(path,))
    if tool == "Grep" and path:
        return replace(event, searched=(path,))
    if tool in _EDIT_TOOLS and path:
        return replace(event, edited=(path,))
    if tool == "apply_patch":
        failed = isinstance(output, str) and output.startswith(("Exit code: 1", "apply_patch "))
        took_effect = event.took_effect and not failed
        return replace(event, patch=text_at(given, "command", "patchText"), took_effect=took_effect)
    if tool in _MOVING_TOOLS:
        return event
    if tool in _SHELL_TOOLS:
        return replace(
            event,
            command=text_at(given, "command"),
            tool_folder=text_at(given, "working_directory", "workdir", "cwd", "dir_path")
            or event.tool_folder,
            text=output if isinstance(output, str) else _both_streams(output),
        )
    return None


def _both_streams(output: object) -> str:
    return "\n".join(filter(None, (text_at(output, "stdout", "output"), text_at(output, "stderr"))))


def parse_shared_shape(payload: Payload) -> Event | None:
    name, folder = text_at(payload, "hook_event_name"), Path(text_at(payload, "cwd"))
    if not folder.is_absolute():
        return None
    event = Event(
        kind="tool",
        name=name,
        session=text_at(payload, "session_id"),
        subagent=text_at(payload, "agent_id"),
        folder=folder,
    )
    match name:
        case "SessionStart":
            is_new = payload.get("source") in ("compact", "clear")
            return replace(
                event, kind="start", context_is_new=is_new, is_fork=payload.get("source") == "fork"
            )
        case "SubagentStart" if event.subagent:
            return replace(event, kind="start")
        case "UserPromptSubmit":
            return replace(event, kind="prompt", text=text_at(payload, "prompt"))
        case "Stop":
            return replace(event, kind="stop", text=text_at(payload, "last_assistant_message"))
        case "SessionEnd":
            return replace(event, kind="end")
        case "PreToolUse":
            return with_tool(replace(event, took_effect=False), payload, None)
        case "PostToolUse":
            return with_tool(event, payload, payload.get("tool_response"))
        case "PostToolUseFailure" if text_at(payload, "tool_name") in _SHELL_TOOLS:
            return with_tool(replace(event, failed=True), payload, payload.get("error"))
    return None


def reply_in_shared_shape(event: Event, context: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
