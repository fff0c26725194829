"""After a tool call: recall for its error, its files or its diff."""

from collections.abc import Sequence

from remnic.events import ToolRan
from remnic.patterns import regex
from remnic.recall.failures import fixes_for
from remnic.recall.query import MAX_QUERY_CHARS, MOST_UNASKED
from remnic.recall.review import asks_for_review
from remnic.recall.search import about_files, search
from remnic.registry import digest_of
from remnic.session.audience import Audience
from remnic.text.diffs import parse_diff
from remnic.text.display import shorten
from remnic.turns import live
from remnic.turns.turn import Step

_SHOWS_DIFFS = regex(r"\b(?:git|gh|glab|jj|diff|patch)\b")
_MOST_FILES = 200


def on_tool(audience: Audience, call: ToolRan, steps: Sequence[Step]) -> None:
    workspace = audience.workspace
    own = [step for step in steps if step.site and step.site.project == workspace.scope.project]
    # A command that also looked at another repository has no step: its output may be that one's.
    outcomes = {step.kind for step in own if call.command} & {"command", "failure"}
    if "failure" in outcomes and (
        found := fixes_for(workspace, call.output, is_failure=call.failed)
    ):
        reasons = {memory.id: "quotes the error" for memory in found}
        audience.show(found, "failure", reasons=reasons, about="about this error")
    if not workspace.config.on_file_access:
        return
    may_be_a_diff = outcomes and _SHOWS_DIFFS.search(call.command)
    diffed = parse_diff(call.output[:200_000]).files if may_be_a_diff else []
    if diffed and _is_reviewing(audience):
        hits = search(
            workspace, call.output[:MAX_QUERY_CHARS], limit=MOST_UNASKED, unasked=True
        ).hits
        reasons = {hit.memory.id: hit.reason() for hit in hits}
        audience.show(
            [hit.memory for hit in hits], "diff", reasons=reasons, about="about this diff"
        )
    else:
        _for_files(audience, [*diffed, *(s.text for s in own if s.kind in ("read", "edit"))])


def _is_reviewing(audience: Audience) -> bool:
    """An agent also looks at its own diff, before every commit."""
    turn = live.load(audience.workspace, audience.event.session).open_turn
    return bool(turn and asks_for_review(turn.request, audience.workspace.embedder()))


def _for_files(audience: Audience, touched: list[str]) -> None:
    seen = audience.seen() if touched else set()
    # Hashes, so that a purged project leaves no file name behind.
    paths = {digest_of(path): path for path in touched[:_MOST_FILES] if digest_of(path) not in seen}
    if not paths:
        return
    hits = about_files(audience.workspace, list(paths.values()), MOST_UNASKED + min(len(seen), 40))
    if memories := [hit.memory for hit in hits if hit.memory.id not in seen][:MOST_UNASKED]:
        names = shorten(", ".join(paths.values()), 120)
        reasons = {memory.id: f"refers to {names}" for memory in memories}
        covering = list(paths) if len(paths) == 1 else []  # of several, some have had no place
        audience.show(memories, "file", reasons=reasons, about=f"about {names}", covering=covering)
