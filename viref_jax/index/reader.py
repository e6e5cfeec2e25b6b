"""Opens an index: the catalogue of many videos on disk.

index.json       format version, the models, each video's origin, and the catalogue in use
catalogue-*/     never changed once index.json names it
model/           a copy of the relation model, if it is not the shipped one
pixels/          each video's feature store, if that model reads pixels
"""

import contextlib
import logging
import os
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from etils import epath

from viref_jax.errors import InputError, some_of
from viref_jax.features.store import Store
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.columns import map_catalogue, write_catalogue
from viref_jax.index.footage import Footage
from viref_jax.index.links import VideoLink, VideoState
from viref_jax.index.manifest import MANIFEST, MODEL, PIXELS, Manifest, Origin, write_lock
from viref_jax.index.versions import derived_versions, source_versions

if TYPE_CHECKING:
    from viref_jax.models.folder import Model

_log = logging.getLogger(__name__)


class Index:
    """The index as it was when opened, whatever is written to the folder later. Threads may share it.

    Events and candidates that older code computed are computed again on opening, and saved where that is possible.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).resolve()
        self._model: Model | None = None
        self._lock = threading.Lock()
        self.manifest = Manifest.read(self.directory)
        while True:
            try:
                self.catalogue = self._map()
                break
            except InputError:
                # A writer may have put a new catalogue in use, and deleted this one, since the manifest was read.
                failed, self.manifest = self.manifest, Manifest.read(self.directory)
                if failed == self.manifest:
                    raise
        self.names = tuple(self.origins)
        self.image_model = self.manifest.image_model
        self.has_video = any(origin.video for origin in self.origins.values())
        if self.manifest.versions != derived_versions():
            self._upgrade()

    def warn_if_outdated(self) -> None:
        """Sources that this release reads differently can be read again only by `viref index`."""
        outdated = [
            name
            for name, origin in self.origins.items()
            if origin.versions != source_versions(has_looks="looks" in origin.versions)
        ]
        if outdated:
            _log.warning(
                "%s: an earlier release read %s; run `viref index` again for this release's results",
                self.directory,
                some_of(outdated, 3),
            )

    @property
    def origins(self) -> Mapping[str, Origin]:
        return self.manifest.videos

    def model(self) -> "Model | None":
        """The researcher's own model that made the index; None for the shipped one."""
        with self._lock:
            if self._model is None and self.manifest.model:
                from viref_jax.models.folder import load_model

                model = load_model(self.directory / MODEL)
                if model.identity != self.manifest.model:
                    raise InputError(f"{model.folder}: this is not the model that made the index; make the index again")
                self._model = model
            return self._model

    def check(self, model: "Model") -> None:
        """Refuses a model other than the one that made the index."""
        if model.identity != self.manifest.model:
            raise InputError(
                f"{self.directory}: another model made this index; leave out --model to use that one, "
                "or index the footage again into a new folder"
            )

    def check_image_model(self, image_model: str | None) -> None:
        """Embeddings of two models cannot be compared, so the first video settles which one an index has."""
        if image_model != self.image_model:
            raise InputError(
                f"{self.directory}: this index was made with --appearance {self.image_model or 'none'}; "
                "leave the option out, or index the footage again into a new folder"
            )

    def video_state(self, name: str) -> VideoState:
        """Whether the recording that was indexed under this name can be shown now. It costs a few `stat` calls."""
        link = self.manifest.origin(name).video
        return link.state(name, self.directory) if link else VideoState("none")

    def footage(self, name: str) -> Footage:
        """It has a video only while that is the recording that was indexed."""
        state = self.video_state(name)
        if state.message:
            _log.warning("%s. Until then, pictures of it show boxes alone.", state.message)
        return self.catalogue.footage(self.names.index(name), state.path)

    def _map(self) -> Catalogue:
        stores = _Stores(self.directory / PIXELS, self.origins if self.manifest.pixels else {})
        catalogue = map_catalogue(self.directory / self.manifest.catalogue, self.manifest.image_model, stores)
        if [entry.facts.name for entry in catalogue.entries] != list(self.origins):
            raise InputError(f"{self.directory / MANIFEST}: damaged (it lists other videos); make the index again")
        return catalogue

    def _upgrade(self) -> None:
        _log.info("%s: bringing this index up to date with this version of viref", self.directory)
        stored = self.manifest
        videos = {name: origin._replace(video=self._with_digest(name)) for name, origin in stored.videos.items()}
        upgraded = stored._replace(catalogue=f"catalogue-{uuid.uuid4().hex[:16]}", versions=derived_versions())
        with contextlib.suppress(OSError, InputError), write_lock(self.directory):  # read-only, full or locked
            if Manifest.read(self.directory) == stored:
                write_catalogue(self.directory / upgraded.catalogue, self._upgraded_videos())
                upgraded._replace(videos=videos).commit(self.directory)
                self.manifest = upgraded._replace(videos=videos)
                self.catalogue = self._map()
                return
        self.catalogue = Catalogue.join(list(self._upgraded_videos()))
        self.manifest = upgraded._replace(videos=videos)

    def _upgraded_videos(self) -> Iterator[Catalogue]:
        stale = {step for step, version in derived_versions().items() if self.manifest.versions.get(step) != version}
        model = self.model()
        for video in range(len(self.names)):
            one = self.catalogue.only(video)
            if "events" in stale:
                one = one.with_events()
            if "candidates" in stale or not model or (model.ground_version and "events" in stale):
                one = one.with_candidates(model)
            yield one

    def _with_digest(self, name: str) -> VideoLink | None:
        """A link of format 1 has no digest. It takes that of its file, if the file is no newer than the index."""
        link = self.origins[name].video
        path = link and link.digest is None and self.video_state(name).path
        return VideoLink.to(path, self.directory) if path else link


def is_index(folder: str | os.PathLike[str]) -> bool:
    """A folder of tracks may well have an index.json of its own."""
    return Path(folder, MANIFEST).is_file() and (Path(folder, MODEL).is_dir() or any(Path(folder).glob("catalogue-*")))


class _Stores(Mapping[str, Store]):
    """Opens a video's pixel features when they are needed, and keeps a few open."""

    def __init__(self, folder: Path, origins: Mapping[str, Origin]) -> None:
        self._folders = {name: folder / origin.fingerprint for name, origin in origins.items()}
        self._cached = cached(LRUCache(4), lock=threading.Lock())(self._open)

    def _open(self, folder: Path) -> Store:
        return Store(epath.Path(folder), cache_bytes=1 << 28)

    def __getitem__(self, name: str) -> Store:
        return self._cached(self._folders[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders)

    def __len__(self) -> int:
        return len(self._folders)
