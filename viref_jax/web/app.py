"""The routes. A request names videos and tracks of the index, never a file."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from pathlib import Path

import anyio
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from viref_jax.errors import InputError
from viref_jax.render.spreadsheet import as_csv
from viref_jax.tracks import zones
from viref_jax.web import parameters, uploads
from viref_jax.web.answers import Answers
from viref_jax.web.exports import zipped_clips
from viref_jax.web.guards import JSONResponse, check_host, check_write, refuse
from viref_jax.web.media import Media
from viref_jax.web.queues import WorkQueue
from viref_jax.web.served import ServedIndex

_PAGE = Path(__file__).parent / "static"
# Not from `mimetypes`: on Windows it reads the registry, which may call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_READING = "videos video search describe actions tracks thumbnail poster clip segment prepare source csv clips uploads"
_MAX_SEGMENT = 10**7


def make_app(served: ServedIndex, names: Collection[str] = (), *, writable: bool = False) -> Starlette:
    """`names` are the host names that it answers to, besides localhost and IP addresses."""
    api = _Api(served, writable)
    files = [file for file in _PAGE.rglob("*") if file.suffix in _MEDIA_TYPES]
    routes = [
        Route("/", _page_file(_PAGE / "index.html")),
        *(Route(f"/{file.relative_to(_PAGE).as_posix()}", _page_file(file)) for file in files),
        *(Route(f"/api/{name}", getattr(api, name)) for name in _READING.split()),
        Route("/api/uploads", api.upload, methods=["POST"]),
        Route("/api/zones", api.put_zones, methods=["PUT"]),
    ]
    refusals = dict.fromkeys((InputError, HTTPException, ClientDisconnect, Exception), refuse)
    return Starlette(routes=routes, middleware=[Middleware(check_host, names)], exception_handlers=refusals)


class _Api:
    def __init__(self, served: ServedIndex, writable: bool) -> None:
        self._served, self._writable = served, writable
        self._answers, self._media, self._uploads = Answers(served), Media(served), uploads.Uploads(served)
        self._searches, self._lookups, self._pictures, self._cuts = (WorkQueue() for _ in range(4))

    async def videos(self, request: Request) -> Response:
        answer = await self._lookups.run(request, self._answers.videos)
        return JSONResponse(answer | {"writable": self._writable, "upload_limit": uploads.MAX_BYTES})

    async def video(self, request: Request) -> Response:
        return JSONResponse(await self._lookups.run(request, self._answers.video, _video(request)))

    async def search(self, request: Request) -> Response:
        query = request.query_params
        question, top = parameters.question(query, "top", "offset"), parameters.top(query, 10)
        offset = parameters.whole(query, "offset", 0, 0, parameters.MAX_OFFSET)
        return JSONResponse(await self._searches.run(request, self._answers.search, question, top, offset))

    async def describe(self, request: Request) -> Response:
        query = request.query_params
        arguments = *parameters.pair(query), parameters.top(query, 3), parameters.optional(query, "at")
        return JSONResponse(await self._searches.run(request, self._answers.describe, _video(request), *arguments))

    async def actions(self, request: Request) -> Response:
        video, (main, _) = _video(request), parameters.pair(request.query_params)
        return JSONResponse(await self._lookups.run(request, self._answers.actions, video, main))

    async def tracks(self, request: Request) -> Response:
        span = parameters.span(request.query_params, marked=False)
        return JSONResponse(await self._lookups.run(request, self._answers.tracks, span))

    async def thumbnail(self, request: Request) -> Response:
        span = parameters.span(request.query_params, marked=True)
        return Response(await self._pictures.run(request, self._media.thumbnail, span), media_type="image/jpeg")

    async def poster(self, request: Request) -> Response:
        return Response(await self._pictures.run(request, self._media.poster, _video(request)), media_type="image/jpeg")

    async def clip(self, request: Request) -> Response:
        span = parameters.span(request.query_params, marked=True)
        return Response(await self._cuts.run(request, self._media.clip, span), media_type="video/mp4")

    async def segment(self, request: Request) -> Response:
        video, number = _video(request), parameters.whole(request.query_params, "number", 0, 0, _MAX_SEGMENT)
        return Response(await self._cuts.run(request, self._media.segment, video, number), media_type="video/mp4")

    async def prepare(self, request: Request) -> Response:
        span = parameters.span(request.query_params, marked=False)
        # Not in the queue of the cuts, for which a player waits.
        return JSONResponse({"direct": await self._pictures.run(request, self._media.prepare, span)})

    async def source(self, request: Request) -> Response:
        file, media_type = await self._lookups.run(request, self._media.source, _video(request))
        return FileResponse(file, media_type=media_type)

    async def csv(self, request: Request) -> Response:
        question = parameters.question(request.query_params)._replace(every=True)

        def table() -> bytes:
            return as_csv(self._answers.results(question, None), question.sentence)

        return Response(await self._searches.run(request, table), 200, _download("results.csv"), "text/csv")

    async def clips(self, request: Request) -> Response:
        question, top = parameters.question(request.query_params, "top"), parameters.top(request.query_params, 10)
        results = await self._searches.run(request, self._answers.results, question, top)
        pieces = zipped_clips(self._media, results, question.sentence)

        async def send() -> AsyncIterator[bytes]:
            while not await request.is_disconnected():
                if (piece := await self._cuts.run(request, next, pieces, None)) is None:
                    return
                yield piece

        return StreamingResponse(send(), 200, _download("clips.zip"), "application/zip")

    async def uploads(self, request: Request) -> Response:
        return JSONResponse({"uploads": self._uploads.states()})

    async def upload(self, request: Request) -> Response:
        check_write(request, allowed=self._writable, most_bytes=uploads.MAX_BYTES)
        self._uploads.check_room(int(request.headers["content-length"]))
        async with request.form(max_files=2, max_fields=0) as form:
            sent = {
                field: uploads.Sent(file.filename, file.file)
                for field, file in form.items()
                if isinstance(file, UploadFile) and file.filename
            }
            if "video" not in sent or sent.keys() - {"video", "tracks"}:
                raise InputError("send a multipart form with the file `video`, and optionally the file `tracks`")
            upload = await anyio.to_thread.run_sync(self._uploads.add, sent["video"], sent.get("tracks"))
        return JSONResponse(upload, 202)

    async def put_zones(self, request: Request) -> Response:
        check_write(request, allowed=self._writable, most_bytes=zones.MAX_BYTES)
        video = _video(request)
        try:
            content = json.loads(await request.body())
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):  # a string would be taken for a path
            raise InputError("the zones must be a JSON object")

        def save() -> object:
            self._served.current(video)
            try:
                self._served.searcher.annotate(self._served.directory, [video], zones=content)
            except OSError as error:
                raise InputError(f"the index cannot be written: {error.strerror}") from error
            return self._served.current().origins[video].zones

        return JSONResponse(await anyio.to_thread.run_sync(save))


def _video(request: Request) -> str:
    return parameters.text(request.query_params, "video")


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _page_file(file: Path) -> Callable[[Request], Awaitable[Response]]:
    async def send(request: Request) -> Response:
        return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix])

    return send
