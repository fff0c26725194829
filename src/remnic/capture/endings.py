"""The end of a turn, by a stop or by being cut off: where its work belongs, and what is kept."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from remnic import deadline
from remnic.capture import notes, turns
from remnic.capture.changes import changed_another_project, changed_files
from remnic.capture.lessons import material
from remnic.capture.notes import Work
from remnic.capture.turns import Turn
from remnic.capture.work_branch import branch_of_work
from remnic.events import Event
from remnic.memory import Memory
from remnic.workspace import Workspace

OWN = "own"
"""The kind of mark that lists a session's own notes."""
_MOST_SESSIONS = 50
_SHARE_OF_TIME = 0.4
_CLOCK_SLACK_S = 1


def begin_turn(workspace: Workspace, event: Event, words: str) -> None:
    """Note where and what was asked, and end a turn before it that had no stop."""
    if not turns.may_capture(workspace) or event.folder_is_a_guess:
        abandon_turn(workspace, event.session)
        return
    earlier = turns.open_turn(workspace, event.session)
    turn = turns.new_turn(workspace.scope, event, words)
    try:
        if earlier and earlier.is_open and not earlier.goes_on_in(turn):
            with deadline.within(deadline.left() * _SHARE_OF_TIME):
                note_if_cut_off(workspace, event.session)
    finally:
        if not (earlier and earlier.goes_on_in(turn)):
            workspace.stores.sessions.queue.drop_unsettled(event.session)
        turns.store_turn(workspace, event.session, turns.following(earlier, turn))
    material.keep(workspace, event, "user", words)


def abandon_turn(workspace: Workspace, session: str) -> None:
    """Capture nothing until the next prompt, and trust no later answer to be about one project."""
    if turn := turns.open_turn(workspace, session):
        note_if_cut_off(workspace, session)
        workspace.stores.sessions.queue.drop_unsettled(session)
        nowhere = replace(turn, project=None, asked="", context="", saw_other_projects=True)
        turns.close(workspace, session, nowhere)


def end_turn(workspace: Workspace, event: Event, answer: str) -> Callable[[], Memory | None]:
    """Close the turn, and return the step that saves its note, which may have to be repeated."""
    session, queue = event.session, workspace.stores.sessions.queue
    if not (turn := turns.open_turn(workspace, session)):
        return lambda: None
    has_left = changed_another_project(turn)
    # No later turn may quote a prompt that was about another project.
    turns.close(workspace, session, replace(turn, asked="", context="") if has_left else turn)
    if workspace.checkout and not turn.own_steps and workspace.scope.branch != turn.branch:
        turn = replace(turn, has_switched=True)
    if has_left or not (home := _home_of(workspace, turn)):
        queue.drop_unsettled(session)
        if turn.has_draft:
            notes.withdraw_note(workspace.stores.local, notes.note_id(session, turn.started))
        return lambda: None
    files = changed_files(turn)
    if not turn.saw_other_projects:
        material.keep(home, event, "agent", answer)
    _settle(home, session, turn, event.at)
    if not files and not (turn.is_open and turn.speaks_of_here):
        return lambda: None
    return partial(_leave_note, home, turns.work_of(turn, session, event.at, answer, files))


def note_if_cut_off(workspace: Workspace, session: str) -> None:
    """Keep what an open turn has done. If it is only slow, its stop will replace the note."""
    turn = turns.open_turn(workspace, session)
    if not turn or not turn.is_open or turn.drafted_at == turn.last_active:
        return
    is_a_rule = notes.is_a_rule(turn.asked) and turn.speaks_of_here
    if not (turn.own_steps or is_a_rule or workspace.config.distill):
        return
    if changed_another_project(turn) or not (home := _home_of(workspace, turn)):
        return
    _settle(home, session, turn, turn.last_active)
    if (files := changed_files(turn, until=turn.last_active + _CLOCK_SLACK_S)) or is_a_rule:
        _leave_note(home, turns.work_of(turn, session, turn.last_active, None, files))
    if deadline.left():
        turns.update(workspace, session, lambda now: replace(now, drafted_at=turn.last_active))


def note_cut_off_turns(workspace: Workspace, *, but: str = "", everywhere: bool = False) -> None:
    project = None if everywhere else workspace.scope.project or ""
    with deadline.within(deadline.left() * _SHARE_OF_TIME):
        for session in workspace.stores.sessions.with_turns_in(project, _MOST_SESSIONS):
            if session != but and deadline.left():
                note_if_cut_off(workspace, session)


def _settle(home: Workspace, session: str, turn: Turn, at: float) -> None:
    if turn.may_be_distilled:
        material.settle(home, session, turn.client, at)
    home.stores.sessions.queue.drop_unsettled(session)


def _leave_note(home: Workspace, work: Work) -> Memory | None:
    if note := notes.leave_note(home, work):
        home.stores.sessions.mark(work.session, OWN, [note.id])
    return note


def _home_of(workspace: Workspace, turn: Turn) -> Workspace | None:
    """Return the workspace of the work tree and branch in which the work was done."""
    roots = [turn.root, *(step.root for step in turn.own_steps)]
    home = workspace.at(Path(next(filter(os.path.isdir, reversed(roots)), turn.root)))
    if not home.checkout or (home.scope.project, home.scope.project_scope) != (
        turn.project,
        turn.project_scope,
    ):
        return None
    branch = branch_of_work(turn, home.checkout.default_branch, home.checkout)
    home = replace(home, scope=replace(home.scope, branch=branch, branch_scope=turn.branch_scope))
    return home if turns.may_capture(home) else None
