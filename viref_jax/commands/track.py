"""`viref track`: finds and follows the objects of a video, and writes their boxes."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from viref_jax.commands.shared import Commands, add_command, add_json_option, print_json
from viref_jax.commands.source_options import add_source_options, source_from
from viref_jax.errors import InputError, printable

if TYPE_CHECKING:
    from viref_jax.tracks.source import Recording

_DETAILS = """The columns are frame,id,x,y,w,h,label,confidence, with frames from 0 and a row for every frame.
`search`, `describe` and `index` track a bare --video by themselves. No video is tracked twice, and a run that was
stopped resumes. With --tracks, another tracker's broken tracks are joined instead.

  viref track gate.mp4 --out gate.csv
  viref track VIDEOS --out TRACKS
  viref track gate.mp4 --tracks bytetrack.txt --out joined.csv"""


def declare(commands: Commands) -> None:
    parser = add_command(commands, "track", "detect and track the objects in video", _DETAILS)
    parser.add_argument("videos", nargs="?", type=Path, metavar="VIDEO_OR_DIR", help="the same as --video")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="CSV_OR_DIR", help="a file, or a folder for a CSV of each video"
    )
    add_json_option(parser)
    add_source_options(parser.add_argument_group("footage"))
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from viref_jax.runtime import devices
    from viref_jax.runtime.files import check_not_input
    from viref_jax.tracks.source import find_recordings
    from viref_jax.tracks.tracking.writing import write_tracks

    if options.videos and options.video:
        raise InputError("give the video once, either with or without --video")
    options.video, options.join = options.videos or options.video, bool(options.tracks) or None
    if (source := source_from(options)) is None:
        raise InputError("give a video, or a folder of videos")
    recordings = find_recordings(source)
    paths = _outputs(options.out, recordings)
    named = paths == [options.out]
    inputs = [options.tracks, options.metadata, options.classes, options.detector]
    for path in paths:
        check_not_input(path, [*inputs, *(recording.video for recording in recordings if named)])

    process, processes = devices.share()
    written, faults = [], []
    for recording, path in list(zip(recordings, paths, strict=True))[process::processes]:
        try:
            scene = recording.read()
            write_tracks(path, scene, may_replace=named)
        except InputError as error:
            faults.append(str(error))
            continue
        counts = Counter(track.label for track in scene.tracks)
        written.append({"video": scene.name, "out": str(path), "tracks": len(scene.tracks), "classes": counts})
        if not options.json:
            classes = ", ".join(f"{label} {count}" for label, count in counts.most_common())
            print(printable(f"{path}: tracks {len(scene.tracks)}" + f" ({classes})" * bool(counts)), flush=True)

    results = devices.gather([written, faults])
    if options.json and devices.leads():
        print_json(sorted((one for some, _ in results for one in some), key=lambda one: one["video"]))
    if faults := list(dict.fromkeys(fault for _, some in results for fault in some)):
        others = any(some for some, _ in results)
        raise InputError("\n".join(faults + ["The other videos are tracked."] * others))


def _outputs(out: Path, recordings: "Sequence[Recording]") -> list[Path]:
    """`out` is a file if it is one, or is new and ends in .csv or .txt; else it is a folder."""
    is_file = out.is_file() or (not out.exists() and out.suffix.lower() in (".csv", ".txt"))
    if not is_file:
        return [out / f"{recording.name}.csv" for recording in recordings]
    if len(recordings) > 1:
        raise InputError(f"{out}: there are {len(recordings)} videos; give --out a folder, for a file of each")
    return [out]
