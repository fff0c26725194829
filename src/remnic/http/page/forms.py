"""One memory's page, and every form that changes something."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import ImmutableMultiDict

from remnic.decoding import text_of
from remnic.errors import ConflictError, RemnicError
from remnic.http.page.fields import fields_of, typed_into, version_of
from remnic.http.page.library import Library, Opened
from remnic.http.page.notices import Change, Notice, notices_of
from remnic.http.page.rendering import memory_url, project_url, render, render_with_notice
from remnic.memory import Json, Memory, space_of
from remnic.projects import branches
from remnic.recall.freshness import freshened
from remnic.recall.rules import standing_rules
from remnic.store.protocol import Store
from remnic.text import display
from remnic.workspace import Workspace
from remnic.writing import editing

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
    return notices_of(request).after((request.url.path, form), act, back if is_ours else go_to)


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


@router.post("/memories/{action}")
def change_several(request: Request, library: Opened, action: Action, form: Form) -> Response:
    return _answer(request, form, lambda: _for_each(library, form.getlist("id"), *_ACTS[action]))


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
        edited, is_masked = _save(workspace, store, before, form)
        said = ["Saved, with secrets masked." if is_masked else "Saved."]
        if action != "edit":
            verb, then = _ACTS[action]
            then(workspace, store, edited)
            said = [*said, f"{verb}."] if edited != before else [f"{verb}."]
        after = _open(library, memory_id)[2]
        return Notice(" ".join(said), [Change(before, after)] if after != before else [])

    try:
        return _answer(request, form, act, memory_url(memory_id))
    except RemnicError as error:
        workspace, _, memory = _open(library, memory_id)
        is_conflict = isinstance(error, ConflictError)
        values = _about(workspace, memory)
        values.update(fields=typed_into(memory, form), error=str(error), is_conflict=is_conflict)
        return render("memory.html", 409 if is_conflict else 400, **values)


def _save(workspace: Workspace, store: Store, memory: Memory, form: Form) -> tuple[Memory, bool]:
    """Return the memory as saved, and whether anything was masked."""
    stored = fields_of(memory)
    new = {name: text for name, text in typed_into(memory, form).items() if text != stored[name]}
    if not new:
        return memory, False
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
    return edited.memory, bool(edited.masked)
