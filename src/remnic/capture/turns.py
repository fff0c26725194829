"""A turn: what was asked and where, and in order the steps that may have changed files."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from remnic import git
from remnic.capture.notes import LONGEST_ASK, Work, gist, in_context, is_a_rule
from remnic.capture.requests import fact_to_remember
from remnic.capture.shell import ShellEffects
from remnic.events import Event
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.scope.rules import Scope
from remnic.text.diffs import parse_diff
from remnic.text.display import both_ends
from remnic.text.everyday import telling_terms
from remnic.workspace import Workspace

_GOES_ON_WITHIN_S = 3600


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
    last_active: float = 0
    client: str = ""
    asked: str = ""
    context: str = ""
    """The last request before it that said what it was about."""
    steps: tuple[Step, ...] = ()
    is_open: bool = True
    """False between a stop and whatever happens next."""
    drafted_at: float | None = None
    """Its `last_active` when it was last taken for cut off."""
    has_switched: bool = False
    looked_elsewhere: bool = False
    """It read another project, so its prompt may have been about that."""
    saw_other_projects: bool = False
    """At any time in the session, so that an answer may tell of them."""

    @property
    def has_draft(self) -> bool:
        return self.drafted_at is not None

    @property
    def may_be_distilled(self) -> bool:
        is_branch_known = bool(self.own_steps) or not (self.branch_scope and self.has_switched)
        return is_branch_known and not self.looked_elsewhere

    @property
    def speaks_of_here(self) -> bool:
        """Whether an answer can be taken to be about this scope, with no change to show for it."""
        return not (self.saw_other_projects or (self.branch_scope and self.has_switched))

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
        names = ("root", "project", "branch", "branch_scope", "project_scope")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def goes_on_in(self, later: "Turn") -> bool:
        """The user interrupted it, and the next prompt continues the same work."""
        is_soon = later.started - self.last_active < _GOES_ON_WITHIN_S
        has_something = bool(self.own_steps) or (is_a_rule(self.asked) and self.speaks_of_here)
        return self.is_open and has_something and is_soon and self.has_scope_of(later)


def may_capture(workspace: Workspace) -> bool:
    return bool(workspace.config.capture and workspace.checkout and workspace.scope.namespace)


def open_turn(workspace: Workspace, session: str) -> Turn | None:
    if not (found := workspace.stores.sessions.turn(session)):
        return None
    context, _, asked = found[0].rpartition("\n")
    fields = json.loads(found[1]) | {"asked": asked, "context": context}
    return Turn(**fields | {"steps": tuple(Step(**step) for step in fields["steps"])})


def store_turn(workspace: Workspace, session: str, turn: Turn) -> None:
    record = json.dumps(asdict(replace(turn, asked="", context="")))
    words = f"{turn.context}\n{turn.asked}"
    workspace.stores.sessions.set_turn(session, turn.project or "", words, record)


def update(workspace: Workspace, session: str, how: Callable[[Turn], Turn]) -> None:
    with workspace.stores.sessions.file.transaction():
        if (turn := open_turn(workspace, session)) and (later := how(turn)) != turn:
            store_turn(workspace, session, later)


def close(workspace: Workspace, session: str, turn: Turn) -> None:
    """Count changes from now on: an agent may be woken again without a prompt."""
    closed = replace(turn, started=time.time(), steps=(), is_open=False, drafted_at=None)
    store_turn(workspace, session, closed)


def new_turn(scope: Scope, event: Event, words: str) -> Turn:
    return Turn(
        root=str(scope.root),
        project=scope.project,
        branch=scope.branch,
        branch_scope=scope.branch_scope,
        project_scope=scope.project_scope,
        started=event.at,
        last_active=event.at,
        client=event.client,
        asked=gist("\n".join(parse_diff(words[:100_000]).prose), LONGEST_ASK),
    )


def work_of(turn: Turn, session: str, ended: float, answer: str | None, files: list[str]) -> Work:
    return Work(
        session=session,
        turn_key=turn.started,
        ended=ended,
        asked=turn.asked,
        context=turn.context,
        answer=answer,
        files=files,
    )


def joined(earlier: Turn, turn: Turn) -> Turn:
    both = " / ".join(filter(None, (in_context(earlier.asked, earlier.context), turn.asked)))
    return replace(earlier, asked=both_ends(both, LONGEST_ASK), last_active=turn.started)


def following(earlier: Turn | None, turn: Turn) -> Turn:
    """Return the new turn with what it takes over from the session's last."""
    if not earlier:
        return turn
    if earlier.goes_on_in(turn):
        return joined(earlier, turn)
    if earlier.has_scope_of(turn) and not earlier.looked_elsewhere:
        is_no_task = fact_to_remember(earlier.asked) or (
            earlier.is_open and earlier.asked[:1] == "/"
        )
        is_telling = telling_terms(earlier.asked) and not is_no_task
        turn = replace(turn, context=earlier.asked if is_telling else earlier.context)
    saw_others = earlier.saw_other_projects or earlier.project != turn.project
    return replace(turn, saw_other_projects=saw_others)


def record_tool(
    workspace: Workspace,
    event: Event,
    edited: Sequence[tuple[Checkout, str]],
    shell: ShellEffects,
    looked_at: Iterable[Checkout],
) -> None:
    """Add the files that a tool edited, and the work trees in which a command may have written."""
    if not (turn := open_turn(workspace, event.session)):
        return
    steps = list(dict.fromkeys(_steps(turn, edited, shell)))
    seen = list(looked_at)
    saw_others = any(step.is_foreign for step in steps) or any(
        checkout.project.name != turn.project for checkout in seen
    )
    # Until it has done work, a turn that begins a branch from its own simply goes on there.
    forks = [step for step in steps if step.forked_from and step.forked_from == turn.branch]
    moves = bool(forks) and len(shell.switches) == 1 and not turn.own_steps
    branch = forks[0].branch if moves else turn.branch
    switched = len(shell.switches) > moves or any(checkout.branch != branch for checkout in seen)
    if steps or saw_others or switched:
        update(
            workspace,
            event.session,
            lambda now: replace(
                now,
                steps=(*(step for step in now.steps if step not in steps), *steps),
                branch=branch,
                is_open=True,
                last_active=event.at,
                has_switched=now.has_switched or switched,
                looked_elsewhere=now.looked_elsewhere or saw_others,
                saw_other_projects=now.saw_other_projects or saw_others,
            ),
        )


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
