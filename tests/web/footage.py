"""Rows of frame, id, left, top, width, height and class, for a picture of 320 x 180 at 10 frames a second."""

import csv

CAR_ID = "<b>&é"
FOLLOWING = "a person following another person"

# Person 1 follows person 2 to the right, past a parked car.
WALKERS = [
    row
    for n in range(30)
    for row in (
        (n, 1, 20 + 4 * n, 100, 16, 40, "person"),
        (n, 2, 70 + 4 * n, 100, 16, 40, "person"),
        (n, CAR_ID, 200, 20, 70, 36, "car"),
    )
]


def still(id_, box, label="person", frames=range(30)):
    return [(n, id_, *box, label) for n in frames]


def cars_in_turn(count):
    """Car n is there from second 3 n to 3 n + 1.9, in another place than the few before it."""
    boxes = ((10 + 75 * (n % 4), 10 + 40 * (n // 4 % 4), 60, 30) for n in range(count))
    return [row for n, box in enumerate(boxes) for row in still(n, box, "car", range(30 * n, 30 * n + 20))]


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("frame", "id", "x", "y", "w", "h", "class"), *rows])
    return path


# Whether the picture shows the frame of this number (see tests/film.py), with the box's left side at `left` of 96.
SHOWS_FRAME = """([number, left]) => {
  const [video, box] = [document.querySelector("video"), document.querySelector(".box")];
  if (!box || video.readyState < 2) return false;
  const canvas = new OffscreenCanvas(96, 48).getContext("2d");
  canvas.drawImage(video, 0, 0, 96, 48);
  const bits = [...Array(8).keys()].map((bit) => (canvas.getImageData(6 + 12 * bit, 12, 1, 1).data[1] > 127) << bit);
  return bits.reduce((a, b) => a + b) === number && Math.abs((96 * box.offsetLeft) / video.offsetWidth - left) < 0.3;
}"""


def add_film(site, film, file, rate, codec, step, frames=80):
    """The box's left side is at `step` times the frame's number, up to frame 145."""
    video = film.write(site.folder / file, frames=frames, rate=rate, codec=codec)
    site.add("gate", [(n, 1, step * min(n, 145), 10, 8, 20, "person") for n in range(frames)], video)
    return video
