"""`viref index`: reads footage once, so that searching it is quick."""

import argparse
from pathlib import Path

import viref_jax
from viref_jax.commands.footage_options import add_footage_options, add_note_options, footage_from, notes_from
from viref_jax.commands.shared import Commands, add_command, print_json

_DETAILS = """Run it again after a change: only new and changed videos are read. Another --tracks adds to the index.
No video leaves it without --prune, and one that was indexed with --video keeps its video and looks.

  viref index --tracks TRACKS --video VIDEOS --out INDEX
  viref index --zones zones.json --out INDEX          (reads no video again)
  viref search "a person getting into a white car" --index INDEX"""


def declare(commands: Commands) -> None:
    parser = add_command(commands, "index", "prepare footage for quick searches", _DETAILS)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the index to make or bring up to date")
    parser.add_argument("--prune", action="store_true", help="drop every video that is not in this --tracks")
    parser.add_argument(
        "--same-recording", action="store_true", help="accept a video that was re-encoded while its tracks stayed"
    )
    add_footage_options(parser, index=False)
    add_note_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from viref_jax.runtime import devices

    viref, notes = viref_jax.load(options.model, appearance=options.appearance), notes_from(options)
    if any(notes.values()) and not (options.tracks or options.video):
        viref.annotate(options.out, **notes)
        return print_json({}) if options.json else print(f"{options.out}: updated")
    tracks, reading = footage_from(options)
    changes = viref.index(
        tracks, options.out, prune=options.prune, same_recording=options.same_recording, **notes, **reading
    )
    if not devices.leads():
        return
    if options.json:
        print_json(changes._asdict() | {"missing": changes.missing})
    else:
        counts = ", ".join(f"{change} {len(names)}" for change, names in changes._asdict().items())
        missing = f" ({len(changes.missing)} not found)" if changes.missing else ""
        print(f"{options.out}: videos {counts}{missing}")
