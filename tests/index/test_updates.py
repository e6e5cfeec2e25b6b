"""Running `viref index` again loses nothing."""

import json
import logging
import os
import shutil
from pathlib import Path

import pytest

import viref_jax
from tests.film import Film
from tests.index.painted import SIZE, TRACKS, paint
from tests.index.stored import contents
from tests.street import FLAGS, FRAME, STREET, write_tracks
from viref_jax.errors import InputError
from viref_jax.index import versions
from viref_jax.index.manifest import update_notes
from viref_jax.index.reader import Index
from viref_jax.main import main

GREEN = dict.fromkeys(range(5), "green")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("viref_jax"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("viref_jax"), "handlers", [])
    caplog.set_level(logging.INFO, "viref_jax")


def run(tracks="tracks", **options):
    return viref_jax.load().index(tracks, "index", **FRAME | options)


def film(tracks="clip.csv", **options):
    return viref_jax.load().index(tracks, "index", fps=4, **options)


def ids():
    return {entry.facts.name: list(entry.ids) for entry in Index("index").catalogue.entries}


@pytest.fixture
def street(tmp_path):
    write_tracks(tmp_path / "tracks/cam1.csv", STREET[:2])
    write_tracks(tmp_path / "tracks/cam2.csv", STREET[2:4])
    write_tracks(tmp_path / "tracks/disk/yard.csv", STREET[4:])
    run()
    return tmp_path / "tracks"


@pytest.fixture
def clip(tmp_path, meter):
    film(write_tracks(tmp_path / "clip.csv", TRACKS), video=paint(tmp_path / "frames"))
    return contents("index")


def test_videos_that_are_not_found_stay_and_are_named_until_pruned(street, caplog):
    before = contents("index")
    (street / "disk/yard.csv").unlink()
    changes = run()
    assert repr(changes) == "Changes(added=[], changed=[], removed=[], kept=['cam1', 'cam2', 'yard'])"
    assert changes.missing == ["yard"]
    assert "yard were not found" in caplog.text
    assert contents("index") == before
    assert run(prune=True) == ([], [], ["yard"], ["cam1", "cam2"])


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("fault", ["", "not tracks", "frame,id,x,y,w,h\n3,1,oops,0,5,5\n", "broken link"])
def test_an_unreadable_file_is_named_and_kept_and_the_others_are_indexed(street, fault, prune):
    (street / "cam1.csv").write_text(fault)
    if fault == "broken link":
        (street / "cam1.csv").unlink()
        (street / "cam1.csv").symlink_to("nowhere.csv")
    write_tracks(street / "roof.csv", STREET[:1])
    with pytest.raises(InputError, match=r"(?s)cam1\.csv.*as before: cam1"):
        run(prune=prune)
    assert ids() == {"cam1": [1, 2], "cam2": [3, 4], "roof": [1], "yard": [5, 6, 7]}


def test_videos_of_one_name_from_different_places_both_stay(tmp_path):
    assert run(write_tracks(tmp_path / "mon/tracks.csv", STREET[:1])).added == ["tracks"]
    assert run(write_tracks(tmp_path / "tue/tracks.csv", STREET[1:2])).added == ["tue/tracks"]
    assert run(write_tracks(tmp_path / "tue/tracks.csv", STREET[2:3])).changed == ["tue/tracks"]
    write_tracks(tmp_path / "wed/tracks.csv", STREET[3:4])
    assert run(tmp_path) == (["wed/tracks"], [], [], ["tracks", "tue/tracks"])
    assert ids() == {"tracks": [1], "tue/tracks": [3], "wed/tracks": [4]}


def test_a_namesake_does_not_replace_a_video_whose_disk_is_unmounted(tmp_path):
    for day, track in zip(("mon", "tue"), STREET, strict=False):
        write_tracks(tmp_path / day / "quiet.csv", [])
        run(write_tracks(tmp_path / day / "tracks.csv", [track]).parent)
        shutil.rmtree(day)
    assert ids() == {"quiet": [], "tracks": [1], "tue/quiet": [], "tue/tracks": [2]}


def test_a_moved_source_is_the_same_even_if_one_file_changed(street, tmp_path):
    street.rename("moved")
    write_tracks(tmp_path / "moved/cam2.csv", STREET[:3])
    (tmp_path / "moved/disk/yard.csv").unlink()
    changes = run("moved")
    assert (*changes, changes.missing) == ([], ["cam2"], [], ["cam1", "yard"], ["yard"])


def test_the_videos_of_one_file_keep_their_own_names(tmp_path):
    def write(**videos):
        images = [{"id": f"{name}{n}", "video_id": name, "frame_index": n} for name in videos for n in range(20)]
        boxes = [
            {"image_id": image["id"], "track_id": videos[image["video_id"]], "bbox": [900, 500, 20, 45]}
            for image in images
        ]
        content = {"videos": [{"id": name, "name": name} for name in videos], "images": images, "annotations": boxes}
        (tmp_path / "all.json").write_text(json.dumps(content))

    write(gate=1, lane=2, yard=3)
    run("all.json")
    write(alley=4, lane=5, yard=3)
    assert run("all.json").missing == ["gate"]
    (tmp_path / "all.json").write_text('{"videos": [')
    with pytest.raises(InputError, match=r"all\.json"):
        run("all.json", prune=True)
    assert ids() == {"alley": [4], "gate": [1], "lane": [5], "yard": [3]}


def test_a_gt_file_keeps_its_videos_name_when_the_video_is_left_out(tmp_path):
    tracks, viref = write_tracks(tmp_path / "labels/gt.csv", TRACKS), viref_jax.load(appearance="none")
    assert viref.index(tracks, "index", video=Film().write(tmp_path / "gate.mp4"), track_size=SIZE).added == ["gate"]
    assert viref.index(tracks, "index", track_size=SIZE) == ([], [], [], ["gate"])


def test_without_video_the_looks_and_the_link_stay(clip, tmp_path):
    assert film().kept == ["clip"]
    assert contents("index") == clip
    write_tracks(tmp_path / "clip.csv", TRACKS[:2])
    assert film().changed == ["clip"]
    assert Index("index").catalogue.looks.names == tuple(clip[0][0][2][:2])
    assert Index("index").footage("clip").video == tmp_path / "frames"


def test_looks_stay_while_the_video_is_away(clip, tmp_path, caplog):
    shutil.move("frames", "away")
    assert film().kept == ["clip"]
    assert "its new place as --video" in caplog.text
    write_tracks(tmp_path / "clip.csv", TRACKS[:2])
    with pytest.raises(InputError, match=r"clip\.csv.*its new place as --video"):
        film()
    assert contents("index") == clip


def test_new_looks_code_is_applied_by_the_next_run(clip, meter, monkeypatch):
    images = meter.images
    monkeypatch.setattr(versions, "LOOKS", versions.LOOKS + 1)
    assert film().changed == ["clip"]
    assert meter.images == 2 * images


def test_a_moved_video_is_linked_again(clip, meter, tmp_path, caplog):
    index, images = Index("index"), meter.images
    shutil.move("frames", "moved")
    assert index.video_state("clip").status == "missing"
    assert film(video="moved").changed == ["clip"]
    assert f"its video is now {tmp_path / 'moved'}" in caplog.text
    assert Index("index").video_state("clip") == ("present", tmp_path / "moved", None)
    assert (meter.images, film(video="moved").kept) == (images, ["clip"])


def test_another_recording_under_the_same_name_is_not_shown(clip, tmp_path, caplog):
    index = Index("index")
    assert index.video_state("clip").status == "present"
    paint(tmp_path / "frames", GREEN)
    assert (index.video_state("clip").status, index.footage("clip").video) == ("changed", None)
    assert "changed since clip was indexed" in caplog.text
    assert film().kept == ["clip"]
    assert Index("index").video_state("clip").status == "changed"
    paint(tmp_path / "frames")
    assert index.video_state("clip").status == "present"


def test_indexing_a_new_recording_keeps_the_zones_but_not_the_start(clip, tmp_path):
    update_notes("index", {"clip": {"zones": {}, "started": "2024-05-17T08:30:00"}})
    Path("clip.csv").write_text("".join(Path("clip.csv").read_text().splitlines(keepends=True)[:-1]))
    assert film(video=paint(tmp_path / "frames", GREEN)).changed == ["clip"]
    index = Index("index")
    assert (index.video_state("clip").status, *index.origins["clip"][-2:]) == ("present", {}, None)


def test_old_tracks_are_paired_with_another_video_only_on_request(clip, tmp_path):
    update_notes("index", {"clip": {"started": "2024-05-17T08:30:00"}})
    with pytest.raises(InputError, match="track it again"):
        film(video=paint(tmp_path / "frames", GREEN))
    assert Index("index").video_state("clip").status == "changed"
    assert film(video="frames", same_recording=True).changed == ["clip"]
    index = Index("index")
    assert (index.video_state("clip").status, index.origins["clip"].started) == ("present", "2024-05-17T08:30:00")


def test_names_that_are_not_utf8(tmp_path, capsys):
    name = os.fsdecode(b"caf\xe9")
    try:
        write_tracks(tmp_path / name / f"{name}.csv", STREET[:2])
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    command = ["index", "--tracks", name, "--out", f"{name}.index", *FLAGS]
    assert main(command) == 0
    assert "added 1" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["kept"] == ["caf\\xe9"]
