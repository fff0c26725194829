"""The last step of `init`: say what there is to start from, and bring it in if the user agrees."""

import shlex
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import typer

from remnic.cli.import_export import import_memories
from remnic.cli.invocation import Invocation, tell
from remnic.cli.learn import learn
from remnic.connectors import claude_code
from remnic.connectors.clients import past_sessions
from remnic.errors import RemnicError
from remnic.scope.checkout import Checkout, checkout_holding
from remnic.text.display import count
from remnic.transfer.claude_memory import folder_of_slug
from remnic.turns.placing import Home, Placer, UnplacedError


@dataclass(frozen=True)
class Offer:
    found: str
    question: str
    steps: list[tuple[list[object], Callable[[], None]]]
    """Each command as the user would type it, and the same as a function."""


def offer_first_memories(run: Invocation, *, may_ask: bool) -> None:
    offers = _offers(replace(run, as_json=False))
    for offer in offers:
        tell(offer.found)
        if may_ask and typer.confirm(offer.question, True, err=True):
            for _, step in offer.steps:
                try:
                    with redirect_stdout(sys.stderr):  # stdout is for the checks
                        step()
                except RemnicError as error:
                    tell(str(error))
        else:
            tell(*(f"  {shlex.join(['remnic', *map(str, words)])}" for words, _ in offer.steps))


def _offers(run: Invocation) -> list[Offer]:
    workspace, offers = run.workspace(), []
    placer, places = Placer(workspace), list[Home]()
    for transcript in past_sessions():
        with suppress(UnplacedError):
            place = placer.place(transcript)
            if place.workspace.scope.enabled and not transcript.unreadable:
                places.append(place)
    if places:
        by_project = Counter(str(place.project) for place in places).most_common()
        offers.append(
            Offer(
                "Found past sessions of Claude Code and Codex:"
                + "".join(f"\n  {number:>5,} in {project}" for project, number in by_project),
                "Read them, and keep short notes on this machine?",
                [
                    (
                        ["learn", "--sessions", "--all"],
                        partial(learn, run, sessions=True, everywhere=True),
                    )
                ],
            )
        )
    if memories := _claudes_memories():
        owners = count(len(memories), "repository", "repositories")
        offers.append(
            Offer(
                f"Found Claude Code's own memories of {owners}.",
                "Import them, private until you keep them?",
                [
                    (
                        ["-C", root, "import", folder],
                        partial(import_memories, _at(run, root), folder),
                    )
                    for folder, root in memories.items()
                ],
            )
        )
    checkouts = [workspace.checkout, *(place.workspace.checkout for place in places)]
    roots = {c.project: c.root for c in reversed(checkouts) if c and c.commit}
    if roots:
        offers.append(
            Offer(
                f"Found the git history of {', '.join(map(str, roots))}.",
                "Learn from the commits that explain something?",
                [
                    (["-C", root, "learn"], partial(learn, _at(run, root)))
                    for root in roots.values()
                ],
            )
        )
    return offers


def _at(run: Invocation, folder: Path) -> Invocation:
    return replace(run, given_folder=folder)


def _claudes_memories() -> dict[Path, Path]:
    """Map each memory folder to the repository that it is of."""
    found = {}
    for folder in sorted(claude_code.CLIENT.folder().glob("projects/*/memory")):
        owner = folder_of_slug(folder.parent.name) if any(folder.glob("*.md")) else None
        checkout: Checkout | None = checkout_holding(owner) if owner else None
        if checkout:
            found[folder] = checkout.root
    return found
