"""The pages and their forms."""

from importlib.resources import files
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from remnic.decoding import text_of
from remnic.errors import RemnicError
from remnic.http.page.library import Library, key_of
from remnic.memory import Memory, Space, space_of
from remnic.projects import branches
from remnic.recall import asked
from remnic.recall.freshness import freshened
from remnic.recall.listing import Filters, listing
from remnic.scope.names import project_of
from remnic.session.log import recent_entries
from remnic.text import display
from remnic.workspace import Workspace
from remnic.writing import editing

_PAGE_SIZE = 50
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:;"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

router = APIRouter()


def _project_url(space: Space, path: str = "/project", **query: object) -> str:
    return f"{path}?" + urlencode({"key": key_of(space), **{k: v for k, v in query.items() if v}})


def _memory_url(memory_id: str) -> str:
    return f"/memory/{quote(memory_id)}"


_templates = Environment(
    loader=PackageLoader("remnic.http.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "project_url": _project_url,
    "memory_url": _memory_url,
    "key_of": key_of,
    "space_of": space_of,
    "title_of": lambda space: str(project_of(space) or space.namespace),
    "display": display,
}


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status, _HEADERS)


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl(text_of(await request.body()), keep_blank_values=True))


Opened = Annotated[Library, Depends(_library)]
Form = Annotated[dict[str, str], Depends(_form)]
View = Literal["active", "stale", "superseded", "forgotten"]


@router.get("/style.css")
def style() -> Response:
    return Response(
        files("remnic.http.page").joinpath("style.css").read_bytes(), media_type="text/css"
    )


@router.get("/")
def index(library: Opened) -> Response:
    return render("index.html", overviews=library.overviews())


@router.get("/project")
def project(
    library: Opened,
    key: str,
    q: str = "",
    view: View = "active",
    namespace: str = "",
    page: Annotated[int, Query(ge=0, le=10**6)] = 0,
) -> Response:
    spaces = library.spaces(key)
    workspace = library.workspace(spaces[0])
    chosen = [space for space in spaces if namespace in ("", space.namespace)]
    found = asked.recall(workspace, q, limit=20, spaces=chosen) if q.strip() else None
    filters = Filters(stale=True) if view == "stale" else Filters(status=view)
    start = page * _PAGE_SIZE
    listed = [] if found else listing(workspace, filters, chosen, start + _PAGE_SIZE + 1)[start:]
    return render(
        "project.html",
        space=spaces[0],
        root=workspace.scope.root,
        branches=[
            (
                summary,
                branches.name_of(workspace, summary.space),
                branches.state_of(workspace, summary.space),
            )
            for summary in branches.branch_summaries(workspace)
        ],
        found=found,
        memories=listed[:_PAGE_SIZE],
        has_more=len(listed) > _PAGE_SIZE,
        q=q,
        view=view,
        namespace=namespace,
        page=page,
    )


@router.get("/log")
def log(library: Opened, key: str) -> Response:
    space = library.spaces(key)[0]
    return render("log.html", space=space, entries=recent_entries(library.workspace(space), 200))


@router.post("/promote")
def promote(library: Opened, form: Form) -> Response:
    space = library.spaces(form.get("key", ""))[0]
    branches.promote(library.workspace(space), form.get("branch", ""))
    return RedirectResponse(_project_url(space), 303)


@router.get("/memory/{memory_id}")
def memory_page(library: Opened, memory_id: str, done: str = "") -> Response:
    _, memory = library.anywhere().find(memory_id, anywhere=True)
    return _memory_page(library.workspace(space_of(memory)), memory, done=done)


def _memory_page(
    workspace: Workspace,
    memory: Memory,
    *,
    done: str = "",
    error: str = "",
    typed: dict[str, str] | None = None,
) -> Response:
    [shown] = freshened(workspace, [memory])
    fields = {
        "content": memory.content,
        "category": memory.category,
        "refs": "\n".join(memory.entity_refs),
        "tags": "\n".join(memory.tags),
    }
    return render(
        "memory.html",
        400 if error else 200,
        memory=shown,
        space=space_of(memory),
        fields=fields | (typed or {}),
        history=editing.history(workspace, memory),
        done=done,
        error=error,
    )


@router.post("/memory/{memory_id}/{action}")
def change(
    library: Opened, memory_id: str, action: Literal["edit", "forget", "restore"], form: Form
) -> Response:
    store, memory = library.anywhere().find(memory_id, anywhere=True)
    workspace, done = library.workspace(space_of(memory)), str(action)
    try:
        if action == "edit":
            edited = editing.edit(
                workspace,
                store,
                memory,
                content=form.get("content"),
                category=form.get("category"),
                refs=form["refs"].splitlines() if "refs" in form else None,
                tags=form["tags"].splitlines() if "tags" in form else None,
            )
            done = "masked" if edited.masked else done
        else:
            (editing.forget if action == "forget" else editing.restore)(store, memory)
    except RemnicError as error:
        return _memory_page(workspace, memory, error=str(error), typed=form)
    return RedirectResponse(f"{_memory_url(memory.id)}?done={done}", 303)
