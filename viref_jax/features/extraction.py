"""A video's pixel features: one thread decodes and crops the inputs while another runs the networks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Float32
from tqdm import tqdm

from viref_jax.backbones.c3d import C3D
from viref_jax.backbones.vgg16 import VGG16
from viref_jax.features.embedding import Embedder
from viref_jax.features.inputs import Input, cut, plan
from viref_jax.features.shards import Record, Series
from viref_jax.runtime.prefetch import prefetch
from viref_jax.tracks.scene import Scene

_AHEAD = 64  # inputs prepared ahead of the networks


def extract(
    scene: Scene, tables: Mapping[str, set[tuple[int, int]]], networks: Mapping[str, VGG16 | C3D]
) -> Iterator[Record]:
    """Runs each table's network. Yields a series once it is complete, so only objects in view stay in memory."""
    specs = plan(scene, tables)
    remaining = Counter((spec.table, spec.owner) for spec in specs)
    counts = Counter((spec.table, spec.owner, spec.index) for spec in specs)
    means: dict[tuple[str, int], dict[int, Float[np.ndarray, " width"]]] = defaultdict(dict)
    features = _embed(scene, specs, networks)
    for (table, owner, index, *_), feature in tqdm(features, scene.name, len(specs), leave=False, unit="input"):
        series = means[table, owner]
        count = counts[table, owner, index]
        series[index] = feature if count == 1 else series.get(index, 0) + feature.astype(np.float64) / count
        remaining[table, owner] -= 1
        if not remaining[table, owner]:
            order = sorted(means.pop((table, owner)))
            yield Record(table, owner, Series(np.array(order), np.array([series[n] for n in order], np.float32)))


def _embed(
    scene: Scene, specs: Sequence[Input], networks: Mapping[str, VGG16 | C3D]
) -> Iterator[tuple[Input, Float32[np.ndarray, " width"]]]:
    embedders = {network: Embedder[Input](network) for network in networks.values()}
    for spec, pixels in prefetch(cut(scene, specs), _AHEAD):
        yield from embedders[networks[spec.table]].add(spec, pixels)
    for embedder in embedders.values():
        yield from embedder.flush()
