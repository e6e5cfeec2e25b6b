"""Four scenes for questions.txt. What each actor does is stated beside it; its number is its track's id."""

from typing import Any

import numpy as np

from viref_jax.sample.filming import Actor, Faults, Viewpoint, film
from viref_jax.sample.staging import car, person

VIEWPOINT = Viewpoint(pitch=45, distance=40, fps=5)
_FAULTS = Faults(jitter=0.015, missed=0.05)  # no track breaks, so that an answer is a set of ids


def _still(label: str, x: float, y: float, start: float, end: float) -> Actor:
    return Actor(label, [(start, x, y), (end, x, y)])


def _turns(start: float, side: int) -> Actor:
    """At 18 km/h; 1 is to its left."""
    return car((start, -15, 4), (start + 2.6, -2, 4), (start + 3.2, 0, 4 + 2 * side), (start + 5.4, 0, 4 + 13 * side))


_TWICE = [(50, 6), (55, 0.5), (65, 0.5), (70, 6), (76, 6), (81, 0.5), (91, 0.5)]  # seconds, and metres from the middle

SCENES = {
    "plaza": [
        person((0, -13, -6), (16, 8, -6)),  # 1 follows 2, 3 m behind, to the right and past the truck
        person((0, -10, -6), (16, 11, -6)),  # 2
        _still("truck", 0, -2, 0, 17),  # 3
        person((0, 14, 16), (16, -7, 16)),  # 4 follows 5, 7 m behind, to the left
        person((0, 7, 16), (16, -14, 16)),  # 5
        *(person((20, -9, y), (34, 9, y)) for y in (-5, -4, -3)),  # 6, 7 and 8 walk together, to the right
        *(person((20, 9, y), (34, -9, y)) for y in (14, 15)),  # 9 and 10 walk together, to the left
        person((40, -14, -6), (47, 14, -6)),  # 11 runs to the right
        _still("person", -17, 16, 38, 83),  # 12 stands alone for 45 s
        _still("person", 17, 14, 55, 67),  # 13 stands alone for 12 s
        person((86, 0, 14), (102, 0, -7)),  # 14 walks alone towards the camera
    ],
    "road": [
        _turns(0, 1),  # 1 and 2 turn left
        _turns(12, 1),
        _turns(24, -1),  # 3 turns right
        Actor("truck", [(36, -8, 0), (40.5, 19, 0)]),  # 4 goes right at 22 km/h
        car((36, -20, 0), (40.5, 7, 0)),  # 5 follows it
        car((48, 20, 4), (50.6, -20, 4)),  # 6 goes left at 55 km/h
        _still("car", -20, 22, 0, 120),  # 7 is parked
        Actor("bus", [(55, -15, 4), (58, 0, 4), (73, 0, 4), (76, 15, 4)]),  # 8 stops for 15 s
        # 9 stops for 4 s, and then turns right
        car((85, -18, 6), (87, -9, 6), (91, -9, 6), (93, 0, 6), (93.6, 2, 4), (96, 2, -8)),
        car((108, -20, 2.5), (114, 20, 2.5)),  # 10 overtakes 11, at 24 km/h
        Actor("bike", [(108, -8, 0), (114, 7, 0)]),  # 11 goes at 9 km/h
    ],
    "depot": [
        # 1 stops at the gate, goes through it, and parks in the yard
        car((0, -20, 1), (3, -9.5, 1), (11, -9.5, 1), (17, 10, 3), (95, 10, 3)),
        # 2 gets out of 1, walks from the yard to the loading bay, and stands there
        person((21, 10, 4.3), (23, 10, 4.6), (42, -9.5, 14), (66, -9.5, 14)),
        Actor("truck", [(45, -17, -2), (52, 21, -2)]),  # 3 drives through the gate and the yard without a stop
        _still("truck", -15, 19, 0, 95),  # 4 is parked in the loading bay
        person((0, -10, -11), (15, 10, -11)),  # 5 walks outside every zone
        car((0, 10, 22), (84, 10, 22), (85, 11, 22), (88, 26, 22)),  # 6 is parked, and then drives off
        person((70, 2, 17), (76, 10, 20.6), (78, 10, 20.7)),  # 7 gets into 6
    ],
    "lot": [
        _still("car", -15, -2, 0, 110),  # 1
        _still("truck", -5, -2, 0, 110),  # 2
        _still("person", -11, -2, 0, 45),  # 3 stands between them for 45 s
        _still("car", -20, 22, 0, 110),  # 4 has nobody near it
        # 5 stands for 40 s and is near 6 for 45 s, but does both at once for only 15 s
        person((0, 18, 18), (40, 18, 18), *((45 + 5 * n, 24 - 6 * (n % 2), 18) for n in range(6))),
        _still("car", 21, 21, 25, 75),  # 6
        *(person(*((t, 11 + side * x, -7) for t, x in _TWICE)) for side in (-1, 1)),  # 7 and 8 meet twice
        _still("object", 0, 16, 10, 100),  # 9 is a bag with nobody near it
    ],
}

# Of the depot, in metres on the ground.
_PLACES = {
    "yard": [(4, -6), (16, -6), (16, 8), (4, 8)],
    "loading bay": [(-21, 11), (-7, 11), (-7, 23), (-21, 23)],
    "gate": [(-6, -5), (-6, 4)],
}


def footage_of(name: str) -> dict[str, Any]:
    """The arguments of `Searcher.search` that give it a scene."""
    tracks = film(SCENES[name], VIEWPOINT, _FAULTS)[0].tracks
    rows = [
        np.c_[one.frames, np.full(len(one.frames), one.id), one.boxes[:, :2], one.boxes[:, 2:] - one.boxes[:, :2]]
        for one in tracks
    ]
    size, labels = (VIEWPOINT.width, VIEWPOINT.height), {one.id: one.label for one in tracks}
    return {"tracks": np.concatenate(rows), "fps": VIEWPOINT.fps, "size": size, "label": labels}


def zones() -> dict[str, list[list[float]]]:
    """In pixels, which are found by filming a small object at each corner."""
    pixels = {}
    for name, corners in _PLACES.items():
        markers = film([_still("object", x, y, 0, 0) for x, y in corners], VIEWPOINT)[0].tracks
        pixels[name] = [[float(box[0] + box[2]) / 2, float(box[3])] for box in (one.boxes[0] for one in markers)]
    return pixels
