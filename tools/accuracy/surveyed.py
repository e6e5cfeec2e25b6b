"""Relations of two against positions that were measured on the ground: PETS09, and KITTI at eye level.

The truth shares no code with the rules. A match is right if the relation is loosely true of its pair at some moment of
it. A clear case is found if some match of its pair overlaps it.
"""

from collections.abc import Iterator
from itertools import groupby, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Int

from tools.accuracy.occurrences import PASSING_ONE_WHO_STANDS, Find, Occurrence
from viref_jax.sample.filming import TRACKER_FAULTS, Viewpoint, film
from viref_jax.sample.staging import line
from viref_jax.tracks.scene import Scene, TrackId
from viref_jax.tracks.source import Source, find_recordings

# Seconds for which a clear case lasts.
CLEAR_SECONDS = {
    "following": 2.5,
    "side by side": 2.5,
    "opposite direction": 0.3,
    PASSING_ONE_WHO_STANDS: 0.3,
    "standing together": 2.5,
}


class Survey(NamedTuple):
    scene: Scene
    frames: dict[TrackId, Int[np.ndarray, " box"]]
    places: dict[TrackId, Complex[np.ndarray, " box"]]  # metres


class Verdict(NamedTuple):
    true: list[Occurrence]
    false: list[Occurrence]
    found: list[Occurrence]  # clear cases
    missed: list[Occurrence]


def read_pets(file: Path, fps: float = 7) -> Survey:
    """From MOTChallenge's gt.txt. It was filmed at 7 frames a second, though the video's header says 10."""
    rows = np.loadtxt(file, delimiter=",")
    rows = rows[rows[:, 6] != 0]
    source = Source(file, fps=fps, size=(768, 576), label="person")
    return _survey(source, rows[:, 1], rows[:, 0] - 1, rows[:, 7] + 1j * rows[:, 8])


def read_kitti(file: Path) -> Survey:
    """From KITTI's tracking labels of a time in which the camera stands."""
    rows = np.loadtxt(file, usecols=(0, 1, 13, 15))
    return _survey(Source(file, fps=10, size=(1242, 375)), rows[:, 1], rows[:, 0], rows[:, 2] + 1j * rows[:, 3])


def simulate(seed: int, viewpoint: Viewpoint) -> Survey:
    """A minute of a square that 30 people cross or stand in, alone, abreast or in file, with a tracker's faults."""
    rng, actors = np.random.default_rng(seed), []
    while len(actors) < 30:
        speed = rng.normal(1.3, 0.15) * (rng.random() > 0.2)
        company = [[], [(0.1, 0.8)], [(-rng.uniform(1.5, 4), 0.2)]][rng.integers(3)]
        way = rng.uniform(0, 360), complex(*rng.uniform(-4, 4, 2)), rng.uniform(0, 50)
        actors += [line(x, y, speed).moved(*way) for x, y in [(0, 0), *company]]
    scene, actor_of = film(actors, viewpoint, TRACKER_FAULTS._replace(broken=0, flicker=0), seed)
    frames = {track.id: track.frames for track in scene.tracks}
    return Survey(scene, frames, {id_: actors[actor_of[id_]].at(frames[id_] / scene.fps) for id_ in frames})


def _survey(source: Source, ids: np.ndarray, frames: np.ndarray, places: np.ndarray) -> Survey:
    scene = find_recordings(source)[0].read()
    own = {track.id: ids == track.id for track in scene.tracks}
    return Survey(
        scene,
        {id_: frames[rows].astype(int) for id_, rows in own.items()},
        {id_: places[rows] for id_, rows in own.items()},
    )


def judge(find: Find, survey: Survey, name: str, people_only: bool = True) -> Verdict:
    """The truth's distances are those of people on foot. Cars follow and pass at greater ones."""
    verdict, matches, fps = Verdict([], [], [], []), find(name), survey.scene.fps
    judged = [track.id for track in survey.scene.tracks if track.label == "person" or not people_only]
    for ids in permutations(judged, 2):
        frames, loosely, clearly = _truth(survey, *ids, name)
        own = [match for match in matches if match.ids == ids]
        for match in own:
            during = (frames / fps >= match.start - 0.2) & (frames / fps <= match.end + 0.2)
            (verdict.true if loosely[during].any() else verdict.false).append(match)
        for start, end in _runs(frames / fps, clearly):
            if end - start >= CLEAR_SECONDS[name]:
                hit = any(match.start <= end and start <= match.end for match in own)
                (verdict.found if hit else verdict.missed).append(Occurrence(survey.scene.name, ids, start, end, 1.0))
    return verdict


def _runs(seconds: np.ndarray, holds: Bool[np.ndarray, " frame"]) -> Iterator[tuple[float, float]]:
    for value, run in groupby(zip(seconds, holds, strict=True), key=lambda moment: moment[1]):
        if value:
            times = [float(second) for second, _ in run]
            yield times[0], times[-1]


def _truth(survey: Survey, one: TrackId, other: TrackId, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames that the two share, and at which of them the relation is loosely and clearly true."""
    frames, fps = np.intersect1d(survey.frames[one], survey.frames[other]), survey.scene.fps

    def place(id_: TrackId, later: float = 0) -> Complex[np.ndarray, " frame"]:
        return np.interp(frames + later * fps, survey.frames[id_], survey.places[id_])

    def velocity(id_: TrackId) -> Complex[np.ndarray, " frame"]:
        low, high = (np.clip(frames + later * fps, *survey.frames[id_][[0, -1]]) for later in (-0.5, 0.5))
        return (place(id_, 0.5) - place(id_, -0.5)) * fps / np.maximum(high - low, 1)

    a, b = velocity(one), velocity(other)
    heading = np.exp(1j * np.angle(a))
    offset = (place(other) - place(one)) / heading
    ahead, aside, apart = offset.real, abs(offset.imag), abs(offset)
    angle = abs(np.angle(b / heading, deg=True))
    slower, faster = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    before, after = (((place(other, later) - place(one, later)) / heading).real for later in (-1.5, 1.5))
    goes_by = (before > 1) & (after < -1) & (abs(ahead) < 1)
    loosely, clearly = {
        "following": (
            (slower > 0.3) & (angle < 60) & (ahead > 0) & (apart < 10) & (aside < 3),
            (slower > 0.6) & (angle < 25) & (ahead > 1.2) & (ahead < 4) & (aside < 0.8),
        ),
        "side by side": (
            (slower > 0.3) & (angle < 60) & (apart < 3) & (abs(ahead) < 1.5),
            (slower > 0.6) & (angle < 25) & (apart < 1.5) & (abs(ahead) < 0.6),
        ),
        "opposite direction": (
            (slower > 0.3) & (angle > 120) & (apart < 6),
            (slower > 0.6) & (angle > 150) & (apart < 2.5) & goes_by,
        ),
        PASSING_ONE_WHO_STANDS: (
            (abs(a) > 0.3) & (abs(b) < 0.5) & (apart < 6),
            (abs(a) > 0.6)
            & (abs(place(other, 1.5) - place(other, -1.5)) < 0.4)
            & (abs(b) < 0.2)
            & (apart < 2.5)
            & goes_by,
        ),
        "standing together": ((faster < 0.5) & (apart < 4), (faster < 0.2) & (apart < 1.5)),
    }[name]
    return frames, loosely, clearly
