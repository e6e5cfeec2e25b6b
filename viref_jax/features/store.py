"""The feature store: a folder with a manifest, and under `videos/` one TFRecord shard and one entry per video.

A table holds one series per owner, which is a track's position among its video's tracks. Sample k is the frame at
k * sample_period(fps) seconds.

    table                  owner            index
    crop, mask             track            the samples where it is present
    frame                  0                every sample from the first track's entry to the last one's exit
    blank                  0                [0]; the feature of a black image
    crop_mean, clip        track            [0]
    pair_clip, pair_frame  the lower track  the higher tracks
"""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
from etils import epath

from viref_jax.errors import InputError
from viref_jax.features.shards import VERSION, Entry, Series, read_entries
from viref_jax.runtime.files import read_manifest, write_manifest
from viref_jax.tracks.trajectories import Trajectories

IMAGE_TABLES = ("crop", "mask", "frame", "blank", "crop_mean")
PAIR_TABLES = ("pair_clip", "pair_frame")
CLIP_TABLES = ("clip", *PAIR_TABLES)
MANIFEST = "store.json"
SHARDS = "videos"


class Store:
    """Reads a store, which may be far larger than memory, one series at a time. Threads may share it."""

    def __init__(self, directory: epath.PathLike, cache_bytes: int = 1 << 28) -> None:
        from cachetools import LRUCache, cached  # late, so that models and training run without it

        self.directory = epath.Path(directory)
        manifest = read_manifest(self.directory / MANIFEST, "store", VERSION)
        self.backbones: dict[str, str] = manifest["backbones"]  # by table: the network and weights that made it
        self.imported: bool = manifest["imported"]
        self.entries = read_entries(self.directory / SHARDS)
        self.names = tuple(self.entries)
        cache: LRUCache = LRUCache(cache_bytes, getsizeof=lambda series: series.index.nbytes + series.values.nbytes)
        self._cached_series = cached(cache, lock=threading.Lock())(self._read_series)

    def trajectories(self, names: Sequence[str]) -> Trajectories:
        return Trajectories.join([self._entry(name).trajectories(self.directory / SHARDS) for name in names])

    def series(self, video: str, table: str, owner: int) -> Series:
        """Read-only arrays, which are empty for a track that holds no sample."""
        return self._cached_series(video, table, int(owner))

    def _read_series(self, video: str, table: str, owner: int) -> Series:
        entry = self._entry(video)
        remedy = "import a folder that has them" if self.imported else "run `viref prepare` with the videos"
        if table not in entry.backbones:
            raise InputError(f"{self.directory}: {video} has no '{table}' features; {remedy}")
        if entry.backbones[table] != self.backbones.get(table):
            raise InputError(
                f"{self.directory}: the '{table}' features of {video} come from {entry.backbones[table]}, but the "
                f"store's from {self.backbones.get(table)}; {remedy}"
            )
        if str(owner) in entry.places.get(table, {}):
            return entry.series(self.directory / SHARDS, table, owner)
        if not 0 <= owner < (1 if table in ("frame", "blank") else len(entry.ids)):
            raise InputError(f"{self.directory}: the '{table}' features of {video} have no owner {owner}")
        if table in ("crop", "mask", "frame"):
            width = next((entry.widths[other] for other in (table, *IMAGE_TABLES) if other in entry.widths), 0)
            return Series(np.zeros(0, np.int64), np.zeros((0, width), np.float32))
        whose = video if table == "blank" else f"track {entry.ids[owner]} of {video}"
        if table in PAIR_TABLES and not self.imported:
            remedy += ", on expressions that name its pairs"
        raise InputError(f"{self.directory}: {whose} has no '{table}' features; {remedy}")

    def _entry(self, video: str) -> Entry:
        if video not in self.entries:
            raise InputError(f"{self.directory}: this store has no video {video}; prepare or import it first")
        return self.entries[video]


def write_root(directory: epath.Path, backbones: Mapping[str, str], *, imported: bool) -> None:
    """Makes `directory` a store whose tables come from these backbones."""
    (directory / SHARDS).mkdir(parents=True, exist_ok=True)
    write_manifest(directory / MANIFEST, "store", VERSION, {"backbones": dict(backbones), "imported": imported})
