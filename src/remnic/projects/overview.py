"""Every project in the store, for `remnic projects` and the web page."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from remnic import registry
from remnic.memory import Space
from remnic.scope.names import Project, project_of
from remnic.store.routing import Stores
from remnic.store.types import Summary


@dataclass(frozen=True)
class Overview:
    """A project, or a namespace that belongs to none, such as `global`."""

    owner: Project | str
    summaries: list[Summary]
    last_used: datetime
    linked: tuple[Project, ...]
    is_shared: bool

    @property
    def name(self) -> str:
        return str(self.owner)

    @property
    def project(self) -> Project | None:
        return self.owner if isinstance(self.owner, Project) else None

    @property
    def spaces(self) -> list[Space]:
        return [summary.space for summary in self.summaries]

    @property
    def active(self) -> int:
        return sum(summary.active for summary in self.summaries)

    @property
    def branches(self) -> int:
        return sum(bool(s.active and "-branch-" in s.space.namespace) for s in self.summaries)


def overviews(stores: Stores) -> list[Overview]:
    """Return them with the last used first. Use is a write, or a memory shown to a session."""
    by_owner: dict[Project | str, list[Summary]] = defaultdict(list)
    for space in stores.spaces():
        if summary := stores.summary(space):
            by_owner[project_of(space) or space.namespace].append(summary)
    found = []
    for owner, summaries in by_owner.items():
        times = [summary.last_written for summary in summaries]
        linked: tuple[Project, ...] = ()
        if isinstance(owner, Project):
            shown = stores.sessions.recent(registry.key_of(owner), 1)
            times += [datetime.fromtimestamp(int(entry.at), UTC) for entry in shown]
            linked = registry.linked_to(stores.home, owner)
        found.append(
            Overview(owner, summaries, max(times), linked, stores.is_shared(summaries[0].space))
        )
    return sorted(found, key=lambda overview: overview.last_used, reverse=True)
