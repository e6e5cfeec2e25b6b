"""An index: the catalogue of many videos on disk, with the model that made it.

index.json       format version, the models, each video's fingerprint and place, and the catalogue in use
model/           a copy of the relation model
catalogue-*/     never changed once index.json names it
pixels/          each video's feature store, if the model reads pixels
"""

import logging
import os
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache, cached
from etils import epath

from viref_jax.errors import InputError, some_of
from viref_jax.index.catalogue import map_catalogue
from viref_jax.index.footage import Footage
from viref_jax.models.folder import Model, load_model
from viref_jax.runtime.files import read_manifest

if TYPE_CHECKING:
    from viref_jax.features.store import Store

VERSION = 1
MANIFEST, MODEL, PIXELS = "index.json", "model", "pixels"

_log = logging.getLogger(__name__)


class Origin(NamedTuple):
    """Where a video of an index came from."""

    fingerprint: str
    source: str  # the tracks file or folder that was given
    video: list[str]  # absolute, then relative to the index; either may outlast a move. Empty without video


class Index:
    """The index as it was when opened, whatever is written to the folder later. Threads may share it."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).resolve()
        named = self._read_manifest()
        while True:
            try:
                self._open(named)
                break
            except InputError:
                # A writer may have put a new catalogue in use, and deleted this one, since the manifest was read.
                if named == (named := self._read_manifest()):
                    raise
        self.names = tuple(self.origins)
        self.has_video = any(origin.video for origin in self.origins.values())
        self._model: Model | None = None
        self._lock = threading.Lock()

    def _read_manifest(self) -> dict[str, Any]:
        return read_manifest(epath.Path(self.directory / MANIFEST), "index", VERSION)

    def _open(self, manifest: Mapping[str, Any]) -> None:
        try:
            self.origins = {name: Origin(**origin) for name, origin in manifest["videos"].items()}
            self.image_model: str | None = manifest["image_model"]
            self._identity: str = manifest["model"]
            folder = self.directory / manifest["catalogue"]
            stores = _Stores(self.directory / PIXELS, self.origins if manifest["pixels"] else {})
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.directory / MANIFEST}: damaged ({error!r}); make the index again") from error
        self.catalogue = map_catalogue(folder, self.image_model, stores)
        if [entry.facts.name for entry in self.catalogue.entries] != list(self.origins):
            raise InputError(f"{self.directory / MANIFEST}: damaged (it lists other videos); make the index again")

    def model(self) -> Model:
        with self._lock:
            if self._model is None:
                model = load_model(self.directory / MODEL)
                if model.identity != self._identity:
                    raise InputError(f"{model.folder}: this is not the model that made the index; make the index again")
                self._model = model
            return self._model

    def check(self, model: Model) -> None:
        """Refuses a model other than the one that made the index."""
        if model.identity != self._identity:
            raise InputError(
                f"{self.directory}: another model made this index; leave out --model to use the copy that it holds, "
                "or index the footage again into a new folder"
            )

    def check_image_model(self, image_model: str | None) -> None:
        """Embeddings of two models cannot be compared, so the first video settles which one an index has."""
        if image_model != self.image_model:
            raise InputError(
                f"{self.directory}: this index was made with --appearance {self.image_model or 'none'}; "
                "leave the option out, or index the footage again into a new folder"
            )

    def footage(self, name: str) -> Footage:
        if name not in self.origins:
            raise InputError(f"this index has no video {name}; it has {some_of(self.names)}")
        places = (self.directory / place for place in self.origins[name].video)
        video = next((place.resolve() for place in places if place.exists()), None)
        if video is None and (known := self.origins[name].video):
            _log.warning("%s: this video has gone, so pictures of it show boxes alone", known[0])
        return self.catalogue.footage(self.names.index(name), video)


def is_index(folder: str | os.PathLike[str]) -> bool:
    """A folder of tracks may well have an index.json of its own."""
    return Path(folder, MANIFEST).is_file() and (Path(folder, MODEL).is_dir() or any(Path(folder).glob("catalogue-*")))


class _Stores(Mapping[str, "Store"]):
    """Opens a video's pixel features when they are needed, and keeps a few open."""

    def __init__(self, folder: Path, origins: Mapping[str, Origin]) -> None:
        self._folders = {name: folder / origin.fingerprint for name, origin in origins.items()}
        self._cached = cached(LRUCache(4), lock=threading.Lock())(self._open)

    def _open(self, folder: Path) -> "Store":
        from viref_jax.features.store import Store

        return Store(epath.Path(folder), cache_bytes=1 << 28)

    def __getitem__(self, name: str) -> "Store":
        return self._cached(self._folders[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders)

    def __len__(self) -> int:
        return len(self._folders)
