"""The losses as JSON lines and as TensorBoard scalars. Both are copies of the rows that the checkpoints hold."""

import json
import math
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress

from etils import epath
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary

from viref_jax.runtime.buckets import Mirror
from viref_jax.runtime.files import replacing
from viref_jax.training.progress import Row
from viref_jax.training.workdir import LOG, TENSORBOARD

_PAUSE = 5.0  # seconds between writes; a bucket takes about one a second to the same object


class Logs:
    def __init__(self, workdir: epath.Path, resumed: Sequence[Row]) -> None:
        self._file, self._written = workdir / LOG, -math.inf
        self._sent = {(row["step"], name) for row in resumed for name in row}
        self._board = Mirror(workdir / TENSORBOARD)
        self._board.local.mkdir(exist_ok=True)
        # SummaryWriter would write on a thread, where a full disk goes unreported.
        self._events = EventsWriter(str(self._board.local / "events"), f".{uuid.uuid4().hex[:8]}")
        # TensorBoard forgets what a killed run logged from this step on.
        start = SessionLog(status=SessionLog.START)
        step = int(resumed[-1]["step"]) + 1 if resumed else 0
        self._events.write_event(Event(wall_time=time.time(), step=step, session_log=start))

    def stale(self) -> bool:
        return time.monotonic() > self._written + _PAUSE

    def write(self, rows: Sequence[Row]) -> None:
        # Written whole, as a bucket has no appending, and so a resumed run repeats no step.
        with replacing(self._file) as scratch:
            scratch.write_text("".join(json.dumps(row) + "\n" for row in rows))
        for row in rows:
            if names := [name for name in row if name != "step" and (row["step"], name) not in self._sent]:
                summary = Summary(value=[Summary.Value(tag=name, simple_value=row[name]) for name in names])
                self._events.write_event(Event(wall_time=time.time(), step=int(row["step"]), summary=summary))
                self._sent.update((row["step"], name) for name in names)
        self._events.flush()
        self._board.upload()
        self._written = time.monotonic()

    def close(self) -> None:
        with suppress(OSError):  # an earlier write has already reported it
            self._events.close()
