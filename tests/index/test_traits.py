"""The rules of judging, on made-up evidence. tests/search/test_looks.py runs them on real footage."""

from collections import defaultdict

import numpy as np
import pytest

from viref_jax.backbones import siglip
from viref_jax.features.colours import PARTS, SHADES
from viref_jax.index.text_vectors import common_texts, text_vectors
from viref_jax.index.traits.colour import colour_named
from viref_jax.index.traits.evidence import Evidence
from viref_jax.index.traits.naming import name_tracks
from viref_jax.index.traits.reading import trait_of
from viref_jax.language import lexicon
from viref_jax.relations.wordings import parse_query


def evidence(top=None, bottom=None, likely=(), size=50.0):
    """One track. SigLIP finds all phrases alike, but for the `likely` ones."""
    colours = np.zeros((1, len(PARTS), len(SHADES)), np.float32)
    for part, shares in {"top": top, "body": top, "bottom": bottom}.items():
        for shade, share in (shares or {}).items():
            colours[0, PARTS.index(part), SHADES.index(shade)] = share
    vectors = defaultdict(lambda: np.zeros(1), dict.fromkeys(likely, np.full(1, 10.0)))
    return Evidence(np.ones((1, 1), np.float32), colours, np.array([size]), vectors)


def answer(noun, look, seen):
    (probability,) = trait_of(noun, look, lambda word: word != "xyzzy").judge(seen).probability
    return None if np.isnan(probability) else bool(probability >= 0.5)


@pytest.mark.parametrize(
    ("top", "look", "expected"),
    [
        ({"red": 1}, "in red", True),
        ({"red": 1}, "in blue", False),  # that is the colour of the trousers
        ({"red": 1}, "in blue trousers", None),  # the colour holds, but they may be shorts
        ({"red": 1}, "in red trousers", False),
        ({"red": 1}, "in green or red", True),
        ({"red": 1}, "in green or in a reddish top", True),
        ({"red": 1}, "in red and white", False),
        ({"red": 0.5, "white": 0.5}, "in a red and white shirt", True),
        ({"navy": 1}, "wearing blue", True),
        ({"navy": 1}, "in a dark top", True),
        ({"navy": 1}, "in light blue", False),
        ({"black": 1}, "in a dark green jacket", False),
        ({"black": 0.9, "dark green": 0.1}, "in a dark green top", None),
        ({"black": 1}, "black", None),  # "a black man" is not about clothes
        ({"red": 1}, "tall", None),
        (None, "in red", None),
    ],
)
def test_a_colour_is_judged_on_its_garment(top, look, expected):
    assert answer("person", look, evidence(top, {"blue": 1})) is expected


@pytest.mark.parametrize(
    ("noun", "look", "likely", "size", "expected"),
    [
        ("man", "holding an umbrella", ["a person with an umbrella"], 50.0, True),
        ("man", "with an umbrella", ["a person with an umbrella"], 10.0, None),
        ("man", "with an umbrella", [], 50.0, False),
        ("man", "in a wheelchair", ["a person riding a bike"], 50.0, False),
        ("man", "with a phone", ["a person in a jacket"], 50.0, None),
        ("man", "with a phone", ["a person in a jacket"], 200.0, False),
        ("woman", "", [], 50.0, None),
        ("thief", "", ["a thief"], 50.0, None),
        ("van", "", ["a van"], 50.0, True),
        ("van", "", ["a car"], 50.0, False),
        ("camel", "", ["a camel"], 50.0, True),
        ("xyzzy", "", ["a xyzzy"], 50.0, None),
        ("xyzzy", "", [], 50.0, False),
    ],
)
def test_a_thing_must_beat_its_rivals_in_a_crop_that_can_show_it(noun, look, likely, size, expected):
    assert answer(noun, look, evidence(likely=likely, size=size)) is expected


def test_every_colour_word_names_a_colour():
    assert {word for word in lexicon.COLOURS if not colour_named(word)} == {"bright", "colour", "coloured"}


@pytest.mark.parametrize("label", ["person", "car"])
@pytest.mark.parametrize("shade", SHADES)
def test_every_shade_gives_a_name_that_is_read_back_and_confirmed(shade, label):
    seen = evidence({shade: 1}, {"blue": 1}, ["a person in jeans"])
    (name,) = name_tracks(seen, [label])
    query = parse_query(name)
    (named,) = query.objects
    assert colour_named(shade) in name
    assert not query.unchecked
    assert {answer(named.noun, look, seen) for look in named.looks} == {True}


def test_the_common_phrases_are_shipped():
    assert tuple(text_vectors(siglip.DEFAULT)) == common_texts(), "run python -m tools.release.write_text_vectors"
