"""The routes. A request names videos and tracks of the index, never a file."""

import ipaddress
import json
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import anyio
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from viref_jax.errors import InputError
from viref_jax.runtime.allocator import release_freed_memory
from viref_jax.web import parameters
from viref_jax.web.answers import Answers

Answer = TypeVar("Answer")

_PAGE = Path(__file__).parent / "static"
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site that the user visits could embed the footage
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # another index may be served at this address tomorrow
}
_RUNNING, _WAITING = 2, 1000  # requests in each lane


class JSONResponse(Response):
    """Starlette's own cannot encode a file name that is not UTF-8."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


class _Lane:
    """Runs a few requests at a time, which bounds memory. Each kind has its own, so clips hold up no search."""

    def __init__(self) -> None:
        self._places = anyio.CapacityLimiter(_RUNNING)

    async def run(self, request: Request, work: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._places.statistics().tasks_waiting >= _WAITING:
            raise HTTPException(503, "the server is busy; try again in a moment")
        async with self._places:
            if await request.is_disconnected():  # such as the thumbnails of a search that another has replaced
                raise HTTPException(408, "the client has left")
            answer = await anyio.to_thread.run_sync(work, *arguments)
        if not self._places.borrowed_tokens:  # the last of a burst
            release_freed_memory()
        return answer


def make_app(answers: Answers, names: Collection[str] = ()) -> Starlette:
    """`names` are the host names that it answers to, besides localhost and IP addresses."""
    model, stills, clips = _Lane(), _Lane(), _Lane()

    async def videos(request: Request) -> Response:
        return JSONResponse(answers.videos())

    async def search(request: Request) -> Response:
        query = request.query_params
        sentence, top = parameters.text(query, "q"), parameters.top(query, 10)
        return JSONResponse(await model.run(request, answers.search, sentence, top))

    async def describe(request: Request) -> Response:
        query = request.query_params
        arguments = parameters.text(query, "video"), *parameters.pair(query), parameters.top(query, 3)
        return JSONResponse(await model.run(request, answers.describe, *arguments))

    async def tracks(request: Request) -> Response:
        span = parameters.span(request.query_params, marked=False)
        return JSONResponse(await clips.run(request, answers.tracks, span))

    async def thumbnail(request: Request) -> Response:
        span = parameters.span(request.query_params, marked=True)
        return Response(await stills.run(request, answers.thumbnail, span), media_type="image/jpeg")

    async def clip(request: Request) -> Response:
        span = parameters.span(request.query_params, marked=True)
        return Response(await clips.run(request, answers.clip, span), media_type="video/mp4")

    routes = [Route(address, _file(*file)) for address, file in _FILES.items()]
    routes += [Route(f"/api/{one.__name__}", one) for one in (videos, search, describe, tracks, thumbnail, clip)]
    refusals = dict.fromkeys((InputError, HTTPException, Exception), _refuse)
    return Starlette(routes=routes, middleware=[Middleware(_guarded, names)], exception_handlers=refusals)


def _file(name: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def send(request: Request) -> Response:
        return FileResponse(_PAGE / name, media_type=media_type)

    return send


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "the server failed; its log has the cause"}, 500)


def _guarded(app: ASGIApp, names: Collection[str]) -> ASGIApp:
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
