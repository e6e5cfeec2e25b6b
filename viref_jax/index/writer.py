"""Makes an index, or brings one up to date.

Each new or changed video is written as a catalogue of its own under `pending/`, where it outlasts an interruption.
Those and the unchanged rows are then copied into a new catalogue, and one rename of `index.json` puts it in use.
"""

import contextlib
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import filelock
from etils import epath
from tqdm import tqdm

from viref_jax.backbones import siglip
from viref_jax.errors import InputError
from viref_jax.features.shards import write_entry
from viref_jax.features.store import SHARDS, Store, write_root
from viref_jax.features.streams import tables_of
from viref_jax.index.catalogue import Catalogue, is_catalogue, map_catalogue, write_catalogue
from viref_jax.index.footage import read_footage
from viref_jax.index.reader import MANIFEST, MODEL, PIXELS, VERSION, Index, Origin, is_index
from viref_jax.models.folder import Model, save_model
from viref_jax.runtime.files import write_manifest
from viref_jax.tracks.source import Recording, Source, find_recordings

_LOCK, _PENDING = "index.lock", "pending"

_log = logging.getLogger(__name__)


class Changes(NamedTuple):
    """Names of videos."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    kept: list[str]


def build_index(
    model: Model,
    source: Source,
    directory: str | os.PathLike[str],
    *,
    appearance: str | None = siglip.DEFAULT,
    prune: bool = False,
    share: tuple[int, int] = (0, 1),
    barrier: Callable[[str], None] = lambda name: None,
) -> Changes:
    """Videos that have left this source leave the index. Those of other sources stay, unless `prune`.

    With `share=(i, n)`, this is process i of n, which all make this call and meet at `barrier`.
    """
    directory, leads = Path(directory).resolve(), share[0] == 0
    recordings = {recording.name: recording for recording in find_recordings(source)}
    root = str(Path(source.tracks).resolve())
    given = {name: _origin(recording, root, directory) for name, recording in recordings.items()}
    with _locked(directory) if leads else contextlib.nullcontext():
        barrier("index locked")
        old = Index(directory) if (directory / MANIFEST).exists() else None
        if old:
            old.check(model)
        if old and old.has_video:
            old.check_image_model(appearance)
        held = old.origins if old else {}
        origins = {name: origin for name, origin in held.items() if origin.source != root and not prune} | given
        changes = _compare(held, origins)
        pending = directory / _PENDING / uuid.uuid5(uuid.NAMESPACE_OID, f"{model.identity} {appearance}").hex

        mine = sorted(changes.added + changes.changed)[share[0] :: share[1]]
        for name in tqdm(mine, "Indexing", unit="video", leave=False, disable=None):
            _prepare(model, recordings[name], appearance, pending / given[name].fingerprint, directory)
        barrier("videos indexed")
        if leads:
            if not old:
                save_model(model, directory / MODEL)
            _commit(model, directory, old, origins, pending, appearance)
    barrier("index written")
    return changes


def _origin(recording: Recording, root: str, directory: Path) -> Origin:
    video = recording.video and recording.video.resolve()
    return Origin(recording.fingerprint(), root, [str(video), os.path.relpath(video, directory)] if video else [])


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    is_ours = is_index(directory) or (directory / _LOCK).exists()
    if directory.exists() and not is_ours and (directory.is_file() or any(directory.iterdir())):
        raise InputError(f"{directory}: this is no index, and it is not empty; give a new folder")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / _LOCK).touch()
    (directory / _PENDING).mkdir(exist_ok=True)
    lock = filelock.FileLock(directory / _LOCK)
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{directory}: another process is writing this index; try again when it is done") from None
    with held:
        yield


def _compare(held: Mapping[str, Origin], wanted: Mapping[str, Origin]) -> Changes:
    kept = [name for name in wanted if name in held and held[name].fingerprint == wanted[name].fingerprint]
    changed = sorted((wanted.keys() & held.keys()) - set(kept))
    for name in changed:
        if held[name].source != wanted[name].source:
            _log.warning(
                "%s of %s replaces the video of that name from %s", name, wanted[name].source, held[name].source
            )
    return Changes(sorted(wanted.keys() - held.keys()), changed, sorted(held.keys() - wanted.keys()), sorted(kept))


def _prepare(model: Model, recording: Recording, image_model: str | None, folder: Path, directory: Path) -> None:
    if is_catalogue(folder):
        return
    footage = read_footage(model, recording, image_model)
    if footage.features.store:
        _copy_pixels(footage.features.store, footage.name, directory / PIXELS / folder.name)
    write_catalogue(folder, [Catalogue.of(model, footage)])


def _copy_pixels(store: Store, name: str, folder: Path) -> None:
    """The store may be a training job's, with many other videos."""
    entry, target = store.entries[name], epath.Path(folder)
    write_root(target, store.backbones, imported=False)
    (store.directory / SHARDS / entry.shard).copy(target / SHARDS / entry.shard, overwrite=True)
    write_entry(target / SHARDS, entry)


def _commit(
    model: Model,
    directory: Path,
    old: Index | None,
    origins: Mapping[str, Origin],
    pending: Path,
    image_model: str | None,
) -> None:
    places = {old.origins[name].fingerprint: video for video, name in enumerate(old.names)} if old else {}
    fingerprints = [origins[name].fingerprint for name in sorted(origins)]

    def part(fingerprint: str) -> Catalogue:
        if old and fingerprint in places:
            return old.catalogue.only(places[fingerprint])
        return map_catalogue(pending / fingerprint, image_model, {})

    folder = directory / f"catalogue-{uuid.uuid5(uuid.NAMESPACE_OID, repr([pending.name, *fingerprints])).hex[:16]}"
    if not is_catalogue(folder):
        write_catalogue(folder, map(part, fingerprints))
    content = {
        "model": model.identity,
        "image_model": image_model,
        "pixels": bool(tables_of(model.streams)),
        "catalogue": folder.name,
        "videos": {name: origins[name]._asdict() for name in sorted(origins)},
    }
    write_manifest(epath.Path(directory / MANIFEST), "index", VERSION, content)

    in_use = {folder.name, *fingerprints}
    for spare in [directory / _PENDING, *directory.glob("catalogue-*"), *directory.glob(f"{PIXELS}/*")]:
        if spare.name not in in_use:
            shutil.rmtree(spare, ignore_errors=True)
