"""Measures how truly colours, clothes and loads are confirmed and refuted, present and absent alike.

    python -m tools.accuracy.looks DATA [--errors]

DATA holds pets09/, formats/MOT17-02-FRCNN/ and clips/. Each object in looks.csv is asked every phrase of its kind.
The labels are model-labelled, from contact sheets. One with a question mark is arguable, and is not counted.
An object is a track of the video's ground truth, or some boxes: "frame left top right bottom".
"""

import argparse
import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.language.words import with_article
from viref_jax.search.looks import judge
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.video.frames import read_frames

_VIDEOS = {
    "pets09": ("pets09/vtest.avi", "pets09/gt.txt"),
    "mot17": ("formats/MOT17-02-FRCNN/img1", "formats/MOT17-02-FRCNN"),
    "pets09-cars": ("pets09/vtest.avi", None),
    "car-park": ("clips/car-park.mp4", None),
    "room": ("clips/room.mp4", None),
    "dashcam": ("clips/dashcam.mp4", None),
}
_HELD_OUT = ("room", "dashcam")  # no threshold was set on these
_BOTTOMS = ("black", "white", "grey", "red", "blue", "green", "brown", "beige")
_COLOURS = (*_BOTTOMS, "yellow", "orange", "pink", "purple", "olive", "teal", "light blue", "dark green")
_TRAITS = {
    "person": {
        **{name: ("person", f"in {with_article(name)}") for name in ("jacket", "t-shirt", "hat", "helmet", "dress")},
        **{name: ("person", f"in {name}") for name in ("jeans", "shorts")},
        **{name: ("person", f"with {with_article(name)}") for name in ("bag", "backpack", "umbrella", "stroller")},
        "wheelchair": ("person", "in a wheelchair"),
        "bike": ("person", "riding a bike"),
        "blonde": ("person", "blonde"),
        **{name: (name, "") for name in ("man", "woman")},
    },
    "car": {name: (name, "") for name in ("van", "bus")},
}


class Answer(NamedTuple):
    kind: str  # the column of looks.csv
    case: str
    is_true: bool
    probability: float


def questions(noun: str) -> dict[tuple[str, str], tuple[str, str]]:
    """From a column and a label to the (noun, look) that asks for it."""
    asked = {("colour", name): (noun, f"in {name}" if noun == "person" else name) for name in _COLOURS}
    if noun == "person":
        asked |= {("bottom", name): (noun, f"in {name} trousers") for name in _BOTTOMS}
    return asked | {("traits", name): question for name, question in _TRAITS[noun].items()}


def read_scene(root: Path, name: str, rows: Sequence[Mapping[str, str]]) -> tuple[Scene, list[int]]:
    """With the position of each row's track."""
    video, tracks = _VIDEOS[name]
    if tracks:
        scene = find_recordings(Source(root / tracks, root / video if name == "pets09" else None))[0].read()
        seen = 4 if name == "mot17" else np.inf  # only its first frames are at hand
        kept = (Track(t.id, t.label, t.frames[t.frames < seen], t.boxes[t.frames < seen]) for t in scene.tracks)
        scene = replace(scene, tracks=tuple(track for track in kept if len(track.frames)), video=root / video)
        return scene, [[str(track.id) for track in scene.tracks].index(row["object"]) for row in rows]
    boxes = [np.array([box.split() for box in row["object"].split(";")], int) for row in rows]
    drawn = (Track(n, rows[n]["noun"], some[:, 0], some[:, 1:].astype(float)) for n, some in enumerate(boxes))
    ((_, frame),) = read_frames(root / video, [0])
    return Scene(name, frame.shape[1], frame.shape[0], 10, tuple(drawn), root / video), list(range(len(rows)))


def answers(catalogue: Catalogue, rows: Sequence[Mapping[str, str]], tracks: Sequence[int]) -> Iterator[Answer]:
    asked = questions(rows[0]["noun"])
    for (column, label), judged in zip(asked, judge(list(asked.values()), catalogue), strict=True):
        for row, track in zip(rows, tracks, strict=True):
            labels = row[column].split(";")
            if f"{label}?" not in labels:
                case = f"{row['video']} {row['object'][:16]}: {column} {label} ({judged.explain(track)})"
                yield Answer(column, case, label in labels, judged.probability[track])


def summary(found: Sequence[Answer]) -> str:
    is_true, probability = np.array([one.is_true for one in found]), np.array([one.probability for one in found])
    counts = [
        [int((side & said).sum()) for said in (probability >= 0.5, np.isnan(probability), probability < 0.5)]
        for side in (is_true, ~is_true)
    ]
    (hits, *_), (false_alarms, *_) = counts
    shares = f"precision {hits / max(hits + false_alarms, 1):.2f}, recall {hits / is_true.sum():.2f}"
    return f"{shares}; yes, unchecked and no: of the present {counts[0]}, of the absent {counts[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, metavar="DATA")
    parser.add_argument("--errors", action="store_true", help="list the wrong answers, and the present left unchecked")
    options = parser.parse_args()
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        labelled = list(csv.DictReader(file))
    sets: dict[str, list[Answer]] = {"used to set thresholds": [], "held out": []}
    for name in _VIDEOS:
        rows = [row for row in labelled if row["video"] == name]
        scene, tracks = read_scene(options.root, name, rows)
        found = answers(Catalogue.of(read_footage(None, scene)), rows, tracks)
        sets["held out" if name in _HELD_OUT else "used to set thresholds"] += found
    for title, some in sets.items():
        print(title)
        print("  colours:", summary([one for one in some if one.kind != "traits"]))
        print("  other traits:", summary([one for one in some if one.kind == "traits"]))
        print("  all:", summary(some))
        for one in some if options.errors else ():
            if one.is_true != (one.probability >= 0.5):
                print(f"    {one.probability:.2f} {one.case}")


if __name__ == "__main__":
    main()
