"""Times the Python calls and the web requests. Each is made twice, with other arguments, so that no cache answers."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import numpy as np

import viref_jax
from tools.benchmarks.inputs import FILMED, SENTENCES, ZONES, Input
from tools.benchmarks.load_server import serving, upload, upload_state
from viref_jax.tracks.source import Source, find_recordings

Row = dict[str, float]
Calls = dict[str, Callable[[int], object]]  # each gets 0 or 1, for its first or second turn


def time_calls(calls: Calls) -> Iterator[tuple[str, Row]]:
    for name, call in calls.items():
        row = {}
        for turn, key in enumerate(("first_s", "again_s")):
            start = time.perf_counter()
            call(turn)
            row[key] = time.perf_counter() - start
        yield name, row


def time_python(given: Input) -> Iterator[tuple[str, Row]]:
    viref, metadata, pair = viref_jax.load(), given.data / "videos.csv", [one.pair for one in SENTENCES]
    scene = find_recordings(Source(given.tracks, metadata=metadata))[0].read()
    rows = np.vstack([np.c_[one.frames, [n] * len(one.frames), one.boxes] for n, one in enumerate(scene.tracks)])
    rows[:, 4:] -= rows[:, 2:4]  # width and height
    labels = {number: track.label for number, track in enumerate(scene.tracks)}
    facts = {"fps": scene.fps, "size": (scene.width, scene.height), "label": labels}
    ids = [track.id for track in scene.tracks]
    with tempfile.TemporaryDirectory() as scratch:
        index = shutil.copytree(given.index, Path(scratch, "index"))
        one = {"tracks": index, "name": given.name}
        yield from time_calls(
            {
                "search(tracks)": lambda turn: viref.search(pair[turn], given.tracks, metadata=metadata),
                "search(rows)": lambda turn: viref.search(pair[turn], rows, **facts),
                "search(index)": lambda turn: viref.search(pair[turn], index),
                "search(index, all)": lambda turn: viref.search(pair[turn], index, all=True),
                "search(index, name, start, end)": lambda turn: viref.search(pair[turn], **one, start=2, end=60),
                "search(index), a zone": lambda turn: viref.search(SENTENCES[turn].place, index),
                "search(index), a new look": lambda turn: viref.search(SENTENCES[turn].look, index),
                "describe(tracks)": lambda turn: viref.describe(given.tracks, ids[turn], metadata=metadata),
                "describe(index)": lambda turn: viref.describe(main=ids[turn], **one),
                "objects(index)": lambda _: viref.objects(**one),
                "actions(index)": lambda turn: viref.actions(main=ids[turn], **one),
                "score(index)": lambda turn: viref.score(pair[turn], main=ids[0], context=ids[1], **one),
                "annotate(index)": lambda turn: viref.annotate(index, [given.name], started=f"2024-05-1{turn}T08:30"),
                "index(tracks), adding one": lambda turn: viref.index(
                    shutil.copy(given.tracks, Path(scratch, f"new{turn}.viratdata.objects.txt")),
                    index,
                    fps=scene.fps,
                    size=(scene.width, scene.height),
                ),
            }
        )


def time_web(given: Input) -> Iterator[tuple[str, Row]]:
    start = time.perf_counter()
    with serving(given.index) as (_, client):
        yield "serve, until it listens", {"first_s": time.perf_counter() - start}
        yield from time_calls(_requests(given, client))


def _requests(given: Input, client: httpx.Client) -> Calls:
    filmed, crowded = given.video.stem, given.name
    objects = {video: viref_jax.load().objects(given.index, name=video) for video in (filmed, crowded)}

    def get(route: str, **parameters: object) -> None:
        client.get(f"api/{route}", params=parameters).raise_for_status()

    def moment(video: str, turn: int) -> dict[str, object]:
        """Five seconds of an object."""
        one = objects[video][-turn]
        return {"video": video, "main": one.id, "start": max(one.start_s, 0), "end": max(one.start_s, 0) + 5}

    def put_zones(turn: int) -> None:
        zones = {"zones": {f"lawn {turn}": ZONES["zones"]["yard"]}}
        origin = {"Origin": str(client.base_url).rstrip("/")}
        client.put("api/zones", params={"video": crowded}, json=zones, headers=origin).raise_for_status()

    def add_video(_: int) -> None:
        upload(client, given.video, given.video_tracks)
        while (state := upload_state(client)) != "done":
            if state not in ("waiting", "working"):
                raise SystemExit(state)
            time.sleep(0.05)

    return {
        "GET videos": lambda _: get("videos"),
        "GET video": lambda turn: get("video", video=(filmed, crowded)[turn]),
        "GET search": lambda turn: get("search", q=SENTENCES[turn].pair, top=24, all=1),
        "GET search, page 20": lambda turn: get("search", q=SENTENCES[turn].pair, top=24, all=1, offset=456),
        "GET search, a new look": lambda turn: get("search", q=SENTENCES[turn].look),
        "GET csv": lambda turn: get("csv", q=SENTENCES[turn].pair),
        "GET describe": lambda turn: get("describe", video=crowded, main=objects[crowded][turn].id),
        "GET actions": lambda turn: get("actions", video=crowded, main=objects[crowded][turn].id),
        "GET tracks": lambda turn: get("tracks", **moment(crowded, turn)),
        "GET poster": lambda turn: get("poster", video=(crowded, filmed)[turn]),
        "GET thumbnail": lambda turn: get("thumbnail", **moment(filmed, turn)),
        "GET thumbnail, tracks alone": lambda turn: get("thumbnail", **moment(crowded, turn)),
        "GET segment": lambda turn: get("segment", video=filmed, number=5 * turn),
        "GET clip, 5 s": lambda turn: get("clip", **moment(filmed, turn)),
        "GET clip, 5 s of tracks alone": lambda turn: get("clip", **moment(crowded, turn)),
        "PUT zones": put_zones,
        "POST uploads with tracks, until indexed": add_video,
        "GET clips, 3": lambda turn: get("clips", q=FILMED, video=f"{filmed} ({turn + 2})", top=3),  # of the uploads
    }
