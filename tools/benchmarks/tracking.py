"""Times tracking against DETR in `transformers` on every frame with ByteTrack, and scores both on PETS09.

    pip install trackers
    python -m tools.benchmarks.tracking PETS09 [--stretch FRAMES [--keep FILE.npy]]

Our time counts loading the weights, decoding, detection and tracking, with nothing cached but compiled code. The
baseline's leaves out loading. With --stretch it is timed on the first frames only; for its IDF1, our detector, which
gives the same boxes within rounding, then does every frame, and --keep saves those for the next run.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np

from tools.accuracy.tracking import score_people, true_tracks
from viref_jax.backbones import detector
from viref_jax.runtime.settings import configure_process
from viref_jax.tracks.scene import Track
from viref_jax.tracks.tracking.pipeline import track_video
from viref_jax.video.frames import VideoInfo, probe, read_frames

PERSON = 1  # among COCO's classes


def timed[T](run: Callable[[], T]) -> tuple[T, np.ndarray]:
    """The result, and the seconds on the clock and of the CPUs."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = run()
    return result, np.array([time.perf_counter(), time.process_time()]) - start


def people(detect: Callable[[np.ndarray], detector.Candidates], video: Path, frames: int) -> np.ndarray:
    """Each frame's boxes as fractions, with the probability of a person as a fifth column."""
    found = (detect(picture[None]) for _, picture in read_frames(video, range(frames)))
    return np.array([np.c_[one.boxes[0], one.probabilities[0, :, PERSON]] for one in found])


def bytetrack(detections: np.ndarray, info: VideoInfo) -> list[Track]:
    import supervision
    from trackers import ByteTrackTracker

    tracker, rows = ByteTrackTracker(frame_rate=info.fps), defaultdict(list)
    for frame, found in enumerate(detections):
        found = found[found[:, 4] > 0.5]
        boxes = found[:, :4] * np.tile([info.width, info.height], 2)
        tracked = tracker.update(supervision.Detections(boxes, confidence=found[:, 4]))
        for id_, box in zip(tracked.tracker_id, tracked.xyxy, strict=True):
            rows[int(id_)].append([frame, *box])
    tables = {id_: np.array(its) for id_, its in rows.items() if id_ >= 0}
    return [Track(id_, "person", table[:, 0].astype(int), table[:, 1:]) for id_, table in tables.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pets", type=Path)
    parser.add_argument("--stretch", type=int, metavar="FRAMES")
    parser.add_argument("--keep", type=Path, metavar="FILE.npy")
    options = parser.parse_args()
    configure_process()
    from tools.benchmarks import detr_reference

    video, truth = options.pets / "vtest.avi", true_tracks(options.pets)
    info, reference = probe(video), detr_reference.published()
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, XDG_CACHE_HOME=empty):
        scene, ours = timed(lambda: track_video(video, video.stem))
    print(f"viref     {ours[0]:6.1f} s {ours[1]:6.1f} CPU s  IDF1 {score_people(truth, scene.tracks).idf1:.3f}")

    frames = options.stretch or info.frames
    people(lambda images: detr_reference.detect(reference, images), video, 1)  # warms it up
    found, theirs = timed(lambda: people(lambda images: detr_reference.detect(reference, images), video, frames))
    if frames < info.frames:
        kept = options.keep and options.keep.exists()
        found = np.load(options.keep) if kept else people(detector.load().detect, video, info.frames)
        if options.keep:
            np.save(options.keep, found)
    tracks, linking = timed(lambda: bytetrack(found, info))
    theirs = theirs * info.frames / frames + linking
    print(f"baseline  {theirs[0]:6.1f} s {theirs[1]:6.1f} CPU s  IDF1 {score_people(truth, tracks).idf1:.3f}")
    print("{:.1f} times as fast, and {:.1f} times by CPU time".format(*theirs / ours))


if __name__ == "__main__":
    main()
