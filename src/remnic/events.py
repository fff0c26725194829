"""What happened in a session, in the same words for every client."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: Literal["start", "compact", "prompt", "tool", "stop", "end"]
    name: str
    """The client's own name for it."""
    client: str = ""
    session: str
    folder: Path
    at: float = field(default_factory=time.time, repr=False)
    """Seconds since 1970."""
    subagent: str = ""
    text: str = ""
    """The prompt, the agent's last message, or a command's output."""
    context_is_new: bool = False
    """At a start: what was shown before is no longer in the agent's context."""
    is_fork: bool = False
    """At a start: the context is a copy of another session's."""
    read: tuple[str, ...] = ()
    searched: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    patch: str = ""
    command: str = ""
    failed: bool | None = None
    """Whether the command failed, if the client says."""
    tool_folder: str = ""
    took_effect: bool = True
    """False before a tool has run, and when an edit has failed."""
    is_heard: bool = True
    """False for an event whose reply the client does not pass to the model."""
    folder_is_a_guess: bool = False
    may_arrive_twice: bool = False
    branch: str | None = None
    """In a transcript: the branch that the client recorded for it."""
    is_aside: bool = False
    """A prompt that was typed during a turn, and adds to it."""
    tells_the_user: bool = False
    """The client shows a line of the reply to the user."""
    has_a_model: bool = False
    """The client's own CLI can distil the session."""


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """A past session in a client's files. Only its head has been read."""

    client: str
    session: str
    path: Path
    started: float = 0
    folder: Path | None = None
    origin: str | None = None
    branch: str | None = None
    """The branch at its start."""
    records_branches: bool = False
    """Whether each event has its own."""
    unreadable: str = ""
    """Why it cannot be replayed, if it cannot."""
    events: Callable[[], Iterator[Event]] = lambda: iter(())
