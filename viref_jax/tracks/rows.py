"""Records which rows of a track file are kept, and why the others are not."""

import logging

import numpy as np
from jaxtyping import Bool

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.setting import Setting

_log = logging.getLogger(__name__)


class Rows:
    def __init__(self, boxes: Boxes) -> None:
        self.kept = np.ones(len(boxes.frames), bool)
        self._faults: list[str] = []
        self._marked = [text for reason, rows in boxes.ignored.items() for text in self._remove(rows, reason)]

    def drop(self, rows: Bool[np.ndarray, " row"], reason: str) -> None:
        self._faults += self._remove(rows, reason)

    def report(self, layout: str, setting: Setting) -> None:
        """Logs how the file was read, once for all like files of a source, and every row that was left out."""
        origin = setting.origin
        if self._faults and not self.kept.any():
            raise InputError(f"{origin}: none of its boxes can be used: {', '.join(self._marked + self._faults)}")
        if layout and (self._marked or layout not in setting.reported):
            setting.reported.add(layout)
            marked = f"; left out boxes: {', '.join(self._marked)}" if self._marked else ""
            _log.info("%s: read as %s%s", origin, layout, marked)
        if self._faults:
            _log.warning("%s: left out boxes: %s", origin, ", ".join(self._faults))
        elif not self.kept.any():
            _log.warning("%s: it holds no tracks", origin)

    def _remove(self, rows: Bool[np.ndarray, " row"], reason: str) -> list[str]:
        count = np.count_nonzero(rows & self.kept)
        self.kept &= ~rows
        return [f"{count:,} {reason}"] if count else []
