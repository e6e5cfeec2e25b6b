"""One SigLIP embedding per track, from the few crops that show it best."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from PIL import Image

from viref_jax.backbones import siglip
from viref_jax.errors import InputError
from viref_jax.features.inputs import scene_frames
from viref_jax.features.pictures import Box, Picture, Square, letterbox
from viref_jax.features.sightings import best_sightings
from viref_jax.runtime.prefetch import prefetch
from viref_jax.tracks.scene import Scene

CROPS_PER_TRACK = 6

_BATCH = 4
_MARGIN = np.array([0.05, 0.03])  # of a box's width and height, on each side
_GREY = 128  # zero, once the network has normalised it


def embed_tracks(scene: Scene, model: str = siglip.DEFAULT) -> Float[np.ndarray, "track width"]:
    """Unit vectors; zero for a track that never shows in the picture."""
    if scene.video is None:
        raise InputError(f"{scene.name}: appearance needs the video; give it with --video")
    network = siglip.load(model)
    views: dict[int, list[np.ndarray]] = defaultdict(list)
    crops = prefetch(_crops(scene, network.image_size), depth=8 * _BATCH)
    while batch := list(itertools.islice(crops, _BATCH)):
        tracks, images = zip(*batch, strict=True)
        padded = np.stack(images + images[-1:] * (_BATCH - len(images)))
        for track, view in zip(tracks, network.embed_images(padded), strict=False):
            views[track].append(view)

    embeddings = np.zeros((len(scene.tracks), network.width), np.float32)
    for track, seen in views.items():
        embeddings[track] = consensus(np.stack(seen))
    return embeddings


def consensus(views: Float[np.ndarray, "view width"]) -> Float[np.ndarray, " width"]:
    """The normalised mean without the third of the views farthest from it, which may be occluded by scenery."""
    agreeing = np.argsort(views @ views.sum(axis=0))[len(views) // 3 :]
    mean = views[agreeing].mean(axis=0)
    return mean / np.linalg.norm(mean)


def crop(frame: Picture, box: Box, size: int) -> Square:
    """The box in its own proportions, centred on grey. Stretching it, or showing its surroundings, matches worse."""
    margin = (box[2:] - box[:2]) * _MARGIN
    left, top = np.maximum(np.floor(box[:2] - margin), 0).astype(int)
    right, bottom = np.ceil(box[2:] + margin).astype(int)
    return letterbox(frame[top:bottom, left:right], size, _GREY, Image.Resampling.BICUBIC)


def _crops(scene: Scene, size: int) -> Iterator[tuple[int, Square]]:
    """(track number, crop), in one pass over the video."""
    wanted = defaultdict(list)
    for number, (track, sightings) in enumerate(zip(scene.tracks, best_sightings(scene, CROPS_PER_TRACK), strict=True)):
        for sighting in sightings:
            wanted[int(track.frames[sighting])].append((number, track.boxes[sighting]))
    for frame_number, frame in scene_frames(scene, sorted(wanted)):
        for number, box in wanted[frame_number]:
            yield number, crop(frame, box, size)
