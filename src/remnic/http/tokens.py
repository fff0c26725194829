"""Bearer tokens. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from remnic.dates import format_time, now
from remnic.errors import RemnicError
from remnic.memory import Json, Space
from remnic.scope.names import Project
from remnic.store.sql import Store

_TOKENS = "token"
_LOCK = Space("tokens")


@dataclass(frozen=True)
class Token:
    digest: str
    name: str
    projects: tuple[Project, ...]
    """Empty for a token that reaches every project."""
    read_only: bool
    created: str

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "projects": [project.id for project in self.projects],
            "readOnly": self.read_only,
            "createdAt": self.created,
        }


def digest_of(secret: str) -> str:
    """A token has 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(
    store: Store, name: str, projects: Sequence[Project], read_only: bool
) -> tuple[str, Token]:
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name):
        raise RemnicError(
            "A token's name is up to 64 letters, digits, spaces and the signs . @ _ -"
        )
    secret = f"remnic_{secrets.token_hex(24)}"
    record = {
        "name": name,
        "projects": projects,
        "readOnly": read_only,
        "created": format_time(now()),
    }
    with store.transaction(_LOCK):
        if any(token.name == name for token in listed(store)):
            raise RemnicError(
                f"There is a token named {name}.", fix="Revoke it, or choose another name."
            )
        store.set_record(_TOKENS, digest_of(secret), record)
    return secret, _token(digest_of(secret), record)


def listed(store: Store) -> list[Token]:
    return sorted((_token(*item) for item in store.records(_TOKENS).items()), key=lambda t: t.name)


def find(store: Store, secret: str) -> Token | None:
    return next((_token(*item) for item in store.records(_TOKENS, digest_of(secret)).items()), None)


def revoke(store: Store, name: str) -> None:
    token = next((token for token in listed(store) if token.name == name), None)
    if token is None:
        raise RemnicError(f"There is no token named {name}.", fix="`remnic token list` shows them.")
    store.set_record(_TOKENS, token.digest, None)


def _token(digest: str, record: Json) -> Token:
    projects = tuple(Project(*project) for project in record["projects"])
    return Token(digest, record["name"], projects, record["readOnly"], record["created"])
