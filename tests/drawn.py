"""Scenes drawn from straight lines, whose right answers can be worked out by hand."""

import numpy as np

from viref_jax.features.streams import Features
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage
from viref_jax.search.corpus import Corpus
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.trajectories import Trajectories

FPS = 10


def line(id_, start, end, origin, velocity=(0, 0), label="person", size=(20, 45), fps=FPS):
    """A box that is centred on `origin` at `start` seconds and moves at `velocity` pixels a second until `end`."""
    frames = np.arange(round(start * fps), round(end * fps) + 1)
    centres = np.array(origin) + np.outer(frames / fps - start, velocity)
    half = np.array(size) / 2
    return Track(id_, label, frames, np.hstack([centres - half, centres + half]))


def drawn(*tracks, name="drawn", fps=FPS):
    return Trajectories.of(Scene(name, 1280, 720, fps, tracks))


def corpus_of(*tracks, **more):
    return Corpus(Catalogue.of(Footage("drawn", Features(drawn(*tracks)))), **more)
