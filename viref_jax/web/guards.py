"""Who may read and who may write, and the headers that keep other sites out."""

import ipaddress
import json
from collections.abc import Collection
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from viref_jax.errors import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site that the user visits could embed the footage
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # another index may be served at this address tomorrow
}


class JSONResponse(Response):
    """Starlette's own cannot encode a file name that is not UTF-8."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


async def refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "the server failed; its log has the cause"}, 500)


def check_write(request: Request, *, allowed: bool, most_bytes: int) -> None:
    """Refuses before the body is read. The HTTP server ends a body at its stated length."""
    if not allowed:
        raise HTTPException(403, "the index cannot be changed while the server listens beyond loopback")
    if request.headers.get("origin") != f"{request.url.scheme}://{request.headers['host']}":
        raise HTTPException(403, "only the page itself may change the index; the Origin header names another, or none")
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise HTTPException(411, "the request must state its Content-Length")
    if int(length) > most_bytes:
        raise HTTPException(413, f"the request is larger than the limit of {most_bytes:,} bytes")


def check_host(app: ASGIApp, names: Collection[str]) -> ASGIApp:
    """Checks the Host header. A site could otherwise point its own name at this machine, and read the footage."""
    known = {"localhost", *map(str.lower, names)}

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http" and not _is_ours(Request(scope).headers.get("host", ""), known):
            refusal = JSONResponse({"error": "unknown host name; use the address that viref serve printed"}, 421)
            await refusal(scope, receive, send_with_headers)
        else:
            await app(scope, receive, send_with_headers)

    return guard


def _is_ours(host: str, known: Collection[str]) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)  # nobody can point an address elsewhere
    except ValueError:
        return name.lower() in known
    return True
