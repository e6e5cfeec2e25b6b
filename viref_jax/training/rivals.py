"""The pairs that a true pair must outscore in discriminative training (Mao et al., 2016)."""

import numpy as np
from jaxtyping import Bool, Int

from viref_jax.data.examples import Examples
from viref_jax.features.windows import Sampling, cut, overlapping_pairs
from viref_jax.tracks.trajectories import Trajectories


class Rivals:
    """Holds one window per pair in `windows`; `true` and `draw` give positions in it."""

    def __init__(
        self,
        trajectories: Trajectories,
        examples: Examples,
        by_people: Bool[np.ndarray, " example"],
        sampling: Sampling,
        counts: tuple[bool, int, int],
    ) -> None:
        """`counts`: whether the reverse is a rival, and how many described and undescribed pairs are."""
        self._counts = counts
        described = np.concatenate([examples.pairs, examples.pairs[:, ::-1]]) if counts[0] else examples.pairs
        others = [overlapping_pairs(trajectories, video) for video in np.unique(examples.video) if counts[2]]
        pairs, position = np.unique(np.concatenate([described, *others]), axis=0, return_inverse=True)
        self.windows = cut(trajectories, pairs, sampling).closest()
        self.true = position[: len(examples.pairs)]
        self._reverse = position[len(examples.pairs) : len(described)]
        # Only people's choice of pairs makes one described, which is what the prior learns.
        self._described = np.isin(
            np.arange(len(pairs)), position[: len(described)][np.resize(by_people, len(described))]
        )

        # Sorted by track, a video's pairs are contiguous. Cumulative weights then let one search draw from them.
        video = trajectories.video[pairs[:, 0]]
        self._bounds = np.searchsorted(video, [examples.video, examples.video + 1]).T
        # Most undescribed pairs are far apart and are easy negatives, so near ones are drawn more often.
        nearness = 1 / (1 + self.windows.distance) ** 1.5
        self._cumulative = [
            np.cumsum([0, *weights]) for weights in (self._described * 1.0, ~self._described * nearness)
        ]

    def draw(
        self, examples: Int[np.ndarray, " example"], random: np.random.Generator
    ) -> tuple[Int[np.ndarray, "example candidate"], Bool[np.ndarray, "example candidate"]]:
        """The true pair and then its rivals, with -1 where the video has no more; and which of them are described."""
        columns = [self.true[examples, None], *([self._reverse[examples, None]] if self._counts[0] else [])]
        for cumulative, count in zip(self._cumulative, self._counts[1:], strict=True):
            low, high = cumulative[self._bounds[examples]].T[..., None]
            drawn = np.searchsorted(cumulative, low + (high - low) * random.random((len(examples), count)), "right") - 1
            columns.append(np.where(high > low, drawn, -1))
        chosen = np.concatenate(columns, axis=1)
        repeated = np.tril(chosen[:, :, None] == chosen[:, None, :], -1).any(axis=2)
        chosen = np.where(repeated, -1, chosen)
        return chosen, self._described[chosen]
