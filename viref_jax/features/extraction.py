"""A video's pixel features: one thread decodes and cuts shots while another runs the networks on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Float32
from tqdm import tqdm

from viref_jax.backbones.c3d import C3D
from viref_jax.backbones.vgg16 import VGG16
from viref_jax.features.embedding import Embedder
from viref_jax.features.shards import Record, Series
from viref_jax.features.shots import Shot, cut, plan
from viref_jax.runtime.prefetch import prefetch
from viref_jax.tracks.scene import Scene

_AHEAD = 64  # shots cut before the networks need them


def extract(
    scene: Scene, tables: Mapping[str, set[tuple[int, int]]], network_of: Callable[[str], VGG16 | C3D]
) -> Iterator[Record]:
    """Yields each series as soon as it is whole, so that memory holds those of the objects in view only."""
    shots = plan(scene, tables)
    owed = Counter((shot.table, shot.owner) for shot in shots)
    counts = Counter((shot.table, shot.owner, shot.index) for shot in shots)
    means: dict[tuple[str, int], dict[int, Float[np.ndarray, " width"]]] = defaultdict(dict)
    features = _embed(scene, shots, network_of)
    for (table, owner, index, *_), feature in tqdm(features, scene.name, len(shots), leave=False, unit="input"):
        series = means[table, owner]
        count = counts[table, owner, index]
        series[index] = feature if count == 1 else series.get(index, 0) + feature.astype(np.float64) / count
        owed[table, owner] -= 1
        if not owed[table, owner]:
            order = sorted(means.pop((table, owner)))
            yield Record(table, owner, Series(np.array(order), np.array([series[n] for n in order], np.float32)))


def _embed(
    scene: Scene, shots: Sequence[Shot], network_of: Callable[[str], VGG16 | C3D]
) -> Iterator[tuple[Shot, Float32[np.ndarray, " width"]]]:
    embedders: dict[VGG16 | C3D, Embedder[Shot]] = {}
    for shot, pixels in prefetch(cut(scene, shots), _AHEAD):
        network = network_of(shot.table)
        if network not in embedders:
            embedders[network] = Embedder(network)
        yield from embedders[network].add(shot, pixels)
    for embedder in embedders.values():
        yield from embedder.flush()
