"""The sizes that arrays are padded to. Each shape is compiled, and each padded place costs arithmetic."""

import numpy as np
from jaxtyping import Int


def bucket(size: int, least: int = 4) -> int:
    """Rounds up to 4, 6, 8, 12, 16, 24, ..., for inputs that are not known beforehand."""
    power = 1 << (max(size, least) - 1).bit_length()
    return power * 3 // 4 if max(size, least) <= power * 3 // 4 else power


def capacity(size: int, least: int, factor: int) -> int:
    """Rounds up to `least` times a power of `factor`, for padding that costs memory but little arithmetic."""
    return least if size <= least else capacity(size, least * factor, factor)


def best_sizes(lengths: Int[np.ndarray, " item"], count: int) -> Int[np.ndarray, " size"]:
    """The `count` sizes, or fewer, that hold these lengths with the least padding."""
    values, counts = np.unique(lengths, return_counts=True)
    fitting = np.cumsum(counts)
    # added[i, j]: the padded total of the items longer than values[i] that fit values[j], the next size.
    added = np.where(values[:, None] <= values, (fitting - fitting[:, None]) * values, np.inf)
    total, choices = fitting * values, []
    for _ in range(count - 1):
        choices.append((total[:, None] + added).argmin(axis=0))
        total = (total[:, None] + added).min(axis=0)
    chosen = [len(values) - 1]
    for smaller in reversed(choices):
        chosen.append(smaller[chosen[-1]])
    return np.unique(values[chosen])
