"""What `viref_jax.load()` returns. The commands are thin over it."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeGuard, TypeVar, Unpack

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike

from viref_jax.backbones import siglip
from viref_jax.errors import InputError, some_of
from viref_jax.index.footage import Footage, image_model_of, read_footage
from viref_jax.index.reader import MANIFEST, Index, is_index
from viref_jax.models.folder import Model, load_model
from viref_jax.runtime import devices
from viref_jax.runtime.locations import local_path
from viref_jax.search.description import Description, describe
from viref_jax.search.engine import Match, check_request, check_top, find, score_pair, search_catalogue
from viref_jax.tracks.scene import TrackId, parse_track_id

if TYPE_CHECKING:
    from viref_jax.index.writer import Changes
    from viref_jax.tracks.scene import Scene
    from viref_jax.tracks.source import Recording, Source

Location: TypeAlias = str | os.PathLike[str]
# A track file, a folder of them, an index folder, or rows of (frame from 0, id, left, top, width, height).
Tracks: TypeAlias = Location | ArrayLike
Kept = TypeVar("Kept")

_REMEMBERED = 4  # sources

_log = logging.getLogger(__name__)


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


class Searcher:
    """Remembers the last few sources, for as long as their contents stay the same."""

    def __init__(self, model: Location | None = None, appearance: Location | None = None) -> None:
        self._named = None if model is None else load_model(model)
        self._appearance = appearance
        self._sources: LRUCache[Hashable, Any] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def search(
        self, sentence: str, tracks: Tracks, *, top: int = 10, exact: bool = False, **options: Unpack[Options]
    ) -> list[Match]:
        """The best matches, best first. `exact` makes an index take no shortcut; other tracks never do."""
        check_request(sentence, top)
        opened = self._open(tracks, options)
        if isinstance(opened, Index):
            found = search_catalogue(opened.model() or self._model, sentence, opened.catalogue, top, exact=exact)
        else:
            found = find(self._model, sentence, (read() for read in opened.values()), top)
        if found.unused:
            _log.warning("Words that could not be used: %s", ", ".join(found.unused))
        return found.matches

    def describe(
        self,
        tracks: Tracks,
        main: TrackId,
        context: TrackId | None = None,
        *,
        name: str | None = None,
        top: int = 3,
        **options: Unpack[Options],
    ) -> list[Description]:
        """Sentences that single out `main`, best first. `name` picks the video where there are several."""
        check_top(top)
        footage = self.footage(tracks, name, **options)
        names = footage.looks.names if footage.looks else None
        return describe(self.model(tracks), footage.features, *_ids(main, context), names=names, top=top)

    def score(
        self,
        sentence: str,
        tracks: Tracks,
        main: TrackId,
        context: TrackId | None = None,
        *,
        name: str | None = None,
        **options: Unpack[Options],
    ) -> float:
        """The score that `search` gives this pair, in nats; minus infinity if the two are never there together."""
        return score_pair(self.model(tracks), sentence, self.footage(tracks, name, **options), *_ids(main, context))

    def index(self, tracks: Location, out: Location, *, prune: bool = False, **options: Unpack[Options]) -> "Changes":
        """Makes the index `out`, or redoes what is new or changed. `prune` drops the videos that `tracks` lacks."""
        from viref_jax.index.writer import Job, build_index

        source, job = _source(tracks, _given(options)), Job(*devices.share(), devices.gather)
        return build_index(
            source, local_path(out), model=self._named, appearance=self._appearance, prune=prune, job=job
        )

    def model(self, tracks: Tracks | None = None) -> Model:
        """The model that answers for these tracks."""
        return (_is_index(tracks) and self._index(local_path(tracks)).model()) or self._model

    def footage(self, tracks: Tracks, name: str | None = None, **options: Unpack[Options]) -> Footage:
        """One video of the tracks, as it was read."""
        opened = self._open(tracks, options)
        names = opened.names if isinstance(opened, Index) else tuple(opened)
        if name is None and len(names) == 1:
            name = names[0]
        if name is None or name not in names:
            fault = f"there are {len(names)} videos" if name is None else f"there is no video {name}"
            raise InputError(f"{fault}; choose with --name from {some_of(names)}")
        return opened.footage(name) if isinstance(opened, Index) else opened[name]()

    @cached_property
    def _model(self) -> Model:
        return self._named or load_model()

    @cached_property
    def _image_model(self) -> str | None:
        return image_model_of(os.fspath(self._appearance or siglip.DEFAULT))

    def _open(self, tracks: Tracks, options: Options) -> Index | Mapping[str, Callable[[], Footage]]:
        """An index, or else by name a function that reads each video once."""
        given = _given(options)
        if not isinstance(tracks, str | os.PathLike):
            return self._boxes(tracks, given)
        if _is_index(tracks):
            if given:
                raise InputError(f"an index knows its footage; leave out --{min(given).replace('_', '-')}")
            return self._index(local_path(tracks))
        from viref_jax.tracks.source import find_recordings

        recordings = find_recordings(_source(tracks, given))
        key = tuple((recording.fingerprint(), recording.video) for recording in recordings)
        return self._remember(key, lambda: {recording.name: self._reader(recording) for recording in recordings})

    def _boxes(self, rows: ArrayLike, given: dict[str, Any]) -> Mapping[str, Callable[[], Footage]]:
        from viref_jax.tracks.cleaning import scene_from_boxes

        if others := given.keys() - {"fps", "size", "label", "video"}:
            raise InputError(f"{min(others)} applies to track files, not to rows of boxes")
        fps, size, labels, video = map(given.get, ("fps", "size", "label", "video"))
        scene = scene_from_boxes(rows, fps=fps, size=size, labels=labels, video=video)
        seen = scene.video and (scene.video.resolve(), scene.video.stat().st_mtime_ns)
        digest = hashlib.sha256(repr((scene.width, scene.height, scene.fps, seen)).encode())
        for track in scene.tracks:
            digest.update(repr((track.id, track.label)).encode() + np.c_[track.frames, track.boxes].tobytes())
        return self._remember(digest.digest(), lambda: {scene.name: self._reader(scene)})

    def _index(self, directory: Path) -> Index:
        key = directory.resolve(), (directory / MANIFEST).read_bytes()
        index = self._remember(key, lambda: Index(directory))
        if self._named:
            index.check(self._named)
        if self._appearance and index.has_video:
            index.check_image_model(self._image_model)
        return index

    def _reader(self, source: "Recording | Scene") -> Callable[[], Footage]:
        return cache(lambda: read_footage(self._model, source, self._image_model))

    def _remember(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        with self._lock:
            if key not in self._sources:
                self._sources[key] = make()
            return self._sources[key]


def _is_index(tracks: Tracks | None) -> TypeGuard[Location]:
    return isinstance(tracks, str | os.PathLike) and is_index(local_path(tracks))


def _given(options: Options) -> dict[str, Any]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise InputError(f"there is no option {min(unknown)}; choose from {', '.join(Options.__annotations__)}")
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    return given | {key: local_path(given[key]) for key in ("video", "metadata") if key in given}


def _source(tracks: Location, options: Mapping[str, Any]) -> "Source":
    from viref_jax.tracks.source import Source

    if not isinstance(tracks, str | os.PathLike):
        raise InputError("an index is made of track files; write the rows to a CSV with the header frame,id,x,y,w,h")
    if not isinstance(options.get("label") or "", str):
        raise InputError("for track files, label is one class name; a class by id or by row is for rows of boxes")
    return Source(local_path(tracks), **options)


def _ids(main: TrackId, context: TrackId | None) -> tuple[TrackId, TrackId | None]:
    """Ids mean what they would in a file: 7, 7.0 and "7" are one track."""
    return parse_track_id(str(main)), None if context is None else parse_track_id(str(context))
