"""DETR in `transformers`, as the baseline and the independent answer for ours."""

import re
from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from viref_jax.backbones.detector import DEFAULT, Candidates
from viref_jax.backbones.weights import locate

# The published checkpoint's ResNet is timm's. These names put it into transformers' own, so timm is not needed.
_NAMES = {
    r"conv_encoder\.model\.conv1": "model.embedder.embedder.convolution",
    r"conv_encoder\.model\.bn1": "model.embedder.embedder.normalization",
    r"conv_encoder\.model\.layer(\d)": lambda match: f"model.encoder.stages.{int(match[1]) - 1}.layers",
    r"\.conv(\d)": lambda match: f".layer.{int(match[1]) - 1}.convolution",
    r"\.bn(\d)": lambda match: f".layer.{int(match[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    r"out_proj": "o_proj",
    r"\.(fc\d)": r".mlp.\1",
}


def published() -> DetrForObjectDetection:
    resnet = ResNetConfig(out_features=["stage4"])
    model = DetrForObjectDetection(DetrConfig(backbone_config=resnet, num_labels=91))
    weights = {}
    for name, value in load_file(locate(DEFAULT, "model.safetensors")).items():
        for pattern, replacement in _NAMES.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = value
    model.load_state_dict({name: value for name, value in weights.items() if "num_batches" not in name})
    return model.eval()


@torch.inference_mode()
def detect(model: DetrForObjectDetection, images: np.ndarray) -> Candidates:
    """At the images' own size. The library's processor would enlarge them, which takes twice as long."""
    return Candidates(*(part.numpy() for part in run(model, torch.tensor(images))))


def run(model: DetrForObjectDetection, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """From uint8 images on the model's device to corners and class probabilities there."""
    mean, deviation = _statistics(images.device)
    pixels = ((images / 255 - mean) / deviation).to(model.class_labels_classifier.weight.dtype)
    output = model(pixel_values=pixels.permute(0, 3, 1, 2))
    centres, sizes = output.pred_boxes.float().chunk(2, dim=-1)
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)
    return boxes, output.logits.float().softmax(dim=-1)[..., :-1]


@cache
def _statistics(device: torch.device) -> torch.Tensor:
    return torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD], device=device)
