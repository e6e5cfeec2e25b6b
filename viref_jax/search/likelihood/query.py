"""What a sentence asks of the relation model, and how well each track fits its noun phrases."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.data.phrases import Parsed, Phrase, normalise, parse, with_article
from viref_jax.features.streams import tables_of
from viref_jax.index.catalogue import Catalogue
from viref_jax.language import lexicon
from viref_jax.language.chunks import singular
from viref_jax.models.folder import Model
from viref_jax.search import looks
from viref_jax.search.likelihood.pace import Pace, pace_of
from viref_jax.tracks.classes import CLASSES

# Nats that a track pays when its class is not the noun's: the file's word counts for more than a guess from pixels.
_CONTRADICTS_GIVEN, _CONTRADICTS_SEEN = 15.0, 4.0
_LINKS = lexicon.ARTICLES | lexicon.FILLERS | {"with", "on"}  # not worth naming as unused
_APART = frozenset({"far", "farther", "further", "distant"})
_UNKNOWN = CLASSES.index("unknown")


class Fit(NamedTuple):
    """Of what the sentence says of one object."""

    scores: Float[np.ndarray, " track"]  # nats
    pace: Pace | None


class ModelQuery(NamedTuple):
    model: Model
    wordings: Sequence[Sequence[str]]  # in the model's words; their probabilities add up
    main: Fit
    context: Fit | None  # None where the sentence is about one object
    unused: tuple[str, ...]
    is_near: bool = False  # whether it is about two objects, and does not say that they are far apart

    @property
    def roles(self) -> tuple[Fit, ...]:
        return (self.main, self.context) if self.context else (self.main,)


def read_query(model: Model, sentence: str, catalogue: Catalogue) -> ModelQuery:
    parsed = parse(sentence)
    words = parsed.plain if model.wording.plain else normalise(sentence)
    unseen = parsed.unseen
    if parsed.context and _is_untracked_load(parsed.context, parsed.relation, catalogue):
        # Then it is part of how its bearer looks.
        words = [*with_article(parsed.main.noun).split(), *parsed.relation[:-1]]
        unseen += (parsed.relation[-1], parsed.context.noun)
        text = parsed.main.text
        if parsed.context.text.split()[-1] not in text.split():
            text += f" {parsed.relation[-1]} {parsed.context.text}"
        bearer = dataclasses.replace(parsed.main, text=text, has_looks=True)
        parsed = dataclasses.replace(parsed, main=bearer, context=None, plain=tuple(words))

    phrases = [parsed.main, parsed.context] if parsed.context else [parsed.main]
    seen = {word for phrase in phrases for word in phrase.text.split()} if catalogue.looks else set()
    unused = [*(() if tables_of(model.streams) else unseen), *(word for word in words if word not in model.vocabulary)]
    unused = [word for word in dict.fromkeys(unused) if not seen & {word, singular(word)} and word not in _LINKS]
    words = _known(model, words, parsed)

    roles = zip(phrases, _paces(parsed), _appearance(phrases, catalogue), strict=True)
    main, *context = (_fit(*role, catalogue) for role in roles)
    if context:
        is_near = _APART.isdisjoint(parsed.relation)
        return ModelQuery(model, [words or ["object"]], main, context[0], tuple(unused), is_near)
    # The model has only met sentences that go on to a second object, so this one is scored as the start of such.
    opening = dataclasses.replace(model, wording=dataclasses.replace(model.wording, score_end=False))
    return ModelQuery(opening, _openings(words or ["object"], parsed.main.noun), main, None, tuple(unused))


def known_words(model: Model, sentence: str) -> list[str]:
    """The sentence as the model reads it."""
    parsed = parse(sentence)
    return _known(model, parsed.plain if model.wording.plain else normalise(sentence), parsed) or ["object"]


def _known(model: Model, words: Sequence[str], parsed: Parsed) -> list[str]:
    """An unknown noun stays, as <unk>. The model scores a sentence better without any other unknown word."""
    nouns = {phrase.noun for phrase in (parsed.main, parsed.context) if phrase}
    return [word for word in words if word in model.vocabulary or word in nouns]


def _is_untracked_load(context: Phrase, relation: Sequence[str], catalogue: Catalogue) -> bool:
    """Whether the sentence is like "a woman carrying a bag", in footage where no track is a bag."""
    noun = lexicon.NOUNS.get(context.noun)
    is_borne = bool(relation) and relation[-1] in lexicon.HANDLING | {"with"}
    is_load = noun is not None and (noun.kind is lexicon.Kind.LOAD or noun.plain in lexicon.RIDERS)
    return is_borne and is_load and not _allows(context, catalogue).any()


def _paces(parsed: Parsed) -> list[Pace | None]:
    """What is said of each object's speed."""
    return [pace_of(words, alone=parsed.context is None) for words in parsed.said_of_each()]


def _openings(words: Sequence[str], noun: str) -> list[Sequence[str]]:
    """People write both "a parked car" and "a car parked"."""
    match words:
        case [_, first, second] if noun in (first, second) and lexicon.STATES.intersection(words):
            return [words, with_article(f"{second} {first}").split()]
    return [words]


def _allows(phrase: Phrase, catalogue: Catalogue) -> Bool[np.ndarray, " track"]:
    return np.array([label in phrase.classes for label in CLASSES])[catalogue.trajectories.labels]


def _needs_look(phrase: Phrase, catalogue: Catalogue) -> Bool[np.ndarray, " track"]:
    """A bare "a car" needs no look at a track that is known to be one, or known not to be."""
    is_unsure = catalogue.columns["guessed"] | (catalogue.trajectories.labels == _UNKNOWN)
    return phrase.has_looks | (is_unsure & ~_allows(phrase, catalogue) & bool(phrase.classes))


def _appearance(phrases: Sequence[Phrase], catalogue: Catalogue) -> list[Float[np.ndarray, " seen"] | None]:
    """Each phrase's match to the tracks that have video. They go together, since reading the weights is the cost."""
    asked = [phrase for phrase in phrases if _needs_look(phrase, catalogue)[catalogue.looked_at].any()]
    if not (asked and catalogue.looks and catalogue.image_model):
        return [None] * len(phrases)
    matched = dict(zip(asked, looks.match(asked, catalogue.looks, catalogue.image_model), strict=True))
    return [matched.get(phrase) for phrase in phrases]


def _fit(
    phrase: Phrase,
    pace: Pace | None,
    appearance: Float[np.ndarray, " seen"] | None,
    catalogue: Catalogue,
) -> Fit:
    labels, guessed = catalogue.trajectories.labels, catalogue.columns["guessed"]
    allowed = _allows(phrase, catalogue)
    contradicts = ~allowed & bool(phrase.classes) & (labels != _UNKNOWN)
    scores = np.where(contradicts, np.where(guessed, -_CONTRADICTS_SEEN, -_CONTRADICTS_GIVEN), 0).astype(np.float32)
    if catalogue.looks and appearance is not None:
        asked = _needs_look(phrase, catalogue)
        matched = np.full(len(labels), looks.NO_MATCH, np.float32)  # for tracks without video: neither in nor out
        matched[catalogue.looked_at] = appearance
        scores += np.where(asked, matched, 0)
    return Fit(scores, pace if phrase.noun == "person" else None)
