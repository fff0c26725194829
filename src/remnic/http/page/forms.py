"""One memory's page, and every form that changes something."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import ImmutableMultiDict

from remnic.decoding import text_of
from remnic.errors import ConflictError, RemnicError
from remnic.http.page.fields import fields_of, is_retyped, typed_into, version_of
from remnic.http.page.library import Library, Opened
from remnic.http.page.notices import Change, Notice, notices_of
from remnic.http.page.rendering import memory_url, project_url, render, render_with_notice
from remnic.memory import Json, Memory, space_of
from remnic.projects import branches
from remnic.recall.freshness import freshened
from remnic.recall.rules import standing_rules
from remnic.store.sql import Store
from remnic.text import display
from remnic.workspace import Workspace
from remnic.writing import editing

Fields = Mapping[str, str]
Action = Literal["keep", "forget", "restore"]
Act = Callable[[Workspace, Store, Memory], Memory]
_ACTS: dict[str, tuple[str, Act]] = {
    "keep": ("Kept", editing.keep),
    "forget": ("Forgotten", lambda _, store, memory: editing.forget(store, memory)),
    "restore": ("Restored", lambda _, store, memory: editing.restore(store, memory)),
}

router = APIRouter()


async def _form(request: Request) -> ImmutableMultiDict[str, str]:
    return ImmutableMultiDict(parse_qsl(text_of(await request.body()), keep_blank_values=True))


Form = Annotated[ImmutableMultiDict[str, str], Depends(_form)]


def _answer(request: Request, form: Form, act: Callable[[], Notice], go_to: str = "/") -> Response:
    back = form.get("back", "")
    is_ours = back.startswith(("/project?", "/log?", "/memory/"))
    try:
        return notices_of(request).after((request.url.path, form), act, back if is_ours else go_to)
    except _NotSavedError as error:
        return error.page


def _open(library: Library, memory_id: str) -> tuple[Workspace, Store, Memory]:
    store, memory = library.anywhere().find(memory_id, anywhere=True)
    return library.workspace(space_of(memory)), store, memory


def _for_each(library: Library, ids: Sequence[str], verb: str, act: Act) -> Notice:
    changes, refusals = [], []
    for memory_id in dict.fromkeys(ids):
        try:
            workspace, store, before = _open(library, memory_id)
            act(workspace, store, before)
            if (after := _open(library, memory_id)[2]) != before:
                changes.append(Change(before, after))
        except RemnicError as error:
            refusals.append(str(error))
    if not changes:
        return Notice("Nothing changed." if ids else "Nothing was selected.", [], refusals)
    what = display.shorten(display.one_line(changes[0].after.content[:400]), 60)
    what = f"“{what}”" if len(changes) == 1 else f"{display.memories(len(changes))}."
    return Notice(f"{verb}: {what}", changes, refusals)


class _NotSavedError(Exception):
    """Holds the page that gives the user their typing back."""

    def __init__(self, library: Library, memory_id: str, form: Fields, cause: RemnicError) -> None:
        workspace, _, memory = _open(library, memory_id)
        is_conflict = isinstance(cause, ConflictError)
        values = _about(workspace, memory)
        values.update(fields=typed_into(memory, form), error=str(cause), is_conflict=is_conflict)
        self.page = render("memory.html", 409 if is_conflict else 400, **values)


def _save_cards(library: Library, form: Form) -> tuple[dict[str, Change], list[str]]:
    """Save whatever was typed in a list, whichever of its buttons was pressed."""
    changes, remarks, failures = {}, [], []
    for name, text in form.items():
        memory_id = name.removeprefix("text-")
        typed = {"content": text, "version": form.get(f"version-{memory_id}", "")}
        if name != memory_id and is_retyped(text, typed["version"]):
            workspace, store, before = _open(library, memory_id)
            try:
                after, said = _save(workspace, store, before, typed)
            except RemnicError as error:
                failures.append(_NotSavedError(library, memory_id, typed, error))
            else:
                changes[memory_id] = Change(before, after)
                remarks += said
    if failures:
        raise failures[0]
    return changes, list(dict.fromkeys(remarks))


@router.post("/memories/{action}")
def change_in_a_list(
    request: Request, library: Opened, action: Literal["edit", Action], form: Form
) -> Response:
    """A card's own button sends `only`. The others are for the cards that are ticked."""

    def as_it_was_shown(then: Act, edited: Container[str]) -> Act:
        def act(workspace: Workspace, store: Store, memory: Memory) -> Memory:
            shown = form.get(f"version-{memory.id}", version_of(memory))
            if memory.id not in edited and shown != version_of(memory):
                raise ConflictError(f"Memory {memory.id} was changed meanwhile. Look at it again.")
            return then(workspace, store, memory)

        return act

    def act() -> Notice:
        edits, said = _save_cards(library, form)
        ticked, only = form.getlist("id"), form.getlist("only")
        done = Notice("" if said else "Nothing changed.")
        if action != "edit":
            verb, then = _ACTS[action]
            done = _for_each(library, only or ticked, verb, as_it_was_shown(then, edits))
        for before, after in done.changes:
            edits[after.id] = Change(edits[after.id].before if after.id in edits else before, after)
        text = " ".join([*said, done.text]).strip()
        return Notice(text, list(edits.values()), done.refusals, ticked if only else [])

    return _answer(request, form, act)


@router.post("/undo")
def undo(request: Request, library: Opened, form: Form) -> Response:
    def take_back() -> Notice:
        if not (done := notices_of(request).get(form.get("notice", ""))):
            return Notice("That is too long ago to be undone.")
        changes = {change.after.id: change for change in done.changes}

        def act(workspace: Workspace, store: Store, memory: Memory) -> Memory:
            before, after = changes[memory.id]
            return editing.undo(workspace, store, after, before)

        undone = _for_each(library, list(changes), "Undone", act)
        return Notice(undone.text, refusals=undone.refusals)

    return _answer(request, form, take_back)


@router.post("/promote")
def promote(request: Request, library: Opened, form: Form) -> Response:
    space, branch = library.spaces(form.get("key", ""))[0], form.get("branch", "")

    def act() -> Notice:
        promoted = branches.promote(library.workspace(space), branch)
        there = f" {promoted.duplicates:,} more were there already." if promoted.duplicates else ""
        return Notice(
            f"Moved {display.memories(promoted.moved)} of {branch} to the project.{there}"
        )

    return _answer(request, form, act, project_url(space))


def _about(workspace: Workspace, memory: Memory) -> Json:
    return {
        "workspace": workspace,
        "space": space_of(memory),
        "memory": next(freshened(workspace, [memory])),
        "stored": fields_of(memory),
        "fields": fields_of(memory),
        "version": version_of(memory),
        "history": editing.history(workspace, memory),
        "rules": standing_rules(workspace) if memory.always else None,
        "error": "",
        "is_conflict": False,
    }


@router.get("/memory/{memory_id}")
def memory_page(request: Request, library: Opened, memory_id: str) -> Response:
    workspace, _, memory = _open(library, memory_id)
    return render_with_notice(request, "memory.html", **_about(workspace, memory))


@router.post("/memory/{memory_id}/{action}")
def change(
    request: Request, library: Opened, memory_id: str, action: Literal["edit", Action], form: Form
) -> Response:
    """Every button saves what was typed, too."""

    def act() -> Notice:
        workspace, store, before = _open(library, memory_id)
        try:
            edited, said = _save(workspace, store, before, form)
            if action != "edit":
                verb, then = _ACTS[action]
                then(workspace, store, edited)
                said.append(f"{verb}.")
        except RemnicError as error:
            raise _NotSavedError(library, memory_id, form, error) from None
        after = _open(library, memory_id)[2]
        changes = [Change(before, after)] if after != before else []
        return Notice(" ".join(said) or "Nothing changed.", changes)

    return _answer(request, form, act, memory_url(memory_id))


def _save(
    workspace: Workspace, store: Store, memory: Memory, form: Fields
) -> tuple[Memory, list[str]]:
    """Return the memory as saved, and what to tell the user."""
    stored = fields_of(memory)
    new = {name: text for name, text in typed_into(memory, form).items() if text != stored[name]}
    if not new:
        return memory, []
    if form.get("version", version_of(memory)) != version_of(memory):
        raise ConflictError("This memory was changed after you opened it, so nothing was saved.")
    lists = {name: new[name].splitlines() for name in ("refs", "tags", "when") if name in new}
    edited = editing.edit(
        workspace,
        store,
        memory,
        content=new.get("content"),
        category=new.get("category"),
        refs=lists.get("refs"),
        tags=lists.get("tags"),
        when=lists.get("when"),
        always=bool(new["always"]) if "always" in new else None,
        only_if_unchanged=True,
    )
    saved = "Saved, with secrets masked." if edited.masked else "Saved."
    return edited.memory, [saved, *editing.sharing_remarks(memory, edited.memory)]
