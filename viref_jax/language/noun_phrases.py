"""Reads a noun phrase: "the two parked white cars", "a man without a backpack", "car 21", "a group of five"."""

import re
from dataclasses import dataclass, field, replace

from viref_jax.language import grammar, lexicon, looks, quantities
from viref_jax.language.lexicon import Kind, terms
from viref_jax.language.query import Object, Range
from viref_jax.language.sentence import ID_MARKS, Sentence, Span
from viref_jax.tracks.scene import TrackId, parse_track_id

_OTHER = terms("other different else")
_EXCEPT = terms("except except_for excluding other_than apart_from rather_than")
_IS_NOT = terms("not but_not that_is_not which_is_not who_is_not that_are_not which_are_not who_are_not")
_SIZE_RANKS = terms("largest biggest smallest")
_PRONOUN_KINDS = {"no": "no", "wh": "which", "any": "any", "every": "any"}  # by how the pronoun begins
_PAIRS = terms("couple pair")
_ANY_OBJECT = terms("thing things one ones track tracks")
# Nouns that end a phrase without naming anything tracked: "the wrong way".
_ABSTRACT = terms("way ways direction directions side sides lane lanes distance spaces places speed pace end edge time")
_KEEPING_TOGETHER = terms("together group gathering gathered gather gathers huddled huddling")


@dataclass
class NounPhrase:
    start: int
    end: int
    object: Object = field(default_factory=Object)
    is_scenery: bool = False  # nothing that is tracked, and no named place
    pronoun: str = ""  # "person", "thing", "any", or "each other"
    determiner: str = ""
    count: int = 1
    is_plural: bool = False
    is_other: bool = False  # "the other car"
    is_unknown: bool = False  # its noun is in no list
    is_same_kind: bool = False  # "a blue one"
    rank: int | None = None  # the position of a superlative or an ordinal
    states: list[int] = field(default_factory=list)  # the positions of "parked", "fast" and the like before the noun
    unchecked: list[Span] = field(default_factory=list)

    @property
    def is_negative(self) -> bool:
        return self.determiner in ("no", "none of the")

    @property
    def is_universal(self) -> bool:
        return self.determiner.startswith(("any", "every", "all"))

    @property
    def is_definite(self) -> bool:
        return self.determiner in grammar.DEFINITE


def read_noun_phrase(sentence: Sentence, start: int) -> NounPhrase | None:
    """With its looks and its alternatives, but without any clause that follows it."""
    phrase = _pronoun(sentence, start) or _described(sentence, start)
    while phrase and sentence[phrase.end] in ("or", "nor", ",") and not (phrase.pronoun or phrase.is_scenery):
        other = _described(sentence, sentence.skip(phrase.end, {",", "or", "nor"}))
        if not other or other.is_scenery or other.is_unknown or other.object.is_place or phrase.object.is_place:
            break
        if sentence[other.start - 1] == "," and "or" not in (sentence[other.end], sentence[other.end + 1]):
            break
        is_named = other.is_definite or other.object.id is not None
        if is_named and sentence.is_finite(other.end) and any(map(sentence.noun, range(start))):
            break  # "behind a car or the car is parked"
        add_alternative(sentence, phrase, other)
    if phrase and not (phrase.pronoun or phrase.is_scenery or phrase.object.is_place):
        _read_exceptions(sentence, phrase)
    return phrase


def _read_exceptions(sentence: Sentence, phrase: NounPhrase) -> None:
    """Reads "except trucks". After a verb, "but not a truck" denies the verb of the truck, and is left alone."""
    start, is_subject = sentence.skip(phrase.end, {","}), not any(map(sentence.noun, range(phrase.start)))
    words, first = sentence.phrase(start, _EXCEPT | _IS_NOT if is_subject else _EXCEPT)
    other = read_noun_phrase(sentence, first) if words else None
    if not other or other.pronoun or other.is_scenery or other.is_unknown or other.object.is_place:
        return
    if not (other.states or other.unchecked or other.rank is not None or other.count > 1 or other.object.group):
        exceptions = (replace(other.object, alternatives=()), *other.object.alternatives)
        phrase.object = replace(phrase.object, exceptions=exceptions)
        phrase.end = other.end + (start > phrase.end and sentence[other.end] == ",")


def add_alternative(sentence: Sentence, phrase: NounPhrase, other: NounPhrase) -> None:
    first, second = phrase.object, other.object
    if not other.determiner and not second.looks and second.id is None:  # "a red car or truck"
        second = replace(second, looks=first.looks)
    states, other_states = ([sentence[at] for at in one.states] for one in (phrase, other))
    if states != other_states and (other.determiner or other_states):  # a state cannot hold for one alternative only
        phrase.unchecked += [(at, at + 1) for at in (*phrase.states, *other.states)]
        phrase.states = []
    phrase.unchecked += other.unchecked
    phrase.object, phrase.end = replace(first, alternatives=(*first.alternatives, second)), other.end


def _pronoun(sentence: Sentence, start: int) -> NounPhrase | None:
    word = sentence[start]
    if (end := sentence.phrase(start, grammar.RECIPROCALS)[1]) > start:
        return NounPhrase(start, end, pronoun="each other")
    is_possessive = word == "her" and (sentence.noun(start + 1) or sentence[start + 1] in ("left", "right", "own"))
    if word in grammar.PRONOUNS and not is_possessive:
        return NounPhrase(start, start + 1, pronoun=grammar.PRONOUNS[word])
    if word not in grammar.SOMEONE or (word == "what" and _has_noun(sentence, start)):
        return None
    determiner = next((kind for prefix, kind in _PRONOUN_KINDS.items() if word.startswith(prefix)), "a")
    phrase = NounPhrase(start, sentence.skip(start + 1, {"else"}), Object(grammar.SOMEONE[word]), determiner=determiner)
    phrase.is_other = phrase.end > start + 1
    if word.startswith("every") and _asks_if_all(sentence, start):
        phrase.unchecked.append((start, start + 1))
    return _with_looks(sentence, phrase, may_be_bare=True)


def _has_noun(sentence: Sentence, start: int) -> bool:
    """As in "what car", but not "what drove"."""
    phrase = _described(sentence, start)
    return phrase is not None and not (phrase.is_unknown and sentence.is_verb(start + 1))


def _asks_if_all(sentence: Sentence, start: int) -> bool:
    """As in "do all cars stop?", which is answered with those that do."""
    return start == 1 and sentence[0] in grammar.AUXILIARIES


def _described(sentence: Sentence, start: int) -> NounPhrase | None:
    determiner, position = sentence.phrase(start, grammar.DETERMINERS)
    phrase = NounPhrase(start, position, determiner=determiner, count=2 if determiner == "both" else 1)
    if quantities.read_quantity(sentence, start) or not _quantified(sentence, phrase):
        return None
    is_counted = phrase.end > position
    if determiner.startswith(("all", "every", "each")) and _asks_if_all(sentence, start):
        phrase.unchecked.append((start, position))
    is_collective = is_counted and sentence[phrase.end - 1].removesuffix("s") in (*grammar.GROUPS, *_PAIRS)
    is_collective |= (
        bool(phrase.object.group) and sentence.is_verb(phrase.end) and not _is_nominal(sentence, phrase.end + 1)
    )
    if is_collective or not _headed(sentence, phrase):
        if not (phrase.object.group or (is_counted and phrase.count > 1 and phrase.determiner)):
            return None
        phrase.object = replace(phrase.object, noun="person")  # "a crowd", "a couple"
    if sentence[phrase.end] == "'s":  # whose it is cannot be checked
        owned = NounPhrase(start, phrase.end + 1, determiner="a", unchecked=[(start, phrase.end + 1)])
        if not _headed(sentence, owned):
            return NounPhrase(start, min(phrase.end + 2, len(sentence)), is_scenery=True)
        phrase = owned
    return phrase if phrase.is_scenery or phrase.object.is_place else _with_looks(sentence, phrase)


def _quantified(sentence: Sentence, phrase: NounPhrase) -> bool:
    """Reads how many there are. False if no noun phrase can begin here."""
    start = position = phrase.end
    if phrase.determiner == "a" and sentence.phrase(start - 1, grammar.VAGUE_COUNTS)[0]:
        start -= 1
    while looks.is_visible(sentence[position]) or sentence[position] in _SIZE_RANKS:  # "a large group"
        position += 1
    word = sentence[position].removesuffix("s")
    is_together = any(sentence[later] in _KEEPING_TOGETHER for later in range(start, len(sentence)))
    if word in grammar.GROUPS or word in _PAIRS:
        phrase.unchecked += [(start, position)]
        has_of = sentence[position + 1] == "of"
        size = quantities.read_count(sentence, position + 2) if has_of else None
        members, phrase.end = size or (
            Range(2, 2) if word in _PAIRS else Range(grammar.GROUPS[word]),
            position + 1 + has_of,
        )
        phrase.determiner, is_together = phrase.determiner or "a", True
    elif (end := sentence.phrase(start, grammar.VAGUE_COUNTS)[1]) > start:
        members, phrase.end = Range(3 if is_together else 1), end
        phrase.unchecked += [] if is_together else [(start, end)]
    elif (size := quantities.read_count(sentence, start)) and _counts_something(sentence, size[1]):
        members, phrase.end = size
        if sentence.phrase(phrase.end, grammar.SUPERLATIVES)[0]:  # "the three fastest": the runners-up are listed too
            phrase.unchecked.append((start, phrase.end))
            return True
        is_plain = members.high == members.low and quantities.read_number(sentence, start)
        is_open = is_plain or members.high == Range().high  # "two" are there if three are, but not "exactly two"
        phrase.unchecked += [] if is_open or is_together else [(start, phrase.end)]
        phrase.end += sentence.text(phrase.end, phrase.end + 2) == "of the" and 2
    else:
        return True
    if is_together and members.low > 1 and (members.high > 2 or word in ("exactly", *grammar.GROUPS)):
        phrase.object = Object(group=members)
    else:
        phrase.count = int(members.low)
    if members.low == 0:
        phrase.determiner, phrase.count = "no", 1
    return True


def _counts_something(sentence: Sentence, position: int) -> bool:
    word = sentence[position]
    is_state = sentence.is_verb(position) and (sentence.noun(position + 1) or looks.is_visible(sentence[position + 1]))
    return word == "of" or (word not in grammar.FUNCTION_WORDS and (not sentence.is_verb(position) or bool(is_state)))


def _headed(sentence: Sentence, phrase: NounPhrase) -> bool:
    """Reads the modifiers, the noun and an id. False if there is no noun."""
    first = phrase.end
    head = _head(sentence, first, is_opened=first > phrase.start)
    if head is None:
        return False
    word, noun = sentence[head], sentence.noun(head)
    ranked = sentence.phrase(head, {*grammar.SUPERLATIVES, *_OTHER})[1]  # "the fastest", "the other"
    is_nounless = not noun and (ranked > head or _id_at(sentence, head, False) is not None)
    phrase.end = ranked if is_nounless else head + 1
    adjectives = _read_modifiers(sentence, phrase, first, phrase.end if is_nounless else head)
    name = lexicon.singular(word)
    phrase.is_plural = name != word or word in ("things", "ones")
    if place := sentence.place(head):
        phrase.object, phrase.states = Object(place, is_place=True), []
        phrase.unchecked = [(first, head)]
        return True
    if is_nounless or word in _ANY_OBJECT:
        name, phrase.is_same_kind = "object", word in ("one", "ones", *_OTHER)
    elif noun is None:
        phrase.is_unknown, phrase.is_scenery = (
            True,
            word in sentence.wordings.words or word in grammar.TIMES | _ABSTRACT,
        )
    elif noun.kind is Kind.LOOKS and noun.plain == "person" and adjectives:  # "red jacket passing blue coat"
        name, adjectives = "person", [f"in {' '.join(adjectives)} {word}"]
    elif noun.kind in (Kind.LOOKS, Kind.SCENERY):
        phrase.is_scenery = True
    phrase.object = replace(phrase.object, noun=name, looks=tuple(adjectives))
    is_listed = not {"and", "or"}.isdisjoint((sentence[phrase.start - 1], sentence[phrase.end + 1]))  # "cars 3 and 5"
    if found := _id_at(sentence, phrase.end, is_after_noun=(is_listed or not phrase.is_plural) and not is_nounless):
        phrase.is_plural = False
        phrase.object, phrase.end = replace(phrase.object, id=found[0]), found[1]
    return True


def _head(sentence: Sentence, first: int, is_opened: bool) -> int | None:
    """The position of the noun. `is_opened`: a determiner or a number came before `first`."""
    position = first
    guess = None  # the word to take for the noun, should no known one come
    while not (sentence.noun(position) or sentence.place(position) or sentence[position] in _ANY_OBJECT):
        word, may_end = sentence[position], is_opened or position > first
        if word in _ABSTRACT and may_end and not sentence.noun(position + 1) and sentence[position + 1] != "by":
            return position
        if _id_at(sentence, position, False) and not _is_nominal(sentence, position + 2):
            return position
        ranked = sentence.phrase(position, {*grammar.SUPERLATIVES, *_OTHER})[1]
        end = max(looks.read_adjective(sentence, position)[1], ranked)
        is_linked = word in (",", "and", "very") and may_end and looks.is_visible(sentence[position + 1])
        is_modifier = sentence.is_verb(position) or word.endswith("ly") or word in sentence.wordings.words
        has_noun = guess is not None and not sentence.phrase(guess, {*grammar.SUPERLATIVES, *_OTHER})[0]
        if end > position or is_linked:
            guess = position if ranked > position and is_opened else guess
        elif word in grammar.FUNCTION_WORDS and not (word == "nearby" and is_opened):
            return guess
        elif is_modifier:
            if (has_noun and not word.endswith("ed")) or not (is_opened or _may_open(sentence, position)):
                return guess  # "a rickshaw following cars"
            if guess is None and is_opened and not (word.endswith(("ed", "ly")) or _leads_on(sentence, position)):
                guess = position
        elif (has_noun and word.endswith("s")) or (
            quantities.read_number(sentence, position) and not _leads_on(sentence, position)
        ):
            return guess
        else:
            guess = position
        position = max(end, position + 1)
    return _compound_end(sentence, position)


def _compound_end(sentence: Sentence, position: int) -> int:
    """The last noun of a compound is its head: "a pickup truck", "a traffic safety cone"."""
    while not sentence.place(position) and sentence[position] == lexicon.singular(sentence[position]):
        after = position + 1 + (not sentence.noun(position + 1) and sentence[position + 1] in lexicon.VISIBLE)
        if not sentence.noun(after) or (sentence.verb(after) and sentence[after] != "cycle"):
            break
        position = after
    return position


def _is_nominal(sentence: Sentence, position: int) -> bool:
    return bool(sentence.noun(position) or sentence.place(position)) or looks.is_visible(sentence[position])


def _leads_on(sentence: Sentence, position: int) -> bool:
    """Whether more of a noun phrase follows the word."""
    after = position + 1
    if sentence.is_verb(after) and (sentence[position] in ("fast", "slow") or sentence.is_verb(position)):
        return _is_nominal(sentence, after + 1) or _leads_on(sentence, after)
    is_unknown = sentence[after] not in grammar.FUNCTION_WORDS and sentence[after] not in sentence.wordings.words
    is_state = sentence[after] in ("fast", "slow", "lone")
    return (
        _is_nominal(sentence, after)
        or is_state
        or sentence[after] in _ABSTRACT
        or (is_unknown and not sentence.is_finite(after))
    )


def _may_open(sentence: Sentence, position: int) -> bool:
    """Whether a verb or an adverb may stand before a noun that has no article: "parked cars", not "following cars"."""
    word, verb, wordings = sentence[position], sentence.verb(position), sentence.wordings
    is_state = any(not way.missing for way in wordings.candidates(verb, ""))
    takes_object = any(way.has_own_verb and len(way.tail) == 1 for way in wordings.candidates(verb, "X"))
    is_participle = word.endswith(("ing", "ed")) and (not takes_object or verb in grammar.GO - grammar.PLAIN_GO)
    is_adjective = any(way.tail == (word,) and way.missing != "X" for way in wordings.candidates("", word))
    if grammar.is_past(word) and not verb and not any(map(sentence.noun, range(position))):
        return sentence[position - 1] not in grammar.SOMEONE  # "abandoned bag"
    return (is_state and is_participle) or is_adjective or word.endswith("ly")


def _read_modifiers(sentence: Sentence, phrase: NounPhrase, position: int, end: int) -> list[str]:
    """Sorts the words before the noun, and returns those that are looks."""
    adjectives = []
    while position < end:
        word = sentence[position]
        adjective, after = looks.read_adjective(sentence, position)
        if (ranked := sentence.phrase(position, {*grammar.SUPERLATIVES, *grammar.ORDINALS})[1]) > position:
            is_one = phrase.rank == position - 1 and sentence[position - 1] in grammar.ORDINALS[1:]  # "second fastest"
            phrase.unchecked += [] if phrase.rank is None or is_one else [(position, ranked)]
            phrase.rank, after = position if phrase.rank is None else phrase.rank, ranked
        elif after > position or sentence.noun(position):
            adjectives += [adjective or word] if adjective or after == position else []
        elif word.startswith("non-") and looks.is_visible(word[4:]):
            phrase.object = replace(phrase.object, not_looks=(*phrase.object.not_looks, word[4:]))
        elif word in _OTHER:
            phrase.is_other = True
        elif word not in (",", "and", "very", "same"):
            phrase.states.append(position)
        position = max(after, position + 1)
    return adjectives


def _id_at(sentence: Sentence, start: int, is_after_noun: bool) -> tuple[TrackId, int] | None:
    """Reads "#21", "id abc", "with id 7", and after a noun a bare "21"."""
    opening = start + (is_after_noun and sentence[start] == "with")
    position = sentence.skip(opening, ID_MARKS)
    if position >= len(sentence) or (position == opening and (opening > start or not is_after_noun)):
        return None
    if sentence[position - 1] not in ("#", "id"):
        is_measure = quantities.read_quantity(sentence, position) or quantities.time_end(sentence, position) > position
        is_count = position == opening and sentence.noun(position + 1) and not sentence.verb(position + 1)
        if is_measure or is_count or not re.fullmatch(r"[^\W_]*[0-9][\w-]*", sentence[position]):
            return None
    # From the text as typed, since an id keeps its case and may hold any sign.
    begin = sentence.words[position - 1].end if position > opening else sentence.words[position].start
    found = re.compile(r"[\s:=]*([^\s,;()?!'\u2019]*[^\W_])").match(sentence.source, begin)
    if found is None:
        return None
    while position < len(sentence) and begin <= sentence.words[position].start < found.end():
        position += 1
    return parse_track_id(found[1]), position


def _with_looks(sentence: Sentence, phrase: NounPhrase, may_be_bare: bool = False) -> NounPhrase:
    found, phrase.end = looks.read_looks(sentence, phrase.end, may_be_bare)
    phrase.object = looks.with_looks(phrase.object, found)
    return phrase
