"""Whether descriptions are true, by the actors' own paths, and whether searching for them finds their objects."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tools.accuracy.sentences import corpus_of
from viref_jax.language.conditions import affirmed
from viref_jax.relations.wordings import parse_query
from viref_jax.sample.filming import Actor, Viewpoint
from viref_jax.sample.staging import Staged
from viref_jax.search.corpus import Corpus
from viref_jax.search.description import Description, describe
from viref_jax.search.engine import Search

_SLACK = 1.0  # seconds around a description's span


class Path:
    """An actor's true state at some times. Places and velocities are x + iy."""

    def __init__(self, actor: Actor, times: np.ndarray, viewpoint: Viewpoint) -> None:
        self._actor, self._times = actor, times
        self.is_vehicle = actor.label not in ("person", "animal", "object")
        self.at, self.velocity = actor.at(times), self.velocity_after(0)
        self.speed = abs(self.velocity)
        self.moves, self.rests = self.speed > 0.2, self.speed < 0.5
        depth = viewpoint.distance + self.at.imag * np.cos(np.radians(viewpoint.pitch))
        self.across = self.at.real / depth / np.tan(np.radians(viewpoint.field / 2))  # -1 to 1 in the picture
        self.begins, self.ends = times - actor.waypoints[0][0], actor.waypoints[-1][0] - times

    def velocity_after(self, seconds: float) -> np.ndarray:
        times = np.clip(self._times + seconds, self._actor.waypoints[0][0] + 0.2, self._actor.waypoints[-1][0] - 0.2)
        return (self._actor.at(times + 0.2) - self._actor.at(times - 0.2)) / 0.4

    def turn(self) -> np.ndarray:
        turns = np.array(
            [np.angle(self.velocity_after(s) * self.velocity_after(-s).conj(), deg=True) for s in (1, 2, 4)]
        )
        return np.take_along_axis(turns, abs(turns).argmax(axis=0)[None], axis=0)[0]

    def stops(self, sign: int = 1) -> np.ndarray:
        return (abs(self.velocity_after(-2 * sign)) > 0.3) & (abs(self.velocity_after(2 * sign)) < 0.3)


def _apart(a: Path, b: Path) -> np.ndarray:
    """In units that count vehicles as larger: 1 is a metre between people."""
    return abs(a.at - b.at) / (1 + a.is_vehicle * 0.8 + b.is_vehicle * 0.8)


def _angle(a: Path, b: Path) -> np.ndarray:
    return np.where(a.moves & b.moves, abs(np.angle(a.velocity * b.velocity.conj(), deg=True)), np.nan)


def _on_way(a: Path, b: Path) -> np.ndarray:
    """Where b is from a: ahead + i to the left."""
    return (b.at - a.at) * a.velocity.conj() / (a.speed + 1e-9)


def _closing(a: Path, b: Path) -> np.ndarray:
    return _on_way(a, b).real / abs(b.at - a.at) * a.moves


def _follows(a: Path, b: Path) -> np.ndarray:
    return (_angle(a, b) < 60) & (_on_way(a, b).real > 0) & (_apart(a, b) < 10) & (abs(_on_way(a, b).imag) < 3)


def _is_behind(a: Path, b: Path) -> np.ndarray:
    queues = a.is_vehicle and b.is_vehicle and (_on_way(a, b).real > 0).any()
    return (_apart(a, b) < 10) & (_follows(a, b) | queues | ((a.at - b.at).imag > 0) & ~(_angle(a, b) < 30))


def _passes(a: Path, b: Path) -> np.ndarray:
    ahead = _on_way(a, b).real
    return a.moves & (_apart(a, b) < 6) & (ahead.max() > 0 > ahead.min())


# Loosely true, in the ordinary sense of the words. A clause is true if this holds at some time of its span.
_TRUE: dict[str, Callable[..., np.ndarray]] = {
    **dict.fromkeys(("moving", "driving"), lambda a: a.moves),
    **dict.fromkeys(("standing", "waiting"), lambda a: a.rests),
    "parked": lambda a: a.rests & a.is_vehicle,
    "loitering": lambda a: abs(a.at - a.at.mean()).max() < 8,
    "walking": lambda a: a.moves & (a.speed < 3) & (not a.is_vehicle),
    "running": lambda a: (a.speed > 2.2) & (not a.is_vehicle),
    "fast": lambda a: a.speed > (5 if a.is_vehicle else 1.6),
    "slow": lambda a: a.moves & (a.speed < (5 if a.is_vehicle else 1.1)),
    "stopping": lambda a: a.stops(),
    "starting": lambda a: a.stops(-1),
    "turning": lambda a: abs(a.turn()) > 30,
    "turning left": lambda a: a.turn() > 30,
    "turning right": lambda a: a.turn() < -30,
    "turning back": lambda a: abs(a.turn()) > 110,
    "going straight": lambda a: a.moves & (abs(a.turn()) < 30),
    "going left": lambda a: a.moves & (np.gradient(a.across) < 0),
    "going right": lambda a: a.moves & (np.gradient(a.across) > 0),
    "going towards the camera": lambda a: a.velocity.imag < -0.3 * a.speed - 0.05,
    "going away from the camera": lambda a: a.velocity.imag > 0.3 * a.speed + 0.05,
    "on the left": lambda a: a.across < -0.1,
    "on the right": lambda a: a.across > 0.1,
    "in the middle": lambda a: abs(a.across) < 0.45,
    "arriving": lambda a: a.moves & (a.begins < 3) | a.stops() | (abs(a.across) > 0.8) | (abs(a.at) > 8),
    "leaving": lambda a: a.moves & (a.ends < 3) | a.stops(-1) | (abs(a.across) > 0.8) | (abs(a.at) > 8),
    "near": lambda a, b: _apart(a, b) < 6,
    **dict.fromkeys(("next to", "together"), lambda a, b: _apart(a, b) < 3),
    "far from": lambda a, b: abs(a.at - b.at) > 8,
    "left of": lambda a, b: a.across < b.across,
    "right of": lambda a, b: a.across > b.across,
    "behind": _is_behind,
    "in front of": lambda a, b: _is_behind(b, a),
    "following": _follows,
    "leading": lambda a, b: _follows(b, a),
    "chasing": lambda a, b: _follows(a, b) & (a.speed > 2.2),
    "side by side": lambda a, b: (_angle(a, b) < 45) & (_apart(a, b) < 2.5),
    **dict.fromkeys(("standing together", "waiting at"), lambda a, b: a.rests & b.rests & (_apart(a, b) < 3)),
    "same direction": lambda a, b: _angle(a, b) < 60,
    "meeting": lambda a, b: (_apart(a, b) < 3) & (_apart(a, b)[0] > _apart(a, b)[-1]),
    "parting": lambda a, b: (_apart(a, b) < 3) & (_apart(a, b)[0] < _apart(a, b)[-1]),
    **dict.fromkeys(("riding", "carrying"), lambda a, b: (abs(a.at - b.at) < 1) & (_angle(a, b) < 20)),
    "approaching": lambda a, b: _closing(a, b) > 0.5,
    "moving away from": lambda a, b: _closing(a, b) < -0.5,
    "passing": _passes,
    "opposite direction": lambda a, b: (_angle(a, b) > 120) & (_apart(a, b) < 6),
    "overtaking": lambda a, b: _passes(a, b) & (_angle(a, b) < 45) & (a.speed > b.speed),
    "crossing paths": lambda a, b: (abs(_angle(a, b) - 90) < 65) & (_apart(a, b) < 8),
    "going round": lambda a, b: (_apart(a, b) < 5) & (np.ptp(np.unwrap(np.angle(a.at - b.at))) > 2.4),
    **dict.fromkeys(("stopping for", "stopping behind"), lambda a, b: a.stops() & (_apart(a, b) < 6)),
    "pulling in beside": lambda a, b: a.stops() & b.rests & (_apart(a, b) < 2.5),
    "pulling out beside": lambda a, b: a.stops(-1) & b.rests & (_apart(a, b) < 2.5),
    "getting in": lambda a, b: (a.ends < 1) & (b.ends > 1) & (abs(a.at - b.at) < 3.5),
    "getting out": lambda a, b: (a.begins < 1) & (b.begins > 1) & (abs(a.at - b.at) < 3.5),
}


class Outcome(NamedTuple):
    description: Description
    is_true: bool


def judge(staged: Staged) -> Iterator[Outcome]:
    """Every sentence that `describe` prints for the staged main object, under its longest-lived id."""
    tracks = [track for track in staged.scene.tracks if track.id in staged.roles[0]]
    if tracks:
        for said in describe(corpus_of([staged.scene]), max(tracks, key=lambda track: len(track.frames)).id):
            yield Outcome(said, _is_true(said, staged))


def _is_true(said: Description, staged: Staged) -> bool:
    times = np.linspace(said.start_s - _SLACK, said.end_s + _SLACK, 60)
    actors, query = [staged.actors[id_] for id_ in said.objects], parse_query(said.text)
    if len(set(map(id, actors))) < len(actors):  # one object under two ids
        return False
    paths = [Path(actor, times, staged.viewpoint) for actor in actors]
    is_there = np.all([(path.begins > -_SLACK) & (path.ends > -_SLACK) for path in paths], axis=0)
    for clause in affirmed(query.condition):
        if clause.relation == "alone":
            others = [one for one in staged.actors.values() if one is not actors[0] and one.label == actors[0].label]
            rivals = [Path(other, times, staged.viewpoint) for other in others]
            holds = ~np.any([(_apart(paths[0], b) < 1.5) & (b.begins > 0) & (b.ends > 0) for b in rivals], axis=0)
        else:
            holds = _TRUE[clause.relation](*(paths[n] for n in clause.objects))
        if not (holds & is_there).any():
            return False
    return True


def finds_its_object(corpus: Corpus) -> list[bool]:
    """For each object of one video, whether it is the first result of a search for its first description."""
    outcomes = []
    for id_ in corpus.catalogue.trajectories.ids:
        best = Search(corpus, parse_query(describe(corpus, id_, top=1)[0].text)).find(1)
        outcomes.append(bool(best) and best[0].main == id_)
    return outcomes
