"""Tone mapping from HDR and BT.2020 (ITU-R BT.2100) to the BT.709 pictures that the networks and screens expect.

FFmpeg's scaler can convert these too, but takes seconds to set up for each file that is opened.
"""

import functools

import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc
from jaxtyping import Float, UInt8
from PIL import Image, ImageFilter

Colours = Float[np.ndarray, "colour 3"]

_WHITE_NITS = 203  # diffuse white in HDR, by BT.2408
_HLG_PEAK_NITS = 1000
_GAMMA = 2.4  # BT.1886
_KNEE = 0.7  # light above this fraction of white is compressed
_TABLE_SIZE = 52  # a node at every fifth level
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def to_standard_range(
    picture: UInt8[np.ndarray, "height width 3"], transfer: int, primaries: int
) -> UInt8[np.ndarray, "height width 3"]:
    """`transfer` and `primaries` are the frame's tags. Ordinary video is returned as it is."""
    if is_standard_range(transfer, primaries):
        return picture
    return np.array(Image.fromarray(picture).filter(_lookup_table(transfer, primaries != ColorPrimaries.BT709)))


def is_standard_range(transfer: int, primaries: int) -> bool:
    return transfer not in (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084) and primaries != ColorPrimaries.BT2020


@functools.cache
def _lookup_table(transfer: int, wide: bool) -> ImageFilter.Color3DLUT:
    signal = np.indices([_TABLE_SIZE] * 3).reshape(3, -1).T[:, ::-1] / (_TABLE_SIZE - 1)  # red changes fastest
    to_nits = {ColorTrc.ARIB_STD_B67.value: _hlg_nits, ColorTrc.SMPTE2084.value: _pq_nits}.get(transfer)
    light = to_nits(signal) / _WHITE_NITS if to_nits else signal**_GAMMA
    if wide:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    light = _compress_highlights(light) if to_nits else np.minimum(light, 1)
    return ImageFilter.Color3DLUT(_TABLE_SIZE, (light ** (1 / _GAMMA)).astype(np.float32).ravel())


def _hlg_nits(signal: Colours) -> Colours:
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return _HLG_PEAK_NITS * scene * (scene @ _BT2020_LUMINANCE)[:, None] ** 0.2  # system gamma 1.2


def _pq_nits(signal: Colours) -> Colours:
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    power = signal ** (1 / m2)
    return 10_000 * (np.maximum(power - c1, 0) / (c2 - c3 * power)) ** (1 / m1)


def _compress_highlights(light: Colours) -> Colours:
    """Scales the three channels alike, since clipping each alone would turn bright red to orange."""
    peak = np.maximum(light.max(axis=1, keepdims=True), _KNEE)
    excess, room = peak - _KNEE, 1 - _KNEE
    return light * (_KNEE + room * excess / (excess + room)) / peak
