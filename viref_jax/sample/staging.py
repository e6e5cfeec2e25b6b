"""Scenes in which a relation holds by construction, among acts that resemble it but in which it does not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viref_jax.sample.filming import TRACKER_FAULTS, Actor, Faults, Viewpoint, film
from viref_jax.tracks.scene import Scene, TrackId

ACT_SECONDS = 12


def person(*waypoints: tuple[float, float, float]) -> Actor:
    return Actor("person", waypoints)


def car(*waypoints: tuple[float, float, float]) -> Actor:
    return Actor("car", waypoints)


def line(
    x: float, y: float, vx: float = 0, vy: float = 0, label: str = "person", seconds: float = ACT_SECONDS
) -> Actor:
    """An actor with a steady velocity, at (x, y) in the middle of its act."""
    half = seconds / 2
    return Actor(label, [(ACT_SECONDS / 2 + lag, x + vx * lag, y + vy * lag) for lag in (-half, half)])


def arc(radius: float, degrees: float, speed: float, label: str, lead: float) -> Actor:
    """An actor that goes straight for `lead` metres, round (0, 0), and straight again. Positive is to its left."""
    bend = radius * np.exp(1j * np.radians(np.linspace(0, abs(degrees), 25)))
    places = np.array([bend[0] - 1j * lead, *bend, bend[-1] * (1 + 1j * lead / radius)])
    places = places if degrees > 0 else places.conj()
    seconds = np.cumsum(abs(np.diff(places, prepend=places[0]))) / speed
    return Actor(label, list(zip(seconds, places.real, places.imag, strict=True)))


def backwards(actors: list[Actor]) -> list[Actor]:
    return [
        actor._replace(waypoints=[(ACT_SECONDS - t, x, y) for t, x, y in actor.waypoints][::-1]) for actor in actors
    ]


_PARKED = line(0, 0, label="car")
_PULLS_UP = car((0, -17, 0), (3, -5, 0), (5, -1, 0), (6, 0, 0), (12, 0, 0))
_MEET = [person((0, -7, 0), (5.5, -0.5, 0), (12, -0.5, 0)), person((0, 7, 1), (5.5, 0.5, 0), (12, 0.5, 0))]
_GOES_UP = [person((0, -9, 0), (7, -1.2, 0), (12, -1.2, 0)), line(0, 0)]
_GETS_IN = [person((0, 1, 7), (5, 0.3, 1.3), (7, 0.3, 1.2)), car((0, 0, 0), (9, 0, 0), (10, 1, 0), (12, 8, 0))]
_PULLS_IN = [_PULLS_UP, line(0, 2.7, label="car")]

# What each act shows holds of its actors in their order.
ACTS = {
    "walks": [line(0, 0, 1.3)],
    "strolls": [line(0, 0, 0.65)],
    "runs": [line(0, 0, 3.8, seconds=6)],
    "stands": [line(0, 0)],
    "wanders": [person(*((4 * n, 2 * np.cos(2.4 * n), 2 * np.sin(2.4 * n)) for n in range(9)))],
    "drives": [line(0, 0, 7, label="car", seconds=5)],
    "is parked": [_PARKED],
    "pulls up": [_PULLS_UP],
    "drives off": backwards([_PULLS_UP]),
    "turns left": [arc(6, 90, 4, "car", 10).moved(to=-4 - 2j)],
    "turns right": [arc(6, -90, 4, "car", 10).moved(to=-4 + 2j)],
    "turns back": [arc(0.7, 180, 1.3, "person", 6)],
    "walks in": [person((0, -45, 0), (33, -1, 0), (38, -1, 0))],
    "follows": [line(-1.3, 0, 1.3), line(1.3, 0.2, 1.3)],
    "drives behind": [line(-6, 0, 6, label="car", seconds=7), line(6, 0, 6, label="car", seconds=7)],
    "chases": [line(-2, 0, 4, seconds=6), line(2, 0, 3.9, seconds=6)],
    "walk abreast": [line(0, -0.45, 1.3), line(0.1, 0.45, 1.3)],
    "walk far apart": [line(0, -8, 1.2), line(0, 8, 1.2)],
    "pass each other": [line(0, -0.7, 1.3), line(0, 0.7, -1.3)],
    "walks past": [line(0, -1.5, 1.3), line(0, 0)],
    "walks past a car": [line(0, -2.2, 1.3), _PARKED],
    "overtakes": [line(0, -0.6, 1.9), line(0, 0.6, 0.95)],
    "cross": [line(1, 0, 1.3), line(0, -1, 0, 1.3)],
    "meet": _MEET,
    "part": backwards(_MEET),
    "goes up to": _GOES_UP,
    "goes from": backwards(_GOES_UP),
    "stand together": [line(-0.5, 0), line(0.5, 0)],
    "stand apart": [line(-8, 0), line(8, 0)],
    "circles": [arc(2, 330, 1.2, "person", 1), line(0, 0)],
    "stops for": [_PULLS_UP, line(5, -2, 0, 1.3)],
    "queues": [_PULLS_UP, line(6.5, 0, label="car")],
    "gets in": _GETS_IN,
    "gets out": backwards(_GETS_IN),
    "waits at a car": [line(0, 1.7), _PARKED],
    "pulls in": _PULLS_IN,
    "pulls out": backwards(_PULLS_IN),
    "rides": [line(0, 0, 4, seconds=6)._replace(lift=0.15), line(0, 0, 4, label="bike", seconds=6)],
    "carries": [line(0, 0, 1.3), line(0, 0.3, 1.3, label="object")._replace(lift=0.4)],
    "stands between": [line(0, 0), line(-3, 0), line(3, 0.2)],
    "stand in a triangle": [line(0, 3.5), line(-3, -1.7), line(3, -1.7)],
    "stands left": [line(-10, 0)],
    "stands right": [line(10, 0)],
    "walks left": [line(0, 0, -1.3)],
    "walks nearer": [line(0, 0, 0, -1.3)],
    "walks farther": [line(0, 0, 0, 1.3)],
    "stand in line of sight": [line(0, 1.5), line(0, -1.5)],
}


class Script(NamedTuple):
    act: str
    unlike: str  # the acts, between commas, in which the relation does not hold
    order: tuple[int, ...] | None = None  # the act's actors in the relation's order, if that is not their own
    turned: bool = True  # False if the relation depends on the camera, so that the acts keep their heading


SCRIPTS = {
    "moving": Script("walks", "stands, is parked"),
    "standing": Script("stands", "walks, strolls, drives"),
    "parked": Script("is parked", "drives, stands, turns left"),
    "waiting": Script("stands", "is parked, walks, strolls"),
    "loitering": Script("wanders", "walks, walks in, turns back"),
    "walking": Script("walks", "runs, stands, drives"),
    "running": Script("runs", "walks, drives, overtakes"),
    "driving": Script("drives", "is parked, runs"),
    "fast": Script("runs", "walks, strolls, turns left"),
    "slow": Script("strolls", "walks, stands, drives"),
    "stopping": Script("pulls up", "drives off, drives, is parked, stands"),
    "starting": Script("drives off", "pulls up, drives, is parked, stands"),
    "turning": Script("turns left", "drives, walks, pulls up, stands"),
    "turning left": Script("turns left", "turns right, turns back, drives"),
    "turning right": Script("turns right", "turns left, turns back, drives"),
    "turning back": Script("turns back", "turns left, turns right, walks, stands"),
    "going straight": Script("drives", "turns left, turns right, is parked"),
    "going left": Script("walks left", "walks, walks nearer, is parked", turned=False),
    "going right": Script("walks", "walks left, walks farther, is parked", turned=False),
    "going towards the camera": Script("walks nearer", "walks farther, walks, stands", turned=False),
    "going away from the camera": Script("walks farther", "walks nearer, walks, stands", turned=False),
    "on the left": Script("stands left", "stands right, stands", turned=False),
    "on the right": Script("stands right", "stands left, stands", turned=False),
    "in the middle": Script("stands", "stands left, stands right", turned=False),
    "arriving": Script("walks in", "stands, is parked, circles", turned=False),
    "leaving": Script("drives off", "pulls up, stands, is parked, circles"),
    "alone": Script("walks", "walk abreast, stand together"),
    "near": Script("follows", "walk far apart, stand apart"),
    "next to": Script("stand together", "follows, stand apart, walk far apart"),
    "far from": Script("stand apart", "follows, stand together, circles"),
    "left of": Script("stand together", "stand in line of sight", turned=False),
    "right of": Script("stand together", "stand in line of sight", (1, 0), turned=False),
    "behind": Script("follows", "walk abreast, walk far apart"),
    "in front of": Script("follows", "walk abreast, walk far apart", (1, 0)),
    "between": Script("stands between", "stand in a triangle, stand together"),
    "following": Script("follows", "walk abreast, pass each other, walks past, cross, walk far apart"),
    "leading": Script("drives behind", "walk abreast, pass each other, pulls in", (1, 0)),
    "chasing": Script("chases", "follows, drives behind, overtakes"),
    "side by side": Script("walk abreast", "follows, pass each other, overtakes, walk far apart, stand together"),
    "together": Script("walk abreast", "follows, pass each other, walks past, walk far apart"),
    "standing together": Script("stand together", "stand apart, walk abreast, walks past"),
    "same direction": Script("follows", "pass each other, cross, walks past"),
    "meeting": Script("meet", "part, pass each other, walks past, stand together, cross"),
    "parting": Script("part", "meet, pass each other, walks past, stand together, cross"),
    "riding": Script("rides", "walks past a car, carries, walk abreast"),
    "carrying": Script("carries", "rides, walk abreast, follows"),
    "approaching": Script("goes up to", "goes from, follows, part, walk abreast"),
    "moving away from": Script("goes from", "goes up to, follows, meet, walk abreast"),
    "passing": Script("walks past", "goes up to, goes from, follows, walk abreast, meet"),
    "opposite direction": Script("pass each other", "follows, overtakes, walks past, cross, walk abreast"),
    "overtaking": Script("overtakes", "follows, walk abreast, pass each other, walks past"),
    "crossing paths": Script("cross", "pass each other, follows, walks past, overtakes"),
    "going round": Script("circles", "walks past, walks past a car, goes up to"),
    "stopping for": Script("stops for", "queues, pulls in, walks past a car"),
    "stopping behind": Script("queues", "stops for, pulls in, drives behind"),
    "waiting at": Script("waits at a car", "walks past a car, stand apart, walk abreast"),
    "pulling in beside": Script("pulls in", "pulls out, queues, drives behind"),
    "pulling out beside": Script("pulls out", "pulls in, queues, drives behind"),
    "getting in": Script("gets in", "gets out, walks past a car, waits at a car"),
    "getting out": Script("gets out", "gets in, walks past a car, waits at a car"),
}


class Staged(NamedTuple):
    scene: Scene
    roles: tuple[set[int], ...]  # for each of the relation's objects, the ids that the tracker gave it
    without: Scene  # the same with these objects taken out
    actors: dict[TrackId, Actor]  # by track id
    viewpoint: Viewpoint


def random_viewpoint(rng: np.random.Generator) -> Viewpoint:
    """Eye level one time in four, and else from 12 degrees to overhead. About 30 m of the stage are in view."""
    field, across = rng.uniform(40, 75), rng.uniform(28, 36)
    at_eye_level = rng.random() < 0.25
    pitch = rng.uniform(12, 90)
    distance = across / 2 / np.tan(np.radians(field / 2)) * (1 if at_eye_level else 1 + pitch / 200)
    if at_eye_level:
        pitch = np.degrees(np.arcsin(rng.uniform(1.5, 2.2) / distance))
    return Viewpoint(float(pitch), float(distance), field, fps=float(rng.choice([10, 15, 25])))


def stage(name: str, seed: int, faults: Faults = TRACKER_FAULTS, viewpoint: Viewpoint | None = None) -> Staged:
    """The relation's act and those unlike it, one after another in a random order and at random headings."""
    script, rng = SCRIPTS[name], np.random.default_rng([seed, *name.encode()])
    viewpoint = viewpoint or random_viewpoint(rng)
    actors: list[Actor] = []
    later = 0.0
    for act in rng.permutation([script.act, *script.unlike.split(", ")]):
        if act == script.act:
            cast = [len(actors) + role for role in script.order or range(len(ACTS[act]))]
        degrees, to = (rng.uniform(0, 360), complex(*rng.uniform(-2, 2, 2))) if script.turned else (0, 0)
        actors += [actor.moved(degrees, to, later) for actor in ACTS[act]]
        later = max(actor.waypoints[-1][0] for actor in actors) + 8

    scene, actor_of = film(actors, viewpoint, faults, seed, f"{name}-{seed}".replace(" ", "-"))
    roles = tuple({id_ for id_, actor in actor_of.items() if actor == number} for number in cast)
    others = tuple(track for track in scene.tracks if not any(track.id in ids for ids in roles))
    return Staged(
        scene, roles, replace(scene, tracks=others), {id_: actors[n] for id_, n in actor_of.items()}, viewpoint
    )
