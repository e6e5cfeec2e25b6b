"""Track files of made-up crowds, for timing: people and cars on straight courses, seen from above at an angle."""

from pathlib import Path

import numpy as np

FPS, SIZE = 5, (1920, 1080)

_SHAPES = {"person": (0.6, 1.7, 1.3), "car": (4.2, 1.9, 6.0)}  # width and height in metres, and speed


def write_crowd(path: Path, in_view: int, seconds: float, stay: float, seed: int = 0) -> None:
    """About `in_view` objects at any time, each for `stay` seconds. One in five is a car, and one in five rests."""
    rng, count, length = np.random.default_rng(seed), round(in_view * seconds / stay), round(stay * FPS)
    is_car = rng.random(count) < 0.2
    width, height, speed = np.array([_SHAPES["car" if car else "person"] for car in is_car]).T[..., None]
    heading = rng.choice([0, np.pi, 0.5, np.pi + 0.5], (count, 1)) + rng.normal(0, 0.1, (count, 1))
    velocity = speed * rng.normal(1, 0.12, (count, 1)) * (rng.random((count, 1)) > 0.2) * np.exp(1j * heading)
    middle = rng.uniform(-30, 30, (count, 1)) + 1j * rng.uniform(35, 80, (count, 1))
    place = middle + velocity * (np.arange(length) / FPS - stay / 2)[None]
    scale = 1500 / np.maximum(place.imag, 10)  # pixels a metre, for a camera 20 m up
    left, top = SIZE[0] / 2 + scale * (place.real - width / 2), scale * (20 - height) - 200
    frames = rng.integers(0, round((seconds - stay) * FPS) + 1, (count, 1)) + np.arange(length)[None]
    columns = frames, np.arange(count)[:, None], left, top, scale * width, scale * height, 2 * is_car[:, None]
    rows = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 7)
    rows[:, 2:6] += rng.normal(0, 0.4, (len(rows), 4))
    inside = (rows[:, 2:4] > 0).all(axis=1) & (rows[:, 2:4] + rows[:, 4:6] < np.array([SIZE])).all(axis=1)
    np.savetxt(path, rows[inside], "%d,%d,%.1f,%.1f,%.1f,%.1f,%d", header="frame_index,id,x,y,w,h,class", comments="")
