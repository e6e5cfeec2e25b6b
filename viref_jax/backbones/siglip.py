"""SigLIP's image and text towers (Zhai et al. 2023), from a Hugging Face checkpoint. JAX is imported on first use."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8

from viref_jax.backbones.batching import batch_size, batched, padded, run_in_batches
from viref_jax.backbones.weights import locate, open_safetensors, read_json
from viref_jax.errors import InputError
from viref_jax.runtime import accelerator

DEFAULT = "google/siglip-base-patch16-224"

_DEFAULT_HEADS = 12  # a config.json leaves out what equals the base model's value
_ACTIVATION_BYTES = 64  # of a layer, for each number in its input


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
        self._image_bytes = _ACTIVATION_BYTES * patches * self.width

    @property
    def batch_size(self) -> int:
        """The number of images that keeps the device busy."""
        return batch_size(on_cpu=2, most=64, bytes_each=self._image_bytes)

    def embed_images(self, images: Iterable[UInt8[np.ndarray, "size size 3"]]) -> Float[np.ndarray, "image width"]:
        """Takes any number, and reads them only as the device needs them."""
        embeddings = run_in_batches(self._run_image_tower, images, self.batch_size)
        return np.zeros((0, self.width), np.float32) if embeddings is None else embeddings

    def embed_texts(self, texts: Sequence[str]) -> Float[np.ndarray, "text width"]:
        """To save memory, this reads only their words' vectors, and on a CPU one layer at a time."""
        from viref_jax.backbones.siglip_layers import encoder_layer, pool_text

        words = self._tensors["text_model.embeddings.token_embedding.weight"]
        positions = self._tensors["text_model.embeddings.position_embedding.weight"][:].astype(np.float32)
        ids = self.tokenize(texts, len(positions)).tolist()
        tokens = (np.array([words[id_] for id_ in text], np.float32) + positions for text in ids)
        size = batch_size(on_cpu=2, most=16, bytes_each=_ACTIVATION_BYTES * positions.size)
        if accelerator.present():
            return run_in_batches(self._run_text_tower, tokens, size)
        batches: list[Any] = [padded(batch, size) for batch in batched(tokens, size)]
        for layer in self._layers("text_model"):
            batches = [encoder_layer(layer, batch, self._heads("text_config")) for batch in batches]
            batches[-1].block_until_ready()  # or all the layers would wait in memory for their turn
        return np.concatenate([pool_text(self._text_head, batch) for batch in batches])[: len(texts)]

    def is_word(self, word: str) -> bool:
        """Whether the text tower knows it as a whole. It reads a rare or made-up word in pieces."""
        return len(self._tokenizer.encode_batch([word])[0].ids) <= 2  # with the end mark

    def tokenize(self, texts: Sequence[str], length: int) -> Int[np.ndarray, "text {length}"]:
        """Padded or truncated to `length`: the text tower was trained unmasked, and pools the last position."""
        padding = self._tokenizer.token_to_id(read_json(self.model, "tokenizer_config.json")["pad_token"])
        encoded = (encoding.ids for encoding in self._tokenizer.encode_batch(list(texts)))
        return np.array([[*words[: length - 1], end, *[padding] * length][:length] for *words, end in encoded])

    def _run_image_tower(self, images: UInt8[np.ndarray, "image size size 3"]) -> Any:
        from viref_jax.backbones.siglip_layers import embed_patches, encoder_layer, pool_image

        (ends, layers), heads = self._image_tower, self._heads("vision_config")
        tokens = embed_patches(ends, images)
        for layer in layers:
            tokens = encoder_layer(layer, tokens, heads)
        return pool_image(ends, tokens, heads)

    def _run_text_tower(self, tokens: Any) -> Any:
        from viref_jax.backbones.siglip_layers import encoder_layer, pool_text

        for layer in self._text_layers:
            tokens = encoder_layer(layer, tokens, self._heads("text_config"))
        return pool_text(self._text_head, tokens)

    @cached_property
    def _image_tower(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The weights outside the encoder, and each layer's. Kept on the device, since they are used many times."""
        from jax import device_put
        from ml_dtypes import bfloat16

        dtype = bfloat16 if not self._exact and accelerator.has_fast_bfloat16() else np.float32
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
    def _text_head(self) -> dict[str, Any]:
        from jax import device_put

        return device_put(self._read("text_model.", "final_layer_norm", "head"))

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


@lru_cache(maxsize=1)
def load(model: str = DEFAULT) -> Siglip:
    """By Hugging Face name or folder."""
    return Siglip(model)
