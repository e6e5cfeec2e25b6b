"""The pictures and video that the server makes. Every method blocks, and threads may call them side by side."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from viref_jax.errors import InputError
from viref_jax.render.clips import clip, segment, segment_seconds
from viref_jax.render.drawing import still
from viref_jax.render.moments import Moment
from viref_jax.web import playback
from viref_jax.web.parameters import Span
from viref_jax.web.served import ServedIndex

_PICTURE_BYTES, _VIDEO_BYTES = 16 << 20, 48 << 20
_PICTURE_SIDE = 480


class Media:
    def __init__(self, served: ServedIndex) -> None:
        self._served = served
        self._pictures, self._videos = _cache(_PICTURE_BYTES), _cache(_VIDEO_BYTES)

    def thumbnail(self, span: Span) -> bytes:
        return self._pictures(self._key(span), _jpeg, self._served.moment(span))

    def poster(self, video: str) -> bytes:
        """The whole frame at a time when many objects are in view."""
        starts, ends = np.sort(self._served.trajectories(video).spans, axis=0).T
        in_view = np.arange(len(starts)) - np.searchsorted(ends, starts)
        busiest = float(starts[in_view.argmax()]) if len(starts) else 0.0
        return self.thumbnail(Span(video, (), busiest, busiest + 1))

    def clip(self, span: Span) -> bytes:
        return self._videos(self._key(span), clip, self._served.moment(span))

    def segment(self, video: str, number: int) -> bytes:
        trajectories, file = self._served.trajectories(video), self._served.file(video)
        seconds, duration = segment_seconds(trajectories.videos[0].fps), playback.duration(trajectories, file)
        if number * seconds >= duration:
            raise InputError(f"there is no segment {number}: {video} ends at {duration:.1f} seconds")
        span = Span(video, (), number * seconds, min((number + 1) * seconds, duration))
        return self._videos(self._key(span), segment, Moment(trajectories, file, (), span.start, span.end))

    def source(self, video: str) -> tuple[Path, str]:
        """The video's own file, and its media type."""
        file, fps = self._served.file(video), self._served.trajectories(video).videos[0].fps
        if (media_type := playback.media_type(file, fps)) is None:
            raise InputError(f"no browser plays {video} as it is; ask for its segments")
        return file, media_type

    def _key(self, span: Span) -> tuple[Any, ...]:
        """It changes when the video is indexed again, goes away or comes back."""
        index = self._served.current(span.video)
        return span, index.manifest.catalogue, index.video_state(span.video).path


def _jpeg(moment: Moment) -> bytes:
    file = io.BytesIO()
    still(moment, _PICTURE_SIDE, close_up=True).save(file, "jpeg", quality=85, subsampling=0)
    return file.getvalue()


def _cache(size: int) -> Callable[..., bytes]:
    store: LRUCache[Any, bytes] = LRUCache(size, getsizeof=len)

    @cached(store, key=lambda key, make, moment: (key, make), lock=threading.Lock())
    def get(key: tuple[Any, ...], make: Callable[[Moment], bytes], moment: Moment) -> bytes:
        return make(moment)

    return get
