"""What comes of one event."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Reply:
    context: str = ""
    """For the agent."""
    faults: list[Exception] = field(default_factory=list)
    """What went wrong on the way, for the log that `doctor` reads."""
    lacks_vectors: bool = False
    chore: Callable[[], None] | None = None
    """Work that makes later answers faster or better, for a daemon to do after this one."""
