"""Times `viref track` on an hour of 1080p video in which little happens, and measures its memory.

    python -m tools.benchmarks.quiet_hour PETS09/vtest.avi FOLDER [--minutes 60]

The video is made in FOLDER on the first run: PETS09's empty scene at 25 frames a second, with sensor noise and a
running clock, and ten seconds of its walking people in every ten minutes.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from viref_jax.video.frames import read_frames

SIZE, FPS = (1920, 1080), 25
CLIP_SECONDS, CLIPS_PER_EVENT = 10, 60


def encode(path: Path, pictures: Iterable[np.ndarray]) -> None:
    noise = np.random.default_rng(0).integers(-3, 4, (SIZE[1] + 64, SIZE[0], 1), np.int16)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast", "g": "50", "bf": "0"})
        stream.cctx.width, stream.cctx.height = SIZE
        for number, picture in enumerate(pictures):
            image = Image.fromarray((picture + noise[number * 7 % 64 :][: SIZE[1]]).clip(0, 255).astype(np.uint8))
            ImageDraw.Draw(image).text((40, 20), f"12:00:0{number // FPS}", "white", font_size=48)
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def make(pets: Path, path: Path, minutes: int) -> None:
    """Encodes a quiet clip and a busy one, and repeats their packets."""

    def frames(numbers: range) -> Iterator[np.ndarray]:
        for _, picture in read_frames(pets, numbers):
            yield np.asarray(Image.fromarray(picture[:432]).resize(SIZE))

    empty = np.median(list(frames(range(0, 795, 53))), axis=0).astype(np.uint8)
    walking = (picture for picture in frames(range(400, 400 + 5 * CLIP_SECONDS * 2, 2)) for _ in range(FPS // 5))
    clips = path.with_name("quiet.mp4"), path.with_name("busy.mp4")
    for clip, pictures in zip(clips, ([empty] * FPS * CLIP_SECONDS, walking), strict=True):
        if not clip.exists():
            encode(clip, pictures)
    with av.open(str(path), "w") as out, av.open(str(clips[0])) as template:
        stream = out.add_stream_from_template(template.streams.video[0])
        for number in range(minutes * 60 // CLIP_SECONDS):
            with av.open(str(clips[number % CLIPS_PER_EVENT == CLIPS_PER_EVENT // 2])) as clip:
                for packet in (packet for packet in clip.demux() if packet.size):
                    packet.pts = packet.dts = packet.pts + round(number * CLIP_SECONDS / packet.time_base)
                    packet.stream = stream
                    out.mux(packet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pets", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    video = options.folder / f"{options.minutes}-minutes.mp4"
    if not video.exists():
        make(options.pets, video, options.minutes)

    from huggingface_hub.constants import HF_HOME

    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", "viref_jax.main", "track", video, "--out", video.with_suffix(".csv")]
        start = time.perf_counter()
        subprocess.run(command, check=True, env=os.environ | {"XDG_CACHE_HOME": empty, "HF_HOME": HF_HOME})
        seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{seconds:.0f} s, {seconds / options.minutes / 60:.3f} of the video's length; "
        f"{usage.ru_utime + usage.ru_stime:.0f} CPU s; {usage.ru_maxrss / 1e6:.2f} GB at most"
    )


if __name__ == "__main__":
    main()
