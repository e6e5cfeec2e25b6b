import itertools
import threading

import pytest

from viref_jax.runtime.prefetch import prefetch


def test_items_come_in_order():
    assert list(prefetch(iter([None, *range(50)]), 3)) == [None, *range(50)]


def test_an_error_arrives_after_the_items_before_it():
    items = prefetch((1 // n for n in (1, 0)), 4)
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_it_runs_ahead_by_its_depth_and_closes_its_source_when_dropped():
    made, ahead, closed = [], threading.Event(), threading.Event()

    def source():
        try:
            for number in itertools.count():
                made.append(number)
                if number == 2:
                    ahead.set()
                yield number
        finally:
            closed.set()

    held = source()
    items = prefetch(held, 2)
    assert next(items) == 0
    assert ahead.wait(60)
    del items
    assert closed.is_set()
    assert made == [0, 1, 2]
