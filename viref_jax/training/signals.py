"""SIGTERM and Ctrl-C. All files are replaced in one step, so a job may end at once unless it has steps to save."""

import logging
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_ENDING = (signal.SIGINT, signal.SIGTERM)
_ECHO = 1.0  # seconds within which a second Ctrl-C is ignored, as launchers forward the terminal's


class Signals:
    def __init__(self) -> None:
        self.received = 0  # the signal's number
        self._held = False

    def hold(self) -> None:
        """From now on a signal only sets `received`, and the caller is to save and stop."""
        self._held = True

    def release(self) -> None:
        self._held = False
        if self.received:
            _leave(self.received)

    @contextmanager
    def listening(self) -> Iterator["Signals"]:
        """Listens on a thread, since Python runs no handler while the main one is inside XLA's compiler."""
        inbox, outbox = socket.socketpair()
        outbox.setblocking(False)
        wakeup = signal.set_wakeup_fd(outbox.fileno())
        handlers = {number: signal.signal(number, lambda *_: None) for number in _ENDING}
        threading.Thread(target=self._listen, args=(inbox,), name="signals", daemon=True).start()
        try:
            yield self
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            signal.set_wakeup_fd(wakeup)
            outbox.close()

    def _listen(self, inbox: socket.socket) -> None:
        first = math.inf
        with inbox:
            for (number,) in iter(lambda: inbox.recv(1), b""):
                if number not in _ENDING:
                    continue
                self.received, first = number, min(first, time.monotonic())
                if not self._held or (number == signal.SIGINT and time.monotonic() > first + _ECHO):
                    _leave(number)
                log.warning("Saving after this step. Another Ctrl-C stops without saving.")


def _leave(number: int) -> None:
    log.warning("Stopped. Run the same command again to resume.")
    os._exit(128 + number)
