"""Cuts a sentence into bare noun groups ("a parked silver sedan") and the words that link them."""

from collections.abc import Sequence
from typing import NamedTuple

from viref_jax.language import lexicon
from viref_jax.language.lexicon import Kind, Noun, singular

_FUNCTION_WORDS = lexicon.PREPOSITIONS | lexicon.FILLERS | lexicon.WEARING | lexicon.ARTICLES
_VERBS = frozenset({*lexicon.VERBS, *lexicon.VERBS.values(), *lexicon.PASSIVES, *lexicon.STATES})
_NUMBERS = ("one", "two", "three")


class Chunk(NamedTuple):
    links: tuple[str, ...]  # the words between the last noun group and this one
    words: tuple[str, ...]  # from the article to the head noun
    noun: Noun


def split(words: Sequence[str]) -> tuple[list[Chunk], tuple[str, ...]]:
    """The noun groups, and the words after the last of them."""
    words = _join_terms(words)
    chunks: list[Chunk] = []
    start = position = 0
    while position < len(words):
        # Without an article, "parked" opens a group in "behind parked car" but is the verb in "car parked".
        end = _group_end(words, position, may_be_state=not chunks or words[position - 1] in lexicon.PREPOSITIONS)
        word = words[position]
        is_unknown_verb = chunks and position == start and word.endswith("s") and not _is_noun(word)  # "a car swerves"
        if end == position or (is_unknown_verb and word not in lexicon.ARTICLES):
            position += 1
        else:
            chunks.append(Chunk(tuple(words[start:position]), tuple(words[position:end]), _head(words[position:end])))
            start = position = end
    return chunks, tuple(words[start:])


def _join_terms(words: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and singular(f"{joined[-1]} {word}") in lexicon.NOUNS:
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    # "a red car behind a blue one"
    nouns = [word for word in joined if _is_noun(word)]
    for position in range(1, len(joined)):
        stands_alone = all(word in _FUNCTION_WORDS | _VERBS for word in joined[position + 1 : position + 2])
        if joined[position] == "one" and stands_alone and nouns:
            joined[position] = nouns[0]
        elif joined[position - 1] in _NUMBERS and joined[position + 1 : position + 2] == ["away"]:
            joined[position] = "place" if joined[position - 1] == "one" else "places"  # "one car away"
    return joined


def _is_noun(word: str) -> bool:
    return singular(word) in lexicon.NOUNS


def _is_colour(word: str) -> bool:
    return word.rpartition("-")[2] in lexicon.COLOURS


def _is_relational(word: str) -> bool:
    looks_inflected = len(word) > 4 and word.endswith(("ing", "ed", "ly")) and not _is_colour(word)
    return not _is_noun(word) and (word in _VERBS or word in lexicon.BEARINGS or word.isdigit() or looks_inflected)


def _group_end(words: Sequence[str], start: int, may_be_state: bool) -> int:
    """Where the noun group that begins at `start` ends; `start` if none begins there."""
    first = start + (words[start] in lexicon.ARTICLES)
    opener = words[start]
    is_adjective = (opener.endswith("ed") and opener not in _VERBS) or (may_be_state and opener in lexicon.STATES)
    if first == start and _is_relational(opener) and not is_adjective:
        return start

    # Modifiers run up to a known noun. Should none come, the group ends at its first word that could be a verb.
    end, fallback = first, None
    while end < len(words) and not _is_noun(words[end]):
        word, before = words[end], words[end - 1] if end > first else ""
        joins_colours = word in ("and", "with") and _is_colour(before) and any(map(_is_colour, words[end + 1 :][:1]))
        joins_portion = word == "of" and before in lexicon.PORTIONS
        if word in _FUNCTION_WORDS and not joins_colours and not joins_portion:
            break
        if _is_relational(word):
            # "in red following blue car", as against "a white towing truck".
            is_attribute = first > start or (word in lexicon.STATES and words[start - 1] not in lexicon.WEARING)
            if before and word in _VERBS and not is_attribute:
                break
            if fallback is None and (before or not is_adjective):
                fallback = end
        end += 1
    if end == len(words) or not _is_noun(words[end]):
        end = end if fallback is None else fallback
        return end if end > first and not _is_relational(words[end - 1]) else _unknown_end(words, start, first)

    # The last noun of a compound is its head: "a pickup truck", "a traffic safety cone".
    end += 1
    while end < len(words):
        if _is_noun(words[end]):
            end += 1
        elif _is_bridge(words[end]) and any(map(_is_noun, words[end + 1 : end + 2])):
            end += 2
        else:
            break
    return end


def _unknown_end(words: Sequence[str], start: int, first: int) -> int:
    """Finds "a parked rickshaw": a state, then a noun that the lexicon lacks."""
    end = first + 1
    if end < len(words) and words[first] in lexicon.STATES:
        while end < len(words) and words[end] not in _FUNCTION_WORDS and not _is_relational(words[end]):
            end += 1
    return end if end > first + 1 and first > start else start


def _is_bridge(word: str) -> bool:
    return not (word in _FUNCTION_WORDS or _is_relational(word) or _is_colour(word) or word.endswith("s"))


def _head(words: Sequence[str]) -> Noun:
    word = singular(words[-1])
    if word in lexicon.NOUNS:
        return lexicon.NOUNS[word]
    if word in lexicon.COUNTS:  # "a couple"
        return lexicon.NOUNS["person"]
    if word == "blonde":
        return lexicon.NOUNS["woman"]
    if _is_colour(word):
        return Noun(Kind.LOOKS, "object", frozenset(), True)
    return Noun(Kind.UNKNOWN, word, frozenset())
