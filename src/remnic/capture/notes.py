"""Work notes: what a turn was asked, how the agent summed it up, and which files it changed."""

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from remnic import git
from remnic.memory import Memory, space_of
from remnic.recall.block import without_blocks
from remnic.recall.diffs import parse_diff
from remnic.scope.checkout import Checkout, find_checkout
from remnic.scope.names import storable
from remnic.text.display import one_line, shorten
from remnic.text.everyday import EVERYDAY_TERMS
from remnic.text.masking import mask_secrets
from remnic.text.terms import terms
from remnic.workspace import Workspace
from remnic.writing.saving import save, supersede

OWN = "own"
"""The kind of mark that lists a session's own work notes."""
_TURN, _EDITED, _FLAGS, _VISITED = "turn", "edited", "flags", "visited"
_RAN_A_WRITER, _LEFT_THE_PROJECT = "ran a writer", "left the project"
_STASHED = "stashed"
_NOTES_PER_SESSION = 3
_MOST_FILES = 20
_LONGEST_ASK, _LONGEST_SUMMARY = 200, 380
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Turn:
    root: str
    project: str | None
    branch: str | None
    branch_scope: bool
    namespace: str | None
    asked: str = ""
    started: float = 0.0

    def place(self) -> "Turn":
        return replace(self, asked="", started=0.0)


def may_capture(workspace: Workspace) -> bool:
    return bool(workspace.config.capture and workspace.checkout and workspace.scope.namespace)


def open_turn(workspace: Workspace, session: str) -> Turn | None:
    marked = workspace.stores.sessions.marked(session, _TURN)
    return Turn(**json.loads(marked[-1])) if marked else None


def drop_turn(workspace: Workspace, session: str) -> None:
    workspace.stores.sessions.clear(session, _TURN, _EDITED, _FLAGS, _VISITED)


def begin_turn(workspace: Workspace, session: str, prompt: str) -> None:
    """Note where and what was asked. A turn that was interrupted goes on in this one."""
    sessions, scope = workspace.stores.sessions, workspace.scope
    earlier = open_turn(workspace, session)
    turn = Turn(str(scope.root), scope.project, scope.branch, scope.branch_scope, scope.namespace)
    if not may_capture(workspace) or (earlier and earlier.place() != turn):
        drop_turn(workspace, session)
        earlier = None
    if not may_capture(workspace):
        return
    asked, started = _gist("\n".join(parse_diff(prompt[:4000]).prose), _LONGEST_ASK), time.time()
    if earlier:
        interrupted = bool(sessions.marked(session, _EDITED))
        # "Yes, go ahead" says what was asked only together with the prompt before it.
        if interrupted or set(terms(asked)) <= EVERYDAY_TERMS:
            asked = shorten(f"{earlier.asked} / {asked}", _LONGEST_ASK)
        if interrupted:
            started = earlier.started
        else:
            sessions.clear(session, _FLAGS, _VISITED)
    _store_turn(workspace, session, replace(turn, asked=asked, started=started))


def _store_turn(workspace: Workspace, session: str, turn: Turn) -> None:
    workspace.stores.sessions.clear(session, _TURN)
    workspace.stores.sessions.mark(session, _TURN, [json.dumps(asdict(turn))])


def record_changes(
    workspace: Workspace,
    session: str,
    edited: Sequence[tuple[Checkout, str]],
    maybe_written: Sequence[Checkout],
    *,
    stashed: bool,
) -> None:
    """Note the files that a tool edited, and the checkouts in which a command may have written."""
    if not (turn := open_turn(workspace, session)):
        return
    sessions = workspace.stores.sessions
    own = [path for checkout, path in edited if checkout.project.name == turn.project]
    others = [str(c.root) for c in maybe_written if c.project.name != turn.project]
    flags = {
        _RAN_A_WRITER: len(others) < len(maybe_written),
        _LEFT_THE_PROJECT: len(own) < len(edited),
        _STASHED: stashed,
    }
    sessions.mark(session, _EDITED, own)
    sessions.mark(session, _VISITED, map(storable, others))
    sessions.mark(session, _FLAGS, [flag for flag, is_set in flags.items() if is_set])


def end_turn(workspace: Workspace, session: str, turn: Turn, summary: str) -> Memory | None:
    """Save the turn's note. `workspace` is that of the folder in which the prompt was given."""
    sessions, checkout = workspace.stores.sessions, workspace.checkout
    files, flags = sessions.marked(session, _EDITED), sessions.marked(session, _FLAGS)
    visited = filter(os.path.isdir, map(Path, sessions.marked(session, _VISITED)))
    sessions.clear(session, _EDITED, _FLAGS, _VISITED)
    _store_turn(workspace, session, replace(turn, started=time.time()))
    then = replace(workspace.scope, branch=turn.branch, branch_scope=turn.branch_scope)
    workspace = replace(workspace, scope=then)
    moved = (then.project, then.namespace) != (turn.project, turn.namespace)
    if not checkout or not may_capture(workspace) or moved or _LEFT_THE_PROJECT in flags:
        return None
    # A stash rewrites the files that were changed before the turn, so their times say nothing.
    if _RAN_A_WRITER in flags and _STASHED not in flags:
        files = list(dict.fromkeys([*files, *_changed_since(checkout, turn.started)]))
    others = filter(None, map(find_checkout, visited))
    if not files or any(_changed_since(other, turn.started) for other in others):
        return None
    parts = {"Asked": turn.asked, "Done": _gist(summary, _LONGEST_SUMMARY)}
    content = (
        " ".join(f"{name}: {text}" for name, text in parts.items() if text) or "Changed files."
    )
    note = save(
        workspace, content, source="session", category="work", refs=files[:_MOST_FILES]
    ).memory
    if note.source == "session":
        sessions.mark(session, OWN, [note.id])
        _keep_few(workspace, session, note)
    return note


def _keep_few(workspace: Workspace, session: str, newest: Memory) -> None:
    """Let the newest note supersede the session's slightest earlier ones."""
    store, own = workspace.stores.local, workspace.stores.sessions.marked(session, OWN)
    earlier = [
        note
        for note in store.get(own)
        if (note.status, note.source, space_of(note)) == ("active", "session", space_of(newest))
        and note.id != newest.id
    ]

    def worth(note: Memory) -> tuple[int, int]:
        return len(set(note.entity_refs) - set(newest.entity_refs)), own.index(note.id)

    for note in sorted(earlier, key=worth, reverse=True)[_NOTES_PER_SESSION - 1 :]:
        supersede(store, note, newest)


def _changed_since(checkout: Checkout, started: float) -> list[str]:
    """Return the uncommitted or newly committed files that were written after `started`."""
    paths = git.uncommitted_files(checkout.root)
    if checkout.commit:
        since = f"--since=@{int(started) - 1}"
        paths += git.fields(
            checkout.root, "log", since, "--format=", "--name-only", "--no-renames", "-z"
        )
    return [path for path in paths if _changed_at(checkout.root / path) >= started]


def _changed_at(path: Path) -> float:
    """A deleted file has no time of its own, but its folder has."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return nearest.lstat().st_ctime


def _gist(text: str, longest: int) -> str:
    # Masked before it is cut: half a secret no longer looks like one.
    masked, _ = mask_secrets(without_blocks(text[:20_000])[: 10 * longest])
    text = shorten(one_line(_CODE_BLOCK.sub(" ", masked)), longest)
    return text if not text or text[-1] in ".!?…\u3002" else f"{text}."
