"""What the server says about an index. Every method blocks, and threads may call them side by side."""

import io
import logging
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from cachetools import LRUCache, cached

from viref_jax.errors import InputError
from viref_jax.index.reader import Index
from viref_jax.models.folder import load_model
from viref_jax.render.clips import clip
from viref_jax.render.drawing import still
from viref_jax.render.moments import Moment, boxes_at, shown_span
from viref_jax.search.description import Description, describe
from viref_jax.search.engine import Found, Match, search_catalogue
from viref_jax.tracks.scene import CLASSES, TrackId

_OPEN_VIDEOS = 16
_SEARCHES = 128
_THUMBNAIL_BYTES, _CLIP_BYTES = 8 << 20, 24 << 20
_THUMBNAIL_SIDE = 480
# Short and long, about a pair and about one object, with looks: each kind compiles something of its own.
_WARM_UP = (
    "a person walking behind a car",
    "a parked car",
    "a person in a red coat walking in the opposite direction of another person",
)

_log = logging.getLogger(__name__)


class Span(NamedTuple):
    """A moment as a request names it."""

    video: str
    marked: tuple[TrackId, ...]
    start: float
    end: float


class Answers:
    def __init__(self, index: Index) -> None:
        self._index, self._model = index, index.model() or load_model()
        self._footage = lru_cache(_OPEN_VIDEOS)(index.footage)
        self.search = lru_cache(_SEARCHES)(self._search)
        self.thumbnail = _remembering(self._thumbnail, _THUMBNAIL_BYTES)
        self.clip = _remembering(lambda span: clip(self._moment(span)), _CLIP_BYTES)

    def warm_up(self) -> None:
        """Compiles and loads what the first requests would wait for."""
        try:
            matches = [match for sentence in _WARM_UP for match in self._find(sentence, 1).matches]
            if matches:
                self.describe(matches[0].video, matches[0].main, None, 1)
        except InputError as error:
            _log.warning("Some requests will fail: %s", error)

    def videos(self) -> dict[str, Any]:
        entries, origins = self._index.catalogue.entries, self._index.origins
        return {
            "videos": [
                {**entry.facts._asdict(), "tracks": len(entry.ids), "has_video": bool(origins[entry.facts.name].video)}
                for entry in entries
            ]
        }

    def describe(self, video: str, main: TrackId, context: TrackId | None, top: int) -> dict[str, Any]:
        footage = self._footage(video)
        names = footage.looks.names if footage.looks else None
        said = describe(self._model, footage.features, main, context, names=names, top=top)
        return {"results": [_linked(description) for description in said]}

    def tracks(self, span: Span) -> dict[str, Any]:
        moment = self._moment(span)
        trajectories, times, present = moment.trajectories, moment.ticks(), moment.present()
        tracks = [
            {
                "id": trajectories.ids[track],
                "label": CLASSES[trajectories.labels[track]],
                "boxes": [None if np.isnan(box[0]) else box for box in boxes.round(1).tolist()],
                "describe": f"api/describe?{urlencode({'video': span.video, 'main': trajectories.ids[track]})}",
            }
            for track, boxes in zip(present, boxes_at(trajectories, present, times), strict=True)
        ]
        _, width, height, _ = trajectories.videos[0]
        return {"width": width, "height": height, "start_s": span.start, "times": times.tolist(), "tracks": tracks}

    def _find(self, sentence: str, top: int) -> Found:
        return search_catalogue(self._model, sentence, self._index.catalogue, top, exact=False)

    def _search(self, sentence: str, top: int) -> dict[str, Any]:
        found = self._find(sentence, top)
        return {"results": [_linked(match) for match in found.matches], "unused": found.unused}

    def _thumbnail(self, span: Span) -> bytes:
        file = io.BytesIO()
        still(self._moment(span), _THUMBNAIL_SIDE, close_up=True).save(file, "jpeg", quality=85, subsampling=0)
        return file.getvalue()

    def _moment(self, span: Span) -> Moment:
        footage = self._footage(span.video)
        trajectories = footage.features.trajectories
        marked = tuple(trajectories.find(span.video, id_) for id_ in span.marked)
        if span.start > (last := trajectories.spans.max(initial=0)):
            raise InputError(f"start is {span.start:g}, but the tracks of {span.video} end at {last:.1f} seconds")
        return Moment(trajectories, footage.video, marked, span.start, span.end)


def _remembering(make: Callable[[Span], bytes], size: int) -> Callable[[Span], bytes]:
    return cached(LRUCache(size, getsizeof=len), lock=threading.Lock())(make)


def _linked(result: Match | Description) -> dict[str, Any]:
    """A result with the addresses that show it."""
    start, end = shown_span(result.start_s, result.end_s)
    when = {"video": result.video, "start": start, "end": end}
    marked = when | {"main": result.main} | ({} if result.context is None else {"context": result.context})
    return {
        **result._asdict(),
        "thumbnail": f"api/thumbnail?{urlencode(marked)}",
        "clip": f"api/clip?{urlencode(marked)}",
        "tracks": f"api/tracks?{urlencode(when)}",
    }
