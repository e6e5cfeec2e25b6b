"""Turns the authors' feature folder, which has one pickle per vector, into a store."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from etils import epath
from jaxtyping import Float32
from tqdm import tqdm

from viref_jax.authors.pickles import read_vector
from viref_jax.errors import InputError
from viref_jax.features.shards import Entry, Record, Series, Writer
from viref_jax.features.store import CLIP_TABLES, IMAGE_TABLES, MANIFEST, PAIR_TABLES, SHARDS, Store, write_root
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import sample_period

AUTHORS_BACKBONES = dict.fromkeys(IMAGE_TABLES, "authors' Keras VGG16") | dict.fromkeys(
    CLIP_TABLES, "authors' Keras C3D"
)

# By table: their folder, and what the numbers after "VIDEO__" in its file names mean.
_FOLDERS = {
    "crop": ("object_sampled", "FRAME_ID"),
    "mask": ("object_mask", "FRAME_ID"),
    "frame": ("scene", "FRAME"),
    "crop_mean": ("object", "ID"),
    "clip": ("object_blackened", "ID"),
    "pair_clip": ("pair_blackened", "ID_ID"),
    "pair_frame": ("pair", "ID_ID"),
}

Listing = dict[str, list[tuple[int, ...]]]  # one video's files: by table, the numbers in each name


def import_features(authors_dir: Path, out: epath.PathLike) -> None:
    """Makes `out` a store of the features in `authors_dir/features`, one track's series in memory at a time."""
    folder, out = Path(authors_dir) / "features", epath.Path(out)
    for name in ("video_fps", "black_frame"):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name}: no such file; give the folder that holds the authors' `features`")
    if (out / MANIFEST).exists() and not Store(out).imported:
        raise InputError(f"{out}: this store holds features prepared from footage; import into another folder")
    rates, listings = _read_rates(folder / "video_fps"), _list_files(folder)
    if not listings:
        raise InputError(f"{folder}: no features in {', '.join(name for name, _ in _FOLDERS.values())}")
    if unrated := listings.keys() - rates.keys():
        raise InputError(f"{folder / 'video_fps'}: no line for {min(unrated)}; add one as `VIDEO FPS`")

    blank = read_vector(folder / "black_frame")
    present = {"blank"}.union(*listings.values())
    backbones = {table: identity for table, identity in AUTHORS_BACKBONES.items() if table in present}
    write_root(out, backbones, imported=True)
    writer = Writer(out / SHARDS)
    for name in tqdm(sorted(listings), "Importing", unit="video"):
        video = _Video(folder, name, rates[name], listings[name], blank)
        writer.write(video.entry(), video.records())


class _Video:
    def __init__(self, folder: Path, name: str, fps: float, files: Listing, blank: Float32[np.ndarray, " width"]):
        self.folder, self.name, self.fps, self.files, self.blank = folder, name, fps, files, blank
        self.ids = sorted(
            {
                number
                for table, listed in files.items()
                for numbers in listed
                for meaning, number in zip(_FOLDERS[table][1].split("_"), numbers, strict=True)
                if meaning == "ID"
            }
        )
        self.positions = {id_: position for position, id_ in enumerate(self.ids)}

    def entry(self) -> Entry:
        samples = {owner: sorted(files) for owner, files in self._by_owner("crop").items()}
        spans = np.array([[found[0], found[-1]] for found in (samples.get(n, [0]) for n in range(len(self.ids)))])
        return Entry(
            self.name,
            width=0,
            height=0,
            fps=self.fps,
            ids=list(self.ids),
            labels=[CLASSES.index("unknown")] * len(self.ids),
            spans=(spans * sample_period(self.fps)).tolist(),
            backbones={table: AUTHORS_BACKBONES[table] for table in ("blank", *self.files)},
        )

    def records(self) -> Iterator[Record]:
        yield Record("blank", 0, Series(np.zeros(1, np.int64), self.blank[None]))
        for table in self.files:
            width = len(self.blank) if table in IMAGE_TABLES else None
            for owner, paths in self._by_owner(table).items():
                index, vectors = sorted(paths), []
                for path in (paths[n] for n in index):
                    vectors.append(read_vector(path))
                    width = width or len(vectors[-1])
                    if len(vectors[-1]) != width:
                        raise InputError(f"{path}: {len(vectors[-1])} values, but others of its kind have {width}")
                yield Record(table, owner, Series(np.array(index), np.stack(vectors)))

    def _by_owner(self, table: str) -> dict[int, dict[int, Path]]:
        """The table's files by owner and index."""
        subfolder, meaning = _FOLDERS[table]
        step = max(int(self.fps), 1)
        owners: dict[int, dict[int, Path]] = defaultdict(dict)
        for numbers in self.files.get(table, []):
            path = self.folder / subfolder / f"{self.name}__{'_'.join(map(str, numbers))}"
            if meaning.startswith("FRAME") and numbers[0] % step:
                raise InputError(
                    f"{path}: frame {numbers[0]} is not a sampled frame at the {self.fps} fps that video_fps gives"
                )
            if table in PAIR_TABLES:
                owner, index = sorted(self.positions[id_] for id_ in numbers)
            else:
                owner = self.positions[numbers[-1]] if meaning.endswith("ID") else 0
                index = numbers[0] // step if meaning.startswith("FRAME") else 0
            owners[owner][index] = path
        return owners


def _read_rates(path: Path) -> dict[str, float]:
    rates = {}
    for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
        found = re.fullmatch(r"(.+?)\s+(\d+\.?\d*)", line.strip())
        if found and 0 < float(found[2]) < math.inf:
            rates[found[1]] = float(found[2])
        elif line.strip():
            raise InputError(f"{path}:{number}: expected `VIDEO FPS`, with a positive rate")
    return rates


def _list_files(folder: Path) -> dict[str, Listing]:
    listings: dict[str, Listing] = defaultdict(lambda: defaultdict(list))
    for table, (subfolder, meaning) in _FOLDERS.items():
        if not (folder / subfolder).is_dir():
            continue
        pattern = re.compile("(.+)__" + re.sub("[A-Z]+", "(0|[1-9][0-9]*)", meaning))
        with os.scandir(folder / subfolder) as files:
            for file in files:
                if file.name.startswith("."):
                    continue
                if not (found := pattern.fullmatch(file.name)):
                    raise InputError(f"{file.path}: expected a name like VIDEO__{meaning}; move this file away")
                video, *numbers = found.groups()
                listings[video][table].append(tuple(map(int, numbers)))
    return listings
