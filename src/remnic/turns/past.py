"""Feed a transcript's events to the reducer, without trusting today's branch."""

import os
import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from remnic.events import Event, Forked, Prompted, Rewound, ToolRan, Transcript
from remnic.recall.echoes import without_echoes
from remnic.turns.guard import Guard
from remnic.turns.placing import Home
from remnic.turns.reducer import Session, Steps, advance, cut_off
from remnic.turns.shell import ShellEffects
from remnic.turns.steps import facts_of
from remnic.turns.turn import Site, Turn, condensed, place_of

_MOST_TURNS, _MOST_TOUCHED = 1000, 200
_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] ", re.MULTILINE)


@dataclass
class Past:
    turns: list[Turn]
    guard: Guard
    touched: set[str]
    """Some of the files that it read or edited."""
    commits: list[str]
    """Some of those that it made."""


@dataclass
class _Then:
    """The map of the past."""

    home: Home
    transcript: Transcript
    branch: str | None = None
    _switched: tuple[float, str | None] | None = None
    _at: float = 0

    def move_to(self, event: Event) -> None:
        """Codex records only its first branch. Its commands and git's reflog tell of the rest."""
        self._at, self.branch = event.at, event.branch
        if not self.transcript.records_branches:
            at, branch = self._switched or (self.transcript.started, self.transcript.branch)
            later = (to for seconds, to in reversed(self.home.switches) if at < seconds <= event.at)
            self.branch = next(later, branch)

    def __post_init__(self) -> None:
        self._site_of = lru_cache(maxsize=1024)(self.home.site_of)

    def site_of(self, path: Path) -> Site | None:
        site = self._site_of(path)
        return site and site._replace(branch=self.branch)

    def branches(self, site: Site, shell: ShellEffects) -> list[str | None]:
        on = [site.branch]
        for words in shell.switches:
            to = next((word for word in words if not word.startswith("-")), None)
            is_known = shell.forked or any(to == name for _, name in self.home.switches)
            is_a_folder = to and not is_known and os.path.isdir(Path(site.root, to))
            on.append(on[-1] if is_a_folder else to)
        if shell.switches and site.project == str(self.home.project):
            self._switched = self._at, on[-1]
        return on


class Lineage:
    """Past sessions, the oldest first. One that copies another's context inherits its guard."""

    def __init__(self, placed: Sequence[tuple[Transcript, Home]] = ()) -> None:
        self._placed = placed
        self._guards: dict[str, Guard] = {}

    def read(self, transcript: Transcript, home: Home) -> Past:
        self._guards.setdefault(transcript.session, Guard())  # ends a circle of parents
        past = _read(transcript, home, partial(self._inherited, transcript, home))
        self._guards[transcript.session] = past.guard
        return past

    def _inherited(self, child: Transcript, home: Home, parent: str) -> Guard:
        """With no parent named, it may be any of the client's earlier sessions in the project."""
        guard = Guard()
        for other, its_home in self._placed:
            may_be = (other.client, its_home.project) == (child.client, home.project)
            if other.session == parent or (
                not parent and may_be and other.started <= child.started
            ):
                if other.session not in self._guards:
                    self.read(other, its_home)
                guard = guard.joined(self._guards[other.session])
        return guard


def _read(transcript: Transcript, home: Home, parents: Callable[[str], Guard]) -> Past:
    """Stream the events, and hold only the last turns' telling steps."""
    workspace, where, session = home.workspace, _Then(home, transcript), Session()
    turns, touched = deque[Turn](maxlen=_MOST_TURNS), set[str]()
    commits: list[str] = []
    own = place_of(workspace.scope, workspace.config)
    for event in transcript.events():
        match event.what:
            case Forked(parent):
                session = session._replace(guard=session.guard.joined(parents(parent)))
            case Prompted(planned_in=parent) if parent:
                session = session._replace(guard=session.guard.joined(parents(parent)))
            case ToolRan(command=command, output=output) if "commit" in command:
                commits = [*commits, *_COMMITTED.findall(output)][-_MOST_TOUCHED:]
            case Rewound(since):
                while turns and turns[-1].started >= since:
                    turns.pop()
                if session.turn and session.turn.started >= since:
                    session = session._replace(
                        turn=turns[-1]._replace(answer="") if turns else None
                    )
        where.move_to(event)
        site = where.site_of(event.folder)
        is_home = own and (not site or site.project == own.project)
        place = own._replace(branch=where.branch) if own and is_home else None
        for fact in facts_of(without_echoes(workspace, event), place, where):
            session, finished = advance(session, fact)
            turns.extend([condensed(finished)] if finished else [])
            for step in (
                fact.steps if isinstance(fact, Steps) and len(touched) < _MOST_TOUCHED else ()
            ):
                if (
                    step.kind in ("read", "edit")
                    and step.site
                    and own
                    and step.site.project == own.project
                ):
                    touched.add(step.text)
    turns.extend(filter(None, [cut_off(session)]))
    return Past([session.guard.scrubbed(turn) for turn in turns], session.guard, touched, commits)
