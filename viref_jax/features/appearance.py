"""What the pixels show of each track: a SigLIP embedding and the colours of its parts, from its best few boxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from viref_jax.backbones import siglip
from viref_jax.errors import InputError
from viref_jax.features.colours import PARTS, SHADES, Colours, Lighting, measure_colours
from viref_jax.features.inputs import scene_frames
from viref_jax.features.pictures import Box, Picture, Square, letterbox
from viref_jax.features.sightings import best_sightings
from viref_jax.runtime.prefetch import prefetch
from viref_jax.tracks.scene import Scene

_VIEWS_PER_TRACK = 6  # in which colours are measured
_CROPS_PER_TRACK = 2  # the most typical of those, which go to the network
_MARGIN = np.array([0.05, 0.03])  # of a box's width and height, on each side
_GREY = 128  # zero, once the network has normalised it
_LEAST_VISIBLE = 0.5  # of a box; with less, the crop is of what hides it


class Appearance(NamedTuple):
    """All zero for a track that never shows in the picture."""

    embeddings: Float[np.ndarray, "track width"]  # unit vectors
    colours: Float[np.ndarray, "track part shade"]  # see `Colours.shares`
    sizes: Float[np.ndarray, " track"]  # the root of its crops' area, in pixels; 0 if they are mostly hidden


class View(NamedTuple):
    image: Square
    colours: Colours
    size: float


def observe_tracks(scene: Scene, model: str = siglip.DEFAULT) -> Appearance:
    if scene.video is None:
        raise InputError(f"{scene.name}: appearance needs the video; give it with --video")
    network, count = siglip.load(model), len(scene.tracks)
    shapes = (count, network.width), (count, len(PARTS), len(SHADES)), (count,)
    embeddings, colours, sizes = (np.zeros(shape, np.float32) for shape in shapes)
    owners: list[int] = []  # the track of each crop

    def crops() -> Iterator[Square]:
        for track, views in _views(scene, network.image_size):
            views = by_typicality(views)
            shares = sum(view.colours.shares for view in views[: len(views) - len(views) // 3])
            colours[track] = shares / np.maximum(np.sum(shares, axis=1, keepdims=True), 1)
            best = views[: min((len(views) + 1) // 2, _CROPS_PER_TRACK)]
            if np.mean([view.colours.visible for view in best]) >= _LEAST_VISIBLE:
                sizes[track] = np.mean([view.size for view in best])
            owners.extend([track] * len(best))
            yield from (view.image for view in best)

    embedded = network.embed_images(prefetch(crops(), depth=2 * network.batch_size + 16))
    np.add.at(embeddings, owners, embedded)
    embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-9)
    return Appearance(embeddings, colours, sizes)


def by_typicality(views: Sequence[View]) -> list[View]:
    """Those whose colours agree best with the others' first. A sign or a tree may hide the object in the last."""
    roots = np.sqrt([view.colours.shares.ravel() for view in views])
    return [views[n] for n in np.argsort(-roots @ roots.sum(axis=0), kind="stable")]


def crop(frame: Picture, box: Box, size: int) -> Square:
    """The box in its own proportions, centred on grey.

    Stretching it, showing its surroundings or leaving out the patches of grey all match worse.
    """
    margin = (box[2:] - box[:2]) * _MARGIN
    left, top = np.maximum(np.floor(box[:2] - margin), 0).astype(int)
    right, bottom = np.ceil(box[2:] + margin).astype(int)
    return letterbox(frame[top:bottom, left:right], size, _GREY, Image.Resampling.BICUBIC)


def _views(scene: Scene, size: int) -> Iterator[tuple[int, list[View]]]:
    """Each track's views as soon as it has them all, in one pass over the video."""
    sightings, wanted, seen = best_sightings(scene, _VIEWS_PER_TRACK), defaultdict(list), defaultdict(list)
    for track, some in enumerate(sightings):
        for sighting in some:
            wanted[sighting.frame].append((track, sighting))
    for number, frame in scene_frames(scene, sorted(wanted)):
        lighting = Lighting.of(frame)
        for track, (_, box, nearer) in wanted[number]:
            colours = measure_colours(frame, lighting, box, nearer)
            seen[track].append(View(crop(frame, box, size), colours, float(np.sqrt(np.prod(box[2:] - box[:2])))))
            if len(seen[track]) == len(sightings[track]):
                yield track, seen.pop(track)
