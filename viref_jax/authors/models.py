"""Turns the authors' checkpoints into models that score as their code does."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float

from viref_jax.authors.features import AUTHORS_BACKBONES
from viref_jax.backbones.legacy_torch import Tensors, read_checkpoint
from viref_jax.errors import InputError
from viref_jax.features.streams import tables_of
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.models.folder import Model, Wording, named_weights
from viref_jax.models.network import Architecture, Network
from viref_jax.models.viref import build


class Layout(NamedTuple):
    """How one of their models is stored, and what it reads."""

    folder: str
    encoder: str  # the start of its tensors' names
    decoder: str
    streams: tuple[str, ...]  # in the order that they concatenate them
    rule: str


_SAMPLED = ("main_crop", "context_crop", "main_mask", "context_mask", "frame")
_AVERAGED = ("main_clip", "context_clip", "main_crop_mean", "context_crop_mean", "pair_frame", "pair_clip")
LAYOUTS = {
    "viref": Layout("viref", "model_state_dict.encoder", "model_state_dict.decoder", _SAMPLED, "authors"),
    "viref_a": Layout("viref_wo_a", "encoder_state_dict", "decoder_state_dict", _SAMPLED, "authors"),
    "viref_e": Layout("viref_wo_e", "encoder_state_dict", "decoder_state_dict", _AVERAGED, "once"),
}


def find_checkpoints(authors_dir: Path) -> dict[str, Path]:
    """Those that the folder has, by kind of model."""
    paths = {kind: authors_dir / layout.folder / "model_save" for kind, layout in LAYOUTS.items()}
    return {kind: path for kind, path in paths.items() if path.is_file()}


def read_words(authors_dir: Path) -> tuple[Vocabulary, Float[np.ndarray, "vocabulary size"]]:
    """Their checkpoints hold neither the words nor their vectors."""
    words, vectors = authors_dir / "data" / "dict.txt", authors_dir / "data" / "glove.6B.50d.txt"
    for path, origin in ((words, "github.com/hazananayurt/viref"), (vectors, "nlp.stanford.edu/data/glove.6B.zip")):
        if not path.is_file():
            raise InputError(f"{path}: no such file, and the authors' models need it; take it from https://{origin}")
    vocabulary = Vocabulary.read(words)
    return vocabulary, vocabulary.read_vectors(vectors)


def import_model(kind: str, path: Path, vocabulary: Vocabulary, vectors: Float[np.ndarray, "vocabulary size"]) -> Model:
    layout, tensors = LAYOUTS[kind], read_checkpoint(path)
    try:
        weights = _translate(kind, tensors) | {"word_vectors": vectors}
        network = _network(kind, weights)
    except KeyError as error:
        raise InputError(f"{path}: not the authors' {kind} checkpoint, as it has no tensor {error}") from error
    except ValueError as error:
        raise InputError(
            f"{path}: {error}; check that it is the authors' {kind} checkpoint, and that dict.txt and the word vectors "
            "are those it was trained with"
        ) from error
    backbones = {table: AUTHORS_BACKBONES[table] for table in tables_of(layout.streams)}
    return Model(network, vocabulary, layout.streams, Sampling(layout.rule), Wording(score_end=False), backbones)


def _translate(kind: str, theirs: Tensors) -> Tensors:
    """Their tensors under our names. PyTorch's matrices are (outputs, inputs), and ours the transpose."""
    _, encoder, decoder, streams, _ = LAYOUTS[kind]
    ours = _lstm(theirs, f"{decoder}.lstm", "decoder")
    ours["word_projection.kernel"] = theirs[f"{decoder}.lstm.weight_ih_l0"].T

    if kind == "viref_e":
        first = theirs[f"{encoder}.fc1.weight"]
        ours["bias"] = theirs[f"{encoder}.fc1.bias"]
        ours |= _linears(theirs, {f"layers.{n}": f"{encoder}.fc{n + 2}" for n in range(2)})
        for our, their in {"scale": "weight", "bias": "bias", "mean": "running_mean", "var": "running_var"}.items():
            ours |= {f"norms.{n}.{our}": theirs[f"{encoder}.bn{n + 1}.{their}"] for n in range(2)}
    else:
        first = theirs[f"{encoder}.lstm.weight_ih_l0"]
        ours |= _lstm(theirs, f"{encoder}.lstm", "encoder.lstm")
        ours["encoder.initial"] = theirs["h0"].squeeze(1)
    ours |= {f"projections.{n}.kernel": part for n, part in enumerate(np.split(first.T, len(streams)))}

    if kind != "viref":
        return ours | _linears(theirs, {"head": f"{decoder}.fc"})
    for our, their in (("fan", "ff1"), ("wen", "ff2")):
        ours |= _linears(theirs, {f"{our}.layers.{n}": f"model_state_dict.{their}.fc{n + 1}" for n in range(3)})
    return ours | {"first_attention": theirs["initial_scale_weights"].ravel()}


def _linears(theirs: Tensors, names: dict[str, str]) -> Tensors:
    kernels = {f"{our}.kernel": theirs[f"{their}.weight"].T for our, their in names.items()}
    return kernels | {f"{our}.bias": theirs[f"{their}.bias"] for our, their in names.items()}


def _lstm(theirs: Tensors, their: str, our: str) -> Tensors:
    """An LSTM's weights, except the first layer's input matrix, which our networks store separately."""
    ours = {}
    for layer in range(max(sum(name.startswith(f"{their}.weight_hh_l") for name in theirs), 1)):
        inputs = ("ih", "hh") if layer else ("hh",)
        ours[f"{our}.cells.{layer}.kernel"] = np.concatenate([theirs[f"{their}.weight_{x}_l{layer}"].T for x in inputs])
        ours[f"{our}.cells.{layer}.bias"] = theirs[f"{their}.bias_ih_l{layer}"] + theirs[f"{their}.bias_hh_l{layer}"]
    return ours


def _network(kind: str, weights: Tensors) -> Network:
    words, word_size = weights["word_vectors"].shape
    architecture = Architecture(
        kind,
        widths=tuple(len(weights[name]) for name in weights if name.startswith("projections.")),
        words=words,
        word_size=word_size,
        hidden=len(weights["decoder.cells.0.kernel"]),
        layers=sum(name.startswith("decoder.") and name.endswith(".bias") for name in weights),
        first_pass_softmax=False,
    )
    network = nnx.eval_shape(lambda: build(architecture))
    for name, variable in named_weights(network).items():
        if weights[name].shape != variable.shape:
            raise ValueError(f"its weights for {name} have shape {weights[name].shape}, not {variable.shape}")
        if not np.isfinite(weights[name]).all():
            raise ValueError(f"its weights for {name} are not all finite")
        variable.set_value(jax.device_put(weights[name]))
    return network
