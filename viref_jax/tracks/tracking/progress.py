"""How far tracking has come, for a caller's own display or for the terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from viref_jax.errors import printable

_LOG_EVERY = 30.0  # seconds, where the output is no terminal

_log = logging.getLogger(__name__)


class Progress(NamedTuple):
    name: str  # of the video
    done: float  # seconds of it
    total: float
    seconds_left: float | None  # None until there is a pace to go by

    def __str__(self) -> str:
        from tqdm import tqdm

        left = "" if self.seconds_left is None else f", {tqdm.format_interval(self.seconds_left)} left"
        return f"Tracking {self.name}: {tqdm.format_interval(self.done)} of {tqdm.format_interval(self.total)}{left}"


Listener = Callable[[Progress], object]  # it may raise to stop the tracking, which resumes on the next call


@contextmanager
def reporting(name: str, done: float, total: float, listener: Listener | None) -> Iterator[Callable[[float], None]]:
    """Yields the function to call with the seconds of video that are done. `done` is where this run begins."""
    from tqdm import tqdm

    began = logged = time.monotonic()
    hidden = listener is not None or not sys.stderr.isatty()
    with tqdm(total=total, bar_format="{desc} |{bar}|", leave=False, disable=hidden) as bar:

        def report(reached: float) -> None:
            nonlocal logged
            now = time.monotonic()
            left = (total - reached) * (now - began) / (reached - done) if reached > done else None
            progress = Progress(name, reached, total, left)
            if listener:
                listener(progress)
            elif not hidden:
                bar.n = reached
                bar.set_description_str(printable(str(progress)))
            elif left is None or now - logged >= _LOG_EVERY:
                logged = now
                _log.info("%s", progress)

        report(done)
        yield report
