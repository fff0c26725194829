"""What recent sessions were shown, for `remnic log` and the web page."""

from datetime import UTC, datetime

from remnic.dates import format_time
from remnic.memory import Json
from remnic.registry import log_key
from remnic.workspace import Workspace


def recent_entries(workspace: Workspace, limit: int) -> list[Json]:
    """Return the newest first. The log holds ids, and the text comes from the store."""
    if workspace.scope.problem and workspace.scope.project_scope:
        return []
    entries = workspace.stores.sessions.recent(log_key(workspace.scope), limit)
    ids = list({entry.memory for entry in entries})
    texts = {m.id: m.content for store in workspace.near_stores for m in store.get(ids)}
    return [
        {
            "at": format_time(datetime.fromtimestamp(int(entry.at), UTC)),
            "client": entry.client,
            "session": entry.session,
            "event": entry.occasion,
            "id": entry.memory,
            "content": texts.get(entry.memory),
            "why": entry.reason,
        }
        for entry in entries
    ]
