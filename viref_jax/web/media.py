"""The pictures and video that the server makes. Every method blocks, and threads may call them side by side."""

import io
import math
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from viref_jax.errors import InputError
from viref_jax.render.clips import clip, segment_seconds, segments
from viref_jax.render.drawing import still
from viref_jax.render.moments import Moment
from viref_jax.web import playback
from viref_jax.web.parameters import Span
from viref_jax.web.served import ServedIndex

_PICTURE_BYTES, _VIDEO_BYTES = 16 << 20, 48 << 20
_PICTURE_SIDE = 480
_DECODERS, _DECODER_SECONDS = 3, 300  # how many stay open, and how far each reads


class Media:
    def __init__(self, served: ServedIndex) -> None:
        self._served = served
        self._pictures, self._videos = _cache(_PICTURE_BYTES), _cache(_VIDEO_BYTES)
        # By the segment that each gives next. A new decoder would start at a keyframe, which may be far back.
        self._decoders: LRUCache[Any, Iterator[bytes]] = LRUCache(_DECODERS)
        self._lock = threading.Lock()

    def thumbnail(self, span: Span) -> bytes:
        return self._pictures(self._key(span), partial(_jpeg, self._served.moment(span)))

    def poster(self, video: str) -> bytes:
        """The whole frame at a time when many objects are in view."""
        starts, ends = np.sort(self._served.trajectories(video).spans, axis=0).T
        in_view = np.arange(len(starts)) - np.searchsorted(ends, starts)
        busiest = float(starts[in_view.argmax()]) if len(starts) else 0.0
        return self.thumbnail(Span(video, (), busiest, busiest + 1))

    def clip(self, span: Span) -> bytes:
        return self._videos(self._key(span), partial(clip, self._served.moment(span)))

    def segment(self, video: str, number: int) -> bytes:
        trajectories, file = self._served.trajectories(video), self._served.file(video)
        seconds, duration = segment_seconds(trajectories.videos[0].fps), playback.duration(trajectories, file)
        if number * seconds >= duration:
            raise InputError(f"there is no segment {number}: {video} ends at {duration:.1f} seconds")
        version = self._version(video)

        def cut() -> bytes:
            with self._lock:
                decoder = self._decoders.pop((version, number), None)
            if decoder is None or (segment := next(decoder, None)) is None:
                end = min((number + math.ceil(_DECODER_SECONDS / seconds)) * seconds, duration)
                segment = next(decoder := segments(Moment(trajectories, file, (), number * seconds, end)))
            with self._lock:
                self._decoders[version, number + 1] = decoder
            return segment

        return self._videos((version, number), cut)

    def prepare(self, span: Span) -> bool:
        """Whether the video plays as it is. If not, the span's segments are cut before they are asked for."""
        trajectories, file = self._served.trajectories(span.video), self._served.current().video_state(span.video).path
        fps = trajectories.videos[0].fps
        if file is None or playback.media_type(file, fps):
            return file is not None
        seconds, end = segment_seconds(fps), min(span.end, playback.duration(trajectories, file) - 0.5 / fps)
        for number in range(int(span.start / seconds), math.ceil(end / seconds)):
            self.segment(span.video, number)
        return False

    def source(self, video: str) -> tuple[Path, str]:
        """The video's own file, and its media type."""
        file, fps = self._served.file(video), self._served.trajectories(video).videos[0].fps
        if (media_type := playback.media_type(file, fps)) is None:
            raise InputError(f"no browser plays {video} as it is; ask for its segments")
        return file, media_type

    def _key(self, span: Span) -> tuple[Any, ...]:
        return self._version(span.video), span

    def _version(self, video: str) -> tuple[Any, ...]:
        """It changes when the video is indexed again, goes away or comes back."""
        index = self._served.current(video)
        return video, index.manifest.catalogue, index.video_state(video).path


def _jpeg(moment: Moment) -> bytes:
    file = io.BytesIO()
    still(moment, _PICTURE_SIDE, close_up=True).save(file, "jpeg", quality=85, subsampling=0)
    return file.getvalue()


def _cache(size: int) -> Callable[..., bytes]:
    store: LRUCache[Any, bytes] = LRUCache(size, getsizeof=len)

    @cached(store, key=lambda key, make: key, lock=threading.Lock())
    def get(key: tuple[Any, ...], make: Callable[[], bytes]) -> bytes:
        return make()

    return get
