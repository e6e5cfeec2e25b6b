from fractions import Fraction

import av
import numpy as np
import pytest

from viref_jax.tracks.source import Source, find_recordings
from viref_jax.video.frames import probe, read_frames


@pytest.mark.parametrize("suffix", ["h265", "hevc", "265"])
def test_a_raw_stream_without_a_rate_is_found_and_takes_the_given_one(film, tmp_path, suffix):
    encoder = {"codec": "libx265", "x265-params": "vui-timing-info=0:log-level=none:pools=none"}
    path = film.write(tmp_path / "videos" / "gate.hevc", frames=6, **encoder)
    assert probe(path.rename(path.with_suffix(f".{suffix}")))[2:4] == (None, 6)
    (tmp_path / "gate.csv").write_text("frame,id,x,y,w,h\n0,1,60,20,20,20\n")
    (recording,) = find_recordings(Source(tmp_path / "gate.csv", video=path.parent, fps=7))
    assert recording.read().fps == 7


@pytest.mark.parametrize("starts", [(100, 0), (20, 0), (0, 0), (0, 1), (0, 3600), (50, 0, 500)])
def test_joined_recordings_follow_one_another(film, tmp_path, starts):
    path = tmp_path / "joined.ts"
    with path.open("wb") as file:
        for part, start in enumerate(starts):
            with av.open(file, "w", format="mpegts") as container:
                stream = container.add_stream("libx264", rate=10, width=96, height=48, options={"g": "12", "bf": "2"})
                for number in range(30):
                    frame = av.VideoFrame.from_ndarray(film.picture(30 * part + number), format="rgb24")
                    frame.pts = 10 * start + number
                    container.mux(stream.encode(frame))
                container.mux(stream.encode())
    count = 30 * len(starts)
    assert probe(path)[2:5] == (10, count, None)
    for numbers in (range(count), [29], [30], [3, count - 2]):
        assert [film.number(picture) for _, picture in read_frames(path, numbers)] == list(numbers)


def test_a_short_pause_in_a_recording_keeps_its_length(film, tmp_path):
    times = np.r_[0:1000:100, 5000:6000:100]
    path = film.write(tmp_path / "paused.ts", frames=20, milliseconds=times, bf="0")
    np.testing.assert_allclose(probe(path).timestamps, times / 1000, atol=1e-3)


def golomb(number):
    return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)


def aligned(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def h264_picture(number, field):
    """16x32 and grey, in uncompressed macroblocks. No encoder in FFmpeg writes fields, so this follows H.264 7.3."""
    refresh = field != "bottom"
    header = "1" + golomb(7) + "1" + "0000" + {None: "0", "top": "10", "bottom": "11"}[field]
    header += (golomb(number % 2) + "00" if refresh else "0") + "1"
    samples = bytes([16 + 6 * number] * 256 + [128] * 128)
    body = aligned(header + golomb(25)) + samples + (b"" if field else aligned(golomb(25)) + samples) + b"\x80"
    if not refresh:
        return b"\0\0\0\1\x61" + body
    sequence = b"\x4d\0\x1e" + aligned("11" + golomb(2) + golomb(1) + "0" + "11" + "001" + "00" + "1")
    picture = aligned("11" + "00" + "111" + "000" + "111" + "000" + "1")
    return b"\0\0\0\1\x67" + sequence + b"\0\0\0\1\x68" + picture + b"\0\0\0\1\x65" + body


@pytest.mark.parametrize("suffix", ["mp4", "ts", "h264"])
@pytest.mark.parametrize("whole_frames", [(), (3, 4, 17)])
def test_two_fields_are_one_frame(tmp_path, suffix, whole_frames):
    pictures = [(n, field) for n in range(30) for field in ([None] if n in whole_frames else ["top", "bottom"])]
    raw, path = tmp_path / "fields.h264", tmp_path / f"fields.{suffix}"
    raw.write_bytes(b"".join(h264_picture(*picture) for picture in pictures))
    if path != raw:
        with av.open(raw) as source, av.open(path, "w") as container:
            stream = container.add_stream_from_template(source.streams.video[0])
            for (number, field), packet in zip(pictures, source.demux(), strict=False):
                packet.stream, packet.time_base, packet.duration = stream, Fraction(1, 20), 1 if field else 2
                packet.pts = packet.dts = 2 * number + (field == "bottom")
                container.mux(packet)
    assert probe(path)[2:5] == (None if path == raw else pytest.approx(10), 30, None)
    for numbers in (range(30), [20], [29]):
        shown = [round(picture.mean() * 219 / 255 / 6) for _, picture in read_frames(path, numbers)]
        assert shown == list(numbers)
