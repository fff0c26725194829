"""What the store knows about projects: who owns an id, which are linked, where they were seen."""

import hashlib
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from remnic.decoding import storable
from remnic.errors import RemnicError, StoreError
from remnic.memory import Space
from remnic.scope import names
from remnic.scope.checkout import Checkout, find_checkout
from remnic.scope.names import Project
from remnic.scope.origins import canonical_origin
from remnic.scope.rules import Scope, project_in
from remnic.store.routing import Stores
from remnic.store.sql import Store

LINKS = "link"
FOLDERS = "folder"
CONTEXTS = "context"
PURGED = "purged"
"""The ids of purged memories, so that nothing makes them again."""
PROJECTS_PURGED = "project-purged"
"""When, by `fingerprint`. Sessions from before that are not learned again."""
NOTED = "noted"
"""The sessions that hooks have noted, by `digest_of` their id, so that none is replayed twice."""
CLIENTS = "client"
"""Each session's, under the same keys."""
REPLAYED = "replayed"
"""What `learn --sessions` made of each session, under the same keys."""
IMPORTED = "imported"
"""What was made of each Markdown file, under keys that start with its project's `fingerprint`."""
SYNC_LEDGERS = "sync-ledger"
"""The ids that sync has offered of each project, under keys that start with its `fingerprint`."""
SYNC_ROUNDS = "sync-round"
"""The last sync of each project through each folder."""
SYNC_KEPT = "sync-kept"
_UNCAPPED_PREFIX = 40


def key_of(project: Project) -> str:
    return f"{project.id} {project.name or ''}"


def log_key(scope: Scope) -> str:
    """Return what `sessions.db` files the scope's log and prompts under."""
    project = project_in(scope)
    return key_of(project) if project and scope.project_scope else "default"


@lru_cache(maxsize=1024)
def fingerprint(space: Space) -> str:
    """Tell a space's project from every other, without naming it."""
    project = names.project_of(space)
    return digest_of(key_of(project) if project else space.namespace)


def digest_of(*parts: object) -> str:
    """Return an id that is the same whenever and wherever it is made from the same parts."""
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:12]


def spaces_of(stores: Stores, project: Project) -> list[Space]:
    """Return the project's own space and its branches', as far as they hold memories."""
    prefix = names.namespace(project.id)[:_UNCAPPED_PREFIX]
    found = (space for store in stores.holding(project.space()) for space in store.spaces(prefix))
    return [space for space in dict.fromkeys(found) if project.holds(space)]


def identify(stores: Stores, project: Project) -> Project:
    """Give a project that is known only by its id the name of the one that has that id."""
    if project.name:
        return project
    owners = {space.project for space in stores.spaces(names.namespace(project.id))} - {None}
    if len(owners) > 1:
        raise RemnicError(
            f"Two projects have the id {project.id}.", fix="Give a folder or an origin URL instead."
        )
    return Project(project.id, owners.pop()) if owners else project


def named_project(stores: Stores, text: str) -> Project:
    """Read a project's id, origin URL, clone's folder, or name in `remnic projects`."""
    text = text.strip()
    if names.HASHED_ID.fullmatch(text.lower()) or text.startswith("tag:"):
        return identify(stores, names.declared_project(text))
    if text.startswith("root:/"):
        return names.root_project(text.removeprefix("root:"))
    for space in stores.spaces():
        if space.project == text and (project := names.project_of(space)):
            return project
    if os.path.exists(f"{text}/.git") and (checkout := find_checkout(Path(text))):
        return checkout.project
    # A name starts with its host, so `acme/api` is a slip.
    if not re.match(r"(?:[^/]*:|[^/.]+\.[^/]+/|/)./?.", text):
        raise RemnicError(
            f"{text!r} names no project.",
            fix="Give an origin URL, or an id or name from `remnic projects`.",
        )
    return names.origin_project(canonical_origin(text))


def labels(project_id: str, branch: str | None) -> tuple[str, str]:
    """Return a namespace as Remnic writes it, and as an import from upstream has it."""
    namespace = names.namespace(project_id, branch)
    return namespace, names.upstream_label(namespace)


def claim(store: Store, project: Project, branch: str | None, known_as: str) -> None:
    """Hand the spaces known only by the id `known_as` to the first project and branch with it."""
    if _claims(store, project, branch, known_as):
        with (
            suppress(StoreError),
            store.transaction(),
        ):  # busy or read-only: the next request does it
            for old, new in _claims(store, project, branch, known_as):  # again, under the lock
                store.relabel(old, new)


def _claims(
    store: Store, project: Project, branch: str | None, known_as: str
) -> list[tuple[Space, Space]]:
    owners = {
        label: project.space(name) for name in (branch, None) for label in labels(known_as, name)
    }
    claims = []
    for space in store.spaces(names.namespace(known_as)[:_UNCAPPED_PREFIX]):
        if space.project not in (None, project.name):
            continue
        if space.namespace in owners and space.branch in (None, branch):
            claims.append((space, owners[space.namespace]))
        elif names.project_of(space) == Project(project.id, None):
            claims.append((space, space._replace(project=project.name)))
    return [(old, new) for old, new in claims if old != new]


def linked_to(store: Store, project: Project) -> tuple[Project, ...]:
    """Return every other project that links reach from `project`."""
    pairs = [{Project(*end) for end in pair} for pair in store.records(LINKS).values()]
    group = {project}
    while reached := {end for pair in pairs if pair & group for end in pair} - group:
        group |= reached
    return tuple(sorted(group - {project}, key=key_of))


def folders_of(store: Store, project: Project) -> list[Path]:
    """Return the folders in which memories of the project were written."""
    return [
        Path(folder)
        for folder, seen in store.records(FOLDERS).items()
        if any(Project(*entry["project"]) == project for entry in seen)
    ]


def record_folder(
    store: Store, checkout: Checkout, former: tuple[Project, str | None] | None = None
) -> None:
    """Record that the folder's project, or a former one, has memories, to notice a new origin."""
    folder = storable(str(checkout.main_root))
    project, commit = former or (checkout.project, checkout.commit)
    seen = store.records(FOLDERS, folder).get(folder, [])
    if not any(Project(*entry["project"]) == project for entry in seen):
        with suppress(StoreError):  # the memory itself is saved, and must be reported so
            store.set_record(FOLDERS, folder, [*seen, {"project": project, "commit": commit}])


def record_client(store: Store, session: str, client: str) -> None:
    if not store.records(CLIENTS, key := digest_of(session)):
        store.set_record(CLIENTS, key, client)


def sync_folders_with(store: Store, ids: Collection[str]) -> list[str]:
    """Return the folders through which any of the memories may have been offered."""
    projects = {
        key.split()[0]
        for key, ledger in store.records(SYNC_LEDGERS).items()
        if any(id_ in ledger["held"] or id_ in ledger["gone"] for id_ in ids)
    }
    rounds = store.records(SYNC_ROUNDS).values()
    return sorted({last["folder"] for last in rounds if last["project"] in projects})


def with_linked(store: Store, project: str) -> set[str]:
    """Return a project's fingerprint, and those of the projects that are linked to it."""
    ends = (Project(*end) for pair in store.records(LINKS).values() for end in pair)
    linked = next(
        (linked_to(store, end) for end in ends if fingerprint(end.space()) == project), ()
    )
    return {project, *(fingerprint(other.space()) for other in linked)}
