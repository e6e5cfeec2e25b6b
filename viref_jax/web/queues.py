"""Runs the blocking work of requests in threads, a few at a time."""

from collections.abc import Callable
from typing import Any

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request

from viref_jax.runtime.allocator import release_freed_memory

_RUNNING, _WAITING = 2, 1000


class WorkQueue:
    """Bounds memory. Each kind of request has its own, so that clips hold up no search."""

    def __init__(self) -> None:
        self._places = anyio.CapacityLimiter(_RUNNING)

    async def run[Answer](self, request: Request, work: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._places.statistics().tasks_waiting >= _WAITING:
            raise HTTPException(503, "the server is busy; try again in a moment")
        async with self._places:
            if await request.is_disconnected():  # such as the thumbnails of a search that another has replaced
                raise HTTPException(408, "the client has left")
            answer = await anyio.to_thread.run_sync(work, *arguments)
        if not self._places.borrowed_tokens:  # the last of a burst
            release_freed_memory()
        return answer
