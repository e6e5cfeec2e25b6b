"""How well each track fits what a query says of its objects alone: their ids, classes and looks."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.index.catalogue import Catalogue
from viref_jax.language import lexicon
from viref_jax.language.query import Object, Query
from viref_jax.relations.events import HOLDS
from viref_jax.relations.wordings import say_object
from viref_jax.search.looks import Judgement, judge
from viref_jax.search.results import GIVEN, SEEN, Check
from viref_jax.tracks.classes import CLASSES, may_be

_UNKNOWN = CLASSES.index("unknown")
_IS_VAGUE = np.isin(CLASSES, ["unknown", "vehicle", "person"])  # a person may ride a bike that has its own box
_SEEN_CLASS = 0.9  # confidence in a class that was seen in the pixels, and not given by the track file
_OTHER_CLASS = 0.02
_UNSURE_COST = 0.7  # nats for a class that cannot be confirmed


class _Part(NamedTuple):
    words: str
    probability: Float[np.ndarray, " track"]  # NaN where it cannot be checked
    explain: Callable[[int], str]  # what was found of a track


class Fit(NamedTuple):
    """Of one object. Where it has alternatives ("a car or a truck"), each track takes the one that fits it best."""

    weakest: Float[np.ndarray, " track"]  # the confidence of the weakest part; NaN if none can be checked
    is_unchecked: Bool[np.ndarray, " track"]  # whether some part cannot
    scores: Float[np.ndarray, " track"]  # nats; they also order the tracks that could not be checked
    has_id: Bool[np.ndarray, " track"]  # all True where the object names none
    has_class: Bool[np.ndarray, " track"]  # or may have it
    choice: Int[np.ndarray, " track"]
    parts: list[list[_Part]]  # of each alternative

    @property
    def is_possible(self) -> Bool[np.ndarray, " track"]:
        return self.has_id & ~(self.weakest < HOLDS)

    def checks(self, track: int) -> list[Check]:
        return [
            Check(words, None if np.isnan(probability[track]) else bool(probability[track] >= HOLDS), explain(track))
            for words, probability, explain in self.parts[self.choice[track]]
        ]


def fit_objects(query: Query, catalogue: Catalogue) -> list[Fit]:
    """One for each of the query's objects. Their looks are judged together, since loading the network is the cost."""
    alternatives = [(one, *one.alternatives) for one in query.objects]
    every = [each for some in alternatives for one in some for each in (one, *one.exceptions)]
    asked = list(dict.fromkeys((one.noun, look) for one in every for look in _looks_of(one)))
    judged = dict(zip(asked, judge(asked, catalogue), strict=True))
    return [_best([_fit(one, catalogue, judged) for one in some]) for some in alternatives]


def _best(fits: list[Fit]) -> Fit:
    if len(fits) == 1:
        return fits[0]
    merits = [1000 * fit.is_possible + 100 * (fit.is_possible & ~fit.is_unchecked) + fit.scores for fit in fits]
    choice = np.argmax(merits, axis=0)
    columns = [np.choose(choice, column) for column in list(zip(*fits, strict=True))[:5]]
    return Fit(*columns, choice, [fit.parts[0] for fit in fits])  # type: ignore[call-arg, arg-type]


def _looks_of(one: Object) -> list[str]:
    """What pixels must show. The empty look stands for the noun itself."""
    if one.is_place:
        return []
    meaning = lexicon.meaning(one.noun)
    return [*[""] * (meaning is None or meaning.says_more), *one.looks, *one.not_looks]


def _fit(one: Object, catalogue: Catalogue, judged: Mapping[tuple[str, str], Judgement]) -> Fit:
    count = len(catalogue.trajectories.ids)
    parts = [] if one.is_place else _class_part(one, catalogue)
    has_class, scores = np.ones(count, bool), np.zeros(count)
    if parts:
        has_class = ~(parts[0].probability < HOLDS)
        scores += np.where(np.isnan(parts[0].probability), -_UNSURE_COST, np.log(parts[0].probability))
    for look in _looks_of(one):
        probability, score, explain = judged[one.noun, look]
        if look in one.not_looks:
            probability, score = 1 - probability, -score
            look = f"without {look.removeprefix('with ')}" if look.startswith("with ") else f"not {look}"
        elif not look and parts:  # "woman" is one part of the sentence, though both class and pixels speak to it
            of_class = parts.pop(0)
            probability = np.where(has_class, np.minimum(of_class.probability, probability), of_class.probability)
            explain = _either(has_class, explain, of_class.explain)
        parts.append(_Part(look or one.noun, probability, explain))
        scores += score
    has_id = np.ones(count, bool)
    if one.id is not None:
        has_id = np.array([str(id_).casefold() == str(one.id).casefold() for id_ in catalogue.trajectories.ids], bool)
        parts.append(_Part(f"id {one.id}", has_id * 1.0, lambda track: f"{GIVEN} {one.id}"))
    parts += [_exception(other, _fit(other, catalogue, judged)) for other in one.exceptions]
    table = np.array([part.probability for part in parts], np.float32).reshape(len(parts), count)
    weakest = np.fmin.reduce(table, axis=0, initial=np.nan)
    return Fit(weakest, np.isnan(table.sum(axis=0)), scores, has_id, has_class, np.zeros(count, np.int64), [parts])


def _exception(other: Object, fit: Fit) -> _Part:
    probability = np.where(
        fit.is_possible, np.where(fit.is_unchecked, np.nan, 1 - np.nan_to_num(fit.weakest, nan=1)), 1
    )
    words = f"not {say_object(other)}"
    return _Part(words, probability, lambda track: "; ".join(map(str, fit.checks(track))))


def _either(
    is_first: Bool[np.ndarray, " track"], first: Callable[[int], str], second: Callable[[int], str]
) -> Callable[[int], str]:
    return lambda track: (first if is_first[track] else second)(track)


def _class_part(one: Object, catalogue: Catalogue) -> list[_Part]:
    meaning = lexicon.meaning(one.noun)
    if meaning is None or meaning.surely >= set(CLASSES):
        return []
    labels, is_seen = catalogue.trajectories.labels, catalogue.columns["guessed"]
    by_class = np.array([1 if name in meaning.surely else np.nan if name in meaning.maybe else 0 for name in CLASSES])
    low, high = np.where(is_seen, 1 - _SEEN_CLASS, _OTHER_CLASS), np.where(is_seen, _SEEN_CLASS, 1)
    fits = by_class[labels]
    by_size = [may_be(labels, catalogue.footprint_lengths, name) for name in meaning.surely]
    is_oversized = np.any(by_size, axis=0) & (fits == 0)

    def explain(track: int) -> str:
        if is_oversized[track]:
            return f"{GIVEN} {CLASSES[labels[track]]}, but large enough"
        if labels[track] == _UNKNOWN:
            return "the track has no class; give --label, --classes or --video"
        return f"{SEEN if is_seen[track] else GIVEN} {CLASSES[labels[track]]}"

    videos = catalogue.trajectories.video
    if not meaning.says_more and one.noun != "vehicle":
        # Some trackers call a truck a car. In a video where others are tracked as trucks, a car is none.
        is_told_apart = (np.bincount(videos, fits == 1) > 0)[videos] & ~_IS_VAGUE[labels]
        fits = np.where(np.isnan(fits) & is_told_apart, 0, fits)
    return [_Part(one.noun, low + (high - low) * np.where(is_oversized, np.nan, fits), explain)]
