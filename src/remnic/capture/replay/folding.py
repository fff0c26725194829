"""Fold a transcript's events into turns, by the rules of the live ones and without today's git."""

import os
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path

from remnic import registry
from remnic.capture import turns
from remnic.capture.lessons import material
from remnic.capture.notes import LONGEST_ANSWER, Work, gist
from remnic.capture.replay.placing import Place, UnplacedError
from remnic.capture.requests import is_all_private
from remnic.capture.shell import ShellEffects, shell_effects
from remnic.capture.turns import Step, Turn
from remnic.capture.work_branch import branch_of_work
from remnic.events import Event, Transcript
from remnic.recall.block import without_blocks
from remnic.recall.failures import error_lines
from remnic.store.distill_queue import Kind
from remnic.text.diffs import parse_diff
from remnic.text.private import without_private

_MOST_TURNS, _MOST_STEPS, _MOST_PASSAGES, _MOST_FILES_CHECKED = 1000, 200, 20, 200


@dataclass(frozen=True)
class PastTurn:
    key: str
    """The same for a turn and for its copy in a fork."""
    branch: str | None
    work: Work
    may_be_noted: bool
    passages: list[tuple[Kind, str]]


@dataclass
class Folding:
    place: Place
    transcript: Transcript
    keeps_passages: bool = False
    done: deque[PastTurn] = field(default_factory=lambda: deque(maxlen=_MOST_TURNS))
    touched: set[str] = field(default_factory=set)
    _turn: Turn | None = None
    _passages: list[tuple[Kind, str]] = field(default_factory=list)
    _switched: tuple[float, str | None] | None = None

    def run(self) -> "Folding":
        for event in self.transcript.events():
            if event.kind == "prompt":
                self._prompt(event)
            elif event.kind == "tool":
                self._tool(event)
            elif event.kind == "stop":
                self._end(event.at, without_blocks(without_private(event.text)), event)
        self._end()
        return self

    def _branch(self, event: Event) -> str | None:
        """Codex records only its first branch. Its commands and git's reflog tell of the rest."""
        if self.transcript.records_branches:
            return event.branch
        at, branch = self._switched or (self.transcript.started, self.transcript.branch)
        later = (
            name for seconds, name in reversed(self.place.switches) if at < seconds <= event.at
        )
        return next(later, branch)

    def _prompt(self, event: Event) -> None:
        words, earlier = without_blocks(without_private(event.text)), self._turn
        scope = replace(self.place.workspace.scope, branch=self._branch(event))
        turn = turns.new_turn(scope, event, words)
        if self.place.is_elsewhere(event.folder) or is_all_private(event.text):
            turn = replace(turn, project=None, asked="")
        if earlier and earlier.is_open and event.is_aside:
            self._turn = turns.joined(earlier, turn)
        else:
            if not (earlier and earlier.goes_on_in(turn)):
                self._end()
            self._turn = turns.following(earlier, turn)
        self._keep("user", words)

    def _tool(self, event: Event) -> None:
        if not (turn := self._turn) or not event.took_effect:
            return
        place, folder = self.place, event.folder / event.tool_folder
        shell = shell_effects(event.command, folder)
        patch = event.patch or (event.command if "*** Begin Patch" in event.command else "")
        edited = _paths(folder, *event.edited, *parse_diff(patch).files)
        if any(map(place.is_elsewhere, edited)):
            raise UnplacedError("it changed several repositories")
        names = list(filter(None, map(place.own_name, edited)))
        read = _paths(folder, *event.read)
        if len(self.touched) < _MOST_FILES_CHECKED:
            self.touched.update(names, filter(None, map(place.own_name, read)))
        looked_at = [*read, *_paths(folder, *event.searched, *shell.named)]
        elsewhere = set(filter(place.is_elsewhere, set(looked_at)))
        steps = [Step(root=turn.root, branch=self._branch(event), edited=name) for name in names]
        if not elsewhere.isdisjoint(_paths(folder, *shell.maybe_written)):
            steps.append(Step(root="", is_foreign=True))
        if shell.switches and not event.failed:
            steps += self._switch(event, shell)
        self._turn = replace(
            turn,
            steps=tuple(dict.fromkeys([*steps[::-1], *turn.steps[::-1]]))[:_MOST_STEPS][::-1],
            is_open=True,
            last_active=event.at,
            has_switched=turn.has_switched or bool(shell.switches),
            looked_elsewhere=turn.looked_elsewhere or bool(elsewhere),
            saw_other_projects=turn.saw_other_projects or bool(elsewhere),
        )
        is_wanted = self.keeps_passages and not (shell.only_looks or self._turn.saw_other_projects)
        if is_wanted and (event.failed or error_lines(event.text, False)):
            self._keep("failure", material.failure_of(event))

    def _switch(self, event: Event, shell: ShellEffects) -> list[Step]:
        before, words = self._branch(event), shell.switches[-1]
        after = next((word for word in words if not word.startswith("-")), None)
        is_known = shell.forked or any(after == name for _, name in self.place.switches)
        if after and not is_known and os.path.isdir(event.folder / event.tool_folder / after):
            return []  # it put back a folder's files
        self._switched = event.at, after
        is_fork = shell.forked and len(shell.switches) == 1
        return [Step(root="", branch=after, wrote=False, forked_from=before)] if is_fork else []

    def _keep(self, kind: Kind, text: str) -> None:
        if self.keeps_passages and text.strip():
            self._passages = [*self._passages[-_MOST_PASSAGES:], material.passage(kind, text)]

    def _end(self, at: float = 0, answer: str | None = None, stop: Event | None = None) -> None:
        if not (turn := self._turn) or not turn.is_open:
            return
        if stop and self._branch(stop) != turn.branch:
            turn = replace(turn, has_switched=True)
        if answer and not turn.saw_other_projects:
            self._keep("agent", answer)
        passages, self._passages = self._passages, []
        self._turn = replace(turn, is_open=False, steps=(), started=at or turn.last_active)
        branch = branch_of_work(turn, self.place.workspace.scope.default_branch)
        if turn.foreign_steps or not turn.project or (turn.branch_scope and not branch):
            return
        files = list(dict.fromkeys(turn.edited))
        answer = answer and gist(answer, LONGEST_ANSWER)
        self.done.append(
            PastTurn(
                key=registry.digest_of(turn.project, turn.asked, answer, sorted(files)),
                branch=branch,
                work=turns.work_of(
                    turn, self.transcript.session, self._turn.started, answer, files
                ),
                may_be_noted=bool(files) or turn.speaks_of_here,
                passages=passages if turn.may_be_distilled else [],
            )
        )


def _paths(folder: Path, *written: str | Path) -> list[Path]:
    return [Path(os.path.normpath(folder / path)) for path in written if "\0" not in str(path)]
