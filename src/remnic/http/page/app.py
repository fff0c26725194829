"""The page's application: a one-time link signs one browser in."""

import secrets
import threading
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from remnic.errors import RemnicError
from remnic.http.guard import Guard, status_of
from remnic.http.page import browsing, editor, forms, sessions
from remnic.http.page.library import Library
from remnic.http.page.notices import Notices
from remnic.http.page.rendering import render


def build_page(config_file: Path | None, folder: Path) -> tuple[ASGIApp, str]:
    """Return the application and the path of its sign-in link."""
    code, session = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    cookie = f"remnic-{secrets.token_hex(4)}"  # cookies ignore ports, and two pages may be open
    unused = threading.Semaphore(1)

    def admit(request: Request) -> Response | None:
        if _equal(request.cookies.get(cookie), session):
            return RedirectResponse("/", 303) if request.url.path == "/login" else None
        if _equal(request.query_params.get("code"), code) and unused.acquire(blocking=False):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(cookie, session, httponly=True, samesite="strict")
            return welcome
        return PlainTextResponse("A sign-in link works once. Run `remnic ui` for a new one.", 401)

    async def show_error(request: Request, error: Exception) -> Response:
        if isinstance(error, RemnicError):
            status, message = status_of(error)[0], str(error)
        elif isinstance(error, HTTPException):
            status, message = error.status_code, "There is no such page."
        else:
            status, message = 422, "The address holds a value that this page does not know."
        return render("error.html", status, message=message)

    errors = (RemnicError, HTTPException, RequestValidationError)
    app = FastAPI(openapi_url=None, exception_handlers=dict.fromkeys(errors, show_error))
    app.state.library, app.state.notices = Library(config_file, folder), Notices(f"{cookie}-told")
    for module in (browsing, sessions, forms, editor):
        app.include_router(module.router)
    return Guard(app, admit), f"/login?code={code}"


def _equal(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), secret.encode())
