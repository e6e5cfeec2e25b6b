"""Narrow random networks in the layouts of the published weight files, and the same networks in PyTorch."""

import numpy as np
from safetensors.numpy import save_file

VGG16_LAYERS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
C3D_LAYERS = (("1a",), ("2a",), ("3a", "3b"), ("4a", "4b"), ("5a", "5b"))


def random_layer(rng, name, shape):
    weight = rng.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))
    return {f"{name}.weight": weight.astype("f4"), f"{name}.bias": rng.uniform(0, 0.1, shape[0]).astype("f4")}


def write_narrow_vgg16(path, channels=(4, 4, 8, 8, 16), width=64, seed=0):
    """Writes a stand-in for timm's `model.safetensors`, and returns what to pass as `vgg16`."""
    rng, state, inputs = np.random.default_rng(seed), {}, 3
    for block, outputs in zip(VGG16_LAYERS, channels, strict=True):
        for n in block:
            state |= random_layer(rng, f"features.{n}", (outputs, inputs, 3, 3))
            inputs = outputs
    save_file(state | random_layer(rng, "pre_logits.fc1", (width, inputs, 7, 7)), path)
    return str(path)


def narrow_c3d_state(channels=(2, 4, 4, 8, 8), width=32, seed=0):
    rng, state, inputs = np.random.default_rng(seed), {}, 3
    for block, outputs in zip(C3D_LAYERS, channels, strict=True):
        for name in block:
            state |= random_layer(rng, f"conv{name}.conv", (outputs, inputs, 3, 3, 3))
            inputs = outputs
    return state | random_layer(rng, "fc6", (width, inputs * 16)) | random_layer(rng, "fc7", (width, width))


def write_narrow_c3d(path, **sizes):
    """Writes a stand-in for MMAction2's weights as safetensors, and returns what to pass as `c3d`."""
    save_file(narrow_c3d_state(**sizes), path)
    return str(path)


def torch_vgg16(path):
    """A function from uint8 RGB images to fc1, built as torchvision builds it."""
    import torch
    from safetensors.torch import load_file
    from torch import nn

    state, layers = load_file(path), []
    for block in VGG16_LAYERS:
        for n in block:
            outputs, inputs = state[f"features.{n}.weight"].shape[:2]
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1, device="meta"), nn.ReLU(inplace=True)]
        layers.append(nn.MaxPool2d(2))
    features = nn.ModuleDict({"features": nn.Sequential(*layers)})
    features.load_state_dict({name: state[name] for name in features.state_dict()}, assign=True)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    @torch.inference_mode()
    def fc1(images):
        x = (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255 - mean) / deviation
        x = features["features"](x).flatten(1)
        weight, bias = state["pre_logits.fc1.weight"].flatten(1), state["pre_logits.fc1.bias"]
        return nn.functional.linear(x, weight, bias).relu().numpy()

    return fc1


def torch_c3d(state):
    """A function from uint8 RGB clips to fc6, with MMAction2's poolings and mean."""
    import torch
    from torch.nn import functional

    state = {name: torch.from_numpy(array) for name, array in state.items()}
    poolings = [((1, 2, 2), 0), (2, 0), (2, 0), (2, 0), (2, (0, 1, 1))]

    def fc6(clips):
        x = (torch.from_numpy(np.stack(clips)) - torch.tensor([104.0, 117.0, 128.0])).permute(0, 4, 1, 2, 3)
        for block, (size, padding) in zip(C3D_LAYERS, poolings, strict=True):
            for n in block:
                x = functional.conv3d(x, state[f"conv{n}.conv.weight"], state[f"conv{n}.conv.bias"], padding=1).relu()
            x = functional.max_pool3d(x, size, padding=padding)
        return functional.linear(x.flatten(1), state["fc6.weight"], state["fc6.bias"]).relu().numpy()

    return fc6


def relative_error(ours, reference):
    """Of the worst vector."""
    return (np.linalg.norm(ours - reference, axis=-1) / np.linalg.norm(reference, axis=-1)).max()
