from fractions import Fraction

import av
import numpy as np


class Film:
    """Small videos whose frames show their own number, as a row of black and white bits."""

    @staticmethod
    def picture(number):
        picture = np.zeros((48, 96, 3), np.uint8)
        picture[:24] = np.repeat((number >> np.arange(8)) & 1, 12)[:, None] * 255
        picture[24:, :48, 0] = 255  # red at the bottom left
        return picture

    @staticmethod
    def number(picture):
        return int(((picture[12, 6::12, 1] > 127) << np.arange(8)).sum())

    def write(
        self,
        path,
        frames=30,
        rate=10,
        codec="libx264",
        milliseconds=None,
        rotation=0,
        aspect=None,
        options=None,
        **encoder,
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w", options=options) as container:
            stream = container.add_stream(codec, rate=rate, width=96, height=48, options={"g": "12", **encoder})
            stream.cctx.pix_fmt, stream.cctx.thread_count = "yuv420p", 1
            if milliseconds is not None:
                stream.cctx.time_base = Fraction(1, 1000)
            if aspect:
                stream.cctx.sample_aspect_ratio = Fraction(aspect)
            if rotation:
                stream.set_display_rotation(rotation)
            for number in range(frames):
                frame = av.VideoFrame.from_ndarray(self.picture(number), format="rgb24")
                frame.pts = number if milliseconds is None else int(milliseconds[number])
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path
