"""Reads what is said of an object's looks after its noun: "in a red jacket and blue jeans", "without a backpack"."""

from dataclasses import replace

from viref_jax.language import grammar, lexicon, quantities
from viref_jax.language.lexicon import Kind, table, terms
from viref_jax.language.query import Object
from viref_jax.language.sentence import Sentence
from viref_jax.language.words import with_article

_WORN = terms("wearing wears wear wore dressed_in dressed_with clad_in sporting")
_TIES = dict.fromkeys(_WORN, "wearing") | table(**{"in": "in dressed_in", "with": "with without has have having had"})
_DENIALS = terms("not never neither")
_ON_THE_BODY = frozenset(
    f"{on} {whose} {part}"
    for on in ("on", "in", "over", "at", "around")
    for whose in ("his", "her", "its", "their", "the")
    for part in ("back", "head", "shoulder", "shoulders", "hand", "hands", "arm", "neck", "roof", "top")
) | {"on it", "in hand", "over him", "over her"}
_COLOUR_WORDS = terms("colour coloured")
_SHADES = terms("dark light pale bright deep navy metallic")


def is_colour(word: str) -> bool:
    last = "" if word.startswith("non-") else word.rpartition("-")[2]
    return last in lexicon.COLOURS or (last.endswith("ish") and last[:3] in {name[:3] for name in lexicon.COLOURS})


def is_visible(word: str) -> bool:
    is_compound = word.endswith(("-haired", "-sleeved", "-wheeled", "-sized", "-duty"))
    return is_colour(word) or word in lexicon.SIZES or word in lexicon.VISIBLE or is_compound


def read_adjective(sentence: Sentence, start: int) -> tuple[str, int]:
    """One attribute, such as "tall", "dark red" or "black and white", and its end; ("", start) if there is none."""
    end = start
    if sentence[start] in _SHADES or is_colour(sentence[start]):
        while is_colour(sentence[end]) or (sentence[end] in _SHADES and is_colour(sentence[end + 1])):
            end += 1 + (sentence[end + 1] in ("and", "or") and is_colour(sentence[end + 2]))
    elif is_visible(sentence[start]):
        end += 1
    return " ".join(word for word in sentence.text(start, end).split() if word not in _COLOUR_WORDS), end


def with_looks(one: Object, looks: Object) -> Object:
    """`one`, and each of its alternatives, with the looks of `looks` added."""
    return replace(
        one,
        looks=tuple(dict.fromkeys((*one.looks, *looks.looks))),
        not_looks=tuple(dict.fromkeys((*one.not_looks, *looks.not_looks))),
        alternatives=tuple(with_looks(other, looks) for other in one.alternatives),
    )


def read_looks(sentence: Sentence, start: int, may_be_bare: bool = False) -> tuple[Object, int]:
    """The looks that begin at `start`, on a blank object, and their end. `may_be_bare`: "red" counts without "is"."""
    found: dict[bool, list[str]] = {False: [], True: []}
    end, tie, denied = start, "", False
    while True:
        position = sentence.skip(end, {",", "and", "or", "nor", "but"} if end > start else {","})
        link = sentence.text(end, position)
        verb = sentence.skip(position + (sentence[position] in grammar.RELATIVES), grammar.BE | grammar.DO | {"also"})
        after = verb + (sentence[verb] in _DENIALS)
        phrase, first = sentence.phrase(after, _TIES)
        is_continued = bool(tie) and not phrase and verb == position  # "in a coat and a hat", "but not a hat"
        is_nor = denied and link == "nor"  # "neither red nor blue"
        is_bare = not phrase and not is_continued and (after > position or may_be_bare or is_nor)
        is_denied = (after > verb) != (phrase == "without") or (is_continued and denied and link != "but") or is_nor
        if sentence[first] in ("no", "neither"):
            first, is_denied = first + 1, True
        elif is_continued and after == verb and link == "and" and "no" in sentence.text(start, end).split():
            is_denied = False  # "with no hat and a bag"

        if is_bare:
            look, last = read_adjective(sentence, first)
            last = last if not sentence.noun(last) else first
        else:
            last = _item_end(sentence, first, _TIES.get(phrase, ""), is_continued)
            tie = _TIES.get(phrase, tie)
            item = sentence.text(first + (sentence[first] == "any"), last)
            is_countable = sentence[first - 1] == "no" and not item.endswith("s") and item.split()[-1:] != ["hair"]
            look = f"{tie} {with_article(item) if is_countable else item}"
        if sentence[after] == "on" and sentence[after + 2] in ("skateboard", "wheelchair"):
            look, last, is_denied = sentence.text(after, after + 3), after + 3, after > verb
        if last == first:
            return Object(looks=tuple(found[False]), not_looks=tuple(found[True])), end
        if link == "or" and not is_denied and found[False]:
            found[False][-1] += f" or {look}"
        else:
            found[is_denied].append(look)
        end, denied = sentence.skip(last, _ON_THE_BODY), is_denied
        end += sentence[end] == "on" and sentence[end + 1] in ("", ",", "and")


def _item_end(sentence: Sentence, start: int, tie: str, is_continued: bool) -> int:
    """The end of a garment, a load or a part that begins at `start`; `start` if none does."""
    if (not tie and not is_continued) or quantities.time_end(sentence, start - 1) > start:
        return start
    if (count := quantities.read_count(sentence, start)) and count[1] > start + 1:  # "with more than two people"
        return start
    end = first = start + (sentence[start] in lexicon.ARTICLES | {"any"})
    while _may_describe(sentence, end, is_first=end == first):
        if is_colour(sentence[end]) and end > first and sentence.noun(end - 1):  # "a grey shirt white pants"
            break
        end = max(read_adjective(sentence, end)[1], end + 1)
    head, noun = sentence[end - 1], sentence.noun(end - 1)
    if end == first or (sentence.is_verb(first) and end == first + 1 and not noun):
        return start
    if noun:
        is_towed = tie == "with" and noun.kind is Kind.ACTOR and noun.plain in ("trailer", "container")
        is_door = head in ("door", "window", "top") and sentence[start] == "the"
        return end if (noun.kind in (Kind.LOOKS, Kind.LOAD) and not is_door) or is_towed else start
    has_colour = any(is_colour(sentence[position]) for position in range(first, end))
    is_other = head in sentence.wordings.words or head in grammar.GROUPS or head in ("one", "ones", "other")
    is_garment = tie == "wearing" or has_colour or (tie == "with" and sentence[start] != "the")
    return end if is_garment and not is_other and not quantities.read_number(sentence, first) else start


def _may_describe(sentence: Sentence, position: int, is_first: bool) -> bool:
    word = sentence[position]
    if word in grammar.FUNCTION_WORDS or sentence.place(position):
        return False
    is_after_noun = not is_first and bool(sentence.noun(position - 1))
    if sentence.noun(position) or is_visible(word):
        return not (is_after_noun and sentence.verb(position))
    if sentence.is_verb(position):  # "running shoes", but not "in red following cars"
        noun = sentence.noun(position + 1)
        if word.endswith("ed") and not sentence.verb(position) and is_visible(sentence[position + 1]):
            return not is_after_noun  # "a long sleeved white shirt"
        return not is_after_noun and noun is not None and (is_first or noun.kind is not Kind.ACTOR)
    is_other = word in sentence.wordings.words or word.endswith("ly") or word in grammar.SUPERLATIVES
    return not is_after_noun and (is_first or not (is_other or quantities.read_number(sentence, position)))
