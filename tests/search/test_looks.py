"""The real SigLIP on real footage. The colours below are model-labelled, from contact sheets of the crops."""

import csv
from dataclasses import replace

import numpy as np
import platformdirs
import pytest

from viref_jax.backbones import siglip
from viref_jax.data.phrases import parse
from viref_jax.index import footage
from viref_jax.language.lexicon import COLOURS
from viref_jax.search.engine import find
from viref_jax.search.looks import NO_MATCH, match, observe
from viref_jax.tracks.scene import Track
from viref_jax.tracks.source import Source, find_recordings

PETS_TOPS = {
    **dict.fromkeys([1, 4, 8, 12, 14, 15, 18, 19], "black"),
    **dict.fromkeys([2, 13], "black grey"),
    **dict.fromkeys([3, 11], "red blue"),
    **dict.fromkeys([5, 9], "black brown"),
    **dict.fromkeys([6, 10], "red"),
    **dict.fromkeys([7, 16], "blue"),
    17: "black blue",
}
MOT_TOPS = {2: "orange", 3: "red", 14: "purple", 19: "purple"}


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platformdirs, "user_cache_dir", lambda _: str(folder))
        yield folder


@pytest.fixture(scope="module")
def pets(real_data):
    scene = find_recordings(Source(real_data / "pets09" / "gt.txt", real_data / "pets09" / "vtest.avi"))[0].read()
    return scene, observe(scene)


def scores(texts, looks):
    return match([parse(text).main for text in texts], looks)


def test_classes_and_colours(pets):
    scene, looks = pets
    assert {track.label for track in scene.tracks} == {"unknown"}
    assert set(looks.labels) == {"person"}
    named = {track.id: COLOURS & set(name.split()) for track, name in zip(scene.tracks, looks.names, strict=True)}
    verdicts = [colours <= set(PETS_TOPS[track].split()) for track, colours in named.items() if colours]
    assert verdicts.count(True) >= 14
    assert verdicts.count(False) <= 2


def test_phrases_find_their_tracks(pets, real_data):
    scene, looks = pets
    with (real_data / "pets09" / "queries.csv").open() as file:
        _, *rows = csv.reader(file)
    mains = {parse(sentence).main.text: int(pairs.partition(":")[0]) for sentence, pairs in rows}
    ranked = np.array([track.id for track in scene.tracks])[np.argsort(-scores(mains, looks))]
    # One person comes back under up to four ids.
    assert sum(track in ids[:4] for track, ids in zip(mains.values(), ranked, strict=True)) >= len(mains) - 1


def test_whole_sentences_find_their_pairs(model, pets, real_data, monkeypatch):
    scene, looks = pets
    monkeypatch.setattr(footage, "observe", lambda *_: looks)
    seen = footage.read_footage(model, scene)
    with (real_data / "pets09" / "queries.csv").open() as file:
        _, *rows = csv.reader(file)
    hits = np.array(
        [
            [f"{match[1]}:{match[2]}" in right.split() for match in find(model, sentence, [seen], 3).matches]
            for sentence, right in rows
        ]
    )
    assert hits[:, 0].mean() >= 0.75
    assert hits.any(axis=1).mean() >= 0.9


def test_absent_objects_match_nothing(pets):
    _, looks = pets
    assert scores(["an elephant", "a yellow bus"], looks).max() < NO_MATCH
    assert scores(["a woman", "a man in a striped sweater"], looks).max(axis=1).min() > NO_MATCH


def test_other_footage_from_the_cached_bank(pets, real_data, cache, monkeypatch):
    scene = find_recordings(Source(real_data / "formats" / "MOT17-02-FRCNN"))[0].read()
    tracks = [Track(t.id, "unknown", t.frames[:1], t.boxes[:1]) for t in scene.tracks if t.id in MOT_TOPS]
    outside = Track(99, "car", np.array([0]), np.array([[-90.0, 0, -10, 50]]))
    scene = replace(scene, tracks=(*tracks, outside), video=real_data / "formats" / "MOT17-02-FRCNN" / "img1")
    assert len(list(cache.rglob("phrases/*.npz"))) == 1
    with monkeypatch.context() as patch:
        patch.delattr(siglip.Siglip, "embed_texts")
        looks = observe(scene)
        alone = observe(replace(scene, tracks=(tracks[1],)))
        assert observe(replace(scene, tracks=())).embeddings.shape == (0, 768)

    assert looks.labels == ("person",) * 4 + ("car",)
    assert [name.split()[4] for name in looks.names[:4]] == list(MOT_TOPS.values())
    assert looks.names[4] == "a car"
    phrases = ["a man in an orange sweater", "a woman in a red jacket"]
    found = scores(phrases, looks)
    assert list(found.argmax(axis=1)) == [0, 1]
    assert list(found[:, 4]) == [NO_MATCH] * 2
    np.testing.assert_allclose(scores(phrases, alone)[:, 0], found[:, 1], atol=1e-3)
