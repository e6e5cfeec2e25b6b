"""What the server says about an index. Every method blocks, and threads may call them side by side."""

import io
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from cachetools import LRUCache, cached

from viref_jax.api import Searcher
from viref_jax.errors import InputError
from viref_jax.render.clips import clip
from viref_jax.render.drawing import still
from viref_jax.render.moments import Moment, boxes_at, shown_span
from viref_jax.search.description import Description
from viref_jax.search.results import Match, as_json
from viref_jax.tracks.scene import CLASSES, TrackId

_THUMBNAIL_BYTES, _CLIP_BYTES = 8 << 20, 24 << 20
_THUMBNAIL_SIDE = 480
_WARM_UP = "a person with a backpack walking behind a car"  # loads the appearance model, if the index has looks

_log = logging.getLogger(__name__)


class Span(NamedTuple):
    """A moment as a request names it."""

    video: str
    marked: tuple[TrackId, ...]
    start: float
    end: float


class Answers:
    def __init__(self, searcher: Searcher, index: Path) -> None:
        self._searcher, self._index = searcher, index
        self.thumbnail = _cached(self._thumbnail, _THUMBNAIL_BYTES)
        self.clip = _cached(lambda span: clip(self._moment(span)), _CLIP_BYTES)

    def warm_up(self) -> None:
        """Loads what the first requests would wait for."""
        try:
            self.search(_WARM_UP, 1)
        except InputError as error:
            _log.warning("Some requests will fail: %s", error)

    def videos(self) -> dict[str, Any]:
        index = self._searcher.sources.index(self._index).index
        return {
            "videos": [
                entry.facts._asdict()
                | {"tracks": len(entry.ids), "has_video": index.video_state(entry.facts.name).status == "present"}
                for entry in index.catalogue.entries
            ]
        }

    def search(self, sentence: str, top: int) -> dict[str, Any]:
        found = self._searcher.search(sentence, self._index, top=top)
        unchecked = dict.fromkeys([*found.query.unchecked, *(found[0].unchecked if found else ())])
        return {"results": [_linked(match) for match in found], "unused": list(unchecked)}

    def describe(self, video: str, main: TrackId, context: TrackId | None, top: int) -> dict[str, Any]:
        said = self._searcher.describe(self._index, main, context, name=video, top=top)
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

    def _thumbnail(self, span: Span) -> bytes:
        file = io.BytesIO()
        still(self._moment(span), _THUMBNAIL_SIDE, close_up=True).save(file, "jpeg", quality=85, subsampling=0)
        return file.getvalue()

    def _moment(self, span: Span) -> Moment:
        footage = self._searcher.footage(self._index, span.video)
        trajectories = footage.features.trajectories
        marked = tuple(trajectories.find(span.video, id_) for id_ in span.marked)
        if span.start > (last := trajectories.spans.max(initial=0)):
            raise InputError(f"start is {span.start:g}, but the tracks of {span.video} end at {last:.1f} seconds")
        return Moment(trajectories, footage.video, marked, span.start, span.end)


def _cached(make: Callable[[Span], bytes], size: int) -> Callable[[Span], bytes]:
    return cached(LRUCache(size, getsizeof=len), lock=threading.Lock())(make)


def _linked(result: Match | Description) -> dict[str, Any]:
    """A result with the addresses that show it."""
    start, end = shown_span(result.start_s, result.end_s)
    when = {"video": result.video, "start": start, "end": end}
    marked = when | {"main": result.main} | ({} if result.context is None else {"context": result.context})
    return {
        **as_json(result),
        "thumbnail": f"api/thumbnail?{urlencode(marked)}",
        "clip": f"api/clip?{urlencode(marked)}",
        "tracks": f"api/tracks?{urlencode(when)}",
    }
