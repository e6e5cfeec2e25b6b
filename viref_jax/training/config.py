"""Every setting of a job, with the paper's value as its default. Files in `configs/` change what they need."""

import dataclasses
import math
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict, config_flags

from viref_jax.errors import InputError
from viref_jax.features.windows import Sampling
from viref_jax.models.folder import Wording
from viref_jax.models.network import Architecture
from viref_jax.models.viref import KINDS
from viref_jax.training.augmentation import Augmentation
from viref_jax.training.batches import Batching
from viref_jax.training.losses import Objective
from viref_jax.training.step import Optimiser

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").exists() else _PACKAGE.parent / "configs"


def defaults() -> ConfigDict:
    config = ConfigDict()
    config.seed = 0
    config.streams = ("main_crop", "context_crop", "main_mask", "context_mask", "frame")

    config.data = data = ConfigDict()
    data.root = ""  # the folder of track files and videos; the files below are relative to it
    data.train = ("dataset_split/train_refexp.csv",)
    data.validation = "dataset_split/val_refexp.csv"  # a file, "videos" (a fold of the training videos) or "none"
    data.event_sentences = 0.0  # written for events in the training tracks, per expression that people wrote
    data.fold = 0
    data.folds = 10
    data.test = "dataset_split/test_refexp.csv"  # or "none"
    data.metadata = ""  # a CSV of video,width,height,fps, by default videos.csv
    data.label = ""  # the class of tracks that have none
    data.classes = ""  # "coco" or a file of names, for class numbers

    config.features = features = ConfigDict()
    features.store = ""  # where features are kept; by default in the workdir. An imported store is read as it is.
    features.vgg16 = "timm/vgg16.tv_in1k"  # a Hugging Face name or a file
    features.c3d = ""  # a file of Sports-1M weights

    config.words = words = ConfigDict()
    words.file = ""  # one word a line; by default the vocabulary is built from the training text
    words.least = 2  # occurrences that put a word into a built vocabulary
    words.vectors = ""  # a GloVe file, whose vectors stay frozen; by default they are learned

    config.model = _section(Architecture(), without=("widths", "words", "frozen_words", "first_pass_softmax"))
    config.sampling = _section(Sampling())
    config.wording = _section(Wording(), without=("score_end",))
    config.batch = _section(Batching())
    config.augmentation = _section(Augmentation())
    config.objective = _section(Objective())
    config.optimiser = _section(Optimiser(), without=("decay_steps",))

    config.train = train = ConfigDict()
    train.steps = 100_000  # at most
    train.decay = False  # lower the learning rate along a cosine until the last step
    train.check_every = 500  # steps between validations and checkpoints
    train.monitor = "likelihood"  # the validation loss that picks the model, or "discriminative"
    train.patience = 5  # validations without a new best before it stops
    train.teachers = ()  # folders of trained models, to distil
    train.precision = "float32"  # or "bfloat16" for a step's arithmetic; weights and scores stay float32
    train.log_every = 50  # steps
    train.profile = False  # trace ten steps with JAX's profiler

    config.evaluation = evaluation = ConfigDict()
    evaluation.all_pairs = 0  # expressions per video that also rank all pairs; -1 for all of them
    return config.lock()


def load_config(name: str, overrides: Mapping[str, str]) -> ConfigDict:
    """`name` is a Python file with a `get_config`, or the name of one of ours. Overrides are as typed."""
    path = Path(name) if Path(name).is_file() else CONFIGS / f"{Path(name).stem}.py"
    if not path.is_file() or Path(name).parent.name not in ("", "configs", path.parent.name):
        ours = ", ".join(sorted(file.stem for file in CONFIGS.glob("*.py")))
        raise InputError(f"{name}: no such config; give a file, or one of {ours}")
    try:
        config = runpy.run_path(str(path))["get_config"]()
    except Exception as error:
        raise InputError(f"{path}: its get_config() did not run: {type(error).__name__}: {error}") from error
    _override(config, overrides)
    _check(flatten(config))
    return config


def flatten(config: ConfigDict) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in config.items():
        inner = flatten(value) if isinstance(value, ConfigDict) else {"": value}
        settings |= {f"{key}.{rest}".rstrip("."): value for rest, value in inner.items()}
    return settings


def _section(settings: Any, without: tuple[str, ...] = ()) -> ConfigDict:
    return ConfigDict({key: value for key, value in dataclasses.asdict(settings).items() if key not in without})


def _override(config: ConfigDict, overrides: Mapping[str, str]) -> None:
    settings, words = flatten(config), ["viref"]
    for key, text in overrides.items():
        if key not in settings:
            near = [known for known in settings if known.startswith(key.partition(".")[0])] or settings
            raise InputError(f"--config.{key} is not a setting; there are {', '.join(near)}")
        if isinstance(settings[key], tuple):  # config_flags takes a list only as a Python literal, not as a,b
            text = repr(tuple(item.strip(" '\"") for item in text.strip("()[]").split(",") if item.strip()))
        words.append(f"--config.{key}={text}")
    values = flags.FlagValues()  # not absl's global ones
    config_flags.DEFINE_config_dict("config", config, flag_values=values, sys_argv=words)
    try:
        values(words)
    except flags.Error as error:
        raise InputError(str(error).removeprefix("flag ")) from None


_POSITIVE = (
    *("model.hidden", "model.layers", "model.word_size", "batch.size", "batch.longest", "wording.beams"),
    *("wording.longest", "sampling.seconds", "sampling.samples", "sampling.stretch", "optimiser.learning_rate"),
    *("train.steps", "train.check_every", "train.patience", "train.log_every", "data.folds"),
)
_SIGNED = ("evaluation.all_pairs", "wording.word_bonus")
_SHARES = ("batch.balance", "augmentation.mirror", "augmentation.broken", "augmentation.classless")
_CHOICES = {
    "model.kind": tuple(KINDS),
    "sampling.rule": ("span", "authors", "once", "window"),
    "train.monitor": ("likelihood", "discriminative"),
    "train.precision": ("float32", "bfloat16"),
}


def _check(settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if need := _unmet(key, value):
            raise InputError(f"config.{key} is {value!r}, but must be {need}")
    rivals = any(settings[f"batch.{key}"] for key in ("reverse_rival", "described_rivals", "undescribed_rivals"))
    chooses = settings["objective.discriminative"] or settings["train.teachers"]
    if not rivals and (chooses or settings["train.monitor"] == "discriminative"):
        raise InputError(
            "the discriminative loss, which config.objective, train.teachers or train.monitor asks for, needs rivals; "
            "set batch.reverse_rival, batch.described_rivals or batch.undescribed_rivals"
        )
    if settings["model.prior"] and not (settings["batch.undescribed_rivals"] and settings["objective.prior"]):
        raise InputError(
            "config.model.prior is learned from undescribed pairs; "
            "set batch.undescribed_rivals and objective.prior above 0"
        )


def _unmet(key: str, value: Any) -> str:
    """The requirement that the value fails, if any."""
    if key in _CHOICES and value not in _CHOICES[key]:
        return f"one of {', '.join(_CHOICES[key])}"
    if key in ("streams", "data.train") and not value:
        return "a list of one or more"
    if key in ("data.validation", "data.test") and not value:
        return "a file, or none"
    if not isinstance(value, int | float):
        return ""
    needs = {
        "finite": math.isfinite(value),
        "above 0": value > 0 or key not in _POSITIVE,
        "0 or more": value >= 0 or key in _SIGNED,
        "at most 1": value <= 1 or key not in _SHARES,
        "below 1": value < 1 or key not in ("model.dropout", "optimiser.average"),
    }
    return next((need for need, met in needs.items() if not met), "")
