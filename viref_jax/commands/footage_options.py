"""The options by which `search`, `describe` and `index` name their footage, and the table that they print."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viref_jax.commands.shared import add_json_option, add_model_option
from viref_jax.commands.source_options import add_source_options, source_from
from viref_jax.errors import InputError

if TYPE_CHECKING:
    from viref_jax.api import Options


def add_footage_options(parser: argparse.ArgumentParser, *, index: bool) -> None:
    add_model_option(parser)
    add_json_option(parser)
    group = parser.add_argument_group("footage")
    if index:
        group.add_argument(
            "--index", type=Path, metavar="DIR", help="a folder made by `viref index`, instead of --tracks"
        )
    add_source_options(group)
    group.add_argument(
        "--appearance",
        metavar="MODEL|none",
        help="the SigLIP model that looks at --video, by Hugging Face name or folder (default: "
        "google/siglip-base-patch16-224, a download of 813 MB); with none, boxes alone are used",
    )


def footage_from(options: argparse.Namespace) -> "tuple[Path, Options]":
    """The tracks or the index, and what else the API needs to read them."""
    if "index" in options and bool(options.index) == bool(options.tracks):
        raise InputError("give the footage as either --tracks or --index")
    if source := source_from(options):
        rest: Any = dict(vars(source))
        return rest.pop("tracks"), rest
    if "index" not in options:
        raise InputError("give the footage as --tracks")
    from viref_jax.index.reader import is_index

    if not is_index(options.index):
        raise InputError(f"{options.index}: this is no index; make one with `viref index`")
    return options.index, {}


def print_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [heads, *([_printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def clock(start: float, end: float) -> str:
    """Such as "1:02.5-1:10.5", as a video player shows time."""

    def moment(seconds: float) -> str:
        minutes, tenths = divmod(round(10 * max(seconds, 0)), 600)
        return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)) + f":{tenths / 10:04.1f}"

    return f"{moment(start)}-{moment(end)}"


def _printable(cell: object) -> str:
    """A name from a user's file must not steer the terminal."""
    return "-" if cell is None else "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(cell))
