"""Indexes that older code wrote. tests/released/make_indexes.py tells how those of format 1 were made."""

import dataclasses
import json
import os
import shutil
import tarfile
from pathlib import Path

import filelock
import numpy as np
import pytest

import viref_jax
from tests.drawn import line
from tests.index.painted import TRACKS, paint
from tests.index.stored import contents
from tests.street import FRAME, STREET, write_tracks
from viref_jax.index import catalogue, reader, versions
from viref_jax.index.columns import map_catalogue
from viref_jax.index.reader import Index
from viref_jax.relations import table
from viref_jax.relations.detection import find_events
from viref_jax.relations.events import Events
from viref_jax.search.looks import judge
from viref_jax.tracks import trajectories
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import Scene

SENTENCE = "a man behind a man"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/indexes.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def remove_sources(released):
    for name in ("tracks", "clip"):
        shutil.rmtree(released / name)


@pytest.mark.parametrize("name", ["shipped", "looks", "own", "pixels"])
def test_a_released_index_opens_whole_and_gains_events_without_its_sources(released, name):
    remove_sources(released)
    old = map_catalogue(next(released.glob(f"{name}/catalogue-*")), None, {})
    index, has_model = Index(released / name), name in ("own", "pixels")
    np.testing.assert_equal(dataclasses.asdict(index.catalogue.trajectories), dataclasses.asdict(old.trajectories))
    assert (index.catalogue.looks is not None) == (name == "looks")
    if name == "looks":
        np.testing.assert_equal(vars(index.catalogue.looks), vars(old.looks))
    assert len(index.catalogue.events.start)
    np.testing.assert_equal(index.catalogue.only(0).events, find_events(Ground.of(old.only(0).trajectories)))

    assert (index.model() is not None) == (released / name / "model").exists() == has_model
    assert ("pairs" in index.catalogue.columns) == has_model
    assert json.loads((released / name / "index.json").read_text())["version"] == 2
    saved = files(released / name)
    assert contents(released / name) == contents(index)
    assert files(released / name) == saved


@pytest.mark.parametrize("name", ["own", "pixels"])
def test_a_released_index_of_an_own_model_gives_the_released_scores(released, name):
    remove_sources(released)
    expected = {tuple(match[:3]): match[3] for match in json.loads((released / "answers.json").read_text())[name]}
    found = viref_jax.load().search(SENTENCE, released / name, top=100)
    assert {match[:3]: match.score for match in found} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("obstacle", ["read-only", "locked"])
def test_a_released_index_that_cannot_be_written_is_upgraded_in_memory(released, tmp_path, monkeypatch, obstacle):
    expected, before = contents(shutil.copytree(released / "looks", tmp_path / "copy")), files(released / "looks")

    def refuse(*_, **__):
        raise OSError(30, "Read-only file system")

    with filelock.FileLock(released / "looks/index.lock" if obstacle == "locked" else tmp_path / "other.lock"):
        if obstacle == "read-only":  # permissions would not stop root
            monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
        assert contents(released / "looks") == expected
        assert files(released / "looks") == before


def test_indexing_again_recognises_the_videos_of_a_released_index_that_has_moved(released, meter):
    write_tracks(released / "tracks/lane.csv", STREET[:4])
    assert viref_jax.load().index(released / "tracks", released / "shipped", **FRAME) == ([], ["gate", "lane"], [], [])
    assert viref_jax.load().index(released / "clip/clip.csv", released / "looks", fps=4) == ([], ["clip"], [], [])
    assert meter.images > 0
    assert Index(released / "looks").video_state("clip").status == "present"


@pytest.mark.parametrize("opened_before", [True, False])
def test_a_released_index_notices_a_newer_recording(released, opened_before):
    if opened_before:
        assert Index(released / "looks").video_state("clip").status == "present"
    shutil.rmtree(released / "clip/frames")
    paint(released / "clip/frames", dict.fromkeys(range(5), "green"))
    later = (released / "answers.json").stat().st_mtime + 60
    os.utime(released / "clip/frames", (later, later))
    assert Index(released / "looks").video_state("clip").status == "changed"


def test_new_relation_code_redoes_the_events_on_opening(released, monkeypatch):
    remove_sources(released)
    Index(released / "shipped")
    monkeypatch.setattr(catalogue, "find_events", lambda ground: Events.empty())
    assert len(Index(released / "shipped").catalogue.events.start)
    monkeypatch.setattr(table, "VERSION", table.VERSION + 1)
    assert not len(Index(released / "shipped").catalogue.events.start)


def test_new_candidate_code_redoes_the_candidates_on_opening(released, monkeypatch):
    from viref_jax.index import candidates

    remove_sources(released)
    before, real = Index(released / "own").catalogue.candidates.priors, candidates.list_candidates
    monkeypatch.setattr(
        candidates, "list_candidates", lambda *given: (it := real(*given))._replace(priors=it.priors - 1)
    )
    monkeypatch.setattr(versions, "CANDIDATES", versions.CANDIDATES + 1)
    np.testing.assert_allclose(Index(released / "own").catalogue.candidates.priors, before - 1, atol=1e-4)


@pytest.mark.parametrize(("module", "name"), [(trajectories, "VERSION"), (versions, "READER_VERSION")])
def test_new_reading_code_is_applied_by_the_next_run(tmp_path, monkeypatch, caplog, module, name):
    tracks, index = write_tracks(tmp_path / "gate.csv", STREET), tmp_path / "index"
    viref_jax.load().index(tracks, index, **FRAME)
    before, resample = contents(index), trajectories._resample
    monkeypatch.setattr(trajectories, "_resample", lambda *given: resample(*given) + np.eye(7, dtype=np.float32)[0])
    monkeypatch.setattr(module, name, getattr(module, name) + 1)
    assert contents(index) == before
    viref_jax.load().search("a person", index)
    assert "an earlier release read gate; run `viref index` again" in caplog.text
    assert viref_jax.load().index(tracks, index, **FRAME).changed == ["gate"]
    assert contents(index) != before


def test_a_full_disk_leaves_a_released_index_as_it_was(released, monkeypatch):
    def refuse(_):
        raise OSError(28, "No space left on device")

    before = files(released / "shipped")
    monkeypatch.setattr(reader.os, "fsync", refuse)
    assert len(Index(released / "shipped").catalogue.events.start)
    assert files(released / "shipped") == before


def test_trajectories_do_not_change_without_their_version():
    """If this fails, raise `trajectories.VERSION` and record the new sums, so that stored ones are redone."""
    track = line(1, 0.3, 12, (200, 300), (35, -4))
    jitter = 3 * np.sin(track.frames[:, None] * np.arange(1, 5)[None])
    kept = (track.frames < 40) | (track.frames > 65)
    track = dataclasses.replace(track, frames=track.frames[kept], boxes=(track.boxes + jitter)[kept])
    rows = trajectories.Trajectories.of(Scene("gate", 1280, 720, 10, (track,))).rows.astype(np.float64)
    sums = np.cos(np.arange(len(rows))) @ rows + rows.mean(axis=0)
    recorded = {1: [1090.43, 671.662, 47.507, 105.4, 88.259, -7.033, 3.181]}
    np.testing.assert_allclose(sums, recorded[trajectories.VERSION], atol=2e-3)


def test_released_looks_are_judged_beside_those_of_a_new_video(released, meter, tmp_path):
    remove_sources(released)
    frames = paint(tmp_path / "frames", {1: "blue", 2: "red", 3: "blue", 4: "blue"})
    tracks = write_tracks(tmp_path / "new.csv", TRACKS)
    viref_jax.load().index(tracks, released / "looks", video=frames, fps=4)
    mixed = Index(released / "looks").catalogue
    assert np.isnan(mixed.looks.sizes).tolist() == [True] * 4 + [False] * 4

    red, green = (one.probability for one in judge([("person", "in red"), ("person", "in green")], mixed))
    assert np.flatnonzero(red >= 0.5).tolist() == [0, 3, 5]
    assert np.flatnonzero(red < 0.5).tolist() == [1, 2, 4, 6, 7]
    assert (green < 0.5).all()
