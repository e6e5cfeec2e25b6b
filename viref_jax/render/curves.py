"""A training run's losses over its steps."""

import json
import math

from etils import epath
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from viref_jax.runtime.files import replacing

_ACROSS = 3  # panels
_STYLES: dict[str, dict[str, object]] = {
    "train": {"color": "#0b84d8"},
    "validation": {"color": "#f26b0f", "marker": "o", "markersize": 3},
}


def plot_curves(log: epath.Path, out: epath.Path) -> None:
    """Writes a PNG of `log`, whose JSON lines each hold a "step" and values such as "train/loss"."""
    with replacing(out) as scratch, scratch.open("wb") as file:
        draw_curves([json.loads(line) for line in log.read_text().splitlines()]).savefig(file, format="png", dpi=110)


def draw_curves(rows: list[dict[str, float]]) -> Figure:
    """One panel for each loss, so that training and validation can be compared on its own scale."""
    losses = list(dict.fromkeys(name.partition("/")[2] for row in rows for name in row if "/" in name))
    losses.sort(key=lambda loss: loss != "loss")  # the total, then its parts
    across, down = min(max(len(losses), 1), _ACROSS), max(math.ceil(len(losses) / _ACROSS), 1)
    figure = Figure((3.6 * across, 3.2 * down), layout="constrained")
    for place, loss in enumerate(losses, 1):
        axes = figure.add_subplot(down, across, place, title=loss, xlabel="step")
        for split, style in _STYLES.items():
            points = [(row["step"], row[f"{split}/{loss}"]) for row in rows if f"{split}/{loss}" in row]
            if points:
                axes.plot(*zip(*points, strict=True), label=split)[0].set(**{"marker": "." * (len(points) < 9)} | style)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    return figure
