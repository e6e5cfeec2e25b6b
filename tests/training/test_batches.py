from collections import Counter

import jax
import numpy as np
import pytest

from viref_jax.data.examples import hold_out, resolve
from viref_jax.data.expressions import Expression
from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Vocabulary, split
from viref_jax.sample.scenes import make_scene
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.training.augmentation import Augmentation, mirrored
from viref_jax.training.batches import Batches, Batching
from viref_jax.training.rivals import Rivals

SCENES = [make_scene(f"scene{n}", n) for n in range(3)]
PATHS = Trajectories.join([Trajectories.of(scene) for scene, _ in SCENES])
ROWS = [Expression(scene.name, *row, "rows.csv:1") for scene, rows in SCENES for row in rows]
EXAMPLES = resolve(ROWS, PATHS)
VOCABULARY = Vocabulary.count(map(split, EXAMPLES.texts), 1).with_plain()


def batches(batching, augmentation=None, rule="window"):
    return Batches(Features(PATHS), EXAMPLES, VOCABULARY, ["relation"], Sampling(rule), True, batching, augmentation)


@pytest.mark.parametrize("rule", ["span", "window"])
def test_an_epoch_holds_every_expression_once(rule):
    epoch = batches(Batching(size=10), rule=rule)
    said = [VOCABULARY.decode(tokens) for step in range(epoch.per_epoch) for tokens in epoch(step).written]
    assert Counter(filter(None, said)) == Counter(EXAMPLES.texts)


def test_the_hosts_shares_make_up_the_batch_of_a_single_host():
    settings = Batching(size=10, reverse_rival=True, described_rivals=2, undescribed_rivals=2)
    shaken = Augmentation(mirror=0.5, zoom=0.2, jitter=0.1, broken=0.5, classless=0.2)
    whole = batches(settings, shaken)(17)
    joined = jax.tree.map(
        lambda *parts: np.concatenate(parts), *(batches(settings, shaken)(17, (n, 2), 4) for n in (0, 1))
    )
    jax.tree.map(lambda one, both: np.testing.assert_array_equal(one, both[:10]), whole, joined)
    assert joined.lengths.shape == (12, 6)
    assert not joined.lengths[10:].any()


def test_rivals_are_the_reverse_and_other_pairs_of_the_same_video():
    rivals = Rivals(PATHS, EXAMPLES, np.ones(len(ROWS), bool), Sampling("window"), (True, 2, 2))
    chosen, _ = rivals.draw(np.arange(len(ROWS)), np.random.default_rng(0))
    described = set(map(tuple, EXAMPLES.pairs.tolist()))
    for (main, context), row in zip(EXAMPLES.pairs.tolist(), chosen, strict=True):
        pairs = {column: tuple(rivals.windows.tracks[n].tolist()) for column, n in enumerate(row) if n >= 0}
        assert (pairs[0], pairs[1]) == ((main, context), (context, main))
        assert len(set(pairs.values())) == len(pairs) > 2
        assert all(PATHS.video[pair[0]] == PATHS.video[main] for pair in pairs.values())
        assert all((pair in described) == (column < 4) for column, pair in pairs.items())


def test_mirroring_swaps_sides_but_not_idioms():
    assert mirrored(split("on the left of a car right behind")) == split("on the right of a car right behind")


def test_folds_divide_whole_videos():
    held = [set(hold_out(EXAMPLES, PATHS, fold, 3)[1].video) for fold in range(3)]
    assert sorted(map(sorted, held)) == [[0], [1], [2]]
    assert set(hold_out(EXAMPLES, PATHS, 0, 3)[0].video) == {0, 1, 2} - held[0]


def test_an_unknown_track_is_an_error_but_an_absent_video_is_left_out():
    assert len(resolve([*ROWS, Expression("elsewhere", 1, 2, "a car", "rows.csv:9")], PATHS).texts) == len(ROWS)
    with pytest.raises(InputError, match=r"rows\.csv:9: scene0 has no track 99"):
        resolve([Expression("scene0", 1, 99, "a car", "rows.csv:9")], PATHS)


@pytest.mark.parametrize(("hosts", "devices"), [(1, 1), (2, 4), (1, 3)])
def test_the_slots_of_a_packed_batch_hold_every_word_once_and_are_as_many_on_every_host(hosts, devices):
    epoch = Batches(Features(PATHS), EXAMPLES, VOCABULARY, ["relation"], Sampling("span"), False, Batching(size=10))
    for step in range(epoch.per_epoch):
        shares = [epoch(step, (host, hosts), devices) for host in range(hosts)]
        slots = np.concatenate([share.slots for share in shares])
        words = np.concatenate([share.tokens[:, 1:] for share in shares]).reshape(devices, -1)
        for taken, group in zip(slots, words, strict=True):
            assert len(set(taken)) == len(taken) and set(taken) >= set(np.flatnonzero(group))
