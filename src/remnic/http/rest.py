"""Upstream Remnic's REST routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BeforeValidator, Field

from remnic import __version__
from remnic.calls import arguments, operations
from remnic.decoding import well_formed
from remnic.errors import NotFoundError
from remnic.http import plugin_recall
from remnic.http.caller import HttpCaller
from remnic.http.guard import error_response
from remnic.memory import Json, Memory
from remnic.recall import block
from remnic.recall.asked import as_block, scope_warnings
from remnic.recall.listing import Filters, Order, StatusFilter, page
from remnic.scope.rules import effective_namespace
from remnic.text.display import one_line, shorten
from remnic.workspace import Workspace

# The guard has checked the token. This only puts it in the OpenAPI description.
router = APIRouter(prefix="/engram/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])


async def _caller(request: Request) -> HttpCaller:
    caller: HttpCaller = request.state.caller
    return caller


Caller = Annotated[HttpCaller, Depends(_caller)]


class Listing(arguments.Addressed):
    q: arguments.Label | None = None
    status: Annotated[StatusFilter, BeforeValidator(str.lower)] = "active"
    category: arguments.Label | None = None
    source: arguments.Label | None = None
    tag: arguments.Label | None = None
    ref: arguments.Label | None = None
    since: arguments.Label | None = None
    stale: bool = False
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0)
    sort: Order = "updated_desc"


def _summary(memory: Memory) -> Json:
    """Return Remnic's own fields, and upstream's names for them."""
    own = memory.to_json()
    return own | {
        "path": f"{memory.namespace}/{memory.id}",
        "created": own["createdAt"],
        "updated": own["updatedAt"],
        "entityRef": next(iter(memory.entity_refs), None),
        "preview": shorten(one_line(memory.content[:1000]), 180),
        "stale": memory.stale,
    }


def _scope_fields(workspace: Workspace) -> Json:
    return {"namespace": effective_namespace(workspace.scope), "project": workspace.scope.project}


@router.get("/health")
def health(caller: Caller) -> Json:
    """Answers 200 if the store does."""
    stores = caller.site.stores()
    shows_paths = caller.may_name_folders and not stores.shared_only
    return {
        "ok": True,
        "version": __version__,
        "memoryDir": str(stores.config.data_dir) if shows_paths else "",
        "namespacesEnabled": stores.config.project_scope,
        "defaultNamespace": "default",
        "searchBackend": "postgres" if stores.shared_only else "sqlite",
        "qmdEnabled": False,
        "nativeKnowledgeEnabled": False,
        "projectionAvailable": False,
    }


@router.post("/recall")
def recall(caller: Caller, given: arguments.Recall) -> Json:
    """Search. With a `sessionKey`, a `codingContext` is kept for that session's later calls."""
    if (given.session_key or caller.session_key) and (given.coding_context or given.clears_context):
        operations.set_context(caller, given)
    workspace = operations.workspace_for(caller, given)
    if plugin_recall.is_unasked(caller, given):
        reply = plugin_recall.unasked_reply(caller, workspace, given)
        memories, context, touched = reply.shown, block.unframed(reply.text), []
        warnings = scope_warnings(workspace)
    else:
        found = operations.recall(workspace, given)
        memories, touched, warnings = found.memories, found.touched, found.warnings
        context = as_block(workspace.scope, given.query, found)
        context = block.unframed(context) if given.mode else context
    return _scope_fields(workspace) | {
        "query": well_formed(given.query[:1000]),
        "sessionKey": given.session_key,
        "context": context,
        "count": len(memories),
        "memoryIds": [memory.id for memory in memories],
        "results": [_summary(memory) | {"score": memory.score} for memory in memories],
        "touchedFiles": touched,
        "warnings": warnings,
        "fallbackUsed": False,
        "sourcesUsed": ["memories"] if memories else [],
        "disclosure": "raw",
    }


@router.post("/memories/search")
@router.post("/search")
def search(caller: Caller, given: arguments.Search) -> Json:
    """Search, with the results in upstream's short form."""
    return operations.search(operations.workspace_for(caller, given), given)


@router.post("/observe", status_code=202)
def observe(caller: Caller, given: arguments.Observe) -> Json:
    """Take a session's messages, which may overlap with those sent before."""
    return operations.observe(caller, operations.workspace_for(caller, given), given)


@router.post("/memories", status_code=201)
def store(caller: Caller, given: arguments.Store, response: Response) -> Json:
    """Save a memory: 201, or 200 for a duplicate or a dry run."""
    workspace = operations.workspace_for(caller, given)
    saved = operations.store(caller, workspace, given)
    status = "validated" if given.dry_run else "stored" if saved.is_new else "duplicate"
    response.status_code = 201 if status == "stored" else 200
    return {
        "schemaVersion": 1,
        "operation": "memory_store",
        "namespace": saved.memory.namespace,
        "project": saved.memory.project,
        "dryRun": bool(given.dry_run),
        "accepted": True,
        "queued": False,
        "status": status,
        "masked": saved.masked,
        **({} if given.dry_run else {"memoryId": saved.memory.id}),
        **({"duplicateOf": saved.memory.id} if status == "duplicate" else {}),
        **({"similarTo": saved.similar.id} if saved.similar else {}),
    }


@router.get("/memories")
def list_memories(caller: Caller, given: Annotated[Listing, Query()]) -> Json:
    """List the readable memories."""
    workspace = operations.workspace_for(caller, given)
    spaces = operations.spaces_for(workspace, given)
    named = given.model_dump(
        include={"status", "category", "source", "tag", "ref", "since", "stale"}
    )
    filters = Filters(contains=given.q, **named)
    memories, total = page(workspace, filters, spaces, given.sort, given.offset, given.limit)
    return _scope_fields(workspace) | {
        "sort": given.sort,
        "total": total,
        "count": len(memories),
        "limit": given.limit,
        "offset": given.offset,
        "memories": [_summary(memory) for memory in memories],
    }


@router.get("/memories/{memory_id}", response_model=Json)
def get_memory(
    caller: Caller, memory_id: str, given: Annotated[arguments.Addressed, Query()]
) -> Json | Response:
    """Read one memory. One outside the readable namespaces is not found."""
    workspace = operations.workspace_for(caller, given)
    try:
        _, memory = operations.find(workspace, given, memory_id)
    except NotFoundError as error:
        return error_response(404, "not_found", str(error), found=False, **_scope_fields(workspace))
    shown = _summary(memory) | {"frontmatter": memory.to_json()}
    return _scope_fields(workspace) | {
        "found": True,
        "namespace": memory.namespace,
        "memory": shown,
    }


@router.post("/coding-context")
def set_context(caller: Caller, given: arguments.Located) -> Json:
    """Declare, or with `codingContext: null` clear, the project of a `sessionKey`."""
    _, warnings = operations.set_context(caller, given)
    return {"ok": True, **({"warnings": warnings} if warnings else {})}
