"""Writes indexes.tar.xz: four small indexes of made-up footage, with the answers that release 8e1016a gave.

Run it from a checkout of that release: PYTHONPATH=. python PATH/TO/make_indexes.py
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import platformdirs
from PIL import Image, ImageDraw
from tests.features.backbone_files import write_narrow_vgg16
from tests.search.test_footage import SIZE, TRACKS, WORN, ColourMeter
from viref_jax.data.geometry import BOX_WIDTHS
from viref_jax.features.backbones import Backbones

import viref_jax
from tests.models.tiny import tiny_network
from tests.street import FRAME, STREET, write_tracks
from viref_jax.features import siglip
from viref_jax.models.folder import Model, load_model, save_model

SENTENCE = "a man behind a man"


def write_footage(root):
    write_tracks(root / "tracks/gate.csv", STREET)
    write_tracks(root / "tracks/lane.csv", STREET[:2])
    write_tracks(root / "clip/clip.csv", TRACKS)
    (root / "clip/frames").mkdir()
    for frame in TRACKS[0].frames:
        image = Image.new("RGB", SIZE)
        for track in TRACKS:
            ImageDraw.Draw(image).rectangle(track.boxes[frame].tolist(), WORN[track.id])
        image.save(root / f"clip/frames/{frame:03}.png")


def write_models(scratch):
    shipped = load_model()
    words, streams = type(shipped.vocabulary)(["a", "man"]), shipped.streams[:2]
    widths = tuple(BOX_WIDTHS[name] for name in streams)
    save_model(Model(tiny_network(widths=widths, words=6, layers=1), words, streams), scratch / "boxes")
    extractors = {"vgg16": write_narrow_vgg16(scratch / "vgg16.safetensors", width=8), "c3d": ""}
    backbones = {table: Backbones(**extractors).identity(table) for table in ("crop", "blank")}
    network = tiny_network("viref_a", widths=(8, 8), words=6, layers=1)
    model = Model(network, words, ("main_crop", "context_crop"), backbones=backbones, extractors=extractors)
    save_model(model, scratch / "pixels")


def main(scratch):
    root = scratch / "indexes"
    write_footage(root)
    write_models(scratch)
    siglip.load = lambda name: ColourMeter(Path(__file__))
    platformdirs.user_cache_dir = platformdirs.user_cache_path = lambda name: scratch / "cache"
    street = {"tracks": root / "tracks", **FRAME}
    clip = {"tracks": root / "clip/clip.csv", "video": root / "clip/frames", "fps": 4}
    answers = {}
    for name, viref, source in (
        ("shipped", viref_jax.load(), street),
        ("looks", viref_jax.load(appearance="colour-meter"), clip),
        ("own", viref_jax.load(scratch / "boxes"), street),
        ("pixels", viref_jax.load(scratch / "pixels", appearance="none"), clip),
    ):
        viref.index(out=root / name, **source)
        if name in ("own", "pixels"):
            answers[name] = [match[:4] for match in viref.search(SENTENCE, root / name, top=100)]
        else:  # the shipped weights are most of the size, and are never read again
            shutil.rmtree(next((root / name).glob("model/weights-*")))
    (root / "answers.json").write_text(json.dumps(answers))
    with tarfile.open(Path(__file__).with_name("indexes.tar.xz"), "w:xz") as archive:
        archive.add(root, ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
