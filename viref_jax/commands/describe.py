"""`viref describe`: a sentence that singles out an object."""

import argparse

import viref_jax
from viref_jax.commands.footage_options import add_footage_options, footage_from
from viref_jax.commands.output import clock, print_table
from viref_jax.commands.pictures import add_picture_options, write_pictures
from viref_jax.commands.shared import Commands, add_command, print_json

_DETAILS = """It says only what it has checked: class, place and motion from boxes, and with --video also colours.
Without --context, it picks the neighbour and the wording that best single out the main object.

  viref describe --tracks tracks.txt --video clip.mp4 --main 7
  viref describe --index INDEX --name clip --main 7 --context 3"""


def declare(commands: Commands) -> None:
    parser = add_command(commands, "describe", "describe an object by its relation to another", _DETAILS)
    parser.add_argument("--main", required=True, metavar="ID", help="the object to describe, by its id in the tracks")
    parser.add_argument("--context", metavar="ID", help="the object to relate it to")
    parser.add_argument("--name", metavar="VIDEO", help="the video that they are in, where the footage has several")
    parser.add_argument("--top", type=int, default=3, metavar="K", help="how many descriptions to give (default: 3)")
    parser.add_argument("--at", metavar="TIME", help="the moment to speak of, such as 90 or 1:30")
    parser.add_argument("--alone", action="store_true", help="name no other object")
    add_footage_options(parser, index=True)
    add_picture_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from viref_jax.search.results import as_json

    tracks, reading = footage_from(options)
    viref = viref_jax.load(options.model, appearance=options.appearance)
    asked = {key: getattr(options, key) for key in ("name", "top", "at", "alone")}
    said = viref.describe(tracks, options.main, options.context, **asked, **reading)
    if options.json:
        print_json([as_json(description) for description in said])
    else:
        rows = [(*row[:3], clock(row.start_s, row.end_s), f"{row.confidence:.2f}", row.text) for row in said]
        print_table(("video", "main", "context", "when", "confidence", "description"), rows)
    write_pictures(options, None, said, lambda: viref.sources.open(tracks, reading))
