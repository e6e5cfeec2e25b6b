"""Getting in and out of vehicles, against VIRAT's own event labels."""

import csv
from pathlib import Path

from tools.accuracy.occurrences import Find, Occurrence
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.source import Source, find_recordings

EVENTS = ("getting in", "getting out")
_TOP, _SLACK_SECONDS = 100, 2.0


def read_scenes(folder: Path) -> list[Scene]:
    """The folder holds tracks/, videos.csv and events.csv."""
    return [
        recording.read() for recording in find_recordings(Source(folder / "tracks", metadata=folder / "videos.csv"))
    ]


def judge(find: Find, folder: Path, name: str) -> tuple[list[bool], int]:
    """Whether each of the top results is right, and the number of labelled events. An event counts once."""
    with (folder / "events.csv").open(encoding="utf-8") as file:
        events = [row for row in csv.DictReader(file) if row["event"] == name]
    count, right = len(events), []
    for found in find(name)[:_TOP]:
        event = next((event for event in events if _names(found, event)), None)
        right.append(event is not None)
        if event is not None:
            events.remove(event)
    return right, count


def average_precision(find: Find, folder: Path, name: str) -> float:
    right, count = judge(find, folder, name)
    return sum(sum(right[:rank]) / rank for rank, hit in enumerate(right, 1) if hit) / count


def _names(found: Occurrence, event: dict[str, str]) -> bool:
    return (
        found.video == event["video"]
        and str(found.ids[0]) in event["people"].split()
        and str(found.ids[1]) in event["vehicles"].split()
        and found.start <= float(event["end_s"]) + _SLACK_SECONDS
        and found.end >= float(event["start_s"]) - _SLACK_SECONDS
    )
