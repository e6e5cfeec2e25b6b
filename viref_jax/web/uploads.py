"""Videos that are added from the page. They are stored inside the index folder and indexed one at a time."""

import itertools
import logging
import queue
import shutil
import threading
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, Literal, NamedTuple

from viref_jax.errors import InputError, printable
from viref_jax.tracks.discovery import TRACK_SUFFIXES
from viref_jax.tracks.tracking.progress import Progress
from viref_jax.video.frames import VIDEO_SUFFIXES, probe
from viref_jax.web.served import ServedIndex

MAX_BYTES = 4 << 30
UPLOADS = "uploads"

_MAX_WAITING, _REMEMBERED = 20, 50
_NAME_LENGTH = 100

_log = logging.getLogger(__name__)


class Sent(NamedTuple):
    """A file of a request. Its name is only ever shown; it is no part of any path."""

    name: str
    content: BinaryIO


@dataclass
class Upload:
    """The fields are the keys of the JSON."""

    id: str
    name: str  # in the index
    state: Literal["waiting", "working", "done", "failed"] = "waiting"
    progress: float | None = None  # the share of the video that is tracked, while it is being tracked
    seconds_left: float | None = None  # of the tracking
    error: str | None = None


class Uploads:
    """Threads may share it."""

    def __init__(self, served: ServedIndex) -> None:
        self._served, self._lock = served, threading.Lock()
        self._uploads: list[Upload] = []
        self._waiting: queue.SimpleQueue[tuple[Upload, dict[Path, str]]] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def states(self) -> list[dict[str, Any]]:
        return list(map(asdict, self._uploads))

    def check_room(self, length: int) -> None:
        if sum(upload.state == "waiting" for upload in self._uploads) >= _MAX_WAITING:
            raise InputError(f"{_MAX_WAITING} videos are waiting already; add this one when they are done")
        if length > shutil.disk_usage(self._served.directory).free:
            raise InputError("the disk that holds the index has no room for this video")

    def add(self, video: Sent, tracks: Sent | None) -> dict[str, Any]:
        """Stores the files, and leaves their indexing to the background."""
        folder = self._served.directory.resolve() / UPLOADS / uuid.uuid4().hex[:16]
        sent = {folder / f"upload{_suffix(video.name, VIDEO_SUFFIXES, 'video')}": video}
        if tracks:
            sent[folder / f"upload{_suffix(tracks.name, frozenset(TRACK_SUFFIXES), 'track file')}"] = tracks
        files = {path: one.name for path, one in sent.items()}
        try:
            folder.mkdir(parents=True)
            for path, one in sent.items():
                with path.open("wb") as file:
                    shutil.copyfileobj(one.content, file)
            probe(next(iter(sent)))
        except (InputError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(_explain(error, files)) from error
        with self._lock:
            upload = Upload(folder.name, self._free_name(video.name))
            self._uploads = [*self._uploads[1 - _REMEMBERED :], upload]
        self._waiting.put((upload, files))
        return asdict(upload)

    def _free_name(self, file_name: str) -> str:
        name = " ".join(printable(PureWindowsPath(file_name).stem).split())[:_NAME_LENGTH] or "video"
        taken = {*self._served.current().names, *(one.name for one in self._uploads if one.state != "failed")}
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)

    def _work(self) -> None:
        while True:
            upload, files = self._waiting.get()
            upload.state = "working"
            try:
                self._index(upload, *files)
            except Exception as error:  # the next upload must still get its turn
                if not isinstance(error, InputError | OSError):
                    _log.exception("Adding %s failed", upload.name)
                shutil.rmtree(next(iter(files)).parent, ignore_errors=True)
                upload.error, upload.state = _explain(error, files), "failed"
            else:
                upload.state = "done"

    def _index(self, upload: Upload, video: Path, tracks: Path | None = None) -> None:
        def report(progress: Progress) -> None:
            is_tracking = progress.done < progress.total
            upload.progress = progress.done / progress.total if is_tracking else None
            upload.seconds_left = progress.seconds_left if is_tracking else None

        searcher, directory = self._served.searcher, self._served.directory
        searcher.index(tracks or video, directory, name=upload.name, video=tracks and video, progress=report)


def _suffix(file_name: str, known: frozenset[str], kind: str) -> str:
    """Taken from our own list."""
    if suffix := next((one for one in known if file_name.lower().endswith(one)), None):
        return suffix
    raise InputError(
        f"{file_name[:_NAME_LENGTH]}: this is no {kind}; its name must end in one of {' '.join(sorted(known))}"
    )


def _explain(error: Exception, files: dict[Path, str]) -> str:
    """The message, with the names that the user knows the files by."""
    if isinstance(error, OSError):
        return f"the video cannot be stored in the index's folder: {error.strerror}"
    message = str(error) if isinstance(error, InputError) else "the server failed; its log has the cause"
    for path, name in files.items():
        message = message.replace(str(path), name)
    return message
