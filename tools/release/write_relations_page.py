"""Rewrites the tables of docs/relations.md, and draws docs/relations.png, from the table of relations.

python -m tools.release.write_relations_page
"""

import argparse
import re
from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from viref_jax.language.patterns import expand, split
from viref_jax.relations.definition import Relation
from viref_jax.relations.table import RELATIONS
from viref_jax.sample.staging import ACTS, SCRIPTS

PAGE = Path(__file__).parents[2] / "docs" / "relations.md"

_START, _END = "<!-- Written by tools/release/write_relations_page.py -->", "<!-- End of the written part -->"
_HEADINGS = {
    "pace": "Pace",
    "course": "Place and direction",
    "places": "Where two are",
    "company": "Keeping company",
    "encounters": "Coming and going",
    "vehicles": "Stopping and boarding",
}
_SLOTS = {"GO": "going", "STAY": "standing", "CAR": "a car", "VEHICLE": "a car", "BIKE": "a bike", "LOAD": "a bag"}
_NEEDS_ITS_OPTIONS = re.compile(
    r"^(left|right) to|ing (to )?\w+ing|^(the|side|aside) |letting|^hanging$|X to "
)  # else it is not good English
_COLOURS = ("#d55e00", "#0072b2", "#009e73")
_COLUMNS, _EXAMPLES = 8, 3


def with_tables(page: str) -> str:
    lines = []
    for module, relations in groupby(RELATIONS.values(), lambda relation: relation.rule.__module__):
        lines += ["", f"### {_HEADINGS[module.rpartition('.')[2]]}", "", "| Relation | Meaning | Some wordings |"]
        lines += ["|---|---|---|", *(f"| {one.name} | {one.meaning} | {_wordings(one)} |" for one in relations)]
    return "\n".join([page[: page.index(_START)] + _START, *lines, "", page[page.index(_END) :]])


def _wordings(relation: Relation) -> str:
    """The first ways through each of its patterns, without their subjects and optional words."""
    ways = []
    for pattern in split(relation.wording.patterns):
        bare = re.sub(r"^(PERSON|VEHICLE|CAR|BIKE) ", "", pattern).replace("[X]", "X").replace("[CAR]", "CAR")
        ways.append([" ".join(way.split()) for way in expand(re.sub(r"\[(?:[^][]|\[[^][]*])*]", "", bare))])
    plain = (way for rank in zip_longest(*ways) for way in rank if way and not _NEEDS_ITS_OPTIONS.search(way))
    filled = (re.sub("[A-Z]+", lambda slot: _SLOTS.get(slot[0], "X"), way) for way in (relation.wording.says, *plain))
    return "; ".join(list(dict.fromkeys(filled))[:_EXAMPLES])


def draw_sheet(path: Path) -> None:
    rows = -(-len(RELATIONS) // _COLUMNS)
    figure = Figure(figsize=(1.5 * _COLUMNS, 1.1 * rows), dpi=90, layout="constrained")
    for axes, name in zip_longest(figure.subplots(rows, _COLUMNS).flat, RELATIONS):
        axes.set(xticks=[], yticks=[], visible=name is not None)
        if name is not None:
            _draw(axes, name)
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(48).save(path, optimize=True)


def _draw(axes: Axes, name: str) -> None:
    """Each object's way from above, with a mark where it ends."""
    script = SCRIPTS[name]
    actors = ACTS[script.act]
    reach = 4.0
    for role, colour in zip(script.order or range(len(actors)), _COLOURS, strict=False):
        actor = actors[role]
        way = actor.at(np.linspace(actor.waypoints[0][0], actor.waypoints[-1][0], 40))[
            -20 if name == "arriving" else 0 :
        ]
        axes.plot(way.real, way.imag, color=colour, linewidth=1, alpha=0.6)
        axes.plot(way[-1].real, way[-1].imag, "o" if actor.label == "person" else "s", color=colour, markersize=6)
        reach = max(reach, abs(way.real).max(), 1.6 * abs(way.imag).max())
    axes.set(xlim=(-1.2 * reach, 1.2 * reach), ylim=(-0.75 * reach, 0.75 * reach))
    axes.set_title(name, fontsize=7, pad=2)
    axes.spines[:].set_color("#cccccc")


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    draw_sheet(PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
