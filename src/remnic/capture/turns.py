"""A turn: what was asked and where, and in order the steps that may have changed files."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from remnic import git
from remnic.capture.shell import ShellEffects
from remnic.events import Event
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.text.diffs import parse_diff
from remnic.text.display import one_line, shorten
from remnic.text.everyday import EVERYDAY_TERMS
from remnic.text.masking import mask_secrets
from remnic.text.terms import terms
from remnic.workspace import Workspace

_LONGEST_ASK = 200
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CLIENTS_OWN_PROMPT = re.compile(r"\s*<[a-z]+[-_][a-z_-]+>")


@dataclass(frozen=True, kw_only=True)
class Step:
    """What one tool call did in one work tree."""

    root: str
    is_foreign: bool = False
    """The work tree is another project's. Its names are not kept."""
    branch: str | None = None
    """None on a detached HEAD, and when the command moved between branches too much to tell."""
    wrote: bool = True
    edited: str | None = None
    """The file, if a tool named it. After a command, only git can say."""
    stashed: bool = False
    forked_from: str | None = None


@dataclass(frozen=True, kw_only=True)
class Turn:
    root: str
    project: str | None
    branch: str | None
    branch_scope: bool
    project_scope: bool
    started: float
    asked: str = ""
    steps: tuple[Step, ...] = ()

    @property
    def own_steps(self) -> list[Step]:
        return [step for step in self.steps if step.wrote and not step.is_foreign]

    @property
    def foreign_steps(self) -> list[Step]:
        return [step for step in self.steps if step.is_foreign]

    @property
    def edited(self) -> list[str]:
        return [step.edited for step in self.own_steps if step.edited]

    def has_scope_of(self, other: "Turn") -> bool:
        return replace(self, started=other.started, asked=other.asked, steps=other.steps) == other


def may_capture(workspace: Workspace) -> bool:
    return bool(workspace.config.capture and workspace.checkout and workspace.scope.namespace)


def open_turn(workspace: Workspace, session: str) -> Turn | None:
    if not (found := workspace.stores.sessions.turn(session)):
        return None
    fields = json.loads(found[1]) | {"asked": found[0]}
    return Turn(**fields | {"steps": tuple(Step(**step) for step in fields["steps"])})


def _store(workspace: Workspace, session: str, turn: Turn) -> None:
    workspace.stores.sessions.set_turn(
        session, turn.project or "", turn.asked, json.dumps(asdict(replace(turn, asked="")))
    )


def restart(workspace: Workspace, session: str, turn: Turn) -> None:
    """Count the turn's changes from now on."""
    _store(workspace, session, replace(turn, started=time.time(), steps=()))


def begin_turn(workspace: Workspace, event: Event, prompt: str) -> None:
    """Note where and what was asked. A turn that was interrupted goes on in this one."""
    if not may_capture(workspace):
        workspace.stores.sessions.drop_turn(event.session)
        return
    scope = workspace.scope
    typed = "" if _CLIENTS_OWN_PROMPT.match(prompt) else prompt[:4000]
    turn = Turn(
        root=str(scope.root),
        project=scope.project,
        branch=scope.branch,
        branch_scope=scope.branch_scope,
        project_scope=scope.project_scope,
        started=event.at,
        asked=gist("\n".join(parse_diff(typed).prose), _LONGEST_ASK),
    )
    earlier = open_turn(workspace, event.session)
    if earlier and earlier.has_scope_of(turn):
        both = shorten(" / ".join(filter(None, (earlier.asked, turn.asked))), _LONGEST_ASK)
        if earlier.edited:
            turn = replace(earlier, asked=both)
        # "Yes, go ahead" says what was asked only together with the prompt before it.
        elif not earlier.foreign_steps and set(terms(turn.asked)) <= EVERYDAY_TERMS:
            turn = replace(turn, asked=both)
    _store(workspace, event.session, turn)


def record_changes(
    workspace: Workspace, session: str, edited: Sequence[tuple[Checkout, str]], shell: ShellEffects
) -> None:
    """Add the files that a tool edited, and the work trees in which a command may have written."""
    if not (edited or shell.maybe_written or shell.rearranged):
        return
    if not (turn := open_turn(workspace, session)):
        return
    steps = list(dict.fromkeys(_steps(turn, edited, shell)))
    with workspace.stores.sessions.file.transaction():
        if turn := open_turn(workspace, session):
            earlier = (step for step in turn.steps if step not in steps)
            _store(workspace, session, replace(turn, steps=(*earlier, *steps)))


def _steps(
    turn: Turn, edited: Sequence[tuple[Checkout, str]], shell: ShellEffects
) -> Iterator[Step]:
    written, rearranged = (
        dict.fromkeys(filter(None, map(checkout_holding, dict.fromkeys(paths))))
        for paths in (shell.maybe_written, shell.rearranged)
    )
    for checkout in written | rearranged:
        step = Step(root=str(checkout.root), branch=checkout.branch)
        if checkout.project.name != turn.project:
            yield Step(root=step.root, is_foreign=True)
            continue
        if shell.stashed:
            yield replace(step, wrote=False, stashed=True)
        if shell.forked:
            yield replace(
                step,
                wrote=False,
                forked_from=_branch_after(checkout, shell, len(shell.switches) - 1),
            )
        for switches in sorted(shell.wrote_after) if checkout in written else ():
            yield replace(step, branch=_branch_after(checkout, shell, switches))
    for checkout, path in edited:
        if checkout.project.name == turn.project:
            yield Step(root=str(checkout.root), branch=checkout.branch, edited=path)
        else:
            yield Step(root="", is_foreign=True, edited="a file")


def _branch_after(checkout: Checkout, shell: ShellEffects, switches: int) -> str | None:
    """Return the branch that a command was on after that many of its switches."""
    if switches == len(shell.switches):
        return checkout.branch
    if {checkout.branch, "-"}.isdisjoint(shell.switches[-1]):
        return None  # the last switch failed, so git's count and ours differ
    return git.earlier_branch(checkout.root, len(shell.switches) - switches)


def gist(text: str, longest: int) -> str:
    # Masked before it is cut: half a secret no longer looks like one.
    masked, _ = mask_secrets(text[: 10 * longest])
    text = shorten(one_line(_CODE_BLOCK.sub(" ", masked)), longest)
    return text if not text or text[-1] in ".!?…\u3002" else f"{text}."
