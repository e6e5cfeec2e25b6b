"""The options by which `search`, `describe` and `index` name their footage."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viref_jax.commands.shared import add_json_option, add_model_option
from viref_jax.commands.source_options import add_source_options, source_from
from viref_jax.errors import InputError

if TYPE_CHECKING:
    from viref_jax.sources import Options


def add_footage_options(parser: argparse.ArgumentParser, *, index: bool) -> None:
    add_model_option(parser)
    add_json_option(parser)
    group = parser.add_argument_group("footage")
    if index:
        group.add_argument(
            "--index", type=Path, metavar="DIR", help="a folder made by `viref index`, instead of --video or --tracks"
        )
    add_source_options(group)
    group.add_argument(
        "--appearance",
        metavar="MODEL|none",
        help="the SigLIP model that looks at --video, by Hugging Face name or folder (default: "
        "google/siglip-base-patch16-224, a download of 813 MB); with none, boxes alone are used",
    )


def add_note_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--zones", type=Path, metavar="FILE", help="named zones and lines, as JSON, or a folder of such"
    )
    parser.add_argument(
        "--started",
        action="append",
        metavar="[VIDEO=]TIME",
        help="when a recording began, such as 2024-05-17T08:30, if it does not say so itself",
    )


def notes_from(options: argparse.Namespace) -> dict[str, Any]:
    starts = {name: time for name, _, time in (given.rpartition("=") for given in options.started or ())}
    if "" in starts and len(options.started) > 1:
        raise InputError("give several start times as --started VIDEO=TIME")
    return {"zones": options.zones, "started": starts.get("", starts or None)}


def footage_from(options: argparse.Namespace) -> "tuple[Path, Options]":
    """The tracks or the index, and what else the API needs to read them."""
    if "index" in options and bool(options.index) == bool(options.tracks or options.video):
        raise InputError("give the footage as either --video, --tracks (with or without --video) or --index")
    if source := source_from(options):
        rest: Any = dict(vars(source))
        return rest.pop("tracks"), rest
    if "index" not in options:
        raise InputError("give the footage as --video or --tracks")
    from viref_jax.index.reader import is_index

    if not is_index(options.index):
        raise InputError(f"{options.index}: this is no index; make one with `viref index`")
    return options.index, {}
