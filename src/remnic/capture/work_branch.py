"""Decide which branch a turn's work belongs to."""

from contextlib import suppress

from remnic import git
from remnic.capture.turns import Turn
from remnic.scope.checkout import Checkout


def branch_of_work(turn: Turn, default: str | None, checkout: Checkout | None = None) -> str | None:
    """Return the branch last worked on. With branch scope, None where a note could leak."""
    worked = [step.branch for step in turn.own_steps] or [turn.branch]
    if checkout and checkout.branch and set(worked) != {checkout.branch}:
        with suppress(git.GitError):
            former = git.former_names(checkout.root, checkout.branch)
            worked = [checkout.branch if branch in former else branch for branch in worked]
    if not turn.branch_scope:
        return next(filter(None, reversed(worked)), turn.branch)
    # A note tells of the whole turn. A branch may hear of the one it came from, and of no other.
    origins = {
        default,
        *(step.forked_from for step in turn.steps if step.branch in worked),
    }
    apart = set(worked) - (origins - {None})
    if not apart:
        return worked[-1] if len(set(worked)) == 1 else None
    return apart.pop() if len(apart) == 1 else None
