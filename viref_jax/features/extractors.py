"""The two pretrained networks behind the pixel tables. Each is found, and loaded, only when a table needs it."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from viref_jax.backbones.layers import LayerFile
from viref_jax.backbones.weights import locate
from viref_jax.errors import InputError
from viref_jax.features.shards import Record
from viref_jax.features.store import CLIP_TABLES
from viref_jax.tracks.scene import Scene

C3D_URL = "https://download.openmmlab.com/mmaction/recognition/c3d/c3d_sports1m_pretrain_20201016-dcc47ddc.pth"


def vgg16_weights(name_or_path: str) -> LayerFile:
    convolutions = [f"features.{n}" for n in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)]
    fc1 = "pre_logits.fc1|classifier.0"  # in timm and in torchvision
    return LayerFile(locate(name_or_path, "model.safetensors"), "vgg16", [*convolutions, fc1])


def c3d_weights(path: str) -> LayerFile:
    if not Path(path).expanduser().is_file():
        problem = f"{path}: no such file" if path else "no C3D weights were named"
        raise InputError(f"{problem}; clip features need Sports-1M weights, so download {C3D_URL} and name that file")
    convolutions = [f"conv{n}.conv" for n in ("1a", "2a", "3a", "3b", "4a", "4b", "5a", "5b")]
    return LayerFile(Path(path).expanduser(), "c3d", [*convolutions, "fc6"])


class Backbones:
    def __init__(self, vgg16: str, c3d: str) -> None:
        self._has_c3d = bool(c3d)
        self._open = cache(lambda clips: c3d_weights(c3d) if clips else vgg16_weights(vgg16))
        self._networks: dict[LayerFile, Any] = {}

    def identity(self, table: str) -> str:
        """Of the network that would make this table, or "" if no weights were named for it."""
        return "" if table in CLIP_TABLES and not self._has_c3d else self.weights(table).identity()

    def weights(self, table: str) -> LayerFile:
        return self._open(table in CLIP_TABLES)

    def extract(self, scene: Scene, tables: Mapping[str, set[tuple[int, int]]]) -> Iterator[Record]:
        """The records of these tables; a per-pair table maps to its pairs."""
        if tables:
            from viref_jax.features.extraction import C3D, VGG16, extract  # imports JAX

            for table in tables:
                if (weights := self.weights(table)) not in self._networks:
                    self._networks[weights] = (C3D if table in CLIP_TABLES else VGG16)(weights)
            yield from extract(scene, tables, {table: self._networks[self.weights(table)] for table in tables})
