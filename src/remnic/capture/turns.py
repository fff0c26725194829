"""Follow a turn from its prompt on: what was asked, and what its tools may have changed."""

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from remnic.capture.shell import ShellEffects
from remnic.recall.block import without_blocks
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.text.diffs import parse_diff
from remnic.text.display import one_line, shorten
from remnic.text.everyday import EVERYDAY_TERMS
from remnic.text.masking import mask_secrets
from remnic.text.terms import terms
from remnic.workspace import Workspace

_TURN, _EDITED, _FLAGS, _VISITED, _BRANCH = "turn", "edited", "flags", "visited", "branch"
_CHANGES = _EDITED, _FLAGS, _VISITED, _BRANCH
_LEFT_THE_PROJECT, _STASHED = "left the project", "stashed"
_LONGEST_ASK = 200
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CLIENTS_OWN_PROMPT = re.compile(r"\s*<[a-z]+[-_][a-z_-]+>")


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


@dataclass(frozen=True)
class Changes:
    edited: list[str]
    visited: list[str]
    """The work trees, of any project, in which a command may have changed files."""
    branch: str | None
    """The branch on which work was last done."""
    edited_elsewhere: bool
    stashed: bool


def may_capture(workspace: Workspace) -> bool:
    return bool(workspace.config.capture and workspace.checkout and workspace.scope.namespace)


def open_turn(workspace: Workspace, session: str) -> Turn | None:
    marked = workspace.stores.sessions.marked(session, _TURN)
    return Turn(**json.loads(marked[-1])) if marked else None


def drop_turn(workspace: Workspace, session: str) -> None:
    workspace.stores.sessions.clear(session, _TURN, *_CHANGES)


def begin_turn(workspace: Workspace, session: str, prompt: str) -> None:
    """Note where and what was asked. A turn that was interrupted goes on in this one."""
    scope = workspace.scope
    earlier = open_turn(workspace, session)
    turn = Turn(str(scope.root), scope.project, scope.branch, scope.branch_scope, scope.namespace)
    if not may_capture(workspace) or (earlier and earlier.place() != turn):
        drop_turn(workspace, session)
        earlier = None
    if not may_capture(workspace):
        return
    typed = "" if _CLIENTS_OWN_PROMPT.match(prompt) else prompt[:4000]
    turn = replace(turn, asked=gist("\n".join(parse_diff(typed).prose), _LONGEST_ASK))
    changes = changes_of(workspace, session)
    if earlier and changes.edited:
        _store(workspace, session, replace(_after(earlier, turn), started=earlier.started))
        return
    went_elsewhere = changes.edited_elsewhere or set(changes.visited) - {turn.root}
    # "Yes, go ahead" says what was asked only together with the prompt before it.
    if earlier and not went_elsewhere and set(terms(turn.asked)) <= EVERYDAY_TERMS:
        turn = _after(earlier, turn)
    restart(workspace, session, turn)


def _after(earlier: Turn, turn: Turn) -> Turn:
    asked = " / ".join(filter(None, (earlier.asked, turn.asked)))
    return replace(turn, asked=shorten(asked, _LONGEST_ASK))


def restart(workspace: Workspace, session: str, turn: Turn) -> None:
    """Count the turn's changes from now on."""
    workspace.stores.sessions.clear(session, *_CHANGES)
    _store(workspace, session, replace(turn, started=time.time()))


def _store(workspace: Workspace, session: str, turn: Turn) -> None:
    workspace.stores.sessions.clear(session, _TURN)
    workspace.stores.sessions.mark(session, _TURN, [json.dumps(asdict(turn))])


def record_changes(
    workspace: Workspace, session: str, edited: Sequence[tuple[Checkout, str]], shell: ShellEffects
) -> None:
    """Note the files that a tool edited, and the work trees in which a command may have written."""
    if not (edited or shell.maybe_written or shell.rearranged):
        return
    if not (turn := open_turn(workspace, session)):
        return
    sessions = workspace.stores.sessions
    written, rearranged = (
        list(filter(None, map(checkout_holding, dict.fromkeys(paths))))
        for paths in (shell.maybe_written, shell.rearranged)
    )
    visited = [*written, *(other for other in rearranged if other.project.name != turn.project)]
    own = [path for checkout, path in edited if checkout.project.name == turn.project]
    flags = {_LEFT_THE_PROJECT: len(own) < len(edited), _STASHED: shell.stashed}
    sessions.mark(session, _EDITED, own)
    sessions.mark(session, _VISITED, (json.dumps(os.fspath(c.root)) for c in visited))
    sessions.mark(session, _FLAGS, [flag for flag, is_set in flags.items() if is_set])
    worked_in = [checkout for checkout, _ in edited] or ([] if shell.left_the_branch else written)
    for checkout in [c for c in worked_in if c.project.name == turn.project and c.branch][-1:]:
        sessions.clear(session, _BRANCH)
        sessions.mark(session, _BRANCH, [str(checkout.branch)])


def changes_of(workspace: Workspace, session: str) -> Changes:
    edited, flags, visited, branch = (
        workspace.stores.sessions.marked(session, kind) for kind in _CHANGES
    )
    return Changes(
        edited=edited,
        visited=list(map(json.loads, visited)),
        branch=next(iter(branch), None),
        edited_elsewhere=_LEFT_THE_PROJECT in flags,
        stashed=_STASHED in flags,
    )


def gist(text: str, longest: int) -> str:
    # Masked before it is cut: half a secret no longer looks like one.
    masked, _ = mask_secrets(without_blocks(text[:20_000])[: 10 * longest])
    text = shorten(one_line(_CODE_BLOCK.sub(" ", masked)), longest)
    return text if not text or text[-1] in ".!?…\u3002" else f"{text}."
