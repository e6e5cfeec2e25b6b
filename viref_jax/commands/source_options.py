"""The command-line flags that name footage. Importing this loads no reader, so that `--help` stays quick."""

import argparse
import dataclasses
import re
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viref_jax.errors import InputError

if TYPE_CHECKING:
    from viref_jax.tracks.source import Source


def add_source_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add(
        "--tracks",
        type=Path,
        metavar="FILE_OR_DIR",
        help="a tracker's output or annotations, or a folder of them: a CSV with a header, MOTChallenge, CVAT, Label "
        "Studio, Ultralytics, COCO-style video JSON or a common data set's format, which is recognised from the file",
    )
    add(
        "--video",
        type=Path,
        metavar="FILE_OR_DIR",
        help="a video, a folder of numbered frames, or a folder of either; without --tracks, its objects are detected "
        "and tracked first; with it, videos are named like their track files, and give looks, frame size and rate",
    )
    add(
        "--detector",
        metavar="MODEL",
        help="the DETR model that finds objects in a video without --tracks, by Hugging Face name or folder (default: "
        "facebook/detr-resnet-50, a download of 167 MB)",
    )
    add(
        "--join",
        action="store_true",
        default=None,
        help="join those of --tracks that are one object, by place and, with --video, by colour",
    )
    add(
        "--metadata",
        type=Path,
        metavar="CSV",
        help="a table of video,width,height,fps for tracks without video (default: videos.csv in the tracks folder)",
    )
    add("--fps", type=_rate, metavar="N", help="frames a second, such as 25 or 30000/1001, where no video tells it")
    add("--size", type=_size, metavar="WxH", help="the frame size, such as 1920x1080, where no video tells it")
    add("--label", metavar="CLASS", help="the class of tracks whose file gives none, such as person or car")
    add(
        "--classes",
        metavar="coco|mot|visdrone|FILE",
        help="what class numbers in the tracks mean: COCO's 80, MOT17's, VisDrone's, or a file of names, from 0",
    )
    add(
        "--first-frame",
        type=int,
        metavar="N",
        help="the tracks' number for the video's first frame (default: 0 or 1, as the format has it)",
    )
    add(
        "--frame-step",
        type=int,
        metavar="N",
        help="only one frame in N was tracked, and the tracks number those 1, 2, 3 (as with Ultralytics' vid_stride)",
    )
    add(
        "--columns",
        metavar="NAMES",
        help="the columns of a table of tracks, in order, such as id,frame,x1,y1,x2,y2,_,label; _ skips a column",
    )
    add(
        "--track-size",
        type=_size,
        metavar="WxH",
        help="the resolution that the tracker saw, if it is not the video's; the boxes are scaled to fit",
    )


def source_from(namespace: argparse.Namespace) -> "Source | None":
    from viref_jax.backbones.detector import DEFAULT
    from viref_jax.tracks.source import Source

    values: dict[str, Any] = {field.name: getattr(namespace, field.name, None) for field in dataclasses.fields(Source)}
    if values["tracks"] is not None:
        if values["detector"] is not None:
            raise InputError("--detector is for a video without tracks; leave out either it or --tracks")
        return Source(**values)
    if values["video"] is not None:
        values.update(tracks=values["video"], video=None, detector=values["detector"] or DEFAULT)
        return Source(**values)
    if given := [name for name, value in values.items() if value is not None]:
        raise InputError(f"--{given[0].replace('_', '-')} needs --tracks or --video")
    return None


def _size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*([0-9]+)\s*[xX\u00d7*,:]\s*([0-9]+)\s*", text):
        return int(match[1]), int(match[2])
    raise argparse.ArgumentTypeError(f"expected width and height such as 1920x1080, not {text!r}")


def _rate(text: str) -> float:
    try:
        return float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"expected a number such as 29.97 or 30000/1001, not {text!r}") from None
