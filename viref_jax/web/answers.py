"""The JSON that the server gives about an index. Every method blocks, and threads may call them side by side."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlencode

import numpy as np

from viref_jax.errors import InputError
from viref_jax.index.reader import Index
from viref_jax.render.moments import boxes_at, shown_part
from viref_jax.search.description import Description
from viref_jax.search.results import GIVEN, MATCH, POSSIBLE, Match, Results, Spans, as_json
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import TrackId
from viref_jax.web.parameters import MAX_MARKED, Question, Span
from viref_jax.web.playback import playback
from viref_jax.web.served import ServedIndex

_WARM_UP = "a person with a backpack walking behind a car"  # reads the looks too, if the index has any
_TIMELINE_VIDEOS, _TIMELINE_BINS = 200, 60

_log = logging.getLogger(__name__)


class Answers:
    def __init__(self, served: ServedIndex) -> None:
        self._served, self._searcher, self._directory = served, served.searcher, served.directory

    def warm_up(self) -> None:
        """Loads what the first requests would wait for."""
        try:
            self.search(Question(_WARM_UP), 1)
        except InputError as error:
            _log.warning("Some requests will fail: %s", error)

    def videos(self) -> dict[str, Any]:
        index = self._served.current()
        ends = _track_ends(index)
        videos = [
            entry.facts._asdict()
            | {"tracks": len(entry.ids), "tracks_end_s": ends[name], "started": origin.started}
            | {"fingerprint": origin.fingerprint}
            | _video_state(index, name)
            for (name, origin), entry in zip(index.origins.items(), index.catalogue.entries, strict=True)
        ]
        return {"videos": videos, "own_model": bool(index.manifest.model)}

    def video(self, name: str) -> dict[str, Any]:
        """All that the player needs of one video."""
        index, trajectories = self._served.current(name), self._served.trajectories(name)
        end = float(trajectories.spans.max(initial=0))
        return {
            **trajectories.videos[0]._asdict(),
            **_video_state(index, name),
            **playback(trajectories, index.video_state(name).path),
            "tracks_end_s": end,
            "started": index.origins[name].started,
            "zones": index.origins[name].zones or {"zones": {}, "lines": {}},
            "objects": [one._asdict() for one in self._searcher.objects(self._directory, name=name)],
        }

    def results(self, question: Question, top: int | None) -> Results:
        sentence, video, start, end, every = question
        self._served.current(video)
        return self._searcher.search(sentence, self._directory, top=top, all=every, name=video, start=start, end=end)

    def search(self, question: Question, top: int, offset: int = 0) -> dict[str, Any]:
        found = self.results(question, offset + top)
        unchecked = dict.fromkeys([*found.query.unchecked, *(found[0].unchecked if found else ())])
        return {
            "results": self._linked(found[offset:]),
            "unused": list(unchecked),
            "understood": found.understood,
            "corrections": found.query.corrections,
            "matches": found.occurrences[MATCH],
            "possible_matches": found.occurrences[POSSIBLE],
            "count": [found.how_many[MATCH], found.how_many[POSSIBLE]] if found.query.counts else None,
            "timeline": _timeline(found.spans, _track_ends(self._served.current())),
        }

    def describe(
        self, video: str, main: TrackId, context: TrackId | None, top: int, at: str | None = None
    ) -> dict[str, Any]:
        self._served.current(video)
        said = self._searcher.describe(self._directory, main, context, name=video, top=top, at=at)
        return {"results": self._linked(said)}

    def actions(self, video: str, main: TrackId) -> dict[str, Any]:
        self._served.current(video)
        return {"actions": [one._asdict() for one in self._searcher.actions(self._directory, main, name=video)]}

    def tracks(self, span: Span) -> dict[str, Any]:
        moment = self._served.moment(span)
        trajectories, times, present = moment.trajectories, moment.ticks(), moment.present()
        tracks = [
            {
                "id": trajectories.ids[track],
                "label": CLASSES[trajectories.labels[track]],
                "boxes": [None if np.isnan(box[0]) else box for box in boxes.round(1).tolist()],
                "describe": _address("describe", video=span.video, main=trajectories.ids[track]),
            }
            for track, boxes in zip(present, boxes_at(trajectories, present, times), strict=True)
        ]
        _, width, height, _ = trajectories.videos[0]
        return {"width": width, "height": height, "start_s": span.start, "times": times.tolist(), "tracks": tracks}

    def _linked(self, results: Sequence[Match | Description]) -> list[dict[str, Any]]:
        """Results with their objects in words, and the addresses that show them."""

        @cache
        def names_in(video: str) -> dict[TrackId, str]:
            return {one.id: one.name for one in self._searcher.objects(self._directory, name=video)}

        linked = []
        for result in results:
            video, ids, start, end = span_of(result)
            when = {"video": video, "start": start, "end": end}
            marked = when | dict(zip(("main", "context"), ids, strict=False)) | {"other": ids[2:]}
            # A class or id that the track file gave says nothing about why this result was chosen.
            reasons = [check for check in result.checks if check.held and not check.measured.startswith(GIVEN)]
            faults = [check for check in result.checks if check.held is False]
            linked.append(
                as_json(result)
                | ({"verdict": result.verdict} if isinstance(result, Match) else {})
                | {
                    "objects": result.objects,
                    "names": [names_in(video).get(id_) for id_ in result.objects],
                    "reason": "; ".join(map(str, faults or reasons)),
                    "thumbnail": _address("thumbnail", **marked),
                    "clip": _address("clip", **marked),
                    "tracks": _address("tracks", **when),
                }
            )
        return linked


def span_of(result: Match | Description) -> Span:
    return Span(result.video, result.objects[:MAX_MARKED], *shown_part(result))


def _address(route: str, **parameters: Any) -> str:
    return f"api/{route}?{urlencode(parameters, doseq=True)}"


def _video_state(index: Index, name: str) -> dict[str, Any]:
    state = index.video_state(name)
    return {"has_video": state.status == "present", "status": state.status, "message": state.message}


def _track_ends(index: Index) -> dict[str, float]:
    trajectories, ends = index.catalogue.trajectories, np.zeros(len(index.names))
    np.maximum.at(ends, trajectories.video, trajectories.spans[:, 1])
    return dict(zip(index.names, ends.round(3).tolist(), strict=True))


def _timeline(spans: Spans, ends: dict[str, float]) -> list[dict[str, Any]]:
    """For the videos with the most results, how many of each verdict are going on in each equal part of the video."""
    names, videos, counts = np.unique(np.array(spans.videos, object), return_inverse=True, return_counts=True)
    lanes = []
    for video in np.argsort(-counts, kind="stable")[:_TIMELINE_VIDEOS]:
        length = max(ends.get(names[video], 0), 1)
        lane = {"video": names[video], "length_s": length, "results": int(counts[video])}
        for key, chosen in (("matches", spans.is_match), ("possible_matches", ~spans.is_match)):
            first, last = np.sort(spans.seconds[chosen & (videos == video)], axis=0).T
            edges = np.linspace(0, length, _TIMELINE_BINS + 1)
            lane[key] = (np.searchsorted(first, edges[1:], "right") - np.searchsorted(last, edges[:-1])).tolist()
        lanes.append(lane)
    return lanes
