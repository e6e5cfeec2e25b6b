"""Questions about more objects at once than can be named one by one."""

import numpy as np
import pytest

from tests.drawn import corpus_of, line
from viref_jax.errors import InputError
from viref_jax.index.catalogue import Catalogue
from viref_jax.language.query import Clause, Object, Query
from viref_jax.relations.wordings import parse_query
from viref_jax.render.moments import shown_part
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.times import Period
from viref_jax.tracks.zones import Zone

YARD = {"yard": Zone(np.array([[50.0, 200], [900, 200], [900, 600], [50, 600]]), is_line=False)}


@pytest.fixture(scope="module")
def yard():
    """Person n is in the yard for 20 s from second 2n. One more stands outside, and a track without a class inside."""
    inside = [line(n, 2 * n, 2 * n + 20, (100 + 110 * n, 400)) for n in range(7)]
    others = line(7, 0, 40, (1150, 400)), line(8, 0, 40, (500, 520), label="unknown")
    return corpus_of(*inside, *others, zones={"drawn": YARD})


def find(corpus, sentence, *period):
    found = Search(corpus, parse_query(sentence, corpus.places), Period(*period)).find()
    return [(match.verdict, match.start_s, match.end_s, sorted(match.objects)) for match in found]


def test_a_result_is_a_period_with_all_who_are_there_at_its_peak(yard):
    assert find(yard, "more than 5 people in the yard") == [
        ("match", 10, 22, [0, 1, 2, 3, 4, 5, 6]),
        ("possible match", 8, 10, [0, 1, 2, 3, 4, 8]),
        ("possible match", 22, 24, [2, 3, 4, 5, 6, 8]),
    ]
    assert find(yard, "at least 8 people")[0] == ("match", 12, 20, [0, 1, 2, 3, 4, 5, 6, 7])
    assert find(yard, "more than 8 people in the yard") == find(yard, "five people walking") == []


def test_a_count_that_needs_a_doubtful_object_is_only_possible(yard):
    assert find(yard, "eight people in the yard") == [("possible match", 12, 20, [0, 1, 2, 3, 4, 5, 6, 8])]
    assert [found[0] for found in find(yard, "six women in the yard")] == ["possible match"]


def test_a_period_is_kept_whole_if_it_overlaps_the_times_asked(yard):
    assert find(yard, "six people in the yard", 21.0, 30.0)[0] == find(yard, "six people in the yard")[0]
    assert find(yard, "six people in the yard", 25.0, 30.0) == []


def test_a_short_match_hides_no_long_possible_one():
    staying = [line(n, 0, 600, (100 + 110 * n, 400), label="person" if n else "unknown") for n in range(6)]
    corpus = corpus_of(*staying, line(6, 10, 12, (800, 400)), zones={"drawn": YARD})
    assert [found[:3] for found in find(corpus, "six people in the yard", 100.0, 200.0)] == [
        ("possible match", 12, 600)
    ]


def test_a_long_period_is_shown_around_its_peak():
    staying = [line(n, 0, 600, (100 + 110 * n, 400)) for n in range(5)]
    (match,) = Search(corpus_of(*staying, line(5, 50, 60, (1000, 400))), parse_query("five people")).find()
    assert (match.start_s, match.end_s, match.peak_s, len(match.objects)) == (0, 600, 55, 6)
    assert shown_part(match) == (40, 70)


def test_objects_of_different_videos_are_not_counted_together(yard):
    twice = Corpus(Catalogue.join([yard.catalogue] * 2))
    assert sorted(find(twice, "at least 8 people")) == sorted(2 * find(yard, "at least 8 people"))
    assert find(twice, "ten people") == []


@pytest.mark.parametrize(
    "sentence",
    ["six people near a car", "six cars turning left", "never more than 8 people", "six cars parked for a minute"],
)
def test_what_is_more_than_a_state_at_one_time_is_refused(sentence):
    with pytest.raises(InputError, match="more than 4 objects"):
        parse_query(sentence)


def test_a_built_query_is_checked_too(yard):
    with pytest.raises(InputError, match="only their state and place"):
        Search(yard, Query([Object("person"), Object("car")], Clause("near", (0, 1)), at_least=5))
    with pytest.raises(InputError, match="scores no single one"):
        Search(yard, parse_query("five people")).judge(np.array([[0]]))
