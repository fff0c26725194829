"""Know where each session is, for the questions that a single event or call cannot answer."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from remnic.decoding import storable
from remnic.errors import RemnicError, StoreError
from remnic.events import Ended, Event, Forked, Prompted, Replied, Started, ToolRan
from remnic.store.sessions import Presence
from remnic.turns.shell import shell_effects
from remnic.workspace import Workspace

_LONGEST_TURN_S = 3600


def follow(workspace: Workspace, event: Event) -> Event:
    """Record where the session is. Return the event with the folder that its command began in."""
    sessions = workspace.stores.sessions
    name = f"{event.session} {event.subagent}".strip()
    before, root = sessions.presence(name), str(workspace.scope.root)
    project = workspace.scope.project or ""
    what, has_started = event.what, isinstance(event.what, Started | Forked)
    if isinstance(what, Forked) and not before:
        # No client names the parent. It is nearly always the session that was just in use.
        for parent in (p for p in sessions.present_in(project) if p.client == event.client):
            if shown := sessions.shown(parent.session, ""):
                sessions.add_shown(event.session, "", shown)
                break
    is_compacting = isinstance(what, Started) and what.context_is_new
    sessions.set_presence(
        Presence(
            session=name,
            project=project,
            client=event.client,
            first_root=before.first_root if before else storable(root),
            root=storable(root),
            folder=storable(str(event.folder)),
            has_started=has_started or bool(before and before.has_started),
            in_turn=isinstance(what, Prompted | ToolRan | Replied)
            or bool(is_compacting and before and before.in_turn),
            has_ended=isinstance(what, Ended),
            at=event.at,
        )
    )
    return _with_starting_folder(event, Path(before.folder) if before else None)


def _with_starting_folder(event: Event, before: Path | None) -> Event:
    """Claude Code reports the folder in which a command ended, and not the one it began in."""
    call = event.what
    if (
        not isinstance(call, ToolRan)
        or call.folder
        or "cd " not in call.command
        or before == event.folder
    ):
        return event
    for start in [before] if before else event.folder.parents:
        if shell_effects(call.command, start).final_folder == event.folder:
            return replace(event, what=call._replace(folder=str(start)))
    return event


def _at_work(workspace: Workspace) -> list[Presence]:
    with suppress(StoreError):
        present = workspace.stores.sessions.present_in(workspace.scope.project or "")
        return [p for p in present if p.in_turn and p.at > time.time() - _LONGEST_TURN_S]
    return []


def the_session_at_work(workspace: Workspace) -> str | None:
    """An MCP call does not name its session. If just one is in a turn here, it is that one."""
    working = [] if workspace.stores.shared_only else _at_work(workspace)
    sessions = {present.session.partition(" ")[0] for present in working}
    return sessions.pop() if len(sessions) == 1 else None


def moved_with_its_session(workspace: Workspace, session: str | None) -> Workspace:
    """Follow a session into another work tree: its MCP server stays where it was started."""
    working = _at_work(workspace)
    root = str(workspace.scope.root)
    for own in (p for p in working if p.session == session):
        return workspace if own.root == root else workspace.at(Path(own.root))
    if workspace.scope.branch_scope and any(p.first_root == root != p.root for p in working):
        raise RemnicError(
            "A session that started here has entered another work tree, so the branch is in doubt.",
            fix="Call again with cwd.",
        )
    return workspace
