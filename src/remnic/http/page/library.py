"""Open any project in the store, in a work tree of its own if one is known."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from remnic import registry
from remnic.errors import NotFoundError
from remnic.git import GitError
from remnic.memory import Space
from remnic.projects.overview import Overview, overviews
from remnic.scope.checkout import find_checkout
from remnic.scope.names import Project, project_of
from remnic.scope.resolve import Declared
from remnic.workspace import Workspace, open_workspace


def key_of(space: Space) -> str:
    """Return what a link calls the space's project."""
    project = project_of(space)
    return registry.key_of(project) if project else space.namespace


@dataclass(frozen=True)
class Library:
    config_file: Path | None
    folder: Path

    def anywhere(self) -> Workspace:
        return open_workspace(self.config_file, None)

    def overviews(self) -> list[Overview]:
        return overviews(self.anywhere().stores)

    def spaces(self, key: str) -> list[Space]:
        if found := [space for space in self.anywhere().stores.spaces() if key_of(space) == key]:
            return found
        raise NotFoundError("That project has no memories.")

    def workspace(self, space: Space) -> Workspace:
        project = project_of(space)
        return (
            open_workspace(self.config_file, self._location(project))
            if project
            else self.anywhere()
        )

    def _location(self, project: Project) -> Path | Declared:
        for folder in (self.folder, *registry.folders_of(self.anywhere().stores.home, project)):
            with suppress(GitError):
                if (checkout := find_checkout(folder)) and checkout.project == project:
                    return checkout.root
        return Declared(project)
