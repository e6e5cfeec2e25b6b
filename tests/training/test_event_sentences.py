import dataclasses

import numpy as np
import pytest

from tests.drawn import drawn, line
from viref_jax.data.examples import Examples
from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Vocabulary, split
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.training.batches import Batches, Batching
from viref_jax.training.config import load_config
from viref_jax.training.dataset import Dataset
from viref_jax.training.event_sentences import event_sentences
from viref_jax.training.setup import set_up

SIZE, SAMPLING = (30, 85), Sampling("window")  # a person at 50 pixels a metre


def beside_one_who_stands(name, origin):
    """A person walks to the right for 5 s. The other stands at x = 500."""
    return drawn(line(1, 0, 5, origin, (65, 0), size=SIZE), line(2, 0, 5, (500, 410), size=SIZE), name=name)


COMES, GOES = beside_one_who_stands("comes", (130, 410)), beside_one_who_stands("goes", (545, 410))
PASSES = drawn(line(1, 0, 12, (100, 380), (65, 0), size=SIZE), line(2, 0, 12, (500, 410), size=SIZE), name="passes")
FEATURES = Features(Trajectories.join([COMES, GOES, PASSES]))


def said_of(video, pair):
    sentences = event_sentences(FEATURES, [video], SAMPLING, 1000)
    assert set(sentences.video) == {video}
    return " | ".join(sentences.texts[(sentences.pairs == pair).all(axis=1)])


@pytest.mark.parametrize(
    ("video", "pair", "true", "false"),
    [
        (0, (0, 1), ["approaching", "to the left of", "going right"], ["away", "right of", "going left"]),
        (0, (1, 0), ["to the right of"], ["approaching", "left", "going"]),
        (1, (2, 3), ["moving away from", "to the right of"], ["approaching", "left"]),
        (
            2,
            (4, 5),
            ["passing"],
            ["approaching", "away", "left of", "right of"],
        ),  # each holds, but so does its opposite
    ],
)
def test_sentences_say_what_happens(video, pair, true, false):
    said = said_of(video, pair)
    assert [words for words in true + false if words in said] == true


def test_the_count_is_a_limit():
    assert len(event_sentences(FEATURES, [0, 1, 2], SAMPLING, 4).texts) == 4
    assert not len(event_sentences(Features(drawn(line(1, 0, 5, (99, 99)))), [0], SAMPLING, 4).texts)


def test_generated_sentences_teach_neither_the_prior_nor_the_written_form():
    people = Examples(np.array([0]), np.array([[0, 1]]), np.array(["a man nearing a woman"], object))
    generated = event_sentences(FEATURES, [1], SAMPLING, 3)
    vocabulary = Vocabulary.count(map(split, [*people.texts, *generated.texts]), 1).with_plain()
    batching = Batching(size=4, reverse_rival=True)
    batch = Batches(FEATURES, people, vocabulary, ["events"], SAMPLING, True, batching, generated=generated)(0)
    is_written = batch.written.any(axis=1)
    assert batch.tokens.any(axis=1).all()
    assert is_written.sum() == 1
    np.testing.assert_array_equal(batch.described, np.c_[is_written, is_written])


def test_they_are_refused_for_features_without_boxes():
    config = load_config("boxes", {"data.event_sentences": "1"})
    imported = Features(dataclasses.replace(COMES, rows=COMES.rows[:0]))
    people = Examples(np.array([0]), np.array([[0, 1]]), np.array(["a man nearing a woman"], object))
    with pytest.raises(InputError, match="event_sentences needs"):
        set_up(config, Dataset(imported, people, None, None, {}))
