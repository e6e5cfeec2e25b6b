"""The real SigLIP on real footage. The labels below are model-labelled, from contact sheets of the crops."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from viref_jax.backbones import siglip
from viref_jax.data.phrases import parse
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.index.text_vectors import common_texts, text_vectors
from viref_jax.relations.wordings import parse_query
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.looks import NO_MATCH, judge, match, observe
from viref_jax.tracks.scene import Track
from viref_jax.tracks.source import Source, find_recordings

MOT_TOPS = {2: "orange", 3: "red", 14: "purple", 19: "purple"}


@pytest.fixture(scope="module")
def pets(real_data):
    scene = find_recordings(Source(real_data / "pets09" / "gt.txt", real_data / "pets09" / "vtest.avi"))[0].read()
    assert {track.label for track in scene.tracks} == {"unknown"}
    return Catalogue.of(read_footage(None, scene))


def scores(texts, looks):
    return match([parse(text).main for text in texts], looks)


def answers(catalogue, noun, look):
    """The ids that are confirmed, and those that are not refuted."""
    ((probability, _, _),) = judge([(noun, look)], catalogue)
    ids = np.array(catalogue.trajectories.ids)
    return set(ids[probability >= 0.5].tolist()), set(ids[~(probability < 0.5)].tolist())


@pytest.mark.parametrize(
    ("noun", "look", "clear", "arguable"),
    [
        ("person", "in a red jacket", {6, 10}, {3, 11}),
        ("person", "in a light blue jacket", {16}, {7}),
        ("person", "in a dark green jacket", set(), set()),
        ("person", "in a yellow jacket", set(), set()),
        ("person", "in a wheelchair", set(), set()),
        ("person", "with an umbrella", set(), set()),
        ("elephant", "", set(), set()),
    ],
)
def test_only_those_who_have_a_look_match_it(pets, noun, look, clear, arguable):
    confirmed, not_refuted = answers(pets, noun, look)
    assert clear <= confirmed <= not_refuted <= clear | arguable


@pytest.mark.parametrize(
    ("noun", "look", "having"),
    [("woman", "", {4, 6, 10, 12, 16}), ("person", "blonde", {4, 12}), ("person", "wearing a hat", {16})],
)
def test_what_shows_poorly_is_neither_lost_nor_made_up(pets, noun, look, having):
    confirmed, not_refuted = answers(pets, noun, look)
    assert confirmed <= having <= not_refuted


def test_names_are_confirmed_without_the_network(pets, monkeypatch):
    monkeypatch.delattr(siglip, "load")
    assert set(pets.looks.labels) == {"person"}
    named = {
        id_: parse_query(name).objects[0] for id_, name in zip(pets.trajectories.ids, pets.looks.names, strict=True)
    }
    assert sum(bool(one.looks) for one in named.values()) >= 16
    assert all(id_ in answers(pets, one.noun, look)[0] for id_, one in named.items() for look in one.looks)


def test_whole_sentences_find_their_pairs(pets, real_data):
    with (real_data / "pets09" / "queries.csv").open() as file:
        _, *rows = csv.reader(file)
    firsts = [(Search(Corpus(pets), parse_query(sentence)).find(1)[0], right.split()) for sentence, right in rows]
    assert sum(f"{first.main}:{first.context}" in right for first, right in firsts) >= 12


def test_absent_objects_score_below_the_mark(pets):
    assert scores(["an elephant", "a yellow bus"], pets.looks).max() < NO_MATCH
    assert scores(["a woman", "a man in a red jacket"], pets.looks).max(axis=1).min() > NO_MATCH


def test_the_shipped_vectors_are_the_networks(real_data):
    texts, network = common_texts()[::80], siglip.load()
    shipped = [text_vectors(siglip.DEFAULT)[text] for text in texts]
    np.testing.assert_allclose(shipped, network.scale * network.embed_texts(texts), rtol=2e-3, atol=2e-3)


def test_dim_footage_and_a_track_outside_the_picture(real_data, monkeypatch):
    scene = find_recordings(Source(real_data / "formats" / "MOT17-02-FRCNN"))[0].read()
    tracks = [Track(t.id, "unknown", t.frames[:1], t.boxes[:1]) for t in scene.tracks if t.id in MOT_TOPS]
    outside = Track(99, "car", np.array([0]), np.array([[-90.0, 0, -10, 50]]))
    scene = replace(scene, tracks=(*tracks, outside), video=real_data / "formats" / "MOT17-02-FRCNN" / "img1")
    with monkeypatch.context() as patch:
        patch.delattr(siglip.Siglip, "embed_texts")
        looks = observe(scene)
        alone = observe(replace(scene, tracks=(tracks[1],)))
        assert observe(replace(scene, tracks=())).embeddings.shape == (0, 768)

    assert looks.labels == ("person",) * 4 + ("car",)
    assert all(colour in name for colour, name in zip(MOT_TOPS.values(), looks.names, strict=False))
    assert looks.names[4] == "a car"
    phrases = ["a man in an orange sweater", "a woman in a red jacket"]
    found = scores(phrases, looks)
    assert list(found.argmax(axis=1)) == [0, 1]
    assert list(found[:, 4]) == [NO_MATCH] * 2
    np.testing.assert_allclose(scores(phrases, alone)[:, 0], found[:, 1], atol=1e-3)
