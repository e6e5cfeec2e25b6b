"""Narrow random networks in the layouts of the published weight files, and the same networks in PyTorch."""

import json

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


def write_tiny_siglip(folder):
    """Writes a random model in bfloat16, as Transformers saves it, and returns it."""
    import torch
    from transformers import SiglipConfig, SiglipModel

    tower = {"hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"vocab_size": 4, "max_position_embeddings": 4, "bos_token_id": None, "eos_token_id": 1}
    torch.manual_seed(0)
    config = SiglipConfig(text_config=tower | text, vision_config=tower | {"image_size": 8, "patch_size": 4})
    reference = SiglipModel(config).bfloat16()
    reference.save_pretrained(folder)
    template = [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}]
    end = {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}}
    tokenizer = {
        "version": "1.0",
        "model": {"type": "WordLevel", "vocab": {"<pad>": 0, "</s>": 1, "red": 2, "bus": 3}, "unk_token": "<pad>"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "TemplateProcessing", "single": template, "pair": template, "special_tokens": end},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    return reference


def write_tiny_detr(folder):
    """Writes a random model as Transformers saves it, and returns it."""
    import torch
    import transformers

    torch.manual_seed(0)
    resnet = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 16, 32, 1024], depths=[2, 1, 1, 1], out_features=["stage4"]
    )
    sizes = {"d_model": 16, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24, "num_queries": 5, "init_std": 0.3}
    depths = {"encoder_layers": 2, "decoder_layers": 2, "encoder_attention_heads": 2, "decoder_attention_heads": 4}
    config = transformers.DetrConfig(backbone_config=resnet, id2label={0: "person", 1: "car"}, **sizes, **depths)
    model = transformers.DetrForObjectDetection(config).eval()
    for name, value in model.state_dict().items():
        if "convolution" in name or "input_projection.weight" in name:
            torch.nn.init.kaiming_normal_(value, nonlinearity="linear")
        elif value.ndim == 1:
            value.uniform_(0.5, 1.5) if name.endswith(("weight", "running_var")) else value.normal_(0, 0.2)
    model.save_pretrained(folder)
    return model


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
