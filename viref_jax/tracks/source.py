"""From the files and options that a user names to recordings: each one video's tracks, with its pixels if given."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from viref_jax.backbones.detector import DEFAULT
from viref_jax.errors import InputError, some_of
from viref_jax.tracks.boxes import Size
from viref_jax.tracks.class_lists import read_class_names
from viref_jax.tracks.classes import parse_label
from viref_jax.tracks.cleaning import clean
from viref_jax.tracks.discovery import TrackFiles, claim_or_skip, find_track_files
from viref_jax.tracks.folders import find_videos
from viref_jax.tracks.formats import virat
from viref_jax.tracks.formats.named_columns import parse_columns
from viref_jax.tracks.metadata import check_fps, check_frame_size, read_metadata, read_sequence_info
from viref_jax.tracks.namesakes import as_name, distinct_name, own_videos
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.setting import Setting
from viref_jax.tracks.table import check_size
from viref_jax.tracks.tracking.progress import Listener
from viref_jax.video.digest import sampled_digest
from viref_jax.video.frames import VIDEO_SUFFIXES, frame_files

_OF_TRACK_FILES = ("video", "size", "label", "classes", "first_frame", "track_size", "frame_step", "columns", "join")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    tracks: Path  # a file or a folder; or a video or a folder of only videos, which are then tracked
    video: Path | None = None  # a file, a folder of frames, or a folder of either
    metadata: Path | None = None  # a table of video, width, height, fps
    fps: float | None = None
    size: tuple[int, int] | None = None  # width, height
    label: str | None = None  # the class of tracks that have none
    classes: str | None = None  # what class numbers mean: "coco", "mot" or a file of names
    first_frame: int | None = None  # the tracks' number for the video's first frame, if not the format's own
    track_size: tuple[int, int] | None = None  # the resolution that the tracker saw, if not the video's
    frame_step: int | None = None  # the video's frames for each frame number in the tracks
    columns: str | Sequence[str] | None = None  # the names of a table's columns, as in "id,frame,x1,y1,x2,y2"
    detector: str | os.PathLike[str] | None = None  # by name or folder; with it, `tracks` always means videos
    join: bool | None = None  # join the tracks that a tracker broke
    progress: Listener | None = None  # told how far tracking has come, in place of the terminal


@dataclass(frozen=True, eq=False)
class Recording:
    _tracks: TrackFiles | None  # None for a bare video
    _setting: Setting
    _setting_for: Callable[[Path | None], Setting]  # with another video
    _progress: Listener | None = None

    @property
    def name(self) -> str:
        return self._setting.name

    @property
    def video(self) -> Path | None:
        return self._setting.video

    @property
    def origin(self) -> Path:
        """The track file, the folder of a file for each frame, or a bare video."""
        return self._tracks.origin if self._tracks else Path(self._setting.origin)

    @property
    def is_nameless(self) -> bool:
        return self._tracks is not None and self._tracks.is_nameless

    def renamed(self, name: str) -> Self:
        return replace(self, _setting=replace(self._setting, name=name))

    def with_video(self, video: Path | None) -> Self:
        return replace(self, _setting=self._setting_for(video)).renamed(self.name)

    def read(self) -> Scene:
        """A bare video is tracked, unless the cache has its tracks."""
        setting = self._setting
        if self._tracks is None:
            from viref_jax.tracks.tracking.pipeline import track_video

            return track_video(self.origin, self.name, str(setting.detector), setting.fps, self._progress)
        scene = clean(self._tracks.read(), setting)
        if not setting.join:
            return scene
        from viref_jax.tracks.tracking.repair import join_broken

        return join_broken(scene)

    def fingerprint(self) -> str:
        """A digest of contents and options, not of paths or dates, so it survives moving and copying."""
        return self._digest(self._setting.fingerprint_text(), self.video)

    def tracks_digest(self) -> str:
        """Of the track files alone, or of the bare video that stands for them."""
        return self._digest("", None if self._tracks else self.origin)

    def _digest(self, options: str, video: Path | None) -> str:
        tracks = self._tracks
        digest = hashlib.sha256(options.encode() + ((tracks and tracks.digest) or b""))
        try:
            for file in tracks.files if tracks and not tracks.digest else ():
                check_size(file)
                digest.update(f"{file.name!r}".encode() + hashlib.sha256(file.read_bytes()).digest())
            if video and video.is_dir():
                frames = frame_files(video)
                digest.update(repr([frame.stat().st_size for frame in frames]).encode())
                digest.update(b"".join(sampled_digest(frame) for frame in frames[:: len(frames) // 8 + 1]))
            elif video:
                digest.update(sampled_digest(video))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        return digest.hexdigest()[:32]


def find_recordings(source: Source, names: Collection[str] | None = None) -> list[Recording]:
    """The source's recordings in order of name, or those of them that `names` holds. No boxes are read yet."""
    options = _check_options(source)
    root = Path(source.tracks)
    may_be_video = source.video is None and names is None
    if source.detector or (may_be_video and root.is_file() and root.suffix.lower() in VIDEO_SUFFIXES):
        return _bare_videos(source, options)
    found, others = find_track_files(root, options.columns)
    if may_be_video and not (found or others) and root.is_dir() and find_videos(root):
        return _bare_videos(source, options)
    tracked = {as_name(tracks.name) for tracks in found}
    videos = find_videos(Path(source.video), tracked) if source.video else {}
    found += claim_or_skip(others, {*(names or ()), *videos} - tracked, options.columns)
    if not found:
        raise InputError(f"{root}: it holds no track files in a known format")
    metadata = _metadata(source)
    wanted = None if names is None else {as_name(name): name for name in names}

    origins = defaultdict(list)
    for tracks in found:
        origins[as_name(tracks.name)].append(tracks.origin)

    recordings: dict[str, Recording] = {}
    owners: dict[tuple[str, Path], Path] = {}
    for tracks in found:
        namesakes = [origin for origin in origins[as_name(tracks.name)] if origin != tracks.origin and wanted is None]
        video_paths = own_videos(_videos_of(tracks, videos, alone=len(found) == 1), tracks.origin, namesakes)
        aliases = _names_of(tracks, video_paths, alone=len(found) == 1)
        name = aliases[0] if wanted is None else next((wanted[key] for key in aliases if key in wanted), None)
        if name is None:
            continue
        # Files of one name are different videos if they lie in different folders and do not share a video.
        distinct = (namesakes and distinct_name(name, tracks.origin, namesakes)) or name
        owner = owners.setdefault((name, video_paths[0]), tracks.origin) if video_paths else tracks.origin
        if (owner := recordings[distinct].origin if distinct in recordings else owner) != tracks.origin:
            raise InputError(
                f"{owner} and {tracks.origin} both hold tracks of {name}; "
                "rename one, or give a folder with only one of them"
            )
        if len(video_paths) > 1:
            raise InputError(f"{video_paths[0]} and {video_paths[1]} could both be the video of {name}; keep one")
        setting = replace(options, name=name, origin=str(tracks.origin))
        facts = next((metadata[key] for key in aliases if key in metadata), None)
        setting_for = partial(_with_facts, setting, facts)
        recordings[distinct] = Recording(tracks, setting_for(next(iter(video_paths), None)), setting_for).renamed(
            distinct
        )
    if source.video:
        _check_videos(Path(source.video), list(recordings.values()))
    return [recordings[name] for name in sorted(recordings)]


def _bare_videos(source: Source, options: Setting) -> list[Recording]:
    """A recording for each video at or under `source.tracks`."""
    root = Path(source.tracks)
    if given := [name for name in _OF_TRACK_FILES if getattr(source, name) not in (None, False)]:
        raise InputError(f"--{given[0].replace('_', '-')} is for a tracker's files; leave it out, or give --tracks")
    videos, metadata = find_videos(root), _metadata(source)
    if not videos:
        raise InputError(f"{root}: it holds no videos, and no numbered frames")
    recordings = []
    for plain, paths in videos.items():
        for path in paths:
            others = [other for other in paths if other != path]
            twins = [other for other in others if other.name == path.name]  # as against gate.avi beside gate.mp4
            name = distinct_name(plain, path, others) or str(distinct_name(as_name(path.name), path, twins))
            setting = replace(options, name=name, origin=str(path), detector=os.fspath(source.detector or DEFAULT))
            setting_for = partial(_with_facts, setting, metadata.get(plain))
            recordings.append(Recording(None, setting_for(path), setting_for, source.progress))
    return sorted(recordings, key=lambda recording: recording.name)


def _metadata(source: Source) -> dict[str, tuple[Size, float]]:
    beside = Path(source.tracks) / "videos.csv"
    table = source.metadata or (beside if beside.is_file() else None)
    return {as_name(name): facts for name, facts in read_metadata(Path(table)).items()} if table else {}


def _check_options(source: Source) -> Setting:
    if source.frame_step is not None and not (isinstance(source.frame_step, int) and 1 <= source.frame_step <= 10_000):
        raise InputError(f"--frame-step must be a whole number from 1 to 10,000, not {source.frame_step}")
    return Setting(
        name="",
        origin="",
        size=None if source.size is None else check_frame_size(source.size, "--size"),
        fps=None if source.fps is None else check_fps(source.fps, "--fps"),
        track_size=None if source.track_size is None else check_frame_size(source.track_size, "--track-size"),
        first_frame=source.first_frame,
        label=parse_label(source.label) if source.label else "unknown",
        class_names=read_class_names(str(source.classes)) if source.classes else None,
        frame_step=source.frame_step,
        columns=None if source.columns is None else parse_columns(source.columns),
        join=bool(source.join),
    )


def _videos_of(tracks: TrackFiles, videos: Mapping[str, list[Path]], alone: bool) -> list[Path]:
    if named := videos.get(as_name(tracks.name)):
        # ILSVRC has both frames and a video of each sequence. Boxes kept frame by frame were drawn on the frames.
        return [path for path in named if path.is_dir() == tracks.origin.is_dir()] or named
    every = [path for paths in videos.values() for path in paths] if alone or tracks.is_nameless else []
    if alone and len(every) == 1:
        return every
    return [path for path in every if tracks.is_nameless and path.parent.resolve() == tracks.origin.parent.resolve()]


def _names_of(tracks: TrackFiles, videos: Sequence[Path], alone: bool) -> list[str]:
    """A recording's name, then others by which a table of expressions or metadata may mean it."""
    of_video = [video.stem for video in videos if video.is_file()]
    if tracks.is_nameless:
        names = [*of_video, tracks.name] if alone else [tracks.name]
        return [as_name(name) for name in names + [tracks.origin.stem] * alone]
    of_file = [tracks.origin.stem] if alone and tracks.digest else []
    return [as_name(name) for name in (tracks.name, *of_video, *of_file)]


def _with_facts(setting: Setting, facts: tuple[Size, float] | None, video: Path | None) -> Setting:
    """Fills in what options and video leave open: from metadata, a seqinfo.ini, or what we know of VIRAT."""
    setting = replace(setting, video=video)
    known = virat.scene_facts(setting.name)
    if facts is None and setting.video and (sequence := setting.video.parent / "seqinfo.ini").is_file():
        facts = read_sequence_info(sequence)
    size, fps = facts or known or (None, None)
    if setting.video is not None:
        size, fps = None, fps if setting.video.is_dir() else None
    return replace(setting, size=setting.size or size, fps=setting.fps or fps, is_virat=known is not None)


def _check_videos(path: Path, recordings: Sequence[Recording]) -> None:
    lacking = [recording.name for recording in recordings if recording.video is None]
    listed = some_of(lacking, 5)
    if lacking and len(lacking) == len(recordings):
        raise InputError(f"{path}: no video there is named like the tracks ({listed}); give each its track file's name")
    if lacking:
        _log.warning("%s: no video for %d of the %d track files: %s", path, len(lacking), len(recordings), listed)
