"""One jitted step of Adam, and the state that it carries."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from viref_jax.models.network import Network
from viref_jax.training.batches import Batch
from viref_jax.training.losses import Mean, Objective, losses, total_loss


@dataclass(frozen=True)
class Optimiser:
    """The defaults are the paper's: plain Adam at a constant rate."""

    learning_rate: float = 1e-4
    warmup: int = 0  # steps
    decay_steps: int = 0  # a cosine brings the rate down over this many steps; 0 keeps it
    weight_decay: float = 0.0
    clip: float = 0.0  # the largest norm of a gradient; 0 for no limit
    average: float = 0.0  # decay of a running mean of the weights, which is then the model; 0 for none

    def transformation(self) -> optax.GradientTransformation:
        def rate(step: Array) -> Array:
            cosine = optax.cosine_decay_schedule(1, self.decay_steps, 0.05)(step) if self.decay_steps else 1
            return self.learning_rate * jnp.minimum((step + 1) / (self.warmup + 1), 1) * cosine

        clip = optax.clip_by_global_norm(self.clip) if self.clip else optax.identity()
        return optax.chain(clip, optax.adamw(rate, weight_decay=self.weight_decay))


class TrainState(NamedTuple):
    step: Int[Array, ""]
    weights: nnx.State
    rest: nnx.State  # frozen word vectors and batch statistics
    moments: optax.OptState
    average: nnx.State | None


class Trainer:
    def __init__(
        self, network: Network, objective: Objective, optimiser: Optimiser, seed: int, precision: str = "float32"
    ) -> None:
        self._graph, self._dtype = nnx.graphdef(network), jnp.dtype(precision)
        self._objective, self._optimiser, self._seed = objective, optimiser, seed
        self._transformation = optimiser.transformation()

    def start(self, network: Network) -> TrainState:
        _, weights, rest = nnx.split(network, nnx.Param, ...)  # type: ignore[misc]
        average = jax.tree.map(jnp.copy, weights) if self._optimiser.average else None
        return TrainState(jnp.zeros((), jnp.int32), weights, rest, self._transformation.init(weights), average)

    def network(self, state: TrainState) -> Network:
        """The model so far."""
        return nnx.merge(self._graph, state.weights if state.average is None else state.average, state.rest)

    @partial(jax.jit, static_argnums=0, donate_argnums=1)
    def step(self, state: TrainState, batch: Batch) -> tuple[TrainState, dict[str, Float[Array, ""]]]:
        def loss(weights: nnx.State) -> tuple[Array, tuple[dict[str, Mean], nnx.State]]:
            # Only copies are rounded: the weights that are updated, and batch statistics, stay float32.
            statistics, frozen = nnx.split_state(state.rest, nnx.BatchStat, ...)
            rounded, streams = jax.tree.map(lambda x: x.astype(self._dtype), ((weights, frozen), batch.streams))
            network = nnx.merge(self._graph, *rounded, statistics, copy=True)
            dropout_keys = jax.random.fold_in(jax.random.key(self._seed), state.step)
            terms = losses(network, batch._replace(streams=streams), dropout_keys)
            rest = nnx.merge_state(frozen, nnx.state(network, nnx.BatchStat))
            return total_loss(terms, self._objective), (terms, rest)

        # Unless told, GPUs and TPUs round the factors of float32 products.
        with jax.default_matmul_precision("highest" if self._dtype == jnp.float32 else "default"):
            (value, (terms, rest)), gradients = jax.value_and_grad(loss, has_aux=True)(state.weights)
        updates, moments = self._transformation.update(gradients, state.moments, state.weights)
        weights = optax.apply_updates(state.weights, updates)
        average = state.average
        if average is not None:
            # The decay warms up, so that the mean forgets the initial weights.
            rate = jnp.maximum(1 - self._optimiser.average, 9 / (state.step + 10))
            average = optax.incremental_update(weights, average, rate)
        figures = {"loss": value, **{name: term.value for name, term in terms.items()}}
        return TrainState(state.step + 1, weights, rest, moments, average), figures

    @partial(jax.jit, static_argnums=0)
    def measure(self, state: TrainState, batch: Batch) -> dict[str, Mean]:
        """The losses of the model so far, without dropout."""
        with jax.default_matmul_precision("highest"):
            return losses(self.network(state), batch, None)
