"""Writes sample scenes as the files that users bring: a data set in the benchmark's layout, or one tracked video."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from viref_jax.runtime.files import replacing
from viref_jax.runtime.outputs import save
from viref_jax.sample.scenes import FPS, HEIGHT, WIDTH, make_scene
from viref_jax.tracks.scene import Scene, Track

DEMO_SENTENCE = "a car driving behind another car"
DEMO_PAIR = (11, 9)  # the ids of the one main and context object that the sentence is true of
DEMO_DESCRIBED = 4  # the id of the person who walks past a parked car
_DEMO_SEED = 48  # for some seconds every object is in view

_VIRAT_TYPES = {"person": 1, "car": 2}


def write_dataset(root: Path, *, train: int, test: int, videos: bool = False, seed: int = 0) -> None:
    """Writes `train` scenes to train on, `test` to test on, and as many others to validate on."""
    names = []
    for split, count in {"train": train, "val": test, "test": test}.items():
        rows = []
        for name in (f"sample_{split}_{number:03}" for number in range(count)):
            scene, expressions = make_scene(name, seed)
            boxes = (
                (track.id, len(track.frames), frame, *box, _VIRAT_TYPES[track.label])
                for track, frame, box in _boxes(scene)
            )
            _write_rows(root / "annotations" / f"{name}.viratdata.objects.txt", boxes, delimiter=" ")
            if videos:
                _write_video(root / "videos" / f"{name}.mp4", scene)
            rows += [(name, *expression) for expression in expressions]
            names.append(name)
        _write_rows(root / "dataset_split" / f"{split}_refexp.csv", rows)
    facts = [(name, WIDTH, HEIGHT, FPS) for name in names]
    _write_rows(root / "videos.csv", [("video", "width", "height", "fps"), *facts])


def write_demo(folder: Path) -> tuple[Path, Path]:
    """Writes the scene of DEMO_SENTENCE, and returns the paths of its tracks and its video."""
    scene, _ = make_scene("demo", _DEMO_SEED)
    rows = sorted((frame, track.id, *box, track.label) for track, frame, box in _boxes(scene))
    tracks = save(folder / "demo.csv", _csv([("frame", "id", "x", "y", "w", "h", "class"), *rows]))
    with tempfile.TemporaryDirectory() as scratch:
        painted = Path(scratch, "demo.mp4")
        _write_video(painted, scene)
        return tracks, save(folder / painted.name, painted.read_bytes())


def _boxes(scene: Scene) -> Iterator[tuple[Track, int, tuple[int, int, int, int]]]:
    """Every box as left, top, width and height, with its track and frame."""
    for track in scene.tracks:
        for frame, corners in zip(track.frames.tolist(), track.boxes.astype(int).tolist(), strict=True):
            left, top, right, bottom = corners
            yield track, frame, (left, top, right - left, bottom - top)


def _write_rows(path: Path, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(_csv(rows, delimiter))


def _csv(rows: Iterable[Sequence[object]], delimiter: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _write_video(path: Path, scene: Scene) -> None:
    from viref_jax.sample.painting import write_video  # tracks alone need neither Pillow nor PyAV

    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, scene)
