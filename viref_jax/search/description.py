"""Describes an object by its relation to another, in words that are true of it and of little else in the video."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from viref_jax.data.phrases import parse, with_article
from viref_jax.errors import InputError
from viref_jax.features.streams import Features, tables_of
from viref_jax.features.windows import Pairs, Windows, cut, moves, overlapping_pairs
from viref_jax.inference.scorer import Scorer
from viref_jax.language.lexicon import INTRANSITIVES
from viref_jax.models.folder import Model
from viref_jax.tracks.scene import CLASSES, TrackId

_BEAMS = 24  # wordings tried for each pair
_CONTEXTS = 6  # neighbours tried as the context object
_RIVALS = 384  # the likeliest pairs of the video, which a wording should not fit
_NEARBY = 300.0  # seconds; what happens further off in time is no rival
_FLUENCY = 0.25  # weight of a wording's own probability, which keeps a rare one from winning for being rare
# What is said of one of a group fits the others, but for the words that never do.
_GROUPS = {
    frozenset(("car", "truck", "bus", "vehicle", "bike", "motorcycle")): frozenset(("walking", "talking")),
    frozenset(("person", "animal")): frozenset(("parked", "parking", "driving", "cycling")),
}


class Description(NamedTuple):
    video: str
    main: TrackId
    context: TrackId | None  # None for an object that never shares the view
    text: str
    score: float
    start_s: float
    end_s: float


def describe(
    model: Model,
    features: Features,
    main: TrackId,
    context: TrackId | None = None,
    *,
    names: Sequence[str] | None = None,
    top: int = 3,
) -> list[Description]:
    """Best first. `features` hold one video, and `names` are its tracks' looks, such as "a person in a red coat"."""
    trajectories = features.trajectories
    video = trajectories.videos[0].name
    track = trajectories.find(video, main)
    if context is not None:
        if context == main:
            raise InputError(f"track {main} cannot be its own context; name another, or none")
        pair = np.array([track, trajectories.find(video, context)])
        if trajectories.spans[pair, 0].max() > trajectories.spans[pair, 1].min():
            spans = " and ".join("from {:.1f} to {:.1f} s".format(*span) for span in trajectories.spans[pair])
            raise InputError(f"tracks {main} and {context} are never in view together: they are there {spans}")
        return describe_pairs(model, features, pair[None], names)[0][:top]

    start, end = trajectories.spans[track]
    others = np.flatnonzero((trajectories.spans[:, 0] <= end) & (trajectories.spans[:, 1] >= start))
    pairs = np.array([(track, other) for other in others if other != track]).reshape(-1, 2)
    if not len(pairs):
        return [Description(video, main, None, _alone(features, track, names), 0.0, float(start), float(end))]
    pairs = _likeliest(model, features, pairs, _CONTEXTS)
    described = describe_pairs(model, features, pairs, names, any_context=True)
    return sorted((one for pair in described for one in pair), key=lambda one: -one.score)[:top]


def describe_pairs(
    model: Model, features: Features, pairs: Pairs, names: Sequence[str] | None = None, any_context: bool = False
) -> list[list[Description]]:
    """Wordings for pairs of one video, ordered by how surely a listener with the same model would find each pair.

    With `any_context`, the listener only needs to find the main object.
    """
    trajectories = features.trajectories
    own = cut(trajectories, pairs, model.sampling).closest()
    wordings = _wordings(model, features, own)
    texts = sorted({text for pair in wordings for text in pair})
    crowd = _crowd(model, features, pairs)
    field, place = np.unique(np.concatenate([pairs, pairs[:, ::-1], crowd]), axis=0, return_inverse=True)
    windows = cut(trajectories, field, model.sampling)
    scores = dict(zip(texts, Scorer(model, features).score(texts, windows).pair_joint(), strict=True))

    described = []
    for number, (main, context) in enumerate(pairs):
        itself = place[number]
        rivals = np.unique([itself, place[len(pairs) + number], *place[2 * len(pairs) :]])
        right = rivals[field[rivals, 0] == main] if any_context else [itself]
        spans = trajectories.spans[[main, context]]
        start, end = np.clip([own.start[number], own.end[number]], spans.min(), spans.max()).round(3).tolist()
        options = []
        for text in wordings[number]:
            surety = np.logaddexp.reduce(scores[text][right]) - np.logaddexp.reduce(scores[text][rivals])
            merit = float(surety + _FLUENCY * scores[text][itself])
            said = _renamed(text, names[main], names[context]) if names and not tables_of(model.streams) else text
            video = trajectories.videos[trajectories.video[main]].name
            options.append(
                Description(video, trajectories.ids[main], trajectories.ids[context], said, merit, start, end)
            )
        described.append(sorted(options, key=lambda one: -one.score))
    return described


def _crowd(model: Model, features: Features, pairs: Pairs) -> Pairs:
    trajectories = features.trajectories
    start, end = trajectories.spans[pairs].min() - _NEARBY, trajectories.spans[pairs].max() + _NEARBY
    near = (trajectories.spans[:, 0] <= end) & (trajectories.spans[:, 1] >= start)
    everyone = overlapping_pairs(trajectories, trajectories.video[pairs[0, 0]])
    return _likeliest(model, features, everyone[near[everyone].all(axis=1)], _RIVALS)


def _likeliest(model: Model, features: Features, pairs: Pairs, count: int) -> Pairs:
    """The pairs that people would most likely speak of; for a model without a prior, the closest."""
    if len(pairs) <= count:
        return pairs
    windows = cut(features.trajectories, pairs, model.sampling).closest()
    return pairs[np.lexsort((windows.distance, -Scorer(model, features).encode(windows).log_priors))[:count]]


def _wordings(model: Model, features: Features, windows: Windows) -> list[set[str]]:
    beams = Scorer(model, features).generate(windows, plain=model.wording.plain, beams=_BEAMS)
    if tables_of(model.streams):
        return [{sentence.text for sentence in beam} for beam in beams]
    wordings = []
    for beam, labels in zip(beams, features.trajectories.labels[windows.tracks], strict=True):
        sound = {text for sentence in beam if (text := _visible(sentence.text, labels))}
        wordings.append(sound or {f"{_called(labels[0])} in view with {_called(labels[1])}"})
    return wordings


def _visible(text: str, labels: Int[np.ndarray, " 2"]) -> str | None:
    """The sentence without guessed looks, and with the tracks' own classes; None if it is about other things."""
    parsed = parse(text)
    if not parsed.context or not parsed.relation or parsed.relation[-1] in INTRANSITIVES:
        return None
    nouns = []
    for phrase, said, label in zip((parsed.main, parsed.context), parsed.said_of_each(), labels, strict=True):
        noun = CLASSES[label]
        if noun == "unknown":
            # Shape and gait tell a person from a car, but not a van from a truck.
            noun = next((name for name in ("person", "car", "vehicle") if name in phrase.classes), "object")
        group, never = next((entry for entry in _GROUPS.items() if noun in entry[0]), (frozenset([noun]), frozenset()))
        if never.intersection(said) or (group.isdisjoint(phrase.classes) and CLASSES[label] != "unknown"):
            return None
        nouns.append(noun)
    words = ["standing" if word == "sitting" else word for word in parsed.plain]  # a box shows rest, but no posture
    return _renamed(" ".join(words), f"a {nouns[0]}", f"a {nouns[1]}")


def _renamed(plain: str, main: str, context: str) -> str:
    """Puts other noun phrases into a plain sentence. Its own modifiers stay: "a parked" + "a white car"."""
    parsed, rest = parse(plain), plain.split()
    said: list[str] = []
    for phrase, name in ((parsed.main, main), (parsed.context, context)):
        if phrase and (head := phrase.noun.split()[-1]) in rest:
            end = rest.index(head) + 1
            begin = max((n for n in range(end) if rest[n] in ("a", "an")), default=0)
            modifiers = rest[begin + 1 : end - len(phrase.noun.split())]
            said += [*rest[:begin], with_article(" ".join([*modifiers, *name.split()[1:]]))]
            rest = rest[end:]
    return " ".join([*said, *rest])


def _called(label: int) -> str:
    return with_article("object" if CLASSES[label] == "unknown" else CLASSES[label])


def _alone(features: Features, track: int, names: Sequence[str] | None) -> str:
    trajectories = features.trajectories
    name = names[track] if names else _called(trajectories.labels[track])
    moving = moves(trajectories.rows[trajectories.offsets[track] : trajectories.offsets[track + 1]].T).mean() > 0.25
    return f"{name} {'moving' if moving else 'standing still'}"
