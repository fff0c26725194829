"""How to reach a model, as the connectors describe it and distilling runs it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class ModelCall(NamedTuple):
    """A program that reads a request on stdin and prints the reply."""

    command: Sequence[str]
    settings: Mapping[str, str] = {}
    """Environment variables that it is given."""
    inherits: Sequence[str] = ()
    """The names of variables that the user's own config asks for, such as a provider's key."""
