"""Distillation: trained models score every candidate of a batch, and the student learns from their mean."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.models import backend
from viref_jax.models.folder import Model, load_model
from viref_jax.models.network import Network
from viref_jax.models.precision import exact_products
from viref_jax.runtime import sharding
from viref_jax.training.batches import Batch
from viref_jax.training.losses import score_candidates


class Teachers:
    def __init__(self, folders: Sequence[str], student: Model) -> None:
        models = [load_model(folder) for folder in folders]
        for folder, model in zip(folders, models, strict=True):
            if _inputs(model) != _inputs(student):
                raise InputError(f"{folder}: a teacher needs its student's words, streams, sampling and wording.plain")
        self._networks = sharding.replicate([model.network for model in models])

    def __call__(self, batch: Batch) -> Batch:
        """Each device scores its own examples."""
        return batch._replace(taught=_mean_scores(self._networks, batch)) if self._networks else batch


def _inputs(model: Model) -> tuple[object, ...]:
    return model.vocabulary.words, model.streams, model.sampling, model.wording.plain


@jax.jit
@exact_products
def _mean_scores(networks: list[Network], batch: Batch) -> Float[Array, "example candidate 2"]:
    return jnp.stack([score_candidates(backend.for_training(each), batch, None)[1] for each in networks]).mean(axis=0)
