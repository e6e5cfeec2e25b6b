"""Turns a sentence into the relation model's input, and scores each track against its noun phrases."""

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

# Penalties in nats for a track whose class is not the noun's. A class from the track file counts more than a guess.
_GIVEN_CLASS_PENALTY, _GUESSED_CLASS_PENALTY = 15.0, 4.0
_FUNCTION_WORDS = lexicon.ARTICLES | lexicon.FILLERS | {"with", "on"}  # never reported as ignored
_DISTANT_WORDS = frozenset({"far", "farther", "further", "distant"})
_UNKNOWN = CLASSES.index("unknown")


class Fit(NamedTuple):
    """How well each track fits one noun phrase, and the pace that the sentence gives that object."""

    scores: Float[np.ndarray, " track"]  # nats
    pace: Pace | None


class ModelQuery(NamedTuple):
    model: Model
    wordings: Sequence[Sequence[str]]  # in the model's vocabulary; their probabilities are summed
    main: Fit
    context: Fit | None  # None where the sentence is about one object
    unused: tuple[str, ...]  # words that affect no score
    is_near: bool = False  # whether it is about two objects, and does not say that they are far apart

    @property
    def roles(self) -> tuple[Fit, ...]:
        return (self.main, self.context) if self.context else (self.main,)


def read_query(model: Model, sentence: str, catalogue: Catalogue) -> ModelQuery:
    parsed = parse(sentence)
    words = parsed.plain if model.wording.plain else normalise(sentence)
    unseen = parsed.unseen
    if parsed.context and _is_untracked_load(parsed.context, parsed.relation, catalogue):
        # Treat the carried object as part of the main object's appearance.
        words = [*with_article(parsed.main.noun).split(), *parsed.relation[:-1]]
        unseen += (parsed.relation[-1], parsed.context.noun)
        text = parsed.main.text
        if parsed.context.text.split()[-1] not in text.split():
            text += f" {parsed.relation[-1]} {parsed.context.text}"
        carrier = dataclasses.replace(parsed.main, text=text, has_looks=True)
        parsed = dataclasses.replace(parsed, main=carrier, context=None, plain=tuple(words))

    phrases = [parsed.main, parsed.context] if parsed.context else [parsed.main]
    seen = {word for phrase in phrases for word in phrase.text.split()} if catalogue.looks else set()
    unused = [*(() if tables_of(model.streams) else unseen), *(word for word in words if word not in model.vocabulary)]
    unused = [
        word for word in dict.fromkeys(unused) if not seen & {word, singular(word)} and word not in _FUNCTION_WORDS
    ]
    words = _drop_unknown(model, words, parsed)

    roles = zip(phrases, _paces(parsed), _appearance(phrases, catalogue), strict=True)
    main, *context = (_fit(*role, catalogue) for role in roles)
    if context:
        is_near = _DISTANT_WORDS.isdisjoint(parsed.relation)
        return ModelQuery(model, [words or ["object"]], main, context[0], tuple(unused), is_near)
    # All training sentences have two objects, so this one is scored as a prefix, without the end token.
    prefix_model = dataclasses.replace(model, wording=dataclasses.replace(model.wording, score_end=False))
    return ModelQuery(prefix_model, _word_orders(words or ["object"], parsed.main.noun), main, None, tuple(unused))


def known_words(model: Model, sentence: str) -> list[str]:
    """The words of the sentence that the model scores."""
    parsed = parse(sentence)
    return _drop_unknown(model, parsed.plain if model.wording.plain else normalise(sentence), parsed) or ["object"]


def _drop_unknown(model: Model, words: Sequence[str], parsed: Parsed) -> list[str]:
    """Drops words outside the vocabulary, which make the ranking worse. Unknown nouns stay, and become <unk>."""
    nouns = {phrase.noun for phrase in (parsed.main, parsed.context) if phrase}
    return [word for word in words if word in model.vocabulary or word in nouns]


def _is_untracked_load(context: Phrase, relation: Sequence[str], catalogue: Catalogue) -> bool:
    """Whether the sentence is like "a woman carrying a bag", in footage where no track is a bag."""
    noun = lexicon.NOUNS.get(context.noun)
    is_carried = bool(relation) and relation[-1] in lexicon.HANDLING | {"with"}
    is_load = noun is not None and (noun.kind is lexicon.Kind.LOAD or noun.plain in lexicon.RIDERS)
    return is_carried and is_load and not _has_class(context, catalogue).any()


def _paces(parsed: Parsed) -> list[Pace | None]:
    """The pace that the sentence gives each object."""
    return [pace_of(words, alone=parsed.context is None) for words in parsed.said_of_each()]


def _word_orders(words: Sequence[str], noun: str) -> list[Sequence[str]]:
    """Both word orders of a phrase such as "a parked car" and "a car parked"; otherwise just `words`."""
    match words:
        case [_, first, second] if noun in (first, second) and lexicon.STATES.intersection(words):
            return [words, with_article(f"{second} {first}").split()]
    return [words]


def _has_class(phrase: Phrase, catalogue: Catalogue) -> Bool[np.ndarray, " track"]:
    return np.array([label in phrase.classes for label in CLASSES])[catalogue.trajectories.labels]


def _needs_appearance(phrase: Phrase, catalogue: Catalogue) -> Bool[np.ndarray, " track"]:
    """The tracks whose appearance must be scored. For a bare "a car", the track file's class is enough."""
    is_unsure = catalogue.columns["guessed"] | (catalogue.trajectories.labels == _UNKNOWN)
    return phrase.has_looks | (is_unsure & ~_has_class(phrase, catalogue) & bool(phrase.classes))


def _appearance(phrases: Sequence[Phrase], catalogue: Catalogue) -> list[Float[np.ndarray, " seen"] | None]:
    """Each phrase's score for the tracks that have video. One call embeds all, since loading weights dominates."""
    asked = [phrase for phrase in phrases if _needs_appearance(phrase, catalogue)[catalogue.looked_at].any()]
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
    allowed = _has_class(phrase, catalogue)
    contradicts = ~allowed & bool(phrase.classes) & (labels != _UNKNOWN)
    penalties = np.where(guessed, _GUESSED_CLASS_PENALTY, _GIVEN_CLASS_PENALTY)
    scores = np.where(contradicts, -penalties, 0).astype(np.float32)
    if catalogue.looks and appearance is not None:
        asked = _needs_appearance(phrase, catalogue)
        matched = np.full(len(labels), looks.NO_MATCH, np.float32)  # a neutral score for tracks without video
        matched[catalogue.looked_at] = appearance
        scores += np.where(asked, matched, 0)
    return Fit(scores, pace if phrase.noun == "person" else None)
