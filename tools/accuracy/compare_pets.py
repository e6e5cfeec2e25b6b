"""Compares the search with simpler ways of matching a sentence to a pair, on the PETS 2009 S2.L1 video.

    python -m tools.accuracy.compare_pets PETS09 [--no-whole-sentence] [--json]

PETS09 holds vtest.avi, its MOTChallenge gt.txt, and queries.csv with the columns expression and accepted_pairs.
A second set of sentences differs only in the relation. It is model-labelled: who wears what was read off the frames,
and what each pair does follows from the rules in `relations`, which share no code with the search.
"""

import argparse
import csv
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from viref_jax.backbones import siglip
from viref_jax.features.appearance import crop
from viref_jax.features.windows import Sampling, Windows, cut, overlapping_pairs
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.relations.wordings import parse_query
from viref_jax.runtime import devices
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.objects import fit_objects
from viref_jax.tracks.scene import Scene, TrackId
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.video.frames import read_frames

Pair = tuple[TrackId, TrackId]
Questions = dict[str, set[Pair]]  # each sentence's right answers

_PEOPLE = {
    "a woman in a red jacket": (6, 10),
    "a man in a red and blue jacket": (3, 11),
    "a woman in a light blue coat and a white hat": (16,),
    "a man in a striped sweater": (17,),
    "a blonde woman in a black coat": (4, 12),
    "an old man in a blue jacket": (7,),
}


def listed_questions(path: Path) -> Questions:
    with path.open(newline="") as file:
        rows = [(row["expression"], row["accepted_pairs"].split()) for row in csv.DictReader(file)]
    return {text: {(int(a), int(b)) for a, b in (pair.split(":") for pair in pairs)} for text, pairs in rows}


def relations(scene: Scene) -> dict[str, set[Pair]]:
    """The pairs for which each relation holds long enough. Lengths are in body heights, speeds in those a second."""
    second = round(scene.fps)
    feet = np.full((len(scene.tracks), max(track.frames[-1] for track in scene.tracks) + 1, 3), np.nan)
    for row, track in zip(feet, scene.tracks, strict=True):
        left, top, right, bottom = track.boxes.T
        row[track.frames] = np.c_[(left + right) / 2, bottom, bottom - top]
    now = feet[:, second // 2 :][:, : feet.shape[1] - second]
    velocity = (feet[:, second:, :2] - feet[:, :-second, :2]) / now[..., 2:]
    offset = 2 * (now[None, ..., :2] - now[:, None, :, :2]) / (now[None, ..., 2:] + now[:, None, :, 2:])
    speed, distance = np.linalg.norm(velocity, axis=-1), np.linalg.norm(offset, axis=-1)
    heading = velocity / np.maximum(speed, 1e-9)[..., None]
    alike = (heading[:, None] * heading[None]).sum(axis=-1)
    ahead = (heading[:, None] * offset).sum(axis=-1) / np.maximum(distance, 1e-9)
    walking = (speed[:, None] > 0.3) & (speed[None] > 0.3) & (distance > 0)

    def lasting(holds: np.ndarray, seconds: float) -> set[Pair]:
        pairs = np.argwhere((holds & walking).sum(axis=-1) > seconds * scene.fps)
        return {(scene.tracks[main].id, scene.tracks[context].id) for main, context in pairs}

    following = lasting((alike > 0.85) & (ahead > 0.8) & (distance > 0.6) & (distance < 4), 1.5)
    return {
        "following": following,
        "followed by": {(context, main) for main, context in following},
        "walking in the opposite direction of": lasting((alike < -0.8) & (distance < 1.2), 0.5),
        "walking together with": lasting((alike > 0.85) & (distance <= 0.6), 2),
    }


def relation_questions(scene: Scene) -> Questions:
    """One of the two is a person who stands out. The other is just "a person", whom only the relation can pick."""
    questions = {}
    for relation, pairs in relations(scene).items():
        for phrase, ids in _PEOPLE.items():
            questions[f"{phrase} {relation} a person"] = {pair for pair in pairs if pair[0] in ids}
            questions[f"a person {relation} {phrase}"] = {pair for pair in pairs if pair[1] in ids}
    return {sentence: pairs for sentence, pairs in questions.items() if pairs}


def embed_pairs(scene: Scene, windows: Windows) -> np.ndarray:
    """For each pair, the crop that holds both in the middle of their closest window."""
    assert scene.video
    network, boxes, keys = siglip.load(), {}, []
    for (main, context), moment in zip(windows.tracks, (windows.start + windows.end) / 2, strict=True):
        tracks = scene.tracks[main], scene.tracks[context]
        shared = np.intersect1d(*(track.frames for track in tracks))
        frame = int(shared[abs(shared - moment * scene.fps).argmin()])
        both = np.array([track.boxes[track.frames == frame][0] for track in tracks])
        keys.append((frame, min(main, context), max(main, context)))
        boxes[keys[-1]] = np.r_[both[:, :2].min(axis=0), both[:, 2:].max(axis=0)]
    vectors = {
        key: np.asarray(network.embed_images(crop(picture, box, network.image_size)[None]))[0]
        for frame, picture in read_frames(scene.video, sorted({key[0] for key in keys}))
        for key, box in boxes.items()
        if key[0] == frame
    }
    return np.array([vectors[key] for key in keys])


def measure(questions: Questions, pairs: list[Pair], score: Callable[[str], np.ndarray]) -> dict[str, float]:
    """Tied pairs are taken in a random order, which gives methods that cannot tell them apart their fair share."""
    ranks, rng = [], np.random.default_rng(0)
    for sentence, right in questions.items():
        scores, is_right = score(sentence), np.array([pair in right for pair in pairs])
        ranks += [is_right[np.lexsort((rng.random(len(pairs)), -scores))].argmax() for _ in range(200)]
    return {"first": float(np.mean(np.less(ranks, 1))), "top3": float(np.mean(np.less(ranks, 3)))}


def compare(folder: Path, whole_sentence: bool) -> dict[str, dict]:
    (recording,) = find_recordings(Source(folder / "gt.txt", folder / "vtest.avi"))
    scene, footage = recording.read(), read_footage(None, recording)
    corpus = Corpus(Catalogue.of(footage))
    trajectories = footage.features.trajectories
    windows = cut(trajectories, overlapping_pairs(trajectories, 0), Sampling("window")).closest()
    pairs = [(trajectories.ids[main], trajectories.ids[context]) for main, context in windows.tracks]

    @cache
    def appearance(sentence: str) -> np.ndarray:
        main, context = fit_objects(parse_query(sentence), corpus.catalogue)[:2]
        return main.scores[windows.tracks[:, 0]] + context.scores[windows.tracks[:, 1]]

    def search(sentence: str) -> np.ndarray:
        found = Search(corpus, parse_query(sentence)).find(len(pairs))
        scores = {(match.main, match.context): match.score for match in reversed(found)}
        return np.array([scores.get(pair, -np.inf) for pair in pairs])

    methods: dict[str, Callable[[str], np.ndarray]] = {"chance": lambda _: np.zeros(len(pairs))}
    if whole_sentence:
        crops = embed_pairs(scene, windows)
        methods["whole sentence"] = lambda sentence: crops @ np.asarray(siglip.load().embed_texts([sentence]))[0]
    methods["appearance"] = appearance
    methods["appearance and distance"] = lambda sentence: appearance(sentence) - windows.distance
    methods["search"] = search
    sets = {"queries.csv": listed_questions(folder / "queries.csv"), "relation only": relation_questions(scene)}
    return {
        name: {"sentences": len(asked), "methods": {key: measure(asked, pairs, how) for key, how in methods.items()}}
        for name, asked in sets.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="PETS09")
    parser.add_argument("--whole-sentence", action=argparse.BooleanOptionalAction, default=True, help="the slow one")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    devices.start()
    results = compare(options.folder, options.whole_sentence)
    if options.json:
        print(json.dumps(results, indent=1))
        return
    for name, result in results.items():
        print(f"{name}, {result['sentences']} sentences".ljust(32) + "first  top 3")
        for method, shares in result["methods"].items():
            print(f"  {method:30}{shares['first']:5.2f}{shares['top3']:7.2f}")


if __name__ == "__main__":
    main()
