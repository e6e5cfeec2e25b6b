"""Whether the rules accept the pairs of which people wrote METU-VIREF's training sentences.

A sentence is read by keywords: its first relation, and what it says of either object's motion.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tools.accuracy.occurrences import Finder
from viref_jax.data.expressions import Expression, read_expressions
from viref_jax.relations.table import RELATIONS
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.source import Source, find_recordings

_KEYWORDS = {
    "leading": "followed by",
    "following": "follow|trailing",
    "opposite direction": "opposite (direction|lane)",
    "overtaking": "overtak",
    "passing": r"\bpass|\bpast\b",
    "next to": "next to|beside",
    "near": "near|close to",
    "behind": "behind",
    "in front of": "in front of|ahead of",
    "together": "together|along with|walking with",
    "approaching": "approach|towards",
    "moving away from": "away from",
    "same direction": "same direction",
}
_STATES = ("parked", "walking", "standing", "driving")


class Outcome(NamedTuple):
    relation: str
    accepted: bool  # every clause holds of the pair at some time
    reverse_refused: bool | None  # the relation never holds of the pair in the other order; None if it is symmetric


def judge(finder: Finder, root: Path) -> Iterator[Outcome]:
    by_video = defaultdict(list)
    for expression in read_expressions(root / "dataset_split" / "train_refexp.csv"):
        by_video[expression.video].append(expression)
    for recording in find_recordings(Source(root), by_video):
        find = finder([recording.read()])
        holds = {name: {found.ids for found in find(name)} for name in (*_KEYWORDS, *_STATES)}
        for clauses in filter(None, map(_clauses, by_video[recording.name])):
            name, pair = clauses[0]
            refused = None if RELATIONS[name].symmetric else pair[::-1] not in holds[name]
            yield Outcome(name, all(ids in holds[relation] for relation, ids in clauses), refused)


def _clauses(expression: Expression) -> list[tuple[str, tuple[TrackId, ...]]]:
    text, main, context = expression.text, expression.main, expression.context
    found = [(match.start(), name) for name, words in _KEYWORDS.items() if (match := re.search(words, text))]
    if not found:
        return []
    start, name = min(found, key=lambda hit: hit[0])
    # "a van passed by a man" and "a van where a man is passing" both say that the second object passes.
    is_reversed = text.startswith(("passed by", "overtaken by"), start) or bool(
        re.fullmatch(r"\w+( by)?", text[start:])
    )
    pair = (context, main) if is_reversed else (main, context)
    halves = (main, text[:start]), (context, text[start:])
    return [(name, pair), *((state, (id_,)) for id_, half in halves for state in _STATES if state in half)]
