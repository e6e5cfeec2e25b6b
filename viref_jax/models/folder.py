"""A trained model and its folder: `model.json` beside Orbax weights."""

import dataclasses
import hashlib
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
from etils import epath
from flax import nnx

from viref_jax.errors import InputError
from viref_jax.features import ground_streams
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import SPECIALS, Vocabulary
from viref_jax.models.arrays import digest_of, read_arrays, write_arrays
from viref_jax.models.network import Architecture, Network
from viref_jax.models.viref import build
from viref_jax.runtime.buckets import in_bucket
from viref_jax.runtime.files import read_manifest, write_manifest

VERSION = 1
MANIFEST = "model.json"
SHIPPED = Path(__file__).parent / "shipped"
# Always stored, and hashed in this order. Never extend these lists.
_FORMAT_1_FIELDS = {
    "architecture": "kind widths words word_size frozen_words hidden layers dropout stem prior first_pass_softmax",
    "sampling": "rule seconds samples stretch",
    "wording": "plain score_end beams longest word_bonus",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wording:
    """How sentences are scored and generated. The defaults are the paper's."""

    plain: bool = False  # rank and describe by the plain form of a sentence, which leaves out what boxes cannot show
    score_end: bool = True  # the authors' code leaves `<end>` out of a score
    beams: int = 3
    longest: int = 24  # words
    word_bonus: float = 0.0  # nats a word; offsets beam search's bias towards short sentences


@dataclass(frozen=True)
class Model:
    network: Network
    vocabulary: Vocabulary
    streams: tuple[str, ...]
    sampling: Sampling = field(default_factory=Sampling)
    wording: Wording = field(default_factory=Wording)
    backbones: Mapping[str, str] = field(default_factory=dict)  # what made each store table that it was trained on
    extractors: Mapping[str, str] = field(default_factory=dict)  # where the "vgg16" and "c3d" weights came from
    folder: epath.Path | None = None  # that it was loaded from
    ground_version: int | None = None  # of the code behind the ground streams that it was trained on, if it reads any

    @cached_property
    def identity(self) -> str:
        """A digest of the weights and settings, which indexes and checkpoints store."""
        digest = hashlib.sha256(repr(_settings(self)).encode())
        return digest.hexdigest()[:8] + _digest(_weights(self.network))


def save_model(model: Model, directory: epath.PathLike) -> None:
    """Replaces the folder's model in one step, so that a reader finds the old one or the new."""
    directory = _absolute(epath.Path(directory))
    directory.mkdir(parents=True, exist_ok=True)
    weights = _weights(model.network)
    name = f"weights-{_digest(weights)}"
    if not ((directory / name).exists() and holds_model(directory, model.identity)):
        write_arrays(directory / name, weights)
        write_manifest(directory / MANIFEST, "model", VERSION, {"weights": name, **_settings(model)})
    for old in list(directory.glob("weights-*")):
        if old.name != name and re.match(r"weights-[0-9a-f]{16}\b", old.name):
            old.rmtree()


def holds_model(directory: epath.PathLike, identity: str) -> bool:
    """Whether the folder has this very model, undamaged."""
    try:
        return load_model(directory).identity == identity
    except InputError:
        return False


def load_model(directory: epath.PathLike | None = None) -> Model:
    """Without a folder, the shipped model."""
    directory = _absolute(epath.Path(directory or SHIPPED))
    manifest = read_manifest(directory / MANIFEST, "model", VERSION)
    ground_version = manifest.get("ground_version")
    if ground_version not in (None, ground_streams.VERSION):
        _log.warning(
            "%s was trained on the ground and events of another release, and may rank worse; train it again", directory
        )
    try:
        architecture = Architecture(**manifest["architecture"] | {"widths": tuple(manifest["architecture"]["widths"])})
        if (len(manifest["words"]) + len(SPECIALS), len(manifest["streams"])) != (
            architecture.words,
            len(architecture.widths),
        ):
            raise ValueError(f"the words or streams in {MANIFEST} are not those of its architecture")
        return Model(
            _read_network(architecture, directory / manifest["weights"]),
            Vocabulary(manifest["words"]),
            tuple(manifest["streams"]),
            Sampling(**manifest["sampling"]),
            Wording(**manifest["wording"]),
            manifest["backbones"],
            manifest["extractors"],
            directory,
            ground_version,
        )
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{directory}: this model is damaged ({str(error)[:200]})") from error


def _absolute(path: epath.Path) -> epath.Path:
    return path if in_bucket(path) else path.resolve()


def _settings(model: Model) -> dict[str, Any]:
    return {
        "architecture": _fields(model.network.architecture, "architecture"),
        "streams": model.streams,
        "sampling": _fields(model.sampling, "sampling"),
        "wording": _fields(model.wording, "wording"),
        "backbones": dict(sorted(model.backbones.items())),
        "extractors": dict(model.extractors),
        "words": model.vocabulary.words[len(SPECIALS) :],
    } | ({"ground_version": model.ground_version} if model.ground_version else {})


def _fields(settings: Any, section: str) -> dict[str, Any]:
    """Leaves out newer fields that are at their default, so that adding one changes no stored identity."""
    changed = [one.name for one in dataclasses.fields(settings) if getattr(settings, one.name) != one.default]
    return {name: getattr(settings, name) for name in (*_FORMAT_1_FIELDS[section].split(), *sorted(changed))}


def named_weights(network: Network) -> dict[str, nnx.Variable]:
    return {".".join(map(str, path)): variable for path, variable in nnx.to_flat_state(nnx.state(network))}


def _weights(network: Network) -> dict[str, np.ndarray]:
    return {name: np.asarray(variable[...]) for name, variable in named_weights(network).items()}


def _digest(weights: Mapping[str, np.ndarray]) -> str:
    return digest_of(weights)[:16]


def _read_network(architecture: Architecture, directory: epath.Path) -> Network:
    network = nnx.eval_shape(lambda: build(architecture))
    variables = named_weights(network)
    try:
        weights = read_arrays(directory)
    except Exception as error:  # Orbax has no single exception for a damaged folder
        raise ValueError(error) from error
    if weights.keys() != variables.keys():
        raise ValueError("its weights are not those of its architecture")
    if directory.name != f"weights-{_digest(weights)}":
        raise ValueError(f"the arrays in {directory.name} are not those that were saved")
    for name, variable in variables.items():
        if weights[name].shape != variable.shape:
            raise ValueError(f"{name} has shape {weights[name].shape}, not {variable.shape}")
        variable.set_value(jax.device_put(weights[name]))
    return network
