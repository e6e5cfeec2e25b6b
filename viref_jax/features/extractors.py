"""The two pretrained networks behind the pixel tables. Each is found, and loaded, only when a table needs it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viref_jax.backbones.layers import LayerFile
from viref_jax.backbones.weights import locate
from viref_jax.errors import InputError
from viref_jax.features.shards import Record
from viref_jax.features.store import CLIP_TABLES
from viref_jax.tracks.scene import Scene

if TYPE_CHECKING:
    from viref_jax.backbones.c3d import C3D
    from viref_jax.backbones.vgg16 import VGG16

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


@dataclass
class Backbones:
    vgg16: str
    c3d: str

    def identity(self, table: str) -> str:
        """Of the network that would make this table, or "" if no weights were named for it."""
        return "" if table in CLIP_TABLES and not self.c3d else self.weights(table).identity()

    def weights(self, table: str) -> LayerFile:
        return self._c3d_weights if table in CLIP_TABLES else self._vgg16_weights

    def extract(self, scene: Scene, tables: Mapping[str, set[tuple[int, int]]]) -> Iterator[Record]:
        """The records of these tables; a per-pair table maps to its pairs."""
        if tables:
            from viref_jax.features.extraction import extract

            yield from extract(scene, tables, lambda table: self._c3d if table in CLIP_TABLES else self._vgg16)

    @cached_property
    def _vgg16_weights(self) -> LayerFile:
        return vgg16_weights(self.vgg16)

    @cached_property
    def _c3d_weights(self) -> LayerFile:
        return c3d_weights(self.c3d)

    @cached_property
    def _vgg16(self) -> "VGG16":
        from viref_jax.backbones.vgg16 import VGG16

        return VGG16(self._vgg16_weights)

    @cached_property
    def _c3d(self) -> "C3D":
        from viref_jax.backbones.c3d import C3D

        return C3D(self._c3d_weights)
