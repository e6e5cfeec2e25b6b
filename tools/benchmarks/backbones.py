"""Checks SigLIP's image tower and DETR against `transformers`, and times both sides, at their real sizes.

    python -m tools.benchmarks.backbones [--float32] [--json]

The weights are random, so nothing is downloaded. Both sides take the same batches of uint8 images from the host, and
return their results to it. Where JAX finds a GPU, both run on it, PyTorch with TF32 off.
"""

import argparse
import copy
import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any, NamedTuple

import jax
import numpy as np
import torch
import transformers
from torch import nn

from tools.benchmarks import detr_reference
from viref_jax.backbones.detr import Detr
from viref_jax.backbones.siglip import Siglip
from viref_jax.errors import InputError
from viref_jax.runtime import accelerator

# What differs from the defaults of `transformers`, which are the sizes of the published models.
VISION: dict[str, Any] = {}
RESNET: dict[str, Any] = {}
TRANSFORMER: dict[str, Any] = {}
FRAME = (576, 768)

# Of `_error`, which is above 1 for the output of another image.
_FLOAT32_TOLERANCE, _BFLOAT16_TOLERANCE = 1e-3, 0.2


class Case(NamedTuple):
    ours: Callable[[np.ndarray], Sequence[np.ndarray]]
    model: nn.Module  # in float32
    run: Callable[[nn.Module, torch.Tensor], Sequence[torch.Tensor]]
    batch: int
    size: tuple[int, int]
    rounded: str  # the part of ours that multiplies in bfloat16, if any
    round_alike: Callable[[nn.Module], None]


def siglip(folder: str, exact: bool) -> Case:
    text = {"num_hidden_layers": 1, "vocab_size": 4, "bos_token_id": None, "eos_token_id": 1}  # is not run
    model = _save(transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=VISION)), folder)
    network = Siglip(folder, exact)

    def run(tower: nn.Module, images: torch.Tensor) -> list[torch.Tensor]:
        pixels = (images / 127.5 - 1).to(tower.post_layernorm.weight.dtype).permute(0, 3, 1, 2)
        return [nn.functional.normalize(tower(pixel_values=pixels).pooler_output.float())]

    def round_alike(tower: nn.Module) -> None:
        for layer in tower.encoder.modules():
            if isinstance(layer, nn.Linear):
                _round(layer, layer)

    rounded = "the encoder's linear layers" if accelerator.has_fast_bfloat16() and not exact else ""
    size = network.image_size, network.image_size
    return Case(
        lambda images: [network.embed_images(images)],
        model.vision_model,
        run,
        network.batch_size,
        size,
        rounded,
        round_alike,
    )


def detr(folder: str, exact: bool) -> Case:
    resnet = transformers.ResNetConfig(out_features=["stage4"], **RESNET)
    model = transformers.DetrForObjectDetection(
        transformers.DetrConfig(backbone_config=resnet, num_labels=91, **TRANSFORMER)
    )
    for weight in model.state_dict().values():  # the library's own start hardly lets the image reach the output
        if weight.ndim > 1:
            nn.init.kaiming_normal_(weight, nonlinearity="linear")
    model = _save(model, folder)
    network = Detr(folder, exact)

    def round_alike(model: nn.Module) -> None:
        stages = [part for part in model.modules() if type(part).__name__ in ("ResNetEmbeddings", "ResNetStage")]
        _round(*stages)

    rounded = "the ResNet" if accelerator.has_fast_bfloat16() and not exact else ""
    return Case(network.detect, model, detr_reference.run, network.batch_size(*FRAME), FRAME, rounded, round_alike)


def measure(exact: bool = False, batches: int = 4, turns: int = 3) -> dict[str, Any]:
    """At the precision that the package uses, or in float32 if `exact`. Each turn runs this many batches."""
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("JAX finds a GPU but PyTorch does not; install its CUDA build, or set JAX_PLATFORMS=cpu")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    versions = {module.__name__: str(module.__version__) for module in (jax, torch, transformers)}
    figures: dict[str, Any] = {"device": jax.devices()[0].device_kind, "versions": versions}
    with tempfile.TemporaryDirectory() as folder:
        prepared = {}
        with ThreadPoolExecutor() as compiling:  # most of the run; it ends before anything is timed
            for build in (detr, siglip):
                case = build(f"{folder}/{build.__name__}", exact)
                images = _pictures(max(batches * case.batch, 2), case.size)
                prepared[build.__name__] = case, images, compiling.submit(_seconds, case.ours, images[:1])
        for name, (case, images, first_call) in prepared.items():
            figures[name] = {"first_call_seconds": first_call.result(), **_compare(case, images, device, turns)}
    return figures | {"agrees": all(figures[name]["agrees"] for name in prepared)}


@torch.inference_mode()
def _compare(case: Case, images: np.ndarray, device: str, turns: int) -> dict[str, Any]:
    def in_pytorch(change: Callable[[nn.Module], Any]) -> Callable[[np.ndarray], list[np.ndarray]]:
        model = copy.deepcopy(case.model).to(device, memory_format=torch.channels_last)
        change(model)

        def run(images: np.ndarray) -> list[np.ndarray]:
            parts = torch.from_numpy(images).split(case.batch)
            outputs = [case.run(model, part.to(device, non_blocking=True)) for part in parts]
            return [torch.cat(output).cpu().numpy() for output in zip(*outputs, strict=True)]

        return run

    precision = f"bfloat16 in {case.rounded}, else float32" if case.rounded else "float32"
    sides = {"viref": (precision, case.ours), "pytorch_float32": ("float32", in_pytorch(lambda model: None))}
    if case.rounded:
        sides["pytorch_alike"] = precision, in_pytorch(case.round_alike)
        sides["pytorch_bfloat16"] = "bfloat16 throughout", in_pytorch(nn.Module.bfloat16)
    outputs = {name: run(images) for name, (_, run) in sides.items()}  # also warms each side up
    seconds = [{name: _seconds(run, images) for name, (_, run) in sides.items()} for _ in range(turns)]
    figures = {
        name: {
            "precision": precision,
            "images_per_second": len(images) / median(turn[name] for turn in seconds),
            "error": max(map(_error, outputs[name], outputs["pytorch_float32"])),
        }
        for name, (precision, _) in sides.items()
    }
    agrees = figures["viref"]["error"] < (_BFLOAT16_TOLERANCE if case.rounded else _FLOAT32_TOLERANCE)
    return {"batch": case.batch, "size": list(case.size), "agrees": agrees, "sides": figures}


def _error(found: np.ndarray, right: np.ndarray) -> float:
    """Of the worst image, as a share of the typical distance of an image's output from the mean of all."""
    found, right = found.reshape(len(found), -1), right.reshape(len(right), -1)
    spread = np.linalg.norm(right - right.mean(axis=0), axis=1).mean()
    return float(np.nan_to_num(np.linalg.norm(found - right, axis=1).max() / spread, nan=1e9, posinf=1e9))


def _save(model: Any, folder: str) -> Any:
    for name, value in model.state_dict().items():  # at their defaults of 0 and 1, leaving these out would not show
        if value.ndim == 1 and value.is_floating_point():
            value.uniform_(0.8, 1.2) if name.endswith(("weight", "running_var")) else value.normal_(0, 0.02)
    model.save_pretrained(folder)
    return model.eval().requires_grad_(False)


def _round(*modules: nn.Module) -> None:
    """Runs these consecutive modules in bfloat16, inside a model that is otherwise float32."""
    for module in modules:
        module.bfloat16()
    modules[0].register_forward_pre_hook(lambda _, inputs: (inputs[0].bfloat16(), *inputs[1:]))
    modules[-1].register_forward_hook(lambda _, inputs, output: output.float())


def _pictures(count: int, size: tuple[int, int]) -> np.ndarray:
    """Blocks of colour in a tint of each picture's own. A network gives nearly the same output for any plain noise."""
    random = np.random.default_rng(0)
    blocks = random.integers(0, 256, (count, 6, 6, 3)) * random.uniform(0.1, 1, (count, 1, 1, 3))
    rows, columns = (np.arange(side) * 6 // side for side in size)
    return np.ascontiguousarray(blocks.astype(np.uint8)[:, rows][:, :, columns])


def _seconds(run: Callable[[np.ndarray], Any], images: np.ndarray) -> float:
    start = time.perf_counter()
    run(images)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--float32", action="store_true", help="round nothing to bfloat16, for a stricter check")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = measure(options.float32)
    if options.json:
        print(json.dumps(figures, indent=1))
    else:
        for name in ("siglip", "detr"):
            verdict = "agrees" if figures[name]["agrees"] else "DIFFERS"
            print(f"{name} on {figures['device']}, in batches of {figures[name]['batch']}: {verdict}")
            for side, its in figures[name]["sides"].items():
                rate, error = its["images_per_second"], its["error"]
                print(f"  {side:<17}{rate:8.1f} images/s  error {error:.1e}  {its['precision']}")
    return int(not figures["agrees"])


if __name__ == "__main__":
    sys.exit(main())
