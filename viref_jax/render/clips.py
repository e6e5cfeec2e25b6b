"""A moment as a short H.264 video, which every browser plays."""

import io
import math
from fractions import Fraction

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from viref_jax.render.drawing import film
from viref_jax.render.moments import Moment

_LONGEST_SIDE = 960
_RATES = (10, 30)  # the fewest and the most pictures a second


def clip(moment: Moment) -> bytes:
    """An MP4 file whose time 0 is the moment's start."""
    fps = moment.trajectories.videos[0].fps if moment.video else 20.0
    rate = Fraction(max(fps / math.ceil(fps / _RATES[1]), _RATES[0])).limit_denominator(1001)
    file, reformatter = io.BytesIO(), VideoReformatter()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=rate, options={"preset": "superfast", "crf": "25"})
        # Players guess the colours of an untagged video from its size.
        codec = stream.codec_context
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        for number, image in enumerate(film(moment, float(rate), _LONGEST_SIDE)):
            if number == 0:
                codec.width, codec.height, codec.pix_fmt = *image.size, "yuv420p"
            rgb = av.VideoFrame.from_image(image)
            yuv = reformatter.reformat(
                rgb, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(yuv))
        container.mux(stream.encode())
    return file.getvalue()
