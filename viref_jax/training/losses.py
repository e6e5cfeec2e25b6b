"""The paper's cross-entropy, and the discriminative losses that may join it."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Float, Key

from viref_jax.models import backend
from viref_jax.models.layers import DropoutKeys, fold, fold_each
from viref_jax.models.network import Encoding, Network
from viref_jax.training.batches import Batch

_TEMPERATURE = 3.0  # of distillation; makes the order of the losing candidates count too


@dataclass(frozen=True)
class Objective:
    """Weights beside the cross-entropy per word, whose own weight is 1."""

    discriminative: float = 0.0
    written: float = 1.0  # the cross-entropy of the written form, in a model that ranks by the plain one
    prior: float = 0.0
    taught: float = 1.0  # the KL divergence from the teachers' distribution over the candidates, if there are teachers


class Mean(NamedTuple):
    """Kept as a sum and a count, so that batches add up exactly."""

    total: Float[Array, ""]
    number: Float[Array, ""]

    @property
    def value(self) -> Float[Array, ""]:
        return self.total / jnp.maximum(self.number, 1)


def losses(network: Network, batch: Batch, dropout_keys: DropoutKeys) -> dict[str, Mean]:
    network = backend.for_training(network, None if batch.slots is None else jnp.asarray(batch.slots))
    real, candidates = batch.lengths > 0, batch.lengths.shape[1]
    pairs, scores = score_candidates(network, batch, dropout_keys)
    terms = {"likelihood": Mean(-scores[:, 0, 0].sum(), jnp.count_nonzero(batch.tokens[:, 1:]))}

    if batch.written is not None:
        true, keys = jax.tree.map(lambda column: column[::candidates], (pairs, _keys(batch, dropout_keys, 2)))
        written = network.log_probabilities(true, jnp.asarray(batch.written), keys)
        terms["written"] = Mean(-written.sum(), jnp.count_nonzero(batch.written[:, 1:]))
    if candidates > 1:
        # Maximum mutual information: the sentence should pick its pair out of the candidates.
        terms["discriminative"] = _over_examples(-_choices(scores, batch)[..., 0], batch)
    if batch.taught is not None:
        wanted, given = (_choices(each / _TEMPERATURE, batch) for each in (jnp.asarray(batch.taught), scores))
        divergence = (jnp.exp(wanted) * (wanted - given)).sum(axis=-1)
        terms["taught"] = _over_examples(_TEMPERATURE**2 * divergence, batch)
    if network.architecture.prior:
        cross_entropy = optax.sigmoid_binary_cross_entropy(pairs.prior_logit.reshape(real.shape), batch.described)
        terms["prior"] = Mean(jnp.where(real, cross_entropy, 0).sum(), jnp.sum(real))
    return terms


def score_candidates(
    network: Network, batch: Batch, dropout_keys: DropoutKeys
) -> tuple[Encoding, Float[Array, "example candidate 2"]]:
    """The candidates' encodings, flattened; and for each, the log-likelihood of its sentence and its log prior."""
    streams = [jnp.reshape(stream, (-1, *stream.shape[2:])) for stream in batch.streams]
    pairs = network.encode(network.project(streams), jnp.ravel(batch.lengths), _keys(batch, dropout_keys, 0))
    tokens = jnp.repeat(batch.tokens, batch.lengths.shape[1], axis=0)
    likelihoods = network.log_probabilities(pairs, tokens, _keys(batch, dropout_keys, 1)).sum(axis=1)
    return pairs, jnp.stack([likelihoods, pairs.log_prior], axis=1).reshape(*batch.lengths.shape, 2)


def _keys(batch: Batch, dropout_keys: DropoutKeys, stage: int) -> Key[Array, " pair"] | None:
    """A dropout key for each example and candidate."""
    return fold(fold_each(dropout_keys, batch.lengths.size), stage)


def _choices(scores: Float[Array, "example candidate 2"], batch: Batch) -> Float[Array, "2 example candidate"]:
    """Each candidate's log-probability given the sentence: among the described ones, and with the prior among all."""
    real = batch.lengths > 0
    described = jnp.asarray(batch.described).at[:, 0].set(True)  # even if only a generated sentence speaks of it
    both = jnp.stack([scores[..., 0], scores.sum(axis=-1)])
    return jax.nn.log_softmax(jnp.where(jnp.stack([real & described, real]), both, -1e4))


def _over_examples(costs: Float[Array, "2 example"], batch: Batch) -> Mean:
    real = batch.lengths[:, 0] > 0
    return Mean(jnp.where(real, costs.mean(axis=0), 0).sum(), jnp.sum(real))


def total_loss(terms: dict[str, Mean], objective: Objective) -> Float[Array, ""]:
    return jnp.stack([getattr(objective, name, 1.0) * term.value for name, term in terms.items()]).sum()
