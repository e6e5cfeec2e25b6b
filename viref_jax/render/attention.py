"""How much the model uses each stream for each word: the weights of the paper's Feature Attention Network."""

import textwrap
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, Int
from matplotlib.figure import Figure

from viref_jax.features.streams import Features
from viref_jax.inference.scorer import Scorer, Sentence
from viref_jax.inference.tiles import over_tiles
from viref_jax.models.folder import Model
from viref_jax.models.network import Encoding
from viref_jax.models.viref import VirefNetwork
from viref_jax.render.moments import Moment


class Attention(NamedTuple):
    words: tuple[str, ...]  # as the model read them
    streams: tuple[str, ...]
    weights: Float[np.ndarray, "word stream"]  # with which each word was predicted; a row sums to 1


def attention_of(model: Model, features: Features, moment: Moment, sentence: Sentence) -> Attention:
    """For a moment with two marked objects, and a model of the kind that has attention."""
    network, scorer = model.network, Scorer(model, features)
    tokens = np.array(scorer.tokens(sentence), np.int32)
    windows = scorer.windows(np.array([moment.marked]))
    nearest = np.argmin(abs(windows.start + windows.end - moment.start - moment.end))
    ((_, batch),) = scorer.batches(windows.take([nearest]))
    (weights,) = over_tiles(network, batch, 1, lambda pairs: np.asarray(_weights(network, pairs, tokens)))
    return Attention(tuple(model.vocabulary.words[token] for token in tokens[1:]), model.streams, weights)


@jax.jit
def _weights(network: VirefNetwork, pairs: Encoding, tokens: Int[Array, " token"]) -> Float[Array, "pair word stream"]:
    return network.attention(network.decode(pairs.state, tokens[None, :-1]))


def draw_attention(attention: Attention, title: str) -> Figure:
    words, streams, weights = attention
    width = max(1.6 + 0.75 * len(words), 5)
    figure = Figure((width, 1.5 + 0.5 * len(streams)), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(weights.T, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (word, stream), weight in np.ndenumerate(weights):
        axes.text(word, stream, f"{weight:.2f}", ha="center", va="center", color="white" if weight > 0.6 else "black")
    # Without parse_math=False, text between two dollar signs would be typeset, or refused, as a formula.
    axes.set_xticks(range(len(words)), words, parse_math=False, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(streams)), [stream.replace("_", " ") for stream in streams], parse_math=False)
    figure.suptitle(textwrap.fill(title, int(11 * width), max_lines=2), parse_math=False, fontsize=10)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
