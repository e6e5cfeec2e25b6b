import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from viref_jax.data.phrases import normalise, parse
from viref_jax.errors import InputError
from viref_jax.language import lexicon
from viref_jax.tracks.classes import CLASSES


def test_normalise_reads_words_as_people_type_them():
    typed = "A Gray T shirt, (dark-colored) pick-up; the man's TSHIRT!"
    assert " ".join(normalise(typed)) == "a grey t-shirt dark-coloured pickup the man t-shirt"


@pytest.mark.parametrize(("sentence", "fault"), [("", "empty"), (" ?! ", "empty"), ("car " * 101, "100 words")])
def test_refuses_empty_and_endless_sentences(sentence, fault):
    with pytest.raises(InputError, match=fault):
        parse(sentence)


def test_parts_of_a_sentence():
    parsed = parse("The tall man in a red jacket and blue jeans is walking behind a parked silver sedan at a car park.")
    assert parsed.main.text == "a tall man in a red jacket and blue jeans"
    assert (parsed.main.noun, parsed.main.classes, parsed.main.has_looks) == ("person", {"person"}, True)
    assert parsed.relation == ("walking", "behind")
    assert (parsed.context.text, parsed.context.noun) == ("a parked silver sedan", "car")
    assert " ".join(parsed.plain) == "a person walking behind a parked car"
    assert " ".join(parsed.unseen) == "tall man red jacket blue jeans silver sedan car park"


@pytest.mark.parametrize(
    ("sentence", "plain"),
    [
        ("a man who is trailing a woman", "a person following a person"),
        ("a woman is tailed by a man", "a person followed by a person"),
        ("the SUV passed a taxi", "a car passing a car"),
        ("man in red follows woman in black", "a person following a person"),
        ("Find someone in a coat, jeans and a hat that strolls past the bald guy", "a person walking past a person"),
        ("two people walking together", "a person walking together with a person"),
        ("a man in red and a woman in blue walking side by side", "a person walking side by side with a person"),
        ("a bus and a van driving in opposite directions", "a bus driving in the opposite direction of a van"),
        ("two cars passing each other", "a car passing a car"),
        ("the man that the woman is following", "a person followed by a person"),
        ("a car with a man standing behind it", "a car in front of a person"),
        ("a red car behind a blue one", "a car behind a car"),
        ("a large lorry ahead of a van on the opposite lane", "a big truck ahead of a van on the opposite lane"),
        ("a man riding a red bicycle near a black car", "a cyclist near a car"),
        ("a man riding a red bicycle", "a person riding a bike"),
        ("a woman carrying a bag walks toward a dog", "a person walking towards a dog"),
        ("a car parked on a roadside close to a van parked beside a bus", "a car parked close to a parked van"),
        ("a man holding a sheet of paper walks past two women", "a person walking past a person"),
        ("a man in a suit and tie shaking hands with a blonde", "a person shaking hands with a person"),
        ("a red car swerves around a cone", "a car swerves around a cone"),
        ("a rickshaw follows a parked tuktuk", "a rickshaw following a parked tuktuk"),
    ],
)
def test_plain_form(sentence, plain):
    assert " ".join(parse(sentence).plain) == plain
    assert " ".join(parse(plain).plain) == plain


def test_a_single_object_keeps_its_action():
    parsed = parse("a woman running in a red dress")
    assert (parsed.main.text, parsed.relation, parsed.context) == ("a woman in a red dress", ("running",), None)


def test_only_pixels_show_looks():
    parsed = parse("a pedestrian passing a big parked car")
    assert (parsed.main.has_looks, parsed.context.has_looks, parsed.unseen) == (False, False, ())
    unknown = parse("a gondola").main
    assert (unknown.classes, unknown.has_looks) == (frozenset(), True)


def test_nouns_mean_known_classes():
    assert set().union(*(noun.classes for noun in lexicon.NOUNS.values())) == set(CLASSES) - {"unknown"}


SOME_WORDS = "a the and with in on of by one two man men car bag red shirt road parked passed way each other xyzzy é"


@given(st.lists(st.sampled_from(SOME_WORDS.split()), min_size=1, max_size=12))
def test_any_words_give_a_sentence(words):
    parsed = parse(" ".join(words))
    assert parsed.plain[0] in ("a", "an")
    assert "red" not in parsed.main.noun


@pytest.fixture(scope="module")
def corpus(benchmark_root):
    with (benchmark_root / "refexp.csv").open() as file:
        return [(video, main, context, parse(text)) for video, main, context, text in csv.reader(file)]


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


def test_the_benchmark_splits_in_two_and_its_plain_forms_are_stable(corpus):
    assert share(parsed.context is not None for *_, parsed in corpus) > 0.99
    assert share(parse(" ".join(parsed.plain)).plain == parsed.plain for *_, parsed in corpus) > 0.995
    assert share(lexicon.COLOURS.isdisjoint(parsed.plain) for *_, parsed in corpus) > 0.995


def test_phrases_agree_with_the_true_classes(corpus, benchmark_root):
    types = {"1": "person", "2": "car", "3": "vehicle", "4": "object", "5": "bike"}
    wanted = {video for video, *_ in corpus}
    labels = {}
    for path in (benchmark_root / "VIRAT Ground Dataset" / "annotations").glob("*.objects.txt"):
        if (video := path.name.partition(".")[0]) in wanted:
            for line in path.read_text().splitlines():
                labels[video, line.partition(" ")[0]] = types.get(line.rstrip()[-1])
    agreements = [
        labels[video, track] in phrase.classes
        for video, main, context, parsed in corpus
        for track, phrase in ((main, parsed.main), (context, parsed.context))
        if phrase and labels.get((video, track))
    ]
    assert len(agreements) > 10_000
    assert share(agreements) > 0.9


def test_a_pair_and_its_reverse_name_the_same_kind_of_object(corpus):
    mains = {(video, main, context): parsed.main for video, main, context, parsed in corpus}
    agreements = [
        bool(mains[video, context, main].classes & parsed.context.classes)
        for video, main, context, parsed in corpus
        if parsed.context and (video, context, main) in mains
    ]
    assert share(agreements) > 0.95
