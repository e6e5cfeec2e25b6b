"""SigLIP's image and text towers (Zhai et al. 2023), from a Hugging Face checkpoint. JAX is imported on first use."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8

from viref_jax.backbones.weights import locate, open_safetensors, read_json
from viref_jax.errors import InputError

DEFAULT = "google/siglip-base-patch16-224"

_DEFAULT_HEADS = 12  # a config.json leaves out what equals the base model's value
_BATCH_SIZES = {"cpu": 2, "accelerator": 64}
_TEXT_BATCH = 2


class Siglip:
    """Both towers give unit vectors, whose dot product times `scale` is a logit.

    Unless `exact`, the image tower's encoder multiplies in bfloat16 where the device does that faster.
    """

    def __init__(self, model: str, exact: bool = False) -> None:
        self.model, self._exact = model, exact
        self._config = read_json(self.model, "config.json")
        if self._config.get("model_type") != "siglip":
            raise InputError(f"{model}: not a SigLIP model; give one such as {DEFAULT}")
        self.checkpoint = locate(model, "model.safetensors")
        self._tensors = open_safetensors(self.checkpoint)
        if not {"logit_scale", "text_model.head.weight", "vision_model.head.probe"} <= self._tensors.keys():
            raise InputError(f"{self.checkpoint}: it lacks some weights; give a model with both of SigLIP's towers")
        self.scale = float(np.exp(self._tensors["logit_scale"][:].astype(np.float32).item()))
        self.width, _, _, patch = self._tensors["vision_model.embeddings.patch_embedding.weight"].get_shape()
        patches, _ = self._tensors["vision_model.embeddings.position_embedding.weight"].get_shape()
        self.image_size = patch * int(patches**0.5)

    @property
    def batch_size(self) -> int:
        """The number of images that keeps the device busy."""
        return _BATCH_SIZES["cpu" if _is_on_cpu() else "accelerator"]

    def embed_images(self, images: UInt8[np.ndarray, "image size size 3"]) -> Float[np.ndarray, "image width"]:
        from viref_jax.backbones.siglip_layers import embed_patches, encoder_layer, pool_image

        (ends, layers), heads = self._image_tower, self._heads("vision_config")
        tokens = embed_patches(ends, _whole_batches(images, self.batch_size))
        for layer in layers:
            tokens = encoder_layer(layer, tokens, heads)
        return np.asarray(pool_image(ends, tokens, heads))[: len(images)]

    def embed_texts(self, texts: Sequence[str]) -> Float[np.ndarray, "text width"]:
        """To save memory, this reads only their words' vectors, and on a CPU one layer at a time."""
        from viref_jax.backbones.siglip_layers import encoder_layer, pool_text

        words = self._tensors["text_model.embeddings.token_embedding.weight"]
        positions = self._tensors["text_model.embeddings.position_embedding.weight"][:].astype(np.float32)
        ids = _whole_batches(self.tokenize(texts, len(positions)), _TEXT_BATCH)
        tokens = np.array([[words[id_] for id_ in text] for text in ids.tolist()], np.float32) + positions
        batches: list[Any] = np.split(tokens, len(tokens) // _TEXT_BATCH)
        for layer in self._layers("text_model") if _is_on_cpu() else self._text_layers:
            batches = [encoder_layer(layer, batch, self._heads("text_config")) for batch in batches]
            batches[-1].block_until_ready()  # or all the layers would wait in memory for their turn
        head = self._read("text_model.", "final_layer_norm", "head")
        return np.concatenate([pool_text(head, batch) for batch in batches])[: len(texts)]

    def is_word(self, word: str) -> bool:
        """Whether the text tower knows it as a whole. It reads a rare or made-up word in pieces."""
        return len(self._tokenizer.encode_batch([word])[0].ids) <= 2  # with the end mark

    def tokenize(self, texts: Sequence[str], length: int) -> Int[np.ndarray, "text {length}"]:
        """Padded or truncated to `length`: the text tower was trained unmasked, and pools the last position."""
        padding = self._tokenizer.token_to_id(read_json(self.model, "tokenizer_config.json")["pad_token"])
        encoded = (encoding.ids for encoding in self._tokenizer.encode_batch(list(texts)))
        return np.array([[*words[: length - 1], end, *[padding] * length][:length] for *words, end in encoded])

    @cached_property
    def _image_tower(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The weights outside the encoder, and each layer's. Kept on the device, since they are used many times."""
        from jax import device_put
        from ml_dtypes import bfloat16

        dtype = bfloat16 if not self._exact and _has_fast_bfloat16() else np.float32
        layers = (
            {name: value.astype(dtype) if value.ndim == 2 else value for name, value in layer.items()}
            for layer in self._layers("vision_model")
        )
        ends = self._read("vision_model.", "embeddings", "post_layernorm", "head")
        return device_put(ends), list(map(device_put, layers))

    @cached_property
    def _text_layers(self) -> list[dict[str, Any]]:
        from jax import device_put

        return list(map(device_put, self._layers("text_model")))

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        path = locate(self.model, "tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(str(path))
            return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # tokenizers 1.0 needs it
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{path}: damaged ({error}); download it again") from error

    def _layers(self, tower: str) -> Iterator[dict[str, np.ndarray]]:
        count = sum(name.startswith(tower) and name.endswith("layer_norm1.bias") for name in self._tensors)
        return (self._read(f"{tower}.encoder.layers.{number}.", "") for number in range(count))

    def _read(self, prefix: str, *modules: str) -> dict[str, np.ndarray]:
        """The tensors of these modules under `prefix`, by the rest of their names."""
        wanted = tuple(prefix + module for module in modules)
        found = {name.removeprefix(prefix): lazy for name, lazy in self._tensors.items() if name.startswith(wanted)}
        return {name: lazy[:].astype(np.float32, copy=False) for name, lazy in found.items()}

    def _heads(self, tower: str) -> int:
        return self._config.get(tower, {}).get("num_attention_heads", _DEFAULT_HEADS)


def _whole_batches(rows: np.ndarray, size: int) -> np.ndarray:
    """Repeats rows up to a multiple of `size`, since each new shape is compiled anew."""
    return np.resize(rows, (len(rows) + -len(rows) % size, *rows.shape[1:]))


def _is_on_cpu() -> bool:
    import jax

    return jax.default_backend() == "cpu"


def _has_fast_bfloat16() -> bool:
    """A CPU without these instructions converts to float32 for every product."""
    flags = Path("/proc/cpuinfo")
    return not _is_on_cpu() or (flags.is_file() and "avx512_bf16" in flags.read_text())


@lru_cache(maxsize=1)
def load(model: str = DEFAULT) -> Siglip:
    """By Hugging Face name or folder."""
    return Siglip(model)
