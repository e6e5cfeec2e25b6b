"""Distillation: trained models rate every candidate of a batch, and the student learns their mean opinion."""

from collections.abc import Sequence

import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.inference.tiles import exact_products
from viref_jax.models.folder import Model, load_model
from viref_jax.models.network import Network
from viref_jax.training.batches import Batch
from viref_jax.training.losses import rate_candidates


class Teachers:
    def __init__(self, folders: Sequence[str], student: Model) -> None:
        models = [load_model(folder) for folder in folders]
        for folder, model in zip(folders, models, strict=True):
            if _reading(model) != _reading(student):
                raise InputError(f"{folder}: a teacher needs its student's words, streams, sampling and wording.plain")
        self._networks = [model.network for model in models]

    def __call__(self, batch: Batch) -> Batch:
        if not self._networks:
            return batch
        return batch._replace(taught=np.mean([_opinion(network, batch) for network in self._networks], axis=0))


def _reading(model: Model) -> tuple[object, ...]:
    return model.vocabulary.words, model.streams, model.sampling, model.wording.plain


@jax.jit
@exact_products
def _opinion(network: Network, batch: Batch) -> Float[Array, "example candidate 2"]:
    return rate_candidates(network, batch, None)[1]
