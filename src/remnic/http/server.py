"""`remnic serve`: MCP at /mcp and the REST routes, behind tokens."""

import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from remnic import __version__
from remnic.connectors.loose_json import object_in, text_at
from remnic.errors import RemnicError
from remnic.http import rest, tokens
from remnic.http.caller import HttpCaller, Site
from remnic.http.guard import MAX_BODY_BYTES, Guard, error_response, is_loopback, status_of
from remnic.mcp.server import Context, build_server
from remnic.scope.checkout import checkout_holding
from remnic.scope.names import origin_project
from remnic.scope.origins import canonical_origin
from remnic.scope.resolve import Declared, Location


def build_app(config_file: Path | None, host: str, allowed_hosts: Sequence[str] = ()) -> ASGIApp:
    site = Site(config_file, is_remote=bool(allowed_hosts) or not is_loopback(host))
    # Stateless, so that any replica can answer any request.
    sessions = StreamableHTTPSessionManager(
        build_server(_caller_of),
        json_response=True,
        stateless=True,
        max_request_body_size=MAX_BODY_BYTES,
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with suppress(
            RemnicError
        ):  # a database that is down must not keep the server from starting
            site.drop_old_contexts()
        async with sessions.run():
            yield

    app = FastAPI(
        title="Remnic", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.include_router(rest.router)
    app.router.add_route("/mcp", StreamableHTTPASGIApp(sessions), methods=["POST"])  # type: ignore[arg-type]
    for kind in (RemnicError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _error_as_json)

    def admit(request: Request) -> Response | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = (
            tokens.find(site.stores().home, secret.strip()) if scheme.lower() == "bearer" else None
        )
        if token is None:
            refusal = error_response(
                401, "unauthorized", "Send a token from `remnic token create`."
            )
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        request.state.caller = HttpCaller(site, token, request.headers.get("x-hermes-session-id"))
        return None

    own_names = () if is_loopback(host) else (host, socket.gethostname())
    names = {name.lower() for name in (*allowed_hosts, *own_names)}
    return Guard(app, admit, names, any_address=not is_loopback(host))


def _caller_of(context: Context) -> HttpCaller:
    assert context.request
    caller: HttpCaller = context.request.state.caller
    meta = object_in(dict(context.meta or {}))
    workspaces = object_in(object_in(meta.get("x-codex-turn-metadata")).get("workspaces"))
    whereabouts: Location = None
    if len(workspaces) == 1:
        [(root, facts)] = workspaces.items()
        if url := text_at(object_in(facts).get("associated_remote_urls"), "origin"):
            project = origin_project(canonical_origin(url))
            checkout = checkout_holding(Path(root)) if caller.may_name_folders else None
            is_here = checkout and checkout.project == project
            whereabouts = Path(root) if is_here else Declared(project)
    session_key = caller.session_key or text_at(meta, "sessionId") or None
    return replace(caller, session_key=session_key, whereabouts=whereabouts)


async def _error_as_json(_: Request, error: Exception) -> Response:
    if isinstance(error, RemnicError):
        return error_response(*status_of(error), str(error))
    if isinstance(error, HTTPException):
        code = {400: "invalid_json", 404: "not_found", 405: "method_not_allowed"}
        return error_response(error.status_code, code.get(error.status_code, "error"), error.detail)
    if not isinstance(error, RequestValidationError):
        return error_response(
            500, "internal_error", f"{type(error).__name__}; see the server's log."
        )
    if any(problem["type"] == "json_invalid" for problem in error.errors()):
        return error_response(400, "invalid_json", "The body is not valid JSON.")
    details = [
        {"field": ".".join(map(str, problem["loc"][1:])) or "body", "message": problem["msg"]}
        for problem in error.errors()[:10]
    ]
    message = " ".join(f"{detail['field']}: {detail['message']}." for detail in details)
    return error_response(400, "validation_error", message, details=details)


def run(app: ASGIApp, host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_listening` is given the base URL, with the real port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise RemnicError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.",
            fix="Choose another with --port.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=75)
    uvicorn.Server(config).run(sockets=[listener])
