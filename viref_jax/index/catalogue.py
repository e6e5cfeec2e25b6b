"""The tracks, looks and events of many videos as flat columns, in memory or mapped from a folder.

Track numbers in a column count from the video's first track, so joining and splitting catalogues only moves rows.
Only a catalogue for a researcher's own model has candidates, and only that one needs JAX.
"""

import dataclasses
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from cachetools import LRUCache, cached
from jaxtyping import Float, Int

from viref_jax.features.colours import PARTS, SHADES
from viref_jax.features.ground_streams import GroundAndEvents
from viref_jax.features.store import Store
from viref_jax.features.streams import Features
from viref_jax.features.windows import Pairs, Windows
from viref_jax.index.footage import Footage
from viref_jax.index.looks import COLUMNS as LOOK_COLUMNS
from viref_jax.index.looks import Looks
from viref_jax.relations.detection import find_events, in_view
from viref_jax.relations.events import Events
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.tracks.calibration import Camera
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.trajectories import Trajectories, VideoFacts
from viref_jax.tracks.travel import travel_in_boxes

if TYPE_CHECKING:
    from viref_jax.index.candidates import Candidates
    from viref_jax.models.folder import Model

TRACK_COLUMNS = frozenset({"labels", "guessed", "spans", "ticks", "rows"})
_CAMERA_COLUMNS = tuple(f"camera_{field}" for field in CameraMotion._fields)  # only of a camera that moves
_EVENT = "event_"  # the prefix of a column that holds a field of `Events`; all other columns are of `Candidates`
_LENGTHS = "footprint_lengths"
_CALIBRATION = "calibration"  # the fields of a video's fitted `Camera`; an index from an earlier release has none
_CACHED_EVENTS = 2_000_000  # of 42 bytes each
_CACHED_GROUNDS = 1024  # videos; a ground is little larger than its trajectories


class Entry(NamedTuple):
    """What a catalogue knows of one video, besides its rows."""

    facts: VideoFacts
    ids: Sequence[TrackId]
    names: Sequence[str] | None  # of `Looks`; None where the video was not looked at
    lengths: Mapping[str, int]  # its rows in each column
    events: Mapping[str, int]  # how many of its event rows each relation has, in the order of those rows

    def check(self) -> None:
        if len(self.ids) != self.lengths["labels"]:
            raise ValueError("its ids are not those of its tracks")
        if sum(self.events.values()) != self.lengths.get(_EVENT + "tracks", 0):
            raise ValueError("its relations are not those of its events")


@dataclass(frozen=True, eq=False)
class Catalogue:
    entries: tuple[Entry, ...]
    columns: Mapping[str, np.ndarray]
    image_model: str | None
    stores: Mapping[str, Store]  # by video, for a model that reads pixels

    @classmethod
    def of(cls, footage: Footage, model: "Model | None" = None) -> Self:
        """With a `model`, it also holds that model's candidates."""
        trajectories, looks, store = footage.features.trajectories, footage.looks, footage.features.store
        camera = footage.camera or CameraMotion.without_turns(travel_in_boxes(trajectories))
        columns = {
            "labels": trajectories.labels,
            "guessed": np.isin(np.arange(len(trajectories.ids)), list(footage.guessed)),
            "spans": trajectories.spans,
            "ticks": np.diff(trajectories.offsets),
            "rows": trajectories.rows,
            **({name: getattr(looks, name) for name in LOOK_COLUMNS} if looks else {}),
            **({} if camera.is_still else dict(zip(_CAMERA_COLUMNS, camera, strict=True))),
        }
        entry = Entry(trajectories.videos[0], trajectories.ids, looks.names if looks else None, _lengths(columns), {})
        catalogue = cls((entry,), columns, footage.image_model, {footage.name: store} if store else {})
        return catalogue.with_events().with_candidates(model)

    def with_events(self) -> Self:
        """This catalogue of one video, with its events found afresh."""
        ground = Ground.of(self.trajectories, self.camera(0))
        events = find_events(ground)
        events = events.take(np.argsort(events.relation, kind="stable"))
        counts = zip(RELATIONS, np.bincount(events.relation, minlength=len(RELATIONS)).tolist(), strict=True)
        columns = {_EVENT + field: column for field, column in events._asdict().items() if field != "relation"}
        columns[_LENGTHS] = ground.footprints[:, 0].astype(np.float32)
        columns[_CALIBRATION] = np.array(ground.camera, np.float32)
        old = [name for name in self.columns if name.startswith(_EVENT)]
        return self._replacing(old, columns, {name: count for name, count in counts if count})

    def with_candidates(self, model: "Model | None") -> Self:
        """This catalogue of one video, with the candidates of `model`, or with none."""
        kept = TRACK_COLUMNS.union(LOOK_COLUMNS, _CAMERA_COLUMNS, [_LENGTHS, _CALIBRATION])
        old = [name for name in self.columns.keys() - kept if not name.startswith(_EVENT)]
        columns = {}
        if model:
            from viref_jax.index.candidates import list_candidates

            columns = list_candidates(model, self.features(0))._asdict()
        return self._replacing(old, columns, self.entries[0].events)

    def _replacing(self, old: Collection[str], new: Mapping[str, np.ndarray], events: Mapping[str, int]) -> Self:
        (entry,) = self.entries
        columns = {**{name: column for name, column in self.columns.items() if name not in old}, **new}
        entry = entry._replace(lengths=_lengths(columns), events=events)
        return dataclasses.replace(self, entries=(entry,), columns=columns)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = {name for part in parts for name in part.columns}
        return cls(
            tuple(entry for part in parts for entry in part.entries),
            {name: np.concatenate([part.columns[name] for part in parts if name in part.columns]) for name in names},
            next((part.image_model for part in parts if part.image_model), None),
            {name: store for part in parts for name, store in part.stores.items()},
        )

    def only(self, video: int) -> Self:
        entry = self.entries[video]
        columns = {name: self.columns[name][slice(*self._starts[name][video : video + 2])] for name in entry.lengths}
        return type(self)((entry,), columns, self.image_model if entry.names else None, self.stores)

    def footage(self, video: int, file: Path | None) -> Footage:
        one = self.only(video)
        name, guessed = one.trajectories.videos[0].name, frozenset(np.flatnonzero(one.columns["guessed"]).tolist())
        return Footage(
            name,
            Features(one.trajectories, self.stores.get(name)),
            file,
            one.looks,
            one.image_model,
            guessed,
            one.camera(0),
        )

    @cached_property
    def trajectories(self) -> Trajectories:
        return Trajectories(
            videos=tuple(entry.facts for entry in self.entries),
            video=np.repeat(np.arange(len(self.entries)), np.diff(self._starts["labels"])),
            ids=tuple(id_ for entry in self.entries for id_ in entry.ids),
            labels=self.columns["labels"],
            spans=self.columns["spans"],
            offsets=np.concatenate([[0], np.cumsum(self.columns["ticks"])]),
            rows=self.columns["rows"],
        )

    @cached_property
    def looked_at(self) -> Int[np.ndarray, " seen"]:
        """The tracks that `looks` has a row for."""
        return np.flatnonzero(np.array([entry.names is not None for entry in self.entries])[self.trajectories.video])

    @cached_property
    def looks(self) -> Looks | None:
        if not len(self.looked_at):
            return None
        labels = tuple(CLASSES[label] for label in self.trajectories.labels[self.looked_at])
        names = tuple(name for entry in self.entries for name in entry.names or ())
        # Videos that were indexed in format 1 have no rows of colours and sizes.
        has_rows = np.array(["sizes" in entry.lengths for entry in self.entries])[self.trajectories.video]
        colours, sizes = (np.full((len(names), *row), np.nan, np.float32) for row in ((len(PARTS), len(SHADES)), ()))
        if (rows := has_rows[self.looked_at]).any():
            colours[rows], sizes[rows] = self.columns["colours"], self.columns["sizes"]
        return Looks(self.columns["embeddings"], self.columns["baselines"], labels, names, colours, sizes)

    def camera(self, video: int) -> CameraMotion | None:
        """None if it stands still."""
        if _CAMERA_COLUMNS[0] not in self.entries[video].lengths:
            return None
        return CameraMotion(*map(self.only(video).columns.__getitem__, _CAMERA_COLUMNS))

    @cached_property
    def changing_views(self) -> dict[int, CameraMotion]:
        """By video, the cameras that travel or cut to another view."""
        cameras = enumerate(map(self.camera, range(len(self.entries))))
        return {video: camera for video, camera in cameras if camera and not camera.keeps_its_view}

    def features(self, video: int) -> Features:
        """For a model to read: the tracks and events of all videos, and the pixel features of this one."""
        store = self.stores.get(self.entries[video].facts.name)
        return Features(
            self.trajectories, store, lambda each: GroundAndEvents.of(self.ground(each), self.only(each).events)
        )

    def ground(self, video: int) -> Ground:
        """Its track numbers count from the video's first track. The last few are cached."""
        return self._grounds(video)

    @property
    def footprint_lengths(self) -> Float[np.ndarray, " track"]:
        """In metres, without estimating every video's ground again."""
        return self.columns.get(_LENGTHS, np.zeros(0, np.float32))

    @cached_property
    def in_view(self) -> Events:
        return in_view(self.trajectories)

    def events_of(self, relation: str) -> Events:
        """One relation's events in all videos, with the track numbers of `trajectories`. The last few are cached."""
        return self._relations(relation)

    def events_with(self, tracks: Int[np.ndarray, " _"]) -> Events:
        """The events of which one of these tracks is the first or the second object, video by video."""
        found = []
        for video in np.unique(self.trajectories.video[tracks]).tolist():
            entry, first = self.entries[video], self._starts[_EVENT + "tracks"][video]
            is_wanted = np.isin(np.arange(*self._starts["labels"][video : video + 2]), tracks)
            is_wanted = np.append(is_wanted, False)  # for an event's unused places
            roles = self.columns[_EVENT + "tracks"][first : first + sum(entry.events.values())].T
            rows = np.flatnonzero(is_wanted.take(roles[0]) | is_wanted.take(roles[1]))
            runs = np.searchsorted(np.cumsum(list(entry.events.values())), rows, side="right")
            relations = np.array([POSITIONS[name] for name in entry.events], np.int16)[runs]
            found.append(self._events_at(first + rows, relations, np.full(len(rows), self._starts["labels"][video])))
        return Events.join(found)

    @cached_property
    def events(self) -> Events:
        """All of them, relation by relation."""
        return Events.join([self._read_relation(relation) for relation in RELATIONS])

    def _read_relation(self, relation: str) -> Events:
        """It reads no other rows."""
        videos, firsts, counts = np.array(self._event_runs.get(relation, []), np.int64).reshape(-1, 3).T
        rows = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
        relations = np.full(len(rows), POSITIONS[relation], np.int16)
        events = self._events_at(rows, relations, np.repeat(self._starts["labels"][videos].astype(np.int32), counts))
        for column in events:
            column.flags.writeable = False
        return events

    def _events_at(
        self, rows: Int[np.ndarray, " n"], relations: Int[np.ndarray, " n"], firsts: Int[np.ndarray, " n"]
    ) -> Events:
        """`firsts` is the first track of each row's video."""
        events = Events(relations, *(self.columns[_EVENT + field].take(rows, axis=0) for field in Events._fields[1:]))
        for tracks in events.tracks.T if firsts.any() else ():
            tracks += firsts * (tracks >= 0)
        return events

    @cached_property
    def candidates(self) -> "Candidates":
        """With the track numbers of `trajectories`."""
        from viref_jax.index.candidates import Candidates

        stored = Candidates(*(self.columns[name] for name in Candidates._fields))
        firsts = np.repeat(self._starts["labels"][:-1].astype(np.int32), np.diff(self._starts["pairs"]))
        return stored._replace(pairs=stored.pairs + firsts[:, None])

    @cached_property
    def firsts(self) -> Int[np.ndarray, " pair_and_end"]:
        """Where each candidate's windows begin, then where the last one's end."""
        return np.concatenate([[0], np.cumsum(self.columns["counts"])])

    @cached_property
    def owners(self) -> Int[np.ndarray, " window"]:
        """Each window's candidate."""
        return np.repeat(np.arange(len(self.columns["counts"])), self.columns["counts"])

    def windows(self, chosen: Int[np.ndarray, " pair"]) -> tuple[Windows, Int[np.ndarray, " window"]]:
        """The windows of some candidates, and their rows in the columns."""
        counts = self.candidates.counts[chosen]
        pair = np.repeat(np.arange(len(chosen)), counts)
        rows = np.arange(len(pair)) + (self.firsts[chosen + 1] - np.cumsum(counts))[pair]
        tracks: Pairs = self.candidates.pairs[chosen[pair]].astype(np.int64)
        start, end = self.candidates.moments[rows].T
        return Windows(pair, tracks, start, end, self.candidates.samples[rows], np.zeros(len(pair))), rows

    @cached_property
    def _grounds(self) -> Callable[[int], Ground]:
        return lru_cache(_CACHED_GROUNDS)(self._ground)

    def _ground(self, video: int) -> Ground:
        one = self.only(video)
        fitted = Camera(*map(np.asarray, one.columns[_CALIBRATION])) if _CALIBRATION in one.columns else None
        return Ground.of(one.trajectories, one.camera(0), fitted)

    @cached_property
    def _relations(self) -> Callable[[str], Events]:
        cache: LRUCache[object, Events] = LRUCache(_CACHED_EVENTS, lambda events: len(events.start))
        return cached(cache, lock=threading.Lock())(self._read_relation)

    @cached_property
    def _event_runs(self) -> dict[str, list[tuple[int, int, int]]]:
        """For each relation, the video, first row and number of rows of each run of its events."""
        runs: dict[str, list[tuple[int, int, int]]] = {}
        first = 0
        for video, entry in enumerate(self.entries):
            for relation, count in entry.events.items():
                runs.setdefault(relation, []).append((video, first, count))
                first += count
        return runs

    @cached_property
    def _starts(self) -> dict[str, Int[np.ndarray, " video_and_end"]]:
        return {name: np.cumsum([0, *(entry.lengths.get(name, 0) for entry in self.entries)]) for name in self.columns}


def _lengths(columns: Mapping[str, np.ndarray]) -> dict[str, int]:
    return {name: len(column) for name, column in columns.items()}
