import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from viref_jax.commands.source_options import add_source_options, source_from
from viref_jax.errors import InputError
from viref_jax.tracks.source import Source, find_recordings

ROWS = "1,1,60,20,30,20\n2,1,61,20,30,20\n"


def names(path, wanted=None, **options):
    return [recording.name for recording in find_recordings(Source(path, **options), wanted)]


def test_a_data_folder_yields_only_its_tracks(tmp_path, write, caplog):
    for name in ("b.txt", "deep/er/a.v2.csv", "cam_1.txt", "cam_2.txt", "yard/gt.txt", ".hidden/c.txt", "run/d.txt"):
        write(name, ROWS)
    write("run/index.json", '{\n "format": "viref index"}')
    write("refexp.csv", "b,1,2,a man near a car\n")
    write("scores.csv", "video,expression,main,context,score\nb,a man,1,2,-3.5\n")
    write("dict.txt", "man\ncar\n")
    write("glove.txt", "the 0.4 0.2 -0.4 0.1 0.3 0.7\n")
    write("README.txt", ROWS)
    write("e.viratdata.events.txt", "1 4 30 10 39 10 5 5 9 9\n")
    write("videos.csv", "Video;FPS;Width;Height\nb.mp4;29,97;320;240\n")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert names(tmp_path) == ["a.v2", "b", "cam_1", "cam_2", "yard"]
    assert not caplog.text
    (recording,) = find_recordings(Source(tmp_path), ["b", "absent"])
    scene = recording.read()
    assert (scene.width, scene.height, scene.fps, scene.video) == (320, 240, 29.97, None)
    with pytest.raises(InputError, match="give --size WxH --fps N"):
        find_recordings(Source(tmp_path), ["yard"])[0].read()


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("bad.txt", ROWS + "3,1,6", None),
        ("bad.txt", "1,1\n" + ROWS, None),
        ("bad.txt", ROWS.encode("utf-16"), None),
        ("bad.txt", "garbage", ["bad"]),
        ("bad.viratdata.objects.txt", "", None),
        ("bad.xml", "<annotations><track", None),
        ("bad.csv", "frame,x,y,w,h\n1,5,5,9,9\n", None),
    ],
)
def test_a_damaged_track_file_is_not_passed_over(tmp_path, write, read, name, content, wanted):
    write(name, content)
    write("good.txt", ROWS)
    source = Source(tmp_path, fps=10, size=(96, 48))
    with pytest.raises(InputError, match="bad"):
        find_recordings(source, wanted)[0].read()
    assert len(find_recordings(source, ["good"])[0].read().tracks) == 1


@pytest.mark.parametrize(
    ("second", "video", "wanted"), [("one", False, None), ("two", True, None), ("two", False, "a")]
)
def test_two_track_files_of_one_video_are_refused(tmp_path, write, film, second, video, wanted):
    write("one/a.txt", ROWS)
    write(f"{second}/a.csv", ROWS)
    with pytest.raises(InputError, match="both hold tracks of a"):
        names(tmp_path, wanted, video=film.write(tmp_path / "a.mp4") if video else None)


def test_files_of_one_name_in_different_folders_are_different_videos(tmp_path, write, film):
    for day in ("mon", "tue", "wed"):
        write(f"tracks/{day}/a.txt", ROWS)
    videos = [film.write(tmp_path / f"videos/{day}/a.mp4") for day in ("mon", "wed")]
    found = find_recordings(Source(tmp_path / "tracks", tmp_path / "videos"))
    assert [(one.name, one.video) for one in found] == [("mon/a", videos[0]), ("tue/a", None), ("wed/a", videos[1])]


def test_videos_are_matched_by_name_unless_there_is_one_of_each(tmp_path, write, film, caplog):
    video = film.write(tmp_path / "videos" / "a.MP4")
    tracks, other = write("tracks/a.txt", ROWS), write("tracks/b.txt", ROWS)
    assert [found.video for found in find_recordings(Source(tracks.parent, video.parent))] == [video, None]
    assert "no video for 1 of the 2" in caplog.text
    assert [(found.name, found.video) for found in find_recordings(Source(other, video))] == [("b", video)]
    with pytest.raises(InputError, match=r"named like the tracks \(b\)"):
        names(tracks.parent, ["b"], video=video)


def test_a_bare_gt_file_answers_to_its_video_its_folder_and_its_own_name(tmp_path, write, film):
    tracks, video = write("yard/gt.txt", ROWS), film.write(tmp_path / "noon.mp4")
    assert (names(tracks), names(tracks, video=video)) == (["yard"], ["noon"])
    assert [names(tracks, [name], video=video) for name in ("yard", "gt", "other")] == [["yard"], ["gt"], []]


def test_a_trackers_results_take_their_rate_from_the_sequence_folder(tmp_path, write, read, film):
    write("train/seq/seqinfo.ini", "[Sequence]\nframeRate=14\nimWidth=96\nimHeight=48\n")
    (tmp_path / "train/seq/img1").mkdir()
    for number in (1, 2):
        Image.fromarray(film.picture(0)).save(tmp_path / f"train/seq/img1/{number:06}.jpg")
    assert read(write("results/seq.txt", ROWS), video=tmp_path / "train").fps == 14


def test_a_fingerprint_follows_content_and_options_but_not_place(tmp_path, write, film):
    def fingerprint(folder="one", **options):
        return find_recordings(Source(tmp_path / folder, **options), ["a"])[0].fingerprint()

    write("one/a.txt", ROWS)
    write("one/videos.csv", "a,96,48,10\n")
    video = film.write(tmp_path / "one" / "a.mp4")
    seen = [fingerprint(), fingerprint(video=video)]
    shutil.copytree(tmp_path / "one", tmp_path / "two", copy_function=shutil.copy)
    write("two/videos.csv", "a,96,48,10\nb,96,48,25\n")
    assert [fingerprint("two"), fingerprint("two", video=tmp_path / "two")] == seen

    seen += [fingerprint(label="car"), fingerprint(fps=12), fingerprint(first_frame=0), fingerprint(classes="coco")]
    seen.append(fingerprint(video=film.write(video, frames=31)))
    write("one/a.txt", ROWS.replace("61", "62"))
    seen.append(fingerprint())
    write("one/videos.csv", "a,96,48,11\n")
    seen.append(fingerprint())
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("video,width,height,fps\na,96,48,0\n", "m.csv:2: the frame rate"),
        ("a,96.5,48,10\n", "m.csv:1: width and height"),
        ("a,96,48,10\na,96,48,25\n", "m.csv:2: a has other values"),
        ("video,width,height\na,96,48\n", "columns video, width, height, fps"),
    ],
)
def test_faulty_metadata_is_refused(write, table, message):
    with pytest.raises(InputError, match=message):
        names(write("a.txt", ROWS), metadata=write("m.csv", table))


def test_flags_become_a_source():
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_source_options(parser.add_argument_group("footage"))
    given = parser.parse_args(["--tracks", "a.txt", "--fps", "25/2", "--size", "64X48", "--first-frame", "0"])
    assert source_from(given) == Source(Path("a.txt"), fps=12.5, size=(64, 48), first_frame=0)
    assert source_from(parser.parse_args([])) is None
    assert "--track-size WxH" in parser.format_help()
    assert source_from(parser.parse_args(["--video", "a.mp4", "--detector", "d"])) == Source(
        Path("a.mp4"), detector="d"
    )
    with pytest.raises(argparse.ArgumentError, match="such as 1920x1080"):
        parser.parse_args(["--size", "1080p"])


def test_reading_tracks_loads_no_heavy_library():
    code = "import sys, viref_jax.tracks.source; print({'av', 'PIL', 'jax'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_files_are_told_by_content_not_by_name(tmp_path, write):
    for name in (
        "license_plate_cam.csv",
        "readme_cam.csv",
        "M01_gt.txt",
        "M01_gt_ignore.txt",
        os.fsdecode(b"\xe9.txt"),
    ):
        write(name, ROWS)
    write("README_first.txt", f"Our data\nRows look like this:\n{ROWS}")
    write("detections.json", '{"images": [{"id": 1}], "annotations": []}')
    assert names(tmp_path) == ["M01_gt", "\\xe9", "license_plate_cam", "readme_cam"]


@pytest.mark.parametrize("place", ["", "results"])
@pytest.mark.parametrize("as_frames", [False, True])
def test_our_pictures_and_clips_are_no_footage(tmp_path, write, read, film, place, as_frames):
    footage = tmp_path / "footage"
    film.write(footage / place / "01-gate-7-3.mp4")
    pictures = [footage / place / "01-gate-7-3.png", footage / place / "02-gate-7_2.png"]
    for path in pictures + [footage / "1.png", footage / "2.png"] * as_frames:
        Image.fromarray(film.picture(0)).save(path)
    video = footage if as_frames else film.write(footage / "01-02-2024.mp4")
    assert read(write("gate.txt", ROWS), video=footage, fps=10).video == video


@pytest.mark.parametrize(
    ("options", "released"),
    [
        ({}, "7336100dd94f09b3297200f2c2b4ff21"),
        (
            {"fps": 10, "size": (96, 48), "label": "car", "classes": "coco", "first_frame": 1, "track_size": (48, 24)},
            "851552631dcc7247fbb74619544b9547",
        ),
    ],
)
def test_fingerprints_are_those_that_released_stores_hold(write, options, released):
    def fingerprint(**more):
        return find_recordings(Source(write("a.txt", ROWS), **options, **more))[0].fingerprint()

    assert fingerprint() == released
    assert len({released, fingerprint(frame_step=2), fingerprint(columns="frame,id,x,y,w,h")}) == 3


def test_stanford_drones_clips_are_named_by_their_folders(tmp_path, write, film):
    videos = {}
    for place in ("gates/video0", "quad/video0"):
        write(f"annotations/{place}/annotations.txt", '3 6 4 12 14 0 0 0 0 "Biker"\n')
        videos[place.replace("/", "_")] = film.write(tmp_path / f"videos/{place}/video.mov")
    assert {found.name: found.video for found in find_recordings(Source(tmp_path, tmp_path))} == videos
