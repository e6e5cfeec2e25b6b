"""Decides what a run of `viref index` does: which recording is which indexed video, and which must be read."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.index.links import VideoLink, places_of, resolve_places
from viref_jax.index.manifest import Origin
from viref_jax.index.reader import Index
from viref_jax.index.versions import source_versions
from viref_jax.tracks.namesakes import qualified_names
from viref_jax.tracks.source import Recording

_log = logging.getLogger(__name__)


@dataclass
class Plan:
    """Everything is keyed by the video's name in the index."""

    origins: dict[str, Origin]  # the index after the run, if all reading succeeds
    to_read: dict[str, Recording] = field(default_factory=dict)
    relinked: list[str] = field(default_factory=list)  # the same video file, at a new place
    missing: list[str] = field(default_factory=list)  # indexed from this source, but not there now
    faults: dict[str, str] = field(default_factory=dict)  # why a video cannot be read


class Planner:
    def __init__(self, directory: Path, old: Index | None, root: Path, with_looks: bool, same_recording: bool) -> None:
        """`root` is the tracks file or folder that was given."""
        self._same_recording = same_recording
        self._directory, self._root, self._with_looks = directory, root.resolve(), with_looks
        self._indexed = old.origins if old else {}
        self._tracks = {name: resolve_places(origin.tracks, directory) for name, origin in self._indexed.items()}
        self._empty = {entry.facts.name for entry in old.catalogue.entries if not entry.ids} if old else set()

    def plan(self, recordings: Sequence[Recording], prune: bool) -> Plan:
        digests = {}
        for recording in recordings:
            with contextlib.suppress(InputError):  # reported when its fingerprint is taken
                digests[recording] = recording.tracks_digest()
        names = self._identify(recordings, digests)
        sources = {str(self._root), *(self._indexed[name].source for name in names.values() if self._has_moved(name))}

        plan = Plan(dict(self._indexed))
        for name in sorted(self._indexed.keys() - names.values()):
            given = [path for path in self._tracks[name] if path.is_relative_to(self._root)]
            file = next((path for path in given if path.is_file()), None)
            if file and (fault := _fault_of(file, recordings)):
                plan.faults[name] = fault
            elif prune:
                del plan.origins[name]
            elif given or self._indexed[name].source in sources:
                plan.missing.append(name)

        taken = set(plan.origins)
        for recording in recordings:
            name = names.get(recording) or _free_name(recording, taken)
            taken.add(name)
            old = self._indexed[name] if recording in names else None
            try:
                self._add(plan, recording.renamed(name), digests.get(recording), old)
            except InputError as error:
                plan.faults[name] = str(error)
        return plan

    def _identify(self, recordings: Sequence[Recording], digests: Mapping[Recording, str]) -> dict[Recording, str]:
        """The indexed name of each recording that the index already has. Stronger evidence is used first."""
        names: dict[Recording, str] = {}
        paths = {recording: recording.origin.resolve() for recording in recordings}

        def match(is_same: Callable[[Recording, str], bool]) -> None:
            unmatched: dict[str, list[str]] = {}
            for name in sorted(self._indexed.keys() - names.values()):
                unmatched.setdefault(_plain(name), []).append(name)
            for recording in recordings:
                namesakes = [] if recording in names else unmatched.get(_plain(recording.name), [])
                if same := next((name for name in namesakes if is_same(recording, name)), None):
                    names[recording] = same
                    namesakes.remove(same)

        def has_same_contents(recording: Recording, name: str) -> bool:
            with contextlib.suppress(InputError, OSError):
                return self._has_same_contents(recording, digests.get(recording), name)
            return False

        def moved_with_its_source(recording: Recording, name: str) -> bool:
            source, tracks = self._indexed[name].source, self._tracks[name]
            if source not in moved or not tracks:
                return source in moved
            return tracks[0].is_relative_to(source) and self._root / tracks[0].relative_to(source) == paths[recording]

        def lies_in_format_1_source(recording: Recording, name: str) -> bool:
            origin = self._indexed[name]
            return not origin.tracks and (
                origin.source == str(self._root) or paths[recording].is_relative_to(origin.source)
            )

        match(lambda recording, name: recording.name == name and self._tracks[name][:1] == [paths[recording]])
        match(lambda recording, name: self._tracks[name][:1] == [paths[recording]])
        match(lambda recording, name: paths[recording] in self._tracks[name])
        for recording in (one for one in recordings if one.is_nameless and one not in names):
            # It is named after its video only when that is given.
            for name in sorted(self._indexed.keys() - names.values()):
                origin = self._indexed[name]
                is_other = recording.video and origin.video and digests.get(recording) != origin.tracks_digest
                if paths[recording] in self._tracks[name] and not is_other:
                    names.setdefault(recording, name)
        match(has_same_contents)
        moved = {self._indexed[name].source for name in names.values() if self._has_moved(name)}
        match(moved_with_its_source)
        match(lies_in_format_1_source)
        return names

    def _has_same_contents(self, recording: Recording, digest: str | None, name: str) -> bool:
        origin = self._indexed[name]
        if name in self._empty and not (recording.video and origin.video):
            return False  # all files without tracks are alike
        if origin.tracks_digest is None:
            video = recording.video or (origin.video and origin.video.state(name, self._directory).path)
            return recording.renamed(name).with_video(video).fingerprint() == origin.fingerprint
        if digest != origin.tracks_digest:
            return False
        if recording.video and origin.video:
            return VideoLink.to(recording.video, self._directory).digest == origin.video.digest
        return True

    def _add(self, plan: Plan, recording: Recording, digest: str | None, old: Origin | None) -> None:
        name = recording.name
        source, tracks = str(self._root), places_of(recording.origin, self._directory)
        state = old.video.state(name, self._directory) if old and old.video else None
        if old and state and recording.video is None:
            if state.path is None:
                if old.tracks_digest not in (None, digest):
                    raise InputError(f"{recording.origin}: it has changed, but cannot be read again. {state.message}")
                _log.warning("%s. The index keeps %s as it was.", state.message, name)
                plan.origins[name] = old._replace(source=source, tracks=tracks)
                return
            recording = recording.with_video(state.path)

        fingerprint = recording.fingerprint()
        link = VideoLink.to(recording.video, self._directory) if recording.video else None
        is_other_video = bool(old and old.video and link and old.video.digest not in (None, link.digest))
        has_same_boxes = bool(old and old.tracks_digest == digest and name not in self._empty)
        if is_other_video and has_same_boxes and not self._same_recording:
            raise InputError(
                f"{recording.video}: this is not the video that {name} was indexed with, but the tracks are the same. "
                "If it is another recording, track it again; if it is the same one, re-encoded, add --same-recording"
            )
        versions = source_versions(has_looks=self._with_looks and link is not None)
        new = Origin(fingerprint, source, tracks, digest, link, versions)
        if old is None or (old.fingerprint, old.versions) != (fingerprint, versions):
            plan.to_read[name] = recording
        plan.origins[name] = new._replace(zones=old.zones, started=old.started) if old else new
        if not (old and old.video and link):
            return
        if is_other_video and not has_same_boxes:
            plan.origins[name] = new._replace(zones=old.zones)  # the camera is the same, but not the time
        elif Path(link.places[0]) not in resolve_places(old.video.places, self._directory):
            _log.info("%s: its video is now %s", name, link.places[0])
            plan.relinked.append(name)

    def _has_moved(self, name: str) -> bool:
        return not Path(self._indexed[name].source).exists()


def _fault_of(file: Path, recordings: Sequence[Recording]) -> str | None:
    """Why an indexed video was not found in its file. None if the file is sound, and now holds other videos."""
    recording = next((one for one in recordings if one.origin.resolve() == file), None)
    if recording is None:
        return f"{file}: it no longer holds tracks in a known format"
    try:
        recording.read()
    except InputError as error:
        return str(error)
    return None


def _plain(name: str) -> str:
    """A name without the folders that tell it from its namesakes."""
    return name.rpartition("/")[2]


def _free_name(recording: Recording, taken: set[str]) -> str:
    plain = _plain(recording.name)
    qualified = (name for name in qualified_names(plain, recording.origin) if len(name) > len(recording.name))
    numbered = (f"{number}/{plain}" for number in itertools.count(2))
    name = next(name for name in itertools.chain([recording.name], qualified, numbered) if name not in taken)
    if name != recording.name:
        _log.info("%s: the index has another video named %s, so this one is %s", recording.origin, recording.name, name)
    return name
