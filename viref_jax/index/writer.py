"""Makes an index, or brings one up to date.

Each new or changed video is written as a catalogue of its own under `pending/`, where it survives an interruption.
Those and the unchanged rows are then copied into a new catalogue, and one rename of `index.json` puts it in use.
"""

import contextlib
import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from etils import epath
from tqdm import tqdm

from viref_jax.backbones import siglip
from viref_jax.errors import InputError, some_of
from viref_jax.features.shards import write_entry
from viref_jax.features.store import SHARDS, Store, write_root
from viref_jax.features.streams import tables_of
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.columns import is_catalogue, map_catalogue, write_catalogue
from viref_jax.index.footage import image_model_of, read_footage
from viref_jax.index.manifest import LOCK, MANIFEST, MODEL, PENDING, PIXELS, Manifest, Origin, write_lock
from viref_jax.index.plan import Plan, Planner
from viref_jax.index.reader import Index, is_index
from viref_jax.index.versions import derived_versions
from viref_jax.tracks.source import Recording, Source, find_recordings

if TYPE_CHECKING:
    from viref_jax.models.folder import Model

_FAULTS_SHOWN = 10

_log = logging.getLogger(__name__)


class _Changes(NamedTuple):
    added: list[str]
    changed: list[str]  # read again, or linked to their video's new place
    removed: list[str]
    kept: list[str]


class Changes(_Changes):
    """Names of videos. It unpacks as the four lists above."""

    missing: Sequence[str] = ()  # those of `kept` whose tracks are no longer in the given source


class Job(NamedTuple):
    """This is process `process` of `processes`, which all make the same call."""

    process: int = 0
    processes: int = 1
    gather: Callable[[Any], list[Any]] = lambda value: [value]  # waits for every process, and returns their values


def build_index(
    source: Source,
    directory: str | os.PathLike[str],
    *,
    model: "Model | None" = None,
    appearance: str | os.PathLike[str] | None = None,
    prune: bool = False,
    same_recording: bool = False,
    name: str | None = None,
    job: Job = Job(),  # noqa: B008 (immutable)
) -> Changes:
    """Only `prune` removes videos: all that `source` does not hold.

    `model` and `appearance` default to the index's own. A file that cannot be read raises InputError after the others
    were indexed; what the index had of it stays. So does a video that changed while its tracks did not, unless
    `same_recording` says that it was only re-encoded.
    """
    directory, leads = Path(directory).resolve(), job.process == 0
    recordings = find_recordings(source)
    if name is not None:
        if len(recordings) != 1:
            raise InputError(f"{source.tracks}: it holds {len(recordings)} videos, so they cannot be given one name")
        recordings = [recordings[0].renamed(name)]
    with _claim(directory) if leads else contextlib.nullcontext():
        job.gather("index locked")
        old = Index(directory) if (directory / MANIFEST).exists() else None
        writer = _Writer(directory, old, model, appearance)
        indexed = old.origins if old else {}
        planner = Planner(directory, old, Path(source.tracks), writer.image_model is not None, same_recording)
        plan = planner.plan(recordings, prune)

        faults, mine = {}, sorted(plan.to_read)[job.process :: job.processes]
        for name in tqdm(mine, "Indexing", unit="video", leave=False, disable=None):
            try:
                writer.prepare(plan.to_read[name], plan.origins[name])
            except InputError as error:
                faults[name] = str(error)
        for some in job.gather(faults):
            plan.faults |= some
        origins = {name: origin for name, origin in plan.origins.items() if name not in plan.faults}
        origins |= {name: indexed[name] for name in plan.faults if name in indexed}
        if leads and origins:
            writer.commit(dict(sorted(origins.items())))
    job.gather("index written")

    if plan.missing and leads:
        _log.warning(
            "%s: the tracks of %s were not found there. The index keeps them; --prune drops them.",
            source.tracks,
            some_of(plan.missing),
        )
    if plan.faults:
        raise InputError(_report(plan.faults, indexed, len(origins.keys() - plan.faults.keys())))
    return _changes(plan, indexed)


class _Writer:
    def __init__(
        self, directory: Path, old: Index | None, model: "Model | None", appearance: str | os.PathLike[str] | None
    ) -> None:
        self._directory, self._old = directory, old
        self.image_model = image_model_of(os.fspath(appearance or siglip.DEFAULT))
        if old and model:
            old.check(model)
        if old and old.has_video:
            if appearance:
                old.check_image_model(self.image_model)
            self.image_model = old.image_model
        self._model = model or (old.model() if old else None)
        self._identity = self._model.identity if self._model else None

    def prepare(self, recording: Recording, origin: Origin) -> None:
        if is_catalogue(self._pending(origin)):
            return
        footage = read_footage(self._model, recording, self.image_model)
        if footage.features.store:
            _copy_pixels(footage.features.store, footage.name, self._directory / PIXELS / origin.fingerprint)
        write_catalogue(self._pending(origin), [Catalogue.of(footage, self._model)])

    def commit(self, origins: Mapping[str, Origin]) -> None:
        old, directory = self._old, self._directory
        if self._model and not old:
            from viref_jax.models.folder import save_model

            save_model(self._model, directory / MODEL)
        keys = [self._key(origin) for origin in origins.values()]
        rows = {self._key(origin): video for video, origin in enumerate(old.origins.values())} if old else {}
        parts = (
            old.catalogue.only(rows[key])
            if old and key in rows
            else map_catalogue(directory / PENDING / key, self.image_model, {})
            for key in keys
        )
        folder = directory / f"catalogue-{_digest(keys)}"
        if not is_catalogue(folder):
            write_catalogue(folder, parts)
        pixels = bool(self._model and tables_of(self._model.streams))
        Manifest(self._identity, self.image_model, pixels, folder.name, derived_versions(), origins).commit(directory)

        in_use = {origin.fingerprint for origin in origins.values()}
        for folder in [directory / PENDING, *directory.glob(f"{PIXELS}/*")]:
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)

    def _pending(self, origin: Origin) -> Path:
        return self._directory / PENDING / self._key(origin)

    def _key(self, origin: Origin) -> str:
        """A digest of all that a video's rows depend on."""
        versions = sorted({**origin.versions, **derived_versions()}.items())
        return _digest([origin.fingerprint, versions, self._identity, self.image_model])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _claim(directory: Path) -> contextlib.AbstractContextManager[None]:
    """The lock of a folder that is new, empty, or an index, finished or not."""
    is_ours = is_index(directory) or (directory / LOCK).exists()
    if directory.exists() and not is_ours and (directory.is_file() or any(directory.iterdir())):
        raise InputError(f"{directory}: this is no index, and it is not empty; give a new folder")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / LOCK).touch()
    return write_lock(directory)


def _copy_pixels(store: Store, name: str, folder: Path) -> None:
    """The store may be a training job's, with many other videos."""
    entry, target = store.entries[name], epath.Path(folder)
    write_root(target, store.backbones, imported=False)
    (store.directory / SHARDS / entry.shard).copy(target / SHARDS / entry.shard, overwrite=True)
    write_entry(target / SHARDS, entry)


def _changes(plan: Plan, indexed: Mapping[str, Origin]) -> Changes:
    added = plan.origins.keys() - indexed.keys()
    changed = {*plan.to_read, *plan.relinked} - added
    removed, kept = indexed.keys() - plan.origins.keys(), plan.origins.keys() - added - changed
    changes = Changes(*map(sorted, (added, changed, removed, kept)))
    changes.missing = plan.missing
    return changes


def _report(faults: Mapping[str, str], indexed: Mapping[str, Origin], others: int) -> str:
    lines = list(dict.fromkeys(faults[name] for name in sorted(faults)))[:_FAULTS_SHOWN]
    if new := sorted(faults.keys() - indexed.keys()):
        lines.append(f"Not indexed: {some_of(new)}.")
    if kept := sorted(faults.keys() & indexed.keys()):
        lines.append(f"Kept in the index as before: {some_of(kept)}.")
    return "\n".join(lines + ["The other videos are indexed."] * bool(others))
