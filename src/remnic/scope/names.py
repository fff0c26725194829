"""Project ids and namespaces. Hash, slug and length cap are upstream Remnic's, to the letter."""

import re
import struct
from functools import lru_cache
from typing import NamedTuple

from remnic.decoding import storable
from remnic.errors import RemnicError
from remnic.memory import Space
from remnic.patterns import regex

HASHED_ID = regex(r"(origin|root):[0-9a-f]{8}")
_HASHED_NAMESPACE = regex(r"project-(origin|root)-([0-9a-f]{8})(?:-branch-.*)?")
_UPSTREAM_BASE = "default-"


class Project(NamedTuple):
    """`name` is the canonical origin, the main work tree or a tag; None if only the id is known."""

    id: str
    name: str | None

    def space(self, branch: str | None = None) -> Space:
        return Space(namespace(self.id, branch), self.name, branch)

    def holds(self, space: Space) -> bool:
        """Tell whether `space` is this project's own, or one of its branches'."""
        return project_of(space) == self

    def __str__(self) -> str:
        return self.name or self.id


def origin_project(canonical_origin: str) -> Project:
    return _hashed_project("origin", canonical_origin)


def root_project(main_work_tree: str) -> Project:
    return _hashed_project("root", main_work_tree)


def tag_project(tag: str) -> Project:
    name = f"tag:{_marked(tag)}"
    return Project(name, name)


def _hashed_project(kind: str, name: str) -> Project:
    name = storable(name)
    return Project(f"{kind}:{_hash(name)}", name)


def project_of(space: Space) -> Project | None:
    if hashed := _HASHED_NAMESPACE.fullmatch(space.namespace):
        return Project(f"{hashed[1]}:{hashed[2]}", space.project)
    return Project(space.project, space.project) if space.project else None


@lru_cache(maxsize=1024)
def namespace(project_id: str, branch: str | None = None) -> str:
    suffix = f"-branch-{_marked(branch)}" if branch else ""
    return _cap(f"project-{_slug(project_id)}{suffix}")


def upstream_label(name: str) -> str:
    """Return a namespace as upstream's folders hold it: capped again, so a long one differs."""
    return _cap(_UPSTREAM_BASE + name).removeprefix(_UPSTREAM_BASE)


def _hash(text: str) -> str:
    """FNV-1a over UTF-16 code units, as JavaScript sees a string."""
    value = 0x811C9DC5
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass")):
        value = (value ^ unit) * 0x01000193 & 0xFFFFFFFF
    return f"{value:08x}"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9._]+", "-", text.strip().lower()).strip("-")


def _marked(text: str) -> str:
    text = text.strip()
    slug = _slug(text)
    return (slug or "unknown") + (f"-{_hash(text)}" if slug != text else "")


def _cap(name: str) -> str:
    return name if len(name) <= 64 else f"{name[:55].rstrip('-')}-{_hash(name)}"


def declared_project(project_id: str) -> Project:
    """Read an id that a client gives: a hashed one names a repository, any other itself."""
    project_id = project_id.strip()
    if HASHED_ID.fullmatch(project_id.lower()):
        return Project(project_id.lower(), None)
    if not _slug(project_id) or _HASHED_NAMESPACE.fullmatch(namespace(project_id)):
        raise RemnicError(f"{project_id!r} is not a project id, such as origin:1e4128db.")
    return Project(project_id, project_id)


def is_project_namespace(name: str) -> bool:
    return bool(re.fullmatch(r"project-[a-z0-9._-]{1,56}", name))


def agree(project: Project, space: Space) -> bool:
    """Tell whether the space's namespace is the one that its project and branch lead to."""
    hashed = HASHED_ID.fullmatch(project.id)
    if hashed and project.name and _hashed_project(hashed[1], project.name) != project:
        return False
    if space.branch:
        return space.namespace == namespace(project.id, space.branch)
    return space.namespace.startswith(namespace(project.id)[:40])
