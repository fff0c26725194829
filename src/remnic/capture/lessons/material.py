"""Keep what a session says until it is distilled. While distilling is off, nothing is kept."""

from remnic import registry
from remnic.decoding import storable
from remnic.events import Event
from remnic.store.distill_queue import Job, Kind
from remnic.text.display import both_ends, printable
from remnic.text.masking import mask_secrets
from remnic.text.private import without_private
from remnic.workspace import Workspace

IDLE_S = 30 * 60
_LONGEST: dict[Kind, int] = {"user": 6000, "agent": 3000, "failure": 800}
_READ_CHARS = 200_000


def is_wanted(workspace: Workspace, event: Event) -> bool:
    config = workspace.config
    has_a_model = event.has_a_model or bool(config.distill_command)
    return config.distill and config.capture and has_a_model and not event.subagent


def passage(kind: Kind, text: str) -> tuple[Kind, str]:
    masked, _ = mask_secrets(printable(without_private(text)[:_READ_CHARS]).strip())
    return kind, both_ends(masked, _LONGEST[kind])


def failure_of(event: Event) -> str:
    """Masked before it is cut: half a secret no longer looks like one."""
    command, output = (
        mask_secrets(without_private(text)[-_READ_CHARS:])[0]
        for text in (event.command, event.text)
    )
    return f"$ {both_ends(command, 250)}\n{output.strip()[-500:]}"


def keep(workspace: Workspace, event: Event, kind: Kind, text: str) -> None:
    """It belongs to no job until the turn has ended, since only then is its branch known."""
    if text.strip() and is_wanted(workspace, event):
        queue = workspace.stores.sessions.queue
        queue.add(event.session, workspace.scope.project or "", [passage(kind, text)])
        queue.set_due(event.session, event.at + IDLE_S)


def settle(home: Workspace, session: str, client: str, at: float) -> None:
    scope = home.scope
    if home.config.distill:
        home.stores.sessions.queue.settle(
            Job(
                id=registry.digest_of(session, scope.project, scope.namespace),
                session=session,
                client=client,
                project_id=scope.project_id or "",
                project=scope.project or "",
                root=storable(str(scope.root)),
                branch=scope.branch,
                branch_scope=scope.branch_scope,
                project_scope=scope.project_scope,
                at=at,
                due=at + IDLE_S,
            )
        )
