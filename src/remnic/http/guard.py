"""The checks that every request passes before a route sees it, and errors as JSON."""

import ipaddress
from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio.to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from remnic.decoding import well_formed
from remnic.errors import ForbiddenError, NotFoundError, RemnicError, StoreError

MAX_BODY_BYTES = 16_000_000
_STATUSES = {
    NotFoundError: (404, "not_found"),
    ForbiddenError: (403, "forbidden"),
    StoreError: (503, "store_unavailable"),
}


def error_response(status: int, code: str, message: str, **more: object) -> JSONResponse:
    return JSONResponse({"error": well_formed(message), "code": code, **more}, status)


def status_of(error: RemnicError) -> tuple[int, str]:
    return _STATUSES.get(type(error), (400, "input_error"))


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True)
class Guard:
    """Checks Host and Origin, then who is asking, then the body's size."""

    app: ASGIApp
    admit: Callable[[Request], Response | None]
    """Returns None to let a request pass. It runs in a thread."""
    host_names: Collection[str] = ()
    any_address: bool = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            refusal = self._foreign(request) or await anyio.to_thread.run_sync(self.admit, request)
            body = None if refusal else await _body(request)
        except RemnicError as error:
            refusal, body = error_response(*status_of(error), str(error)), None
        except ClientDisconnect:
            return
        if body is None:
            too_large = error_response(413, "request_body_too_large", "The body is over 16 MB.")
            await (refusal or too_large)(scope, receive, send)
            return
        replay: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return replay.pop() if replay else await receive()

        await self.app(scope, receive_again, send)

    def _foreign(self, request: Request) -> Response | None:
        """A web page can reach this port under its own name (DNS rebinding) or from its origin."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not (
            is_loopback(name) or name in self.host_names or (self.any_address and address_of(name))
        ):
            return error_response(
                403, "forbidden_host", "This Host is not allowed; see --allow-host."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return error_response(
                403, "forbidden_origin", "Requests from another Origin are refused."
            )
        return None


async def _body(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)
