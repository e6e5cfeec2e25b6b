"""Makes the features that a trained model needs from a user's recordings."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

import platformdirs

from viref_jax.errors import InputError
from viref_jax.features.prepare import is_prepared, prepare_store
from viref_jax.features.store import MANIFEST, Store
from viref_jax.features.streams import Features, tables_of
from viref_jax.models.folder import Model
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.source import Recording
from viref_jax.tracks.trajectories import Trajectories


def read_features(
    model: Model,
    recordings: Sequence[Recording],
    pairs: Mapping[str, Collection[tuple[TrackId, TrackId]]] | None = None,
) -> Features:
    """Boxes are read afresh. Pixel features are costly, so they come from the model's own store or a cached one."""
    tables = tables_of(model.streams)
    if not tables:
        return Features(Trajectories.join([Trajectories.of(recording.read()) for recording in recordings]))
    names = [recording.name for recording in recordings]
    if model.folder and (model.folder / "features" / MANIFEST).exists():
        store = Store(model.folder / "features")
        if is_prepared(store, recordings, model.backbones, pairs):
            return Features(store.trajectories(names), store)
    if not model.extractors:
        raise InputError(
            f"this model reads features of {min(model.backbones.values())}, which cannot be extracted here; "
            "evaluate it on imported features with --features"
        )
    key = repr([*sorted(model.backbones.items()), *(recording.fingerprint() for recording in recordings)])
    directory = platformdirs.user_cache_path("viref-jax") / "features" / hashlib.sha256(key.encode()).hexdigest()[:16]
    prepare_store(
        directory, recordings, tables, vgg16=model.extractors["vgg16"], c3d=model.extractors["c3d"], pairs=pairs
    )
    store = Store(directory)
    return Features(store.trajectories(names), store)
