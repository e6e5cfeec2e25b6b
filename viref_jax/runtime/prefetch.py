"""Running an iterator ahead of its consumer, so that decoding or batching overlaps with the network."""

import queue
import sys
import threading
from collections.abc import Generator, Iterable
from typing import Any


def prefetch[T](iterator: Iterable[T], depth: int = 2) -> Generator[T, None, None]:
    """Yields the same items, made up to `depth` ahead on a thread that ends when this generator is closed or dropped.

    An error is raised here, after the items that came before it.
    """
    if depth < 1:
        raise ValueError(f"depth must be at least 1, not {depth}")
    ready: queue.SimpleQueue[tuple[bool, Any]] = queue.SimpleQueue()  # (True, item), then (False, error or None)
    room = threading.Semaphore(depth)
    abandoned = threading.Event()

    def produce() -> None:
        failure = None
        try:
            items = iter(iterator)
            while room.acquire() and not abandoned.is_set():
                ready.put((True, next(items)))
            if isinstance(items, Generator):
                items.close()
        except StopIteration:
            pass
        except BaseException as error:
            failure = error
        ready.put((False, failure))

    thread = threading.Thread(target=produce, name="prefetch", daemon=True)
    thread.start()
    try:
        while (entry := ready.get())[0]:
            room.release()
            yield entry[1]
        if entry[1] is not None:
            raise entry[1]
    finally:
        abandoned.set()
        room.release()
        # The garbage collector may close this on any thread, or at exit, when a daemon thread can no longer finish.
        if thread is not threading.current_thread() and not sys.is_finalizing():
            thread.join()
