"""Notes: what a turn was asked and how it ended. Hooks and transcripts both come through here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from remnic import registry
from remnic.capture.nudge import may_be_lasting
from remnic.capture.requests import fact_to_remember
from remnic.memory import Memory, Space, changed, space_fields, space_of
from remnic.scope.rules import write_space
from remnic.sources import FINDING, NOTES
from remnic.store.protocol import Selection, Store
from remnic.text.display import both_ends, one_line
from remnic.text.everyday import telling_terms
from remnic.text.masking import mask_secrets
from remnic.text.terms import terms
from remnic.workspace import Workspace
from remnic.writing.gate import admit, write
from remnic.writing.refs import with_refs
from remnic.writing.saving import same_text

WORK = "work"
LONGEST_ASK, LONGEST_ANSWER = 500, 1000
MOST_KEPT = {WORK: 2000, FINDING: 1000}
"""In one namespace. The kinds are counted apart, so that questions never push out work."""
_LONGEST_NOTE, _MOST_FILES = 3000, 20
_READ_CHARS = 100_000
_TERMS_OF_AN_ANSWER = 4
_TERMS_OF_A_FOLLOW_UP, _LONGEST_FOLLOW_UP = 5, 300
_FOLLOWS_WITHIN = timedelta(hours=1)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK_TARGET = re.compile(r"(?<=\])\(/[^()\s]{1,500}\)")
_ASK = re.compile(r"Asked: (.*?)(?: Done: | Answered: | Not finished|$)")


@dataclass(frozen=True, kw_only=True)
class Work:
    """What a note needs to know of a turn."""

    session: str
    turn_key: object
    """Tells the turn from the session's others."""
    ended: float
    asked: str
    context: str = ""
    """The request before it, which says what "yes, go ahead" is about."""
    answer: str | None
    """None if the turn was cut off."""
    files: Sequence[str] = ()


def gist(text: str, longest: int) -> str:
    # Masked before it is cut: half a secret no longer looks like one.
    masked, _ = mask_secrets(text[:_READ_CHARS])
    prose = _LINK_TARGET.sub("", _CODE_BLOCK.sub(_short_code, masked)).replace("**", "")
    text = both_ends(one_line(prose), longest)
    return text if not text or text[-1] in ".!?…\u3002" else f"{text}."


def _short_code(block: re.Match[str]) -> str:
    """A short block is mostly a command or an error, which is worth keeping."""
    code = block[0].strip("`").partition("\n")[2].strip()
    return f"`{code}`" if 0 < len(code) <= 120 else " "


def in_context(asked: str, context: str) -> str:
    names_its_subject = any(len(term) > 1 for term in telling_terms(asked))  # "1" and "b" do not
    return asked if names_its_subject else " / ".join(filter(None, [context, asked]))


def ask_of(note: Memory) -> str:
    return found[1] if (found := _ASK.match(note.content)) else ""


def note_id(session: str, turn_key: object) -> str:
    return registry.digest_of(session, turn_key)


def note_for(home: Workspace, work: Work, previous: Memory | None) -> Memory | None:
    """Return a new note, or the session's `previous` one with a follow-up joined to it."""
    answer = gist(work.answer or "", LONGEST_ANSWER)
    ended = datetime.fromtimestamp(int(work.ended), UTC)
    is_finding = not work.files and _answers_something(work, answer)
    here = home.scope.branch, write_space(home.scope)
    is_here = previous and (previous.branch, space_of(previous)) == here
    if previous and is_here and not is_finding and _is_trivial(work, answer, previous, ended):
        return replace(
            previous,
            content=f"{previous.content}\nThen: {work.asked} {answer}".rstrip(),
            entity_refs=tuple(dict.fromkeys([*previous.entity_refs, *work.files[:_MOST_FILES]])),
        )
    if not (work.files or is_finding):
        return None
    asked = in_context(work.asked, work.context)
    ending = answer and f"{'Answered' if is_finding else 'Done'}: {answer}"
    if work.answer is None:
        ending = "Not finished: the turn has no closing answer."
    return Memory(
        id=note_id(work.session, work.turn_key),
        content=" ".join(filter(None, [asked and f"Asked: {asked}", ending])) or "Changed files.",
        category=FINDING if is_finding else WORK,
        entity_refs=tuple(work.files[:_MOST_FILES]),
        source="session",
        session=work.session,
        author=home.checkout.author if home.checkout else None,
        branch=home.scope.branch,
        created_at=ended,
        updated_at=ended,
        **space_fields(write_space(home.scope)),
    )


def is_a_rule(asked: str) -> bool:
    return may_be_lasting(asked) and not (asked.endswith("?") or fact_to_remember(asked))


def _answers_something(work: Work, answer: str) -> bool:
    if is_a_rule(work.asked):
        return True  # "never push to origin" deserves a note, though "Understood." says nothing
    if not work.asked or fact_to_remember(work.asked):
        return False
    asked = telling_terms(work.asked)
    is_about_something = asked or (work.context and len(answer) > _LONGEST_FOLLOW_UP)
    return bool(is_about_something) and len(telling_terms(answer) - asked) >= _TERMS_OF_AN_ANSWER


def _is_trivial(work: Work, answer: str, previous: Memory, ended: datetime) -> bool:
    """A wrong guess loses nothing: the follow-up's words are kept whole in the earlier note."""
    asked = telling_terms(work.asked)
    if work.files:
        is_small = set(work.files) <= set(previous.entity_refs) or not asked
        fits = is_small and previous.category == WORK
    else:
        fits = bool(terms(work.asked) and telling_terms(answer)) and not fact_to_remember(
            work.asked
        )
    return (
        fits
        and work.answer is not None
        and len(asked) <= _TERMS_OF_A_FOLLOW_UP
        and len(answer) <= _LONGEST_FOLLOW_UP
        and not may_be_lasting(work.asked)
        and len(previous.content) < _LONGEST_NOTE
        and ended - previous.created_at < _FOLLOWS_WITHIN
    )


def leave_note(home: Workspace, work: Work) -> Memory | None:
    """Write the turn's note, over any that it got while it seemed cut off. Return a new one."""
    space, store = write_space(home.scope), home.stores.local
    own_id = note_id(work.session, work.turn_key)
    since = datetime.fromtimestamp(work.ended, UTC) - _FOLLOWS_WITHIN
    with store.transaction(space):
        withdraw_note(store, own_id)
        if store.get([own_id]) or store.records(registry.PURGED, own_id):
            return None  # the user has forgotten, purged or kept it
        recent = store.select(space, Selection(sources=NOTES, since=since))
        previous = next((note for note in recent if note.session == work.session), None)
        if previous and previous.status != "active":  # its words must not come back
            previous, work = None, replace(work, context="")
        if not (note := note_for(home, work, previous)):
            return None
        if note.id != own_id:
            note = changed(note)
        elif home.checkout and home.checkout.commit:
            note = replace(note, commit=home.checkout.commit[:12])
        admitted = admit(with_refs(home, note))
        if twin := same_text(store, admitted.memory):
            withdraw_note(store, twin.id)
        write(store, [admitted])
        store.set_record(registry.NOTED, registry.digest_of(work.session), {})
        if home.checkout:
            registry.record_folder(store, home.checkout)
        drop_oldest(store, space)
    return admitted.memory if note.id == own_id else None


def withdraw_note(store: Store, id_: str) -> None:
    if any(note.status == "active" and note.source in NOTES for note in store.get([id_])):
        store.erase([id_])


def drop_oldest(store: Store, space: Space) -> None:
    for category, most in MOST_KEPT.items():
        kind = Selection(statuses=("active",), sources=NOTES, categories=(category,))
        if (excess := store.count(space, kind) - most) > 0:
            # Notes without a session are from a release that promised to keep them.
            oldest = islice(store.select(space, kind, newest_first=False), excess)
            store.erase([note.id for note in oldest if note.session])
