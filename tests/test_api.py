import doctest
from pathlib import Path

import numpy as np
import pytest

import viref_jax
from tests.street import FRAME, STREET, options_of, rows_of, write_tracks
from viref_jax.errors import InputError

SENTENCE = "a person following another person"
ROWS, OPTIONS = rows_of(STREET), options_of(STREET)


@pytest.fixture(scope="module")
def viref():
    return viref_jax.load()


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Path(__file__).parents[1] / "docs" / "python.md"
    examples = doctest.DocTestParser().get_doctest(page.read_text().replace("```", ""), {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted and not failed


def test_arrays_lists_and_files_give_one_answer(viref, tmp_path):
    expected = viref.search(SENTENCE, write_tracks(tmp_path / "video.csv", STREET), **FRAME)
    assert expected[0][:3] == ("video", 1, 2)
    assert viref.search(SENTENCE, ROWS, **OPTIONS) == expected
    shuffled = np.random.default_rng(0).permutation(ROWS).tolist()
    assert viref.search(SENTENCE, shuffled, **FRAME, label=[OPTIONS["label"][row[1]] for row in shuffled]) == expected


def test_a_changed_array_or_file_is_read_again(viref, tmp_path):
    rows, path = ROWS.copy(), write_tracks(tmp_path / "gate.csv", STREET)
    assert viref.search(SENTENCE, rows, **OPTIONS)[0].main == viref.search(SENTENCE, path, **FRAME)[0].main == 1
    rows[rows[:, 1] == 1, 2] += 140
    path.write_text(path.read_text().replace(",1,", ",9,"))
    assert viref.search(SENTENCE, rows, **OPTIONS)[0].main == 2
    assert viref.search(SENTENCE, path, **FRAME)[0].main == 9


@pytest.mark.parametrize("sentence", [SENTENCE, "a person standing near a car", "a parked car"])
def test_score_is_the_score_of_search(viref, sentence):
    for match in viref.search(sentence, ROWS, top=3, **OPTIONS):
        assert viref.score(sentence, ROWS, match.main, match.context, **OPTIONS) == pytest.approx(match.score, abs=1e-4)


def test_ids_mean_what_they_would_in_a_file(viref):
    assert viref.score(SENTENCE, ROWS, "1", np.float64(2), **OPTIONS) == viref.score(SENTENCE, ROWS, 1, 2, **OPTIONS)


def test_two_that_never_meet_score_minus_infinity(viref):
    assert viref.score(SENTENCE, ROWS, 1, 6, **OPTIONS) == -np.inf


def test_no_boxes_give_no_matches(viref):
    assert viref.search(SENTENCE, [], **FRAME) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda viref: viref.search(SENTENCE, ROWS[:, :5], **FRAME), "rows of"),
        (lambda viref: viref.search(SENTENCE, ROWS, size=(1280, 720)), "fps"),
        (lambda viref: viref.search(SENTENCE, ROWS, top=0, **FRAME), "at least 1"),
        (lambda viref: viref.search(SENTENCE, ROWS, classes="coco", **FRAME), "applies to track files"),
        (lambda viref: viref.search(SENTENCE, "absent.csv", **FRAME), "absent.csv"),
        (lambda viref: viref.search(SENTENCE, "absent.csv", rate=10), "no option rate"),
        (lambda viref: viref.score(SENTENCE, ROWS, 1, **OPTIONS), "two objects"),
        (lambda viref: viref.score("a car", ROWS, 3, 1, **OPTIONS), "one object"),
        (lambda viref: viref.score(SENTENCE, ROWS, 1, 99, **OPTIONS), "no track 99"),
        (lambda viref: viref.describe(ROWS, 1, name="gate", **OPTIONS), "no video gate"),
        (lambda viref: viref.index(ROWS, "index", **FRAME), "track files"),
    ],
)
def test_a_mistake_is_named(viref, call, message):
    with pytest.raises(InputError, match=message):
        call(viref)


def test_objects_and_their_actions_are_listed_without_a_sentence(viref):
    objects = viref.objects(ROWS, **OPTIONS)
    assert [one.id for one in objects] == [1, 2, 3, 4, 5, 6, 7]
    assert objects[4][1:] == ("car", "car", 20, 28)
    follower, car = (viref.actions(ROWS, main, **OPTIONS) for main in (1, 3))
    assert [action.start_s for action in follower] == sorted(action.start_s for action in follower)
    assert ("following person 2", (1, 2)) in [action[:2] for action in follower]
    assert {("parked", (3,)), ("person 4 passing car 3", (3, 4))} <= {action[:2] for action in car}


def test_spans_cover_what_top_cuts_off(viref):
    found = viref.search("a car", ROWS, top=1, **OPTIONS)
    assert len(found) == 1
    assert sorted(found.spans.seconds.tolist()) == [[0, 12], [20, 28]]
