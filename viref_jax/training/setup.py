"""Turns a config and its data into an untrained model, its batches and its trainer."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from viref_jax.data.examples import Examples
from viref_jax.data.phrases import parse
from viref_jax.errors import InputError
from viref_jax.features.ground_streams import ground_version
from viref_jax.features.streams import tables_of
from viref_jax.features.windows import Sampling, cut
from viref_jax.language.vocabulary import Vocabulary, split
from viref_jax.models.folder import Model, Wording
from viref_jax.models.network import Architecture
from viref_jax.models.viref import build
from viref_jax.training.augmentation import Augmentation, mirrored
from viref_jax.training.batches import Batches, Batching
from viref_jax.training.dataset import Dataset
from viref_jax.training.event_sentences import event_sentences
from viref_jax.training.feed import Feed
from viref_jax.training.losses import Objective
from viref_jax.training.step import Optimiser, Trainer
from viref_jax.training.teachers import Teachers
from viref_jax.training.words import word_files


class Setup(NamedTuple):
    model: Model
    trainer: Trainer
    batches: Feed
    validation: Feed | None


def set_up(config: ConfigDict, dataset: Dataset) -> Setup:
    generated = _generated(config, dataset)
    model = _untrained_model(config, dataset, generated)
    optimiser = Optimiser(**config.optimiser, decay_steps=config.train.steps * config.train.decay)
    trainer = Trainer(model.network, Objective(**config.objective), optimiser, config.seed, config.train.precision)

    def batches(
        examples: Examples,
        augmentation: Augmentation | None = None,
        teachers: Sequence[str] = (),
        generated: Examples | None = None,
    ) -> Feed:
        if all(len(split(text)) > config.batch.longest for text in examples.texts):
            raise InputError(f"config.batch.longest is {config.batch.longest} words, which leaves no expression")
        reading = (model.vocabulary, model.streams, model.sampling, model.wording.plain)
        drawing = (Batching(**config.batch), augmentation, config.seed)
        return Feed(Batches(dataset.features, examples, *reading, *drawing, generated), Teachers(teachers, model))

    augmentation = Augmentation(**config.augmentation)
    if augmentation != Augmentation() and tables_of(model.streams):
        raise InputError("augmentation changes boxes alone, and would set them at odds with the pixel streams")
    distorting = augmentation if augmentation != Augmentation() else None
    training = batches(dataset.train, distorting, config.train.teachers, generated)
    return Setup(model, trainer, training, batches(dataset.validation) if dataset.validation else None)


def _generated(config: ConfigDict, dataset: Dataset) -> Examples | None:
    count = round(config.data.event_sentences * len(dataset.train.texts))
    if not count:
        return None
    if not len(dataset.features.trajectories.rows):
        raise InputError("config.data.event_sentences needs boxes, and these features came without; set it to 0")
    videos = np.unique(dataset.train.video).tolist()
    return event_sentences(dataset.features, videos, Sampling(**config.sampling), count)


def _untrained_model(config: ConfigDict, dataset: Dataset, generated: Examples | None) -> Model:
    features, streams = dataset.features, tuple(config.streams)
    sampling, wording = Sampling(**config.sampling), Wording(**config.wording)
    vocabulary = _vocabulary(config, [*dataset.train.texts, *(generated.texts if generated else ())])
    vectors = vocabulary.read_vectors(word_files(config)["vectors"]) if config.words.vectors else None
    widths = features.widths(streams, cut(features.trajectories, dataset.train.pairs[:1], sampling))
    sizes = dict(config.model) | ({} if vectors is None else {"word_size": vectors.shape[1]})
    architecture = Architecture(**sizes, widths=widths, words=len(vocabulary), frozen_words=vectors is not None)
    network = build(architecture, config.seed)
    if vectors is not None:
        network.word_vectors[...] = jnp.asarray(vectors)
    backbones = {table: features.store.backbones[table] for table in tables_of(streams) if features.store}
    extractors = {name: _whole_path(config.features[name]) for name in ("vgg16", "c3d") if backbones}
    return Model(
        network, vocabulary, streams, sampling, wording, backbones, extractors, ground_version=ground_version(streams)
    )


def _whole_path(name: str) -> str:
    """A file's path as it holds from any folder; a hub name stays."""
    return str(Path(name).resolve()) if name and Path(name).exists() else name


def _vocabulary(config: ConfigDict, texts: Sequence[str]) -> Vocabulary:
    if config.words.file:
        vocabulary = Vocabulary.read(word_files(config)["file"])
    else:
        forms = [[split(text), *([parse(text).plain] if config.wording.plain else [])] for text in texts]
        if config.augmentation.mirror:
            forms = [[*sentences, mirrored(sentences[0])] for sentences in forms]
        # A word counts once for an expression, in however many of its forms it stands.
        vocabulary = Vocabulary.count((set().union(*sentences) for sentences in forms), config.words.least)
    return vocabulary.with_plain() if config.wording.plain else vocabulary
