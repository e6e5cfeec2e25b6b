"""Brings a store up to date with its sources, redoing only what changed."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from etils import epath
from tqdm import tqdm

from viref_jax.errors import InputError
from viref_jax.features.extractors import Backbones
from viref_jax.features.shards import TRAJECTORIES, Entry, Record, Series, Writer, write_entry
from viref_jax.features.store import CLIP_TABLES, IMAGE_TABLES, MANIFEST, PAIR_TABLES, SHARDS, Store, write_root
from viref_jax.tracks import READER_VERSION
from viref_jax.tracks.scene import Scene, TrackId
from viref_jax.tracks.source import Recording
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.video.frames import is_converted

Pairs = set[tuple[int, int]]  # lower and higher track


@dataclass(frozen=True)
class _Job:
    recording: Recording
    fingerprint: str
    stored: Entry | None
    backbones: Mapping[str, str]  # by wanted table; "" accepts any, when nothing could be extracted
    pairs: Collection[tuple[TrackId, TrackId]] | None

    @property
    def stamp(self) -> str:
        """The fingerprint as entries hold it: with the readers' version, which format 1 left out."""
        return f"{self.fingerprint}-{READER_VERSION}"

    @cached_property
    def current(self) -> Entry | None:
        """The stored entry, if it comes from these files as they are read today."""
        stamps = self.stored.fingerprints if self.stored else []
        has_same_files = any(stamp.partition("-")[0] == self.fingerprint for stamp in stamps)
        if self.stored and has_same_files and (self.stamp in stamps or _is_read_alike(self.stored, self.recording)):
            return self.stored
        return None

    @property
    def done(self) -> bool:
        return self.current is not None and not self.current.outdated and not self.missing(self.current)

    def missing(self, entry: Entry) -> dict[str, Pairs]:
        """The tables to extract; with a per-pair table, the pairs that it lacks."""
        missing = {}
        for table, backbone in self.backbones.items():
            held = table in entry.backbones and backbone in ("", entry.backbones[table])
            pairs = _positions(entry, self.pairs) if table in PAIR_TABLES else set()
            if held:
                pairs -= {(low, high) for low, high in entry.pairs.get(table, [])}
            if pairs or not held:
                missing[table] = pairs
        return missing


def prepare_store(
    directory: epath.PathLike,
    recordings: Sequence[Recording],
    tables: Collection[str] = (),
    *,
    vgg16: str = "timm/vgg16.tv_in1k",
    c3d: str = "",
    pairs: Mapping[str, Collection[tuple[TrackId, TrackId]]] | None = None,
    share: tuple[int, int] = (0, 1),
) -> None:
    """Stores every recording's trajectories, and its pixel features for `tables`. Other stored data is kept.

    `pairs` lists, by video, the pairs of the per-pair tables; without it they are all whose spans overlap. With
    `share=(i, n)` this is process i of n that are given the same arguments, and does every n-th video.
    """
    directory = epath.Path(directory)
    if unknown := set(tables) - {*IMAGE_TABLES, *CLIP_TABLES}:
        raise InputError(f"no feature table '{min(unknown)}'; there are {', '.join(IMAGE_TABLES + CLIP_TABLES)}")
    store = Store(directory) if (directory / MANIFEST).exists() else None
    if store and store.imported:
        raise InputError(f"{directory}: this store holds imported features; prepare into another folder")
    entries, held = (store.entries, store.backbones) if store else ({}, {})
    networks = Backbones(vgg16, c3d)
    has_video = any(recording.video for recording in recordings)
    wanted = {table: (networks.identity(table) if has_video else "") or held.get(table, "") for table in sorted(tables)}

    jobs = []
    for recording in sorted(recordings, key=lambda recording: recording.name)[share[0] :: share[1]]:
        stored = entries.get(recording.name)
        if stored and not (directory / SHARDS / stored.shard).exists():
            stored = None
        listed = None if pairs is None else pairs.get(recording.name, ())
        job = _Job(recording, recording.fingerprint(), stored, wanted, listed)
        _check_inputs(job, networks)
        jobs.append(job)
    backbones = held | {table: backbone for table, backbone in wanted.items() if backbone}
    if store is None or backbones != held:
        write_root(directory, backbones, imported=False)

    todo = [job for job in jobs if not job.done]
    writer = Writer(directory / SHARDS)
    for job in tqdm(todo, "Preparing", unit="video", disable=None if todo else True):
        _prepare_video(writer, job, networks)


def is_prepared(
    store: Store,
    recordings: Sequence[Recording],
    backbones: Mapping[str, str],
    pairs: Mapping[str, Collection[tuple[TrackId, TrackId]]] | None = None,
) -> bool:
    """Whether the store holds all that `prepare_store` would extract with these backbones, by table."""

    def holds(recording: Recording) -> bool:
        listed = None if pairs is None else pairs.get(recording.name, ())
        return _Job(recording, recording.fingerprint(), store.entries.get(recording.name), backbones, listed).done

    return backbones.items() <= store.backbones.items() and all(map(holds, recordings))


def _check_inputs(job: _Job, networks: Backbones) -> None:
    """Stops before any work is done if a table must be extracted without a video, or without weights."""
    known = job.current if job.recording.video else job.stored
    for table in job.missing(known) if known else job.backbones:
        if not job.recording.video:
            raise InputError(
                f"{job.recording.name}: its '{table}' features need its video, and none was found; add the video, "
                "use imported features, or choose a config that reads boxes only"
            )
        networks.weights(table)


def _prepare_video(writer: Writer, job: _Job, networks: Backbones) -> None:
    folder, scene, stored = writer.folder, job.recording.read(), job.stored
    if stored and stored.backbones and not job.recording.video:
        _check_same_tracks(folder, stored, scene)
        if not job.current:
            stored = dataclasses.replace(stored, fingerprints=[*stored.fingerprints, job.stamp])
        if not stored.outdated:
            write_entry(folder, stored)
            return
        scene = dataclasses.replace(scene, width=stored.width, height=stored.height, fps=stored.fps)
    elif not (stored and job.current and stored.boxes == _digest_boxes(scene)):
        stored = None

    trajectories = Trajectories.of(scene)
    old = stored or Entry.of(trajectories, fingerprints=[job.stamp], boxes=_digest_boxes(scene))
    missing = job.missing(old)
    kept = [table for table in old.backbones if job.backbones.get(table, "") in ("", old.backbones[table])]
    pairs = {table: old.pairs[table] for table in kept if table in PAIR_TABLES}
    for table in missing.keys() & PAIR_TABLES:
        pairs[table] = sorted([*pairs.get(table, []), *map(list, missing[table])])
    backbones = old.backbones | {table: job.backbones[table] for table in missing}

    row_tracks = np.repeat(np.arange(len(trajectories.ids)), np.diff(trajectories.offsets))
    records = itertools.chain(
        [Record(TRAJECTORIES, 0, Series(row_tracks, trajectories.rows))],
        *(old.records(folder, table) for table in kept),
        networks.extract(scene, missing),
    )
    entry = Entry.of(trajectories, fingerprints=old.fingerprints, boxes=old.boxes, backbones=backbones, pairs=pairs)
    writer.write(entry, _merge_pairs(records))


def _check_same_tracks(folder: epath.Path, stored: Entry, scene: Scene) -> None:
    """Pixel features stay valid without their video only if the tracks are those that they were made from."""
    last = max((track.frames[-1] for track in scene.tracks), default=0)
    # A few VIRAT rows point one frame past the end, which only the video could tell.
    same_boxes = stored.boxes in (_digest_boxes(scene), _digest_boxes(scene, stop=last))
    if not (same_boxes and math.isclose(scene.fps, stored.fps, rel_tol=0.01)):
        raise InputError(
            f"{scene.name}: its tracks or frame rate changed, or are now read differently, and without its video the "
            f"pixel features in {folder.parent} cannot be made again; add the video, or prepare into another folder"
        )
    if stored.outdated and not _has_same_times(stored, dataclasses.replace(scene, fps=stored.fps)):
        raise InputError(f"{scene.name}: its frame rate varies, so its trajectories need the video; add it")


def _is_read_alike(stored: Entry, recording: Recording) -> bool:
    """Whether today's readers make of unchanged files what older ones did. It costs no feature extraction."""
    scene = recording.read()
    if (stored.width, stored.height, stored.boxes) != (scene.width, scene.height, _digest_boxes(scene)):
        return False
    if stored.backbones and scene.video and is_converted(scene.video):
        return False
    return math.isclose(scene.fps, stored.fps, rel_tol=1e-4) and _has_same_times(stored, scene)


def _has_same_times(stored: Entry, scene: Scene) -> bool:
    spans = [scene.seconds(track.frames[[0, -1]]) for track in scene.tracks]
    return np.allclose(spans, stored.spans, rtol=0, atol=1.5 / stored.fps)


def _merge_pairs(records: Iterable[Record]) -> Iterator[Record]:
    """Merges each track's old and new records of a per-pair table."""
    parts: dict[tuple[str, int], list[Series]] = {}
    for record in records:
        if record.table in PAIR_TABLES:
            parts.setdefault((record.table, record.owner), []).append(record.series)
        else:
            yield record
    for (table, owner), series in parts.items():
        index, values = map(np.concatenate, zip(*series, strict=True))
        order = np.argsort(index)
        yield Record(table, owner, Series(index[order], values[order]))


def _positions(entry: Entry, pairs: Collection[tuple[TrackId, TrackId]] | None) -> Pairs:
    if pairs is None:
        start, end = np.reshape(entry.spans, (-1, 2)).T
        overlap = np.triu(np.maximum.outer(start, start) <= np.minimum.outer(end, end), k=1)
        return {(low, high) for low, high in np.argwhere(overlap).tolist()}
    position = {id_: n for n, id_ in enumerate(entry.ids)}
    for id_ in itertools.chain(*pairs):
        if id_ not in position:
            raise InputError(f"{entry.name} has no track {id_}, which a pair names; check the expressions")
    return {(min(position[a], position[b]), max(position[a], position[b])) for a, b in pairs}


def _digest_boxes(scene: Scene, stop: float = math.inf) -> str:
    digest = hashlib.sha256()
    for track in scene.tracks:
        rows = np.column_stack([track.frames, track.boxes])[track.frames < stop].astype(np.float64)
        digest.update(repr((track.id, track.label, len(rows))).encode() + rows.tobytes())
    return digest.hexdigest()[:16]
