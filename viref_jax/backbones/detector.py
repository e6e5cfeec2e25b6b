"""The interface of an object detector, and the choice of one by name. JAX is imported on first use."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, UInt8

from viref_jax.backbones.weights import locate
from viref_jax.video.digest import sampled_digest

DEFAULT = "facebook/detr-resnet-50"


class Candidates(NamedTuple):
    """The same number of boxes for each image. Most hold no object, and have low probabilities for every class."""

    boxes: Float[np.ndarray, "image box 4"]  # left, top, right, bottom, as fractions of the image
    probabilities: Float[np.ndarray, "image box class"]


class Detector(Protocol):
    @property
    def class_names(self) -> Sequence[str]: ...

    def detect(self, images: UInt8[np.ndarray, "image height width 3"]) -> Candidates:
        """Takes any number of images at the size given. An image's result does not depend on the others."""
        ...


def identity(model: str) -> str:
    """Tells detectors apart without a download: by name, or for a folder by its contents."""
    if not Path(model).expanduser().exists():
        return model
    digests = (sampled_digest(locate(model, name)) for name in ("config.json", "model.safetensors"))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def load(model: str = DEFAULT) -> Detector:
    """By Hugging Face name or folder."""
    return _load(model, identity(model))


@lru_cache(maxsize=1)
def _load(model: str, _identity: str) -> Detector:
    from viref_jax.backbones.detr import Detr

    return Detr(model)
