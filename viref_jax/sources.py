"""Opens what a user names as footage (track files, rows of boxes or an index) as one kind of thing, `Videos`."""

import abc
import hashlib
import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike

from viref_jax.backbones import siglip
from viref_jax.errors import InputError, some_of
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage, image_model_of, read_footage
from viref_jax.index.manifest import MANIFEST
from viref_jax.index.reader import Index, is_index
from viref_jax.runtime.locations import local_path
from viref_jax.search.corpus import Corpus
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.tracking.progress import Listener
from viref_jax.tracks.zones import zones_of
from viref_jax.video.frames import stated_start

if TYPE_CHECKING:
    from viref_jax.models.folder import Model
    from viref_jax.tracks.scene import Scene
    from viref_jax.tracks.source import Recording, Source

type Location = str | os.PathLike[str]
# A track file or a video, a folder of either, an index, or rows of (frame from 0, id, left, top, width, height).
type Tracks = Location | ArrayLike

_CACHED_SOURCES, _CACHED_VIDEOS = 4, 16


class Options(TypedDict, total=False):
    """What the tracks do not say themselves. The names are those of the command line."""

    video: Location | None
    fps: float | None
    size: tuple[int, int] | None  # width, height
    label: str | Mapping[TrackId, str] | Sequence[str] | None  # for rows of boxes, also by id or by row
    metadata: Location | None
    classes: str | None
    first_frame: int | None
    track_size: tuple[int, int] | None
    frame_step: int | None
    columns: str | Sequence[str] | None
    detector: Location | None  # for a video in place of tracks
    join: bool | None
    progress: Listener | None  # told how far tracking has come


class Videos(abc.ABC):
    names: tuple[str, ...]

    def pick(self, name: str | None) -> str:
        """The video of that name, or the only one."""
        if name is None and len(self.names) == 1:
            return self.names[0]
        if name is None or name not in self.names:
            fault = f"there are {len(self.names)} videos" if name is None else f"there is no video {name}"
            raise InputError(f"{fault}; choose with --name from {some_of(self.names)}")
        return name

    @abc.abstractmethod
    def corpus(self, name: str | None = None) -> Corpus:
        """Of one video, or of all."""

    @abc.abstractmethod
    def footage(self, name: str) -> Footage: ...


class IndexedVideos(Videos):
    def __init__(self, index: Index) -> None:
        index.warn_if_outdated()
        self.index, self.names = index, index.names
        self._one = lru_cache(_CACHED_VIDEOS)(lambda name: self._whole.only(name))

    def corpus(self, name: str | None = None) -> Corpus:
        return self._whole if name is None or len(self.names) == 1 else self._one(name)

    def footage(self, name: str) -> Footage:
        return self.index.footage(name)

    @cached_property
    def _whole(self) -> Corpus:
        origins = self.index.origins
        zones = {name: zones_of(origin.zones) for name, origin in origins.items()}
        started = {name: datetime.fromisoformat(origin.started) for name, origin in origins.items() if origin.started}
        return Corpus(self.index.catalogue, self.index.model(), zones, started)


class _TrackedVideos(Videos):
    """Reads each video when it is first needed."""

    def __init__(self, sources: "Sequence[Recording | Scene]", model: "Model | None", image_model: str | None) -> None:
        by_name = {source.name: source for source in sources}
        self.names, self._model = tuple(by_name), model
        self._footage = cache(lambda name: read_footage(model, by_name[name], image_model))
        self._corpus = cache(self._corpus_of)

    def corpus(self, name: str | None = None) -> Corpus:
        return self._corpus(self.names[0] if len(self.names) == 1 else name)

    def footage(self, name: str) -> Footage:
        return self._footage(name)

    def _corpus_of(self, name: str | None) -> Corpus:
        if name is None:
            parts = [self._corpus(name) for name in self.names]
            started = {name: time for part in parts for name, time in part.started.items()}
            return Corpus(Catalogue.join([part.catalogue for part in parts]), self._model, started=started)
        footage = self._footage(name)
        stated = footage.video and stated_start(footage.video)
        return Corpus(Catalogue.of(footage, self._model), self._model, started={name: stated} if stated else {})


class Sources:
    """Keeps the last few sources open, for as long as their contents stay the same. Threads may share it."""

    def __init__(self, model: "Model | None", appearance: Location | None) -> None:
        self._model, self._appearance = model, appearance
        self._image_model = image_model_of(os.fspath(appearance or siglip.DEFAULT))
        self._open: LRUCache[Hashable, Any] = LRUCache(_CACHED_SOURCES)
        self._lock = threading.Lock()

    def open(self, tracks: Tracks, options: Options) -> Videos:
        given = _given(options | {"progress": None})
        if not isinstance(tracks, str | os.PathLike):
            return self._boxes(tracks, given)
        if is_index(local_path(tracks)):
            if given:
                raise InputError(f"an index knows its footage; leave out --{min(given).replace('_', '-')}")
            return self.index(local_path(tracks))
        from viref_jax.tracks.source import find_recordings

        recordings = find_recordings(source_of(tracks, options))
        key = tuple((recording.name, recording.fingerprint(), recording.video) for recording in recordings)
        return self._cached(key, lambda: _TrackedVideos(recordings, self._model, self._image_model))

    def index(self, directory: Path) -> IndexedVideos:
        if not is_index(directory):
            raise InputError(f"{directory}: this is no index; make one with `viref index`")
        stat = (directory / MANIFEST).stat()  # a write renames a new file into place
        key = directory.resolve(), stat.st_ino, stat.st_mtime_ns, stat.st_size
        videos = self._cached(key, lambda: IndexedVideos(Index(directory)))
        if self._model:
            videos.index.check(self._model)
        if self._appearance and videos.index.has_video:
            videos.index.check_image_model(self._image_model)
        return videos

    def _boxes(self, rows: ArrayLike, given: dict[str, Any]) -> Videos:
        from viref_jax.tracks.cleaning import scene_from_boxes

        if others := given.keys() - {"fps", "size", "label", "video"}:
            raise InputError(f"{min(others)} applies to track files, not to rows of boxes")
        fps, size, labels, video = map(given.get, ("fps", "size", "label", "video"))
        scene = scene_from_boxes(rows, fps=fps, size=size, labels=labels, video=video)
        seen = scene.video and (scene.video.resolve(), scene.video.stat().st_mtime_ns)
        digest = hashlib.sha256(repr((scene.width, scene.height, scene.fps, seen)).encode())
        for track in scene.tracks:
            digest.update(repr((track.id, track.label)).encode() + np.c_[track.frames, track.boxes].tobytes())
        return self._cached(digest.digest(), lambda: _TrackedVideos([scene], self._model, self._image_model))

    def _cached(self, key: Hashable, make: Callable[[], Videos]) -> Any:
        with self._lock:
            if key not in self._open:
                self._open[key] = make()
            return self._open[key]


def source_of(tracks: Location, options: Options) -> "Source":
    from viref_jax.tracks.source import Source

    given = _given(options)
    if not isinstance(tracks, str | os.PathLike):
        raise InputError("an index is made of track files; write the rows to a CSV with the header frame,id,x,y,w,h")
    if not isinstance(given.get("label", ""), str):
        raise InputError("for track files, label is one class name; a class by id or by row is for rows of boxes")
    return Source(local_path(tracks), **given)


def _given(options: Options) -> dict[str, Any]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise InputError(f"there is no option {min(unknown)}; choose from {', '.join(Options.__annotations__)}")
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    return given | {key: local_path(given[key]) for key in ("video", "metadata") if key in given}
