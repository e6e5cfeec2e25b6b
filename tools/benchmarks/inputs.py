"""The small and the large input on which every command and call is timed. What exists already is not made again."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import viref_jax
from viref_jax.sample.dataset import write_dataset, write_demo
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.tracks.tracking.writing import write_tracks

FEATURE_FILES = 50_000  # of the large import
FILMED = "a person"  # is in both videos
ZONES = {"zones": {"yard": [[0.3, 0.3], [0.7, 0.3], [0.7, 0.9], [0.3, 0.9]]}}


class Sentences(NamedTuple):
    pair: str
    place: str
    look: str  # one that no shipped phrase covers


# The second run of anything has other words, so that no cache holds its answer.
SENTENCES = (
    Sentences("a person walking past a parked car", "a person entering the yard", "a person with a kite"),
    Sentences("a car passing a person", "a car leaving the yard", "a person with a trombone"),
)


class Input(NamedTuple):
    data: Path  # a data set, without videos
    tracks: Path  # of its most crowded video
    name: str  # of that video
    main: str  # one of its tracks
    video: Path
    video_tracks: Path
    zones: Path
    index: Path  # of the data set and the video, with looks and zones
    authors: Path


def small_input(authors: Path, folder: Path) -> Input:
    """A made-up data set of 36 scenes, and the demo's video."""
    if not (folder / "demo.mp4").exists():
        write_dataset(folder / "sample", train=24, test=6)
        write_demo(folder)
    return _input(folder / "sample", folder / "demo.mp4", authors, folder)


def large_input(data: Path, video: Path, authors: Path, folder: Path) -> Input:
    if not (tracks := folder / f"{video.stem}.csv").exists():
        write_tracks(tracks, find_recordings(Source(video))[0].read(), may_replace=False)
    if not (folder / "authors").exists():
        _repeat_videos(authors, folder / "authors")
    return _input(data, video, folder / "authors", folder)


def _input(data: Path, video: Path, authors: Path, folder: Path) -> Input:
    index, zones, video_tracks = folder / "index", folder / "zones.json", folder / f"{video.stem}.csv"
    zones.write_text(json.dumps(ZONES))
    viref = viref_jax.load()
    if not index.exists() or video.stem not in viref.sources.index(index).names:
        viref.index(data, index, zones=zones)
        viref.index(video_tracks, index, video=video, zones=zones)
    entries = [entry for entry in viref.sources.index(index).index.catalogue.entries if entry.facts.name != video.stem]
    crowded = max(entries, key=lambda entry: len(entry.ids))
    (tracks,) = data.rglob(f"{crowded.facts.name}.viratdata.objects.txt")
    return Input(data, tracks, crowded.facts.name, str(crowded.ids[0]), video, video_tracks, zones, index, authors)


def _repeat_videos(authors: Path, out: Path) -> None:
    shutil.copytree(authors, out)
    files, rates = list(out.glob("features/*/*__*")), (out / "features" / "video_fps")
    if not files:
        raise SystemExit(f"{authors}: no features in the authors' layout")
    copies = range(FEATURE_FILES // len(files))
    for file in files:
        for copy in copies:
            shutil.copyfile(file, file.with_name(f"{copy}-{file.name}"))
    lines = rates.read_text().splitlines()
    rates.write_text("\n".join([*lines, *(f"{copy}-{line}" for copy in copies for line in lines)]))
