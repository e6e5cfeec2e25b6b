"""Phrases' vectors. Those of the common traits are computed ahead, so most searches load neither SigLIP nor JAX."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.index.cache import cached_arrays
from viref_jax.index.phrase_bank import BANK
from viref_jax.index.traits.reading import common_traits

SHIPPED = {siglip.DEFAULT: Path(__file__).with_name("text_vectors.npz")}  # by tools.release.write_text_vectors

Vectors = dict[str, Float[np.ndarray, " width"]]


def text_vectors(model: str, texts: Iterable[str] = ()) -> Vectors:
    """Of these phrases and of all the common ones, scaled to give logits."""
    common = _common(model)
    rare = tuple(text for text in dict.fromkeys(texts) if text not in common)
    return common | dict(zip(rare, _embed(model, rare), strict=True)) if rare else common


def common_texts() -> tuple[str, ...]:
    return tuple(dict.fromkeys((*BANK, *common_traits().texts)))


def embed_common(model: str) -> dict[str, np.ndarray]:
    texts = common_texts()
    return {"texts": np.array(texts), "vectors": _embed(model, texts).astype(np.float16)}


@lru_cache(maxsize=1)
def _common(model: str) -> Vectors:
    if model in SHIPPED:
        with np.load(SHIPPED[model]) as file:
            arrays = dict(file)
    else:
        arrays = dict(cached_arrays("phrases", model, common_texts(), lambda: embed_common(model)))
    return dict(zip(arrays["texts"].tolist(), arrays["vectors"].astype(np.float32), strict=True))


@lru_cache(maxsize=256)
def _embed(model: str, texts: tuple[str, ...]) -> Float[np.ndarray, "text width"]:
    network = siglip.load(model)
    return network.scale * network.embed_texts(texts)
