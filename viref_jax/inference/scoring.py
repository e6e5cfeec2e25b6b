"""Eq. 6: the log-probability of many sentences for many pairs. Sentences share the reruns of a common prefix."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from viref_jax.features.streams import PairBatch
from viref_jax.inference import prefix_tree, sentence_groups
from viref_jax.language.vocabulary import Tokens
from viref_jax.models.network import Network
from viref_jax.runtime import accelerator


def score(
    network: Network, batch: PairBatch, sentences: Sequence[Tokens], precision: str = "float32"
) -> tuple[Float[np.ndarray, "sentence pair"], Float[np.ndarray, " pair"]]:
    """Log-likelihoods, summed over each sentence's tokens after the first; and the pairs' log priors."""
    method = sentence_groups if accelerator.present() else prefix_tree
    likelihoods, priors = method.score(network, batch, sentences, precision)
    return likelihoods.T, priors
