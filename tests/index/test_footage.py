"""Search with video. A colour meter stands in for SigLIP, which test_looks.py runs for real."""

import shutil

import platformdirs
import pytest

import viref_jax
from tests.backbones.backbone_files import write_narrow_vgg16
from tests.index.painted import SIZE, TRACKS, paint
from tests.models.tiny import tiny_network
from tests.street import write_tracks
from viref_jax.errors import InputError
from viref_jax.features.extractors import Backbones
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.models.folder import Model, save_model


@pytest.fixture
def viref(meter):
    return viref_jax.load(appearance=meter.checkpoint)


@pytest.fixture
def clip(tmp_path):
    """Its track file gives no classes."""
    frames = paint(tmp_path / "footage" / "frames")
    tracks = write_tracks(frames.parent / "clip.csv", TRACKS)
    tracks.write_text(tracks.read_text().replace(",class", "").replace(",person", ""))
    return {"tracks": tracks, "video": frames, "fps": 4}


@pytest.mark.parametrize(
    ("sentence", "pair"),
    [
        ("a man in red following a man in blue", (1, 2)),
        ("a man in blue following a man in red", (3, 4)),
        ("a man in red followed by a man in blue", (4, 3)),
        ("a person following someone in a red coat", (3, 4)),
    ],
)
def test_looks_and_relation_decide_together(viref, clip, sentence, pair, caplog):
    best = viref.search(sentence, **clip)[0]
    assert (best.main, best.context, best.good) == (*pair, True)
    assert "could not be used" not in caplog.text


def test_a_colour_that_nobody_wears_has_no_good_match(viref, clip):
    assert not any(match.good for match in viref.search("a man in a green coat following a man in red", **clip))


def test_a_description_names_the_class_and_colour_seen(viref, clip):
    text = viref.describe(main=1, context=2, **clip)[0].text
    assert text.startswith("a person in a red top ")
    assert "a person in a blue top" in text


def test_a_video_is_looked_at_once(viref, meter, clip, tmp_path):
    found, images = viref.search("a man in red", **clip), meter.images
    assert viref_jax.load(appearance=meter.checkpoint).search("a man in red", **clip) == found
    assert meter.images == images > 0

    next((tmp_path / "cache" / "looks").iterdir()).write_bytes(b"damaged")
    assert viref_jax.load(appearance=meter.checkpoint).search("a man in red", **clip) == found
    assert meter.images == 2 * images


def test_an_index_keeps_the_looks_and_their_model(viref, clip, tmp_path):
    sentence, index = "a man in blue following a man in red", tmp_path / "index"
    found = viref.search(sentence, top=3, **clip)
    viref.index(out=index, **clip)
    viref_jax.load().index(write_tracks(tmp_path / "bare.csv", TRACKS), index, fps=4, size=SIZE, label="person")
    shutil.rmtree(tmp_path / "footage")
    both = viref_jax.load().search(sentence, index, top=100)
    assert both[0].video == "clip"
    assert [match for match in both if match.video == "clip"][:3] == found
    with pytest.raises(InputError, match="made with --appearance"):
        viref_jax.load(appearance="none").search(sentence, index)


def test_an_index_holds_the_features_of_a_model_that_reads_pixels(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    extractors = {"vgg16": write_narrow_vgg16(tmp_path / "vgg16.safetensors", width=8), "c3d": ""}
    model = Model(
        tiny_network("viref_a", widths=(8, 8), words=6, layers=1),
        Vocabulary(["a", "man"]),
        ("main_crop", "context_crop"),
        backbones={table: Backbones(**extractors).identity(table) for table in ("crop", "blank")},
        extractors=extractors,
    )
    save_model(model, tmp_path / "model")
    viref, sentence = viref_jax.load(tmp_path / "model", appearance="none"), "a man behind a man"
    with pytest.raises(InputError, match="this model reads pixels"):
        viref.search(sentence, clip["tracks"], fps=4, size=SIZE)
    found = viref.search(sentence, top=12, **clip)
    viref.index(out=tmp_path / "index", **clip)
    for folder in ("footage", "cache", "model"):
        shutil.rmtree(tmp_path / folder)
    assert viref_jax.load().search(sentence, tmp_path / "index", top=12) == found
    # The main and the context object are each red or blue.
    assert len({round(match.score, 3) for match in found}) >= 4
