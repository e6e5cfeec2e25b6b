import json

import numpy as np
import platformdirs
import pytest

import viref_jax
from tests.drawn import drawn, line
from tests.scenery import from_a_train, scenery, seen, window, write
from viref_jax.features.streams import Features
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage
from viref_jax.relations.wordings import parse_query
from viref_jax.search.corpus import Corpus
from viref_jax.search.description import describe
from viref_jax.search.engine import Search
from viref_jax.search.inventory import actions_of
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.zones import Zone

YARD = {"yard": Zone(np.array([[100.0, 300], [700, 300], [700, 600], [100, 600]]), False)}
PASSED = [line(n, 0, 20, (200 + 130 * n, 400), (30, 0), "car", (100, 45)) for n in (1, 2)]
PASSED += [line(n, 0, 20, (22 * n, 520), (30, 0)) for n in (3, 4, 5)]


def corpus(travelling, tracks=PASSED):
    camera = CameraMotion.without_turns(travelling) if isinstance(travelling, np.ndarray) else travelling
    return Corpus(Catalogue.of(Footage("drawn", Features(drawn(*tracks)), camera=camera)), zones={"drawn": YARD})


def good(within, sentence):
    return [match for match in Search(within, parse_query(sentence, within.places)).find(every=True) if match.good]


@pytest.fixture(scope="module")
def dashcam():
    return corpus(np.ones(101, bool))


@pytest.mark.parametrize(
    ("sentence", "part"),
    [
        ("a car driving", "driving"),
        ("a parked car", "parked"),
        ("a car that is not moving", "moving"),
        ("a car that never stops", "stop"),
        ("a car following a car", "following"),
        ("a car with no car following it", "following"),
        ("a car going faster than 10 km/h", "10"),
        ("a car in the yard", "yard"),
        ("a car that is not in the yard", "yard"),
        ("a group of people", "group"),
        ("the fastest car", "fastest"),
    ],
)
def test_what_a_travelling_camera_hides_is_unchecked_with_the_reason(dashcam, sentence, part):
    found = good(dashcam, sentence)
    assert found
    for match in found:
        assert part in " ".join(match.unchecked)
        assert all("camera" in check.measured for check in match.checks if check.held is None)


def test_places_are_still_checked(dashcam):
    assert [(m.objects, m.unchecked) for m in good(dashcam, "a car to the left of a car")] == [((1, 2), ())]
    assert [(m.objects, m.unchecked) for m in good(dashcam, "a car driving to the left of a car")] == [
        ((1, 2), ("driving",))
    ]
    assert {m.main for m in good(dashcam, "a car driving")} == {1, 2}


def test_nothing_is_said_of_motion(dashcam):
    said = [one.text for one in describe(dashcam, 1, top=10)] + [one.text for one in actions_of(dashcam.catalogue, 0)]
    assert said
    assert not [text for text in said if any(word in text for word in ("driv", "park", "going", "follow", "stand"))]


def test_motion_is_checked_again_once_the_camera_halts():
    halting = corpus(np.arange(101) < 50)
    unsure, sure = sorted((m for m in good(halting, "a car driving") if m.main == 1), key=lambda m: m.start_s)
    assert (unsure.unchecked, sure.unchecked) == (("driving",), ())
    assert unsure.end_s < 13 and sure.start_s >= 10
    assert all(match.unchecked and match.end_s < 13 for match in good(halting, "a car that is not moving"))
    assert not good(halting, "a car that never moves")


def test_a_track_that_jumps_at_a_cut_does_not_move():
    parked = line(1, 0, 20, (300, 400), label="car", size=(100, 45))
    parked.boxes[100:, ::2] += 400
    views = (np.arange(101) >= 50).astype(np.int32)
    edited = corpus(CameraMotion(np.tile(np.eye(3), (101, 1, 1)), np.zeros(101, bool), views), [parked])
    assert all(match.unchecked for match in good(edited, "a car moving"))
    assert sum(not match.unchecked for match in good(edited, "a parked car")) == 2


def searched(tmp_path, monkeypatch, pictures):
    """Car 1 is parked while the camera pans right at 12 pixels a second; car 2 keeps its place in the picture."""
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda _: str(tmp_path / "cache"))
    rows = [f"{n},{id_},{x},{y},36,16,car" for n in range(100) for id_, x, y in ((1, 170 - 1.2 * n, 60), (2, 20, 110))]
    (tmp_path / "gate.csv").write_text("\n".join(["frame,id,x,y,w,h,label", *rows]))
    (tmp_path / "zones.json").write_text(json.dumps({"zones": {"bay": [[160, 50], [220, 50], [220, 90], [160, 90]]}}))
    searcher, video = viref_jax.load(appearance="none"), write(tmp_path / "gate.mp4", pictures)
    searcher.index(tmp_path / "gate.csv", tmp_path / "index", video=video, zones=tmp_path / "zones.json")
    video.unlink()
    return lambda sentence: [m for m in searcher.search(sentence, tmp_path / "index", all=True) if m.good]


def test_an_index_keeps_a_pan_out_of_motion_and_zones_but_not_out_of_the_picture(tmp_path, monkeypatch):
    image = scenery()
    find = searched(tmp_path, monkeypatch, (seen(image, window(x=1.2 * n)) for n in range(100)))
    for sentence, main in {"a parked car": 1, "a car driving": 2, "a car going right": 2}.items():
        assert [(match.main, match.unchecked) for match in find(sentence)] == [(main, ())]
    assert [(match.main, match.end_s > 9) for match in find("a car in the bay")] == [(1, True)]
    assert [(match.main, match.end_s < 5) for match in find("a car on the right")] == [(1, True)]


def test_an_index_knows_that_its_camera_travels(tmp_path, monkeypatch):
    image = scenery()
    find = searched(tmp_path, monkeypatch, (from_a_train(image, n / 10) for n in range(100)))
    assert sorted((match.main, match.unchecked) for match in find("a car driving")) == [
        (n, ("driving",)) for n in (1, 2)
    ]
