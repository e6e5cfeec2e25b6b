"""`viref search`: the objects that a sentence means."""

import argparse
import logging
from pathlib import Path

import viref_jax
from viref_jax.commands.footage_options import add_footage_options, add_note_options, footage_from, notes_from
from viref_jax.commands.output import print_results, summary
from viref_jax.commands.pictures import add_picture_options, write_pictures
from viref_jax.commands.shared import Commands, add_command, print_json
from viref_jax.render.spreadsheet import CSV_HEADER, as_csv
from viref_jax.runtime.files import check_not_input, replacing

_DETAILS = """It checks each part of the sentence, and prints the matches and then the nearest misses.
Boxes show class, place and motion; with --video, colours and clothes are checked too.

  viref search "a person walking behind a parked car" --tracks tracks.txt --fps 25 --size 1920x1080
  viref search "the man following a woman in red" --tracks tracks.txt --video clip.mp4
  viref search "how many cars turn left?" --index INDEX --from 1:00 --to 5:00 --csv turns.csv"""

_log = logging.getLogger(__name__)


def declare(commands: Commands) -> None:
    parser = add_command(commands, "search", "find the objects that a sentence describes", _DETAILS)
    add = parser.add_argument
    add("sentence", metavar="SENTENCE", help="in English, in quotes")
    add("--top", type=int, metavar="K", help="how many results to give (default: 10)")
    add("--all", action="store_true", help="give every occurrence, also where the same objects match twice")
    add("--name", metavar="VIDEO", help="search only this video")
    add("--from", dest="start", metavar="TIME", help="such as 90, 1:30, T14:30 (time of day) or 2024-05-17T14:30")
    add("--to", dest="end", metavar="TIME", help="the end of the time to search, likewise")
    add("--csv", type=Path, metavar="OUT", help="also write the results for a spreadsheet")
    add("--exact", action="store_true", help="for an index made with --model: rank all pairs, with no shortlist")
    add_footage_options(parser, index=True)
    add_note_options(parser)
    add_picture_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from viref_jax.search.results import as_json

    tracks, reading = footage_from(options)
    if options.csv:
        inputs = [tracks, options.zones, options.model, *reading.values()]
        check_not_input(options.csv, inputs, own_header=f"\ufeff{CSV_HEADER}")
    viref = viref_jax.load(options.model, appearance=options.appearance)
    asked = {key: getattr(options, key) for key in ("top", "all", "exact", "name", "start", "end")}
    results = viref.search(options.sentence, tracks, **asked, **notes_from(options), **reading)
    if options.json:
        _log.info("%s", "\n".join(summary(results)))
        print_json([as_json(match) for match in results])
    else:
        print_results(results)
    if options.csv:
        options.csv.parent.mkdir(parents=True, exist_ok=True)
        with replacing(options.csv) as scratch:
            scratch.write_bytes(as_csv(results, options.sentence))
    places = [one.noun for one in results.query.objects if one.is_place]
    write_pictures(options, options.sentence, results, lambda: viref.sources.open(tracks, reading), places)
