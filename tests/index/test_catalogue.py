import numpy as np
import pytest

from tests.drawn import drawn
from tests.street import STREET
from viref_jax.features.streams import Features
from viref_jax.index import catalogue as catalogue_module
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.columns import map_catalogue, write_catalogue
from viref_jax.index.footage import Footage
from viref_jax.relations.detection import find_events
from viref_jax.relations.table import RELATIONS
from viref_jax.tracks.ground import Ground

VIDEOS = [drawn(*STREET[2:], name="yard"), drawn(name="empty"), drawn(*STREET, name="gate")]


def listed(events, trajectories, relations=tuple(RELATIONS)):
    """Events by the names of their relation, video and tracks."""
    return sorted(
        (
            relations[relation],
            [(trajectories.videos[trajectories.video[n]].name, trajectories.ids[n]) for n in tracks if n >= 0],
            *rest,
            measures.tobytes(),
        )
        for relation, tracks, *rest, measures in zip(*events, strict=True)
    )


@pytest.fixture(scope="module")
def expected():
    return sorted(event for video in VIDEOS for event in listed(find_events(Ground.of(video)), video))


@pytest.fixture
def catalogue(tmp_path):
    write_catalogue(tmp_path, [Catalogue.of(Footage(video.videos[0].name, Features(video))) for video in VIDEOS])
    return map_catalogue(tmp_path, None, {})


def test_events_of_all_videos_have_the_catalogues_track_numbers(catalogue, expected):
    assert {tracks[0][0] for _, tracks, *_ in expected} == {"yard", "gate"}
    assert listed(catalogue.events, catalogue.trajectories) == expected
    for name in RELATIONS:
        assert listed(catalogue.events_of(name), catalogue.trajectories) == [one for one in expected if one[0] == name]
    joined = Catalogue.join([catalogue.only(video) for video in (2, 1, 0)])
    assert listed(joined.events, joined.trajectories) == expected


def test_the_events_of_some_tracks_are_those_that_name_them(catalogue):
    tracks, events = np.array([0, len(catalogue.trajectories.ids) - 1]), catalogue.events
    own = listed(events.take(np.isin(events.tracks[:, :2], tracks).any(axis=1)), catalogue.trajectories)
    assert {objects[0][0] for _, objects, *_ in own} == {"yard", "gate"}
    assert listed(catalogue.events_with(tracks), catalogue.trajectories) == own


def test_another_order_of_relations_does_not_mislabel_stored_events(catalogue, expected, monkeypatch):
    names = ("new", *reversed(RELATIONS))
    monkeypatch.setattr(catalogue_module, "RELATIONS", dict.fromkeys(names))
    monkeypatch.setattr(catalogue_module, "POSITIONS", {name: position for position, name in enumerate(names)})
    assert listed(catalogue.events, catalogue.trajectories, names) == expected


def test_a_stored_calibration_gives_the_same_ground_without_a_fit(catalogue, monkeypatch):
    fitted = Ground.of(VIDEOS[2])
    monkeypatch.delattr("viref_jax.tracks.ground.fit_camera")
    np.testing.assert_equal((catalogue.ground(2).rows, catalogue.ground(2).camera), (fitted.rows, fitted.camera))


def test_videos_without_a_stored_calibration_are_fitted_again(catalogue):
    older = catalogue.only(0)
    older = older._replacing(["calibration"], {}, older.entries[0].events)
    mixed = Catalogue.join([older, catalogue.only(2)])
    for video, trajectories in enumerate(VIDEOS[::2]):
        np.testing.assert_equal(mixed.ground(video).rows, Ground.of(trajectories).rows)


def test_a_videos_ground_is_made_once(catalogue):
    assert catalogue.ground(2) is catalogue.ground(2)
    np.testing.assert_equal(find_events(catalogue.ground(2)), find_events(Ground.of(VIDEOS[2])))
