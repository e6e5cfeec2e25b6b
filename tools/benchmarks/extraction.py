"""Times the extraction of VIREF's streams against plain PyTorch on the same video, weights and inputs.

    python -m tools.benchmarks.extraction PETS09/gt.txt PETS09/vtest.avi [--seconds 10]

Both times count loading the weights, decoding, cutting and the network. Ours also counts compiling.
"""

import argparse
import dataclasses
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from viref_jax.backbones.vgg16 import VGG16
from viref_jax.features.extraction import extract
from viref_jax.features.extractors import vgg16_weights
from viref_jax.features.inputs import cut, plan
from viref_jax.runtime.allocator import reuse_freed_memory
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.source import Source, find_recordings

TABLES: dict[str, set[tuple[int, int]]] = {table: set() for table in ("crop", "mask", "frame", "blank")}
TORCH_BATCH = 16
POOLED = (2, 4, 7, 10, 13)  # the convolutions that a pooling follows
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

Features = dict[tuple[str, int, int], np.ndarray]  # by table, owner and index


def with_jax(scene: Scene, weights: str) -> Features:
    network = VGG16(vgg16_weights(weights))
    records = extract(scene, TABLES, dict.fromkeys(TABLES, network))
    return {(table, owner, n): row for table, owner, series in records for n, row in zip(*series, strict=True)}


@torch.inference_mode()
def with_torch(scene: Scene, weights: str) -> Features:
    convolutions, fc1 = vgg16_weights(weights).read(kernel=(3, 3), positions=7 * 7)
    inputs = cut(scene, plan(scene, TABLES))
    features: Features = {}
    while batch := list(itertools.islice(inputs, TORCH_BATCH)):
        specs, images = zip(*batch, strict=True)
        x = (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255 - MEAN) / DEVIATION
        for number, layer in enumerate(convolutions, 1):
            x = torch.conv2d(x, *map(torch.from_numpy, layer), padding=1).relu_()
            x = torch.max_pool2d(x, 2) if number in POOLED else x
        x = nn.functional.linear(x.flatten(1), *map(torch.from_numpy, fc1)).relu_()
        features.update(zip((spec[:3] for spec in specs), x.numpy(), strict=True))
    return features


def timed(name: str, run: Callable[[Scene, str], Features], scene: Scene, weights: str) -> Features:
    wall, cpu = time.perf_counter(), time.process_time()
    features = run(scene, weights)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name:<24} {wall:7.1f} s  {cpu:7.1f} CPU s  {len(features) / wall:6.1f} inputs/s")
    return features


def first_seconds(scene: Scene, seconds: float) -> Scene:
    kept = [(track, scene.seconds(track.frames) < seconds) for track in scene.tracks]
    tracks = [dataclasses.replace(t, frames=t.frames[early], boxes=t.boxes[early]) for t, early in kept if early.any()]
    return dataclasses.replace(scene, tracks=tuple(tracks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tracks", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=np.inf, help="use only this much of the video")
    parser.add_argument("--vgg16", default="timm/vgg16.tv_in1k", help="a Hugging Face name, or a copy of its file")
    options = parser.parse_args()
    reuse_freed_memory()  # as the commands do; without their compilation cache, since compiling is timed
    (recording,) = find_recordings(Source(options.tracks, options.video))
    scene = first_seconds(recording.read(), options.seconds)
    vgg16_weights(options.vgg16).path.read_bytes()  # so that neither side pays for the download or the disk

    ours = timed("viref-jax", with_jax, scene, options.vgg16)
    theirs = timed(f"PyTorch {torch.__version__}", with_torch, scene, options.vgg16)
    error = max(np.linalg.norm(ours[key] - feature) / np.linalg.norm(feature) for key, feature in theirs.items())
    print(f"{len(theirs)} inputs; largest relative error {error:.1e}")


if __name__ == "__main__":
    main()
