"""Films PETS09 again through a window that pans and zooms, or shakes, and compares the matches with the still camera's.

python -m tools.accuracy.moving_camera DATA/pets09
"""

import argparse
import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from PIL import Image

from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.relations.detection import find_events
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import POSITIONS
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.video.frames import probe, read_frames

# These speak of the picture's frame, or of who else is in it, so a window rightly changes them.
OF_THE_PICTURE = ("on the left", "on the right", "in the middle", "arriving", "leaving", "alone")
CONTEXT_SECONDS = 1.0  # before and after a match, for which its objects must also be in the window

Windows = Callable[[np.ndarray], np.ndarray]  # from seconds to left, top and width, as shares of the full picture


def stays(seconds: np.ndarray) -> np.ndarray:
    """The control: what a window costs by itself, with boxes cut and fewer of them to fit the ground to."""
    return np.outer([0.14, 0.14, 0.72], np.ones_like(seconds))


def pans_and_zooms(seconds: np.ndarray) -> np.ndarray:
    width = 0.72 + 0.13 * np.cos(seconds / 2.7)
    return np.stack(
        [(1 - width) * (1 + np.sin(seconds / 1.3)) / 2, (1 - width) * (0.5 + 0.3 * np.sin(seconds / 2)), width]
    )


def shakes(seconds: np.ndarray) -> np.ndarray:
    jolts = np.random.default_rng(0).normal(0, 0.012, (2, len(seconds))).clip(-0.04, 0.04)
    return np.stack([*(0.04 + jolts), np.full(len(seconds), 0.92)])


def refilmed(scene: Scene, windows: Windows, path: Path) -> Scene:
    """Boxes are cut at the window's edge, and left out where less than half is inside."""
    size, frames = np.array([scene.width, scene.height]), np.arange(probe(scene.video).frames)
    *corner, width = windows(frames / scene.fps)
    corners = np.stack(corner, axis=1) * size
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", round(scene.fps), {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = scene.width, scene.height
        for n, picture in read_frames(scene.video, frames):
            window = np.r_[corners[n], np.minimum(corners[n] + width[n] * size, size)]
            view = Image.fromarray(picture).resize(tuple(size), Image.Resampling.BILINEAR, tuple(window))
            container.mux(stream.encode(av.VideoFrame.from_image(view)))
        container.mux(stream.encode())
    tracks = []
    for track in scene.tracks:
        whole = (track.boxes - np.tile(corners[track.frames], 2)) / width[track.frames, None]
        boxes = whole.clip(0, np.tile(size, 2))
        seen = (boxes[:, 2:] - boxes[:, :2] > (whole[:, 2:] - whole[:, :2]) / 2).all(axis=1)
        if seen.any():
            tracks.append(Track(track.id, track.label, track.frames[seen], boxes[seen].astype(np.float32)))
    return dataclasses.replace(scene, tracks=tuple(tracks), video=path)


def _by_id(events: Events, scene: Scene) -> Events:
    events = events.take(~np.isin(events.relation, [POSITIONS[name] for name in OF_THE_PICTURE]))
    return events._replace(tracks=np.array([*(track.id for track in scene.tracks), -1])[events.tracks])


def _without_correction(scene: Scene) -> Events:
    return _by_id(find_events(Ground.of(Trajectories.of(scene))), scene)


def _matches(events: Events) -> Events:
    return events.take(events.confidence >= HOLDS)


def _are_among(events: Events, others: Events) -> np.ndarray:
    """Whether another has the same relation and objects, at some of the same time."""
    same = (events.relation[:, None] == others.relation) & (events.tracks[:, None] == others.tracks).all(axis=2)
    return (same & (events.start[:, None] <= others.end) & (events.end[:, None] >= others.start)).any(axis=1)


def _are_in_window(events: Events, scene: Scene, moved: Scene) -> np.ndarray:
    """Whether the window shows the objects whenever the still camera does, during the event and just around it."""
    shown = {track.id: track.frames for track in moved.tracks}
    missed = {one.id: np.setdiff1d(one.frames, shown.get(one.id, [])) / scene.fps for one in scene.tracks}
    return np.array(
        [
            not any(
                (abs(missed[id_] - (start + end) / 2) <= (end - start) / 2 + CONTEXT_SECONDS).any()
                for id_ in ids[ids >= 0]
            )
            for ids, start, end in zip(events.tracks, events.start, events.end, strict=True)
        ]
    )


def compare(scene: Scene, moved: Scene) -> dict[str, tuple[np.ndarray, Events, Events]]:
    """For each way to search the window: which of the still camera's matches it keeps, all its matches, and the false.

    A match is false if the still camera has no such event, not even as a near miss.
    """
    still = _without_correction(scene)
    wanted = _matches(still).take(_are_in_window(_matches(still), scene, moved))
    ways = {
        "motion taken out": _by_id(Catalogue.of(read_footage(None, moved, None)).events, moved),
        "motion left in": _without_correction(moved),
    }
    results = {}
    for way, events in ways.items():
        found = _matches(events)
        kept = _are_among(wanted, found)
        results[way] = kept, found, found.take(~_are_among(found, still))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pets", type=Path, help="the folder with vtest.avi and gt.txt")
    pets = parser.parse_args().pets
    scene = find_recordings(Source(pets / "gt.txt", video=pets / "vtest.avi"))[0].read()
    print("| Window | Searched with | Matches kept | False matches |\n|---|---|---|---|")
    for windows in (stays, pans_and_zooms, shakes):
        with tempfile.TemporaryDirectory() as folder:
            results = compare(scene, refilmed(scene, windows, Path(folder, "window.mp4")))
        for way, (kept, found, false) in results.items():
            shares = f"{kept.sum()} of {len(kept)} ({kept.mean():.1%}) | {len(false.start)} of {len(found.start)}"
            print(f"| {windows.__name__.replace('_', ' ')} | {way} | {shares} |")


if __name__ == "__main__":
    main()
