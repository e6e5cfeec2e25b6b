"""The bounds and the shortlist against scoring every pair."""

import itertools
from collections import Counter

import numpy as np
import pytest

from tests.drawn import drawn, line
from tests.street import CAR
from viref_jax.features.streams import Features
from viref_jax.features.windows import cut
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage
from viref_jax.inference.scorer import Scorer
from viref_jax.models import cpu
from viref_jax.relations.wordings import parse_query
from viref_jax.runtime import accelerator
from viref_jax.search.corpus import Corpus
from viref_jax.search.likelihood.estimate import Estimate
from viref_jax.search.likelihood.ranked import rank
from viref_jax.search.likelihood.ranking import Ranking

SENTENCES = ("a person walking behind a person", "a car driving past a parked car")


def crowd(name, count, seed):
    """Half of them are cars, and some last for several windows."""
    random, tracks = np.random.default_rng(seed), []
    for number in range(count):
        start, seconds = random.uniform(0, 6), random.choice([10, 70], p=[0.9, 0.1])
        velocity = random.normal(0, 25, 2) * (random.random() < 0.7)
        origin = random.uniform((200, 150), (1080, 570))
        tracks.append(line(number, start, start + seconds, origin, velocity, **(CAR if number % 2 else {})))
    return Footage(name, Features(drawn(*tracks, name=name)))


@pytest.fixture(scope="module")
def videos():
    return crowd("north", 80, 0), crowd("south", 70, 1)


@pytest.fixture(scope="module")
def catalogue(model, videos):
    return Catalogue.join([Catalogue.of(footage, model) for footage in videos])


@pytest.fixture(scope="module", params=[0, 1])
def truth(request, model, videos):
    """A sentence, and the scores of all pairs of the classes that it names, best first."""
    sentence, scores = SENTENCES[request.param], {}
    for footage in videos:
        pairs = list(itertools.permutations(range(request.param, len(footage.features.trajectories.ids), 2), 2))
        windows = cut(footage.features.trajectories, np.array(pairs), model.sampling)
        chances = np.exp(Scorer(model, footage.features).score([sentence], windows).joint()[0]) / (
            1 + windows.distance**2
        )
        means = np.bincount(windows.pair, chances) / np.bincount(windows.pair)
        scores |= {(footage.name, *pair): score for pair, score in zip(pairs, np.log(means), strict=True)}
    return sentence, dict(sorted(scores.items(), key=lambda item: -item[1]))


def test_an_exact_search_equals_brute_force(model, catalogue, truth):
    sentence, scores = truth
    matches = rank(Corpus(catalogue, model), parse_query(sentence), sentence, 25, exact=True)
    assert [match.score for match in matches] == pytest.approx(list(scores.values())[:25], abs=1e-4)
    assert [match.score for match in matches] == pytest.approx([scores[match[:3]] for match in matches], abs=1e-4)
    assert len({match[:3] for match in matches}) == 25


def test_a_first_pass_in_bfloat16_changes_no_result(model, catalogue, truth, monkeypatch):
    def search():
        matches = rank(Corpus(catalogue, model), parse_query(truth[0]), truth[0], 25, exact=True)
        return [(*match[:3], match.start_s) for match in matches], [match.score for match in matches]

    (expected, expected_scores), scored, score = search(), Counter(), Scorer.score

    def counting(scorer, sentences, windows):
        scored[scorer.precision] += len(windows.pair)
        return score(scorer, sentences, windows)

    monkeypatch.setattr(Scorer, "score", counting)
    monkeypatch.setattr(cpu, "is_small", lambda _: False)
    monkeypatch.setattr(accelerator, "present", lambda: False)
    monkeypatch.setattr(accelerator, "has_fast_bfloat16", lambda: True)
    found, scores = search()
    assert found == expected and scores == pytest.approx(expected_scores, abs=1e-4)
    assert scored["bfloat16"] > 4 * scored["float32"] > 0


def test_the_shortlist_finds_nearly_all_by_scoring_few(model, catalogue, truth, monkeypatch):
    (sentence, scores), scored, score = truth, [], Ranking.score
    monkeypatch.setattr(
        "viref_jax.search.likelihood.ranking._ROUND_SIZE", 64
    )  # as if the catalogue were four times as large
    monkeypatch.setattr(Ranking, "score", lambda self, chosen: scored.extend(chosen) or score(self, chosen))
    matches = rank(Corpus(catalogue, model), parse_query(sentence), sentence, 10, exact=False)
    assert len({match[:3] for match in matches} & set(list(scores)[:10])) >= 8
    assert [match.score for match in matches] == pytest.approx([scores[match[:3]] for match in matches], abs=1e-4)
    assert len(set(scored)) == len(scored) < len(scores) / 3


def test_the_estimate_learns_a_linear_rule_and_is_optimistic_about_unseen_windows():
    random = np.random.default_rng(0)
    sketches, slope = random.integers(-100, 100, (1500, 5)).astype(np.int8), random.normal(0, 0.02, 5)
    sketches[:-1, 4], sketches[-1, 4], slope[4] = 0, 100, 0
    true = sketches @ slope
    estimate = Estimate.fit(sketches[:-1], true[:-1] + random.normal(0, 0.1, 1499), np.ones(1499))
    errors = estimate(sketches, np.arange(1500)) - (true - true[:-1].mean())
    assert abs(errors[:-1]).max() < 0.05
    assert errors[-1] > 1
