"""One video as searching and describing see it: its tracks' features and, where there are pixels, their looks."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from viref_jax.backbones import siglip
from viref_jax.errors import InputError
from viref_jax.features.streams import Features, tables_of
from viref_jax.index import phrase_bank
from viref_jax.index.cache import Arrays, cached_arrays
from viref_jax.index.looks import Looks, observe
from viref_jax.index.versions import source_versions
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.trajectories import Trajectories

if TYPE_CHECKING:
    from viref_jax.models.folder import Model
    from viref_jax.tracks.source import Recording

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Footage:
    name: str
    features: Features  # of this one video, with the classes that were seen where the file gave none
    video: Path | None = None
    looks: Looks | None = None
    image_model: str | None = None  # the one that made `looks`
    guessed: frozenset[int] = frozenset()  # the tracks whose class was seen, not given
    camera: CameraMotion | None = None  # as the video shows it


def image_model_of(choice: str | Path | None) -> str | None:
    """What a user's choice of image-text model means from any working folder. None stands for no appearance."""
    if choice is None or str(choice).casefold() == "none":
        return None
    folder = Path(choice).expanduser()
    return str(folder.resolve()) if folder.exists() else str(choice)


def read_footage(
    model: "Model | None", source: "Recording | Scene", appearance: str | None = siglip.DEFAULT
) -> Footage:
    """`model` matters only if it reads pixels. `appearance` is the image-text model for looks; None leaves them out."""
    scene = source if isinstance(source, Scene) else source.read()
    features = Features(Trajectories.of(scene))
    if model and tables_of(model.streams):
        features = _with_pixels(model, source, features.trajectories)
    camera = _camera_motion(scene) if scene.video and scene.tracks else None
    if scene.video is None or appearance is None or not scene.tracks:
        return Footage(scene.name, features, scene.video, camera=camera)

    looks = _looks(scene, None if isinstance(source, Scene) else source.fingerprint(), appearance)
    labels = np.array([CLASSES.index(label) for label in looks.labels], np.int64)
    guessed = frozenset(np.flatnonzero(labels != features.trajectories.labels).tolist())
    features = Features(dataclasses.replace(features.trajectories, labels=labels), features.store)
    return Footage(scene.name, features, scene.video, looks, appearance, guessed, camera)


def _camera_motion(scene: Scene) -> CameraMotion | None:
    try:
        return CameraMotion.from_video(scene)
    except InputError as error:  # the tracks can still be searched
        _log.warning("%s. The camera's own motion cannot be taken out.", error)
        return None


def _with_pixels(model: "Model", source: "Recording | Scene", trajectories: Trajectories) -> Features:
    from viref_jax.features.windows import overlapping_pairs
    from viref_jax.index.model_features import read_features

    if isinstance(source, Scene) or source.video is None:
        raise InputError(f"{source.name}: this model reads pixels; give it a track file and its video (--video)")
    pairs = [
        (trajectories.ids[main], trajectories.ids[context]) for main, context in overlapping_pairs(trajectories, 0)
    ]
    return read_features(model, [source], {source.name: [*pairs, *((id_, id_) for id_ in trajectories.ids)]})


def _looks(scene: Scene, fingerprint: str | None, image_model: str) -> Looks:
    """Computing looks can take as long as the video plays, so those of files are cached by fingerprint."""

    def look() -> Arrays:
        _log.info("Looking at the %d tracks of %s", len(scene.tracks), scene.name)
        return {name: np.asarray(values) for name, values in vars(observe(scene, image_model)).items()}

    seen = (
        cached_arrays("looks", image_model, (source_versions(has_looks=True), fingerprint, phrase_bank.BANK), look)
        if fingerprint
        else look()
    )
    labels, names = tuple(seen["labels"].tolist()), tuple(seen["names"].tolist())
    return Looks(seen["embeddings"], seen["baselines"], labels, names, seen["colours"], seen["sizes"])
