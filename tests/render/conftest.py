from fractions import Fraction

import av
import numpy as np
import pytest

from viref_jax.render.moments import Moment
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.video.frames import probe


@pytest.fixture
def moment_of(tmp_path):
    """Makes a moment of frames at these times, on which a white square moves right at 30 pixels a second.

    The square is the main object. The context object stands at (200, 20) to (230, 50), and is not painted.
    A black post hides the columns of `post`.
    """

    def make(seconds, start, end, video=True, post=(0, 0)):
        lefts = np.rint(20 + 30 * seconds).astype(int)
        path = tmp_path / "square.mkv"
        with av.open(path, "w") as container:
            stream = container.add_stream("ffv1", rate=25, width=320, height=180, time_base=Fraction(1, 1000))
            for time, left in zip(seconds, lefts, strict=True):
                pixels = np.zeros((180, 320, 3), np.uint8)
                pixels[100:120, left : left + 20] = 255
                pixels[:, slice(*post)] = 0
                frame = av.VideoFrame.from_ndarray(pixels)
                frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        frames, info = np.arange(len(seconds)), probe(path)
        square = Track(1, "person", frames, np.array([(left, 100, left + 20, 120) for left in lefts], float))
        other = Track(2, "car", frames, np.tile([200.0, 20, 230, 50], (len(frames), 1)))
        scene = Scene("square", 320, 180, info.fps, (square, other), path, info.timestamps)
        return Moment(Trajectories.of(scene), path if video else None, (0, 1), start, end)

    return make
