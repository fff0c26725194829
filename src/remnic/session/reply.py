"""What comes of one event."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from remnic.capture.notices import line_about
from remnic.memory import Memory
from remnic.recall.block import inert


@dataclass
class Reply:
    blocks: list[str] = field(default_factory=list)
    """For the agent: framed memories."""
    shown: list[Memory] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """For the agent: Remnic's own words, which reach it even if recall fails."""
    saved: list[Memory] = field(default_factory=list)
    """For the user: what to tell them was saved."""
    faults: list[Exception] = field(default_factory=list)
    """What went wrong on the way, for the log that `doctor` reads."""
    lacks_vectors: bool = False
    chore: Callable[[], object] | None = None
    """Work that need not hold up the answer, for a daemon to do after this one."""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [*self.blocks, *map(inert, self.remarks)]))

    @property
    def for_the_user(self) -> str:
        return line_about(self.saved) if self.saved else ""

    @contextmanager
    def optional(self) -> Iterator[None]:
        """Log a failure and go on, so that it costs nothing that does not depend on it."""
        try:
            yield
        except Exception as error:
            self.faults.append(error)
