"""Splits a sentence into what its two objects look like and how they relate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from viref_jax.language import chunks, lexicon
from viref_jax.language.chunks import Chunk
from viref_jax.language.lexicon import Kind, Noun
from viref_jax.language.words import normalise, with_article

_REWORDINGS = [(re.compile(rf"(?<!\S)(?:{pattern})(?!\S)"), wording) for pattern, wording in lexicon.REWORDINGS]
_TIES = lexicon.WEARING | lexicon.HANDLING
_UNREMARKABLE = lexicon.ARTICLES | lexicon.PREPOSITIONS | lexicon.FILLERS | lexicon.COUNTS | _TIES
_UNREMARKABLE |= {"colour", "coloured", "other"}


@dataclass(frozen=True)
class Phrase:
    text: str  # the whole noun phrase, with colours, clothes and things carried
    noun: str  # its plain head noun
    classes: frozenset[str]  # those of `tracks.classes.CLASSES` that it can mean; none if the noun is unknown
    has_looks: bool  # whether it says something that only pixels show


@dataclass(frozen=True)
class Parsed:
    main: Phrase
    relation: tuple[str, ...]  # the words of `plain` outside its noun phrases
    context: Phrase | None
    plain: tuple[str, ...]  # the sentence without what boxes cannot show; parsing it again changes nothing
    unseen: tuple[str, ...]  # the words that `plain` drops because boxes do not show them

    def said_of_each(self) -> list[tuple[str, ...]]:
        """The plain sentence, cut where the context object's phrase begins."""
        if self.context is None:
            return [self.plain]
        words = self.plain
        noun = max((place for place, word in enumerate(words) if word == self.context.noun), default=len(words))
        article = max(place for place, word in enumerate(words[:noun]) if word in ("a", "an"))
        return [words[:article], words[article : noun + 1]]


def parse(sentence: str) -> Parsed:
    """Reads "MAIN RELATION CONTEXT", "MAIN and CONTEXT RELATION" or "MAIN ACTION"."""
    groups, rest = chunks.split(normalise(sentence))
    unseen: list[str] = []
    while groups and groups[0].noun.kind is Kind.SCENERY and any(map(_is_object, groups)):
        unseen += groups.pop(0).words
    if not groups:  # "running"
        groups = [Chunk((), ("object",), Noun(Kind.UNKNOWN, "object", frozenset()))]
    main = _Mention.of(groups[0])
    unseen += main.unseen
    context = _read_on(main, groups[1:], rest, unseen)

    between, after = _reword(main.following), _reword(context.following if context else [])
    if context is None and _is_pair(groups[0], between):
        context, between = main, _mutual(between)
    elif context and between == ["and"]:
        between, after = _mutual(after), []
    elif context and between in ([], ["with"]) and (converse := _converse(after)):
        between, after = converse, []
    if context and context is not main:
        after = _close(between, context, after)
    if context and between[-1:] == ["nearby"]:
        between[-1] = "near"
    if context and not between:
        between = ["with"]
    return Parsed(
        main=main.phrase(),
        relation=(*between, *after),
        context=context.phrase() if context else None,
        plain=(*main.plain(), *between, *(context.plain() if context else []), *after),
        unseen=tuple(dict.fromkeys(word for word in " ".join(unseen).split() if word not in _UNREMARKABLE)),
    )


@dataclass
class _Mention:
    """An object, while the sentence is being read."""

    noun: Noun
    text: list[str]
    state: str
    size: str
    unseen: list[str]  # of its own noun group
    has_looks: bool
    following: list[str] = field(default_factory=list)  # the words of the relation that come after it

    @classmethod
    def of(cls, chunk: Chunk) -> "_Mention":
        noun = chunk.noun
        *modifiers, head = [word for word in chunk.words if word not in _UNREMARKABLE] or [noun.plain]
        state = next((word for word in modifiers if word in lexicon.STATES), "")
        # "little" before a person means young.
        size = next((word for word in modifiers if word in lexicon.SIZES and noun.plain != "person"), "")
        unseen = [word for word in modifiers if word not in (state, size, noun.plain)] + [head] * noun.narrower
        text = [word for word in chunk.words[:-1] if word == "and" or word not in _UNREMARKABLE]
        is_vague = chunk.words[-1] in {"someone", "somebody", "anyone", *lexicon.COUNTS}
        text.append(noun.plain if is_vague else lexicon.singular(chunk.words[-1]))
        if noun.kind is Kind.LOOKS and noun.plain == "person":  # "red jacket passing blue coat"
            text = ["person", "in", *text]
        is_class = noun.plain in noun.classes or noun.plain == "object"
        return cls(noun, text, state, lexicon.SIZES.get(size, ""), unseen, bool(unseen) or not is_class)

    def attach(self, ties: Sequence[str], chunk: Chunk) -> None:
        self.text += [*(ties or ["and"]), *chunk.words]
        self.has_looks = True

    def phrase(self) -> Phrase:
        return Phrase(with_article(" ".join(self.text)), self.noun.plain, self.noun.classes, self.has_looks)

    def plain(self) -> list[str]:
        return with_article(f"{self.size} {self.state} {self.noun.plain}".strip()).split()


def _read_on(main: _Mention, groups: Sequence[Chunk], rest: Sequence[str], unseen: list[str]) -> _Mention | None:
    """Gives each noun group after the first its part: looks, scenery, the context object, or a third one."""
    current = main
    for position, chunk in enumerate(groups):
        links = [lexicon.VERBS.get(word, word) for word in chunk.links if word not in lexicon.FILLERS]
        untied = _without_last(links, _TIES)
        ties = links[len(untied) :]
        more_objects = any(_is_object(later) and not _only_tied(later) for later in groups[position + 1 :])
        is_bare = len(chunk.words) == 1 and not _is_object(chunk)
        is_part_of_verb = is_bare and current is main and any(map(_is_object, groups[position:]))  # "shaking hands"

        if chunk.noun.kind is Kind.SCENERY:
            unplaced = _without_last(links, lexicon.PLACING)
            if lexicon.BEARINGS.intersection(chunk.words) or links[-1:] == ["of"] or (links and unplaced == links):
                current.following += [*links, *chunk.words]  # "on the same road as", "crossing the street"
            else:
                current.following += unplaced
                unseen += chunk.words
        elif _belongs(chunk, untied, ties, has_other_context=more_objects or current is not main):
            current.following += untied
            current.attach(ties, chunk)
            if current.noun.plain == "person" and chunk.noun.plain in lexicon.RIDERS and {"on", "riding"} & {*ties}:
                current.noun = lexicon.NOUNS[lexicon.RIDERS[chunk.noun.plain]]
                unseen += _Mention.of(chunk).unseen
            elif chunk.noun.plain in lexicon.RIDERS and chunk.noun.classes & current.noun.classes:
                unseen += _Mention.of(chunk).unseen
            else:
                unseen += chunk.words
        elif is_part_of_verb:
            current.following += [*links, *chunk.words]
        elif current is not main:
            # In a context object like "a car parked beside a van", keep "parked".
            current.following += [word for word in links[:1] if word in lexicon.STATES]
            unseen += [word for later in groups[position:] for word in later.words]
            return current
        elif more_objects and (links == ["and"] or chunk.noun.kind is Kind.UNKNOWN):
            current.following += _without_last(links, lexicon.PREPOSITIONS)
            unseen += chunk.words
        else:
            main.following += links
            if ties and not untied and chunk.noun.kind is Kind.LOAD:
                main.attach(ties, chunk)  # carried things are seldom tracked, so they count as the carrier's looks
            current = _Mention.of(chunk)
            unseen += current.unseen
    current.following += [lexicon.VERBS.get(word, word) for word in rest if word not in lexicon.FILLERS]
    return None if current is main else current


def _is_object(chunk: Chunk) -> bool:
    return chunk.noun.kind in (Kind.ACTOR, Kind.LOAD)


def _only_tied(chunk: Chunk) -> bool:
    return _TIES.issuperset(chunk.links)


def _belongs(chunk: Chunk, untied: Sequence[str], ties: Sequence[str], has_other_context: bool) -> bool:
    """Whether a noun group describes the object before it, and is not the context object."""
    match chunk.noun.kind:
        case Kind.LOOKS:
            return bool(ties) or not untied or has_other_context
        case Kind.UNKNOWN:
            return not untied and (has_other_context or ties != ["and"] or chunk.words[0] not in lexicon.ARTICLES)
        case Kind.LOAD:
            return (bool(ties) and has_other_context) or (not untied and lexicon.WEARING.issuperset(ties))
        case _:
            is_ridden = chunk.noun.plain in lexicon.RIDERS and bool({"on", "riding"}.intersection(ties))
            return has_other_context and (is_ridden or (not untied and list(ties) != ["and"]))


def _without_last(words: Sequence[str], unwanted: frozenset[str]) -> list[str]:
    kept = list(words)
    while kept and kept[-1] in unwanted:
        kept.pop()
    return kept


def _reword(words: Sequence[str]) -> list[str]:
    """The relation in the corpus's own wording."""
    text = " ".join(
        lexicon.PASSIVES[word]["by" not in words[position:] and "being" not in words[:position]]
        if word in lexicon.PASSIVES
        else word
        for position, word in enumerate(words)
    )
    for pattern, wording in _REWORDINGS:
        text = pattern.sub(wording, text)
    return text.split()


def _is_pair(chunk: Chunk, relation: Sequence[str]) -> bool:
    is_plural = lexicon.singular(chunk.words[-1]) != chunk.words[-1]
    is_mutual = bool({"together", "each", "another", "side"}.intersection(relation))
    return bool(lexicon.COUNTS.intersection(chunk.links + chunk.words)) or (is_plural and is_mutual)


def _mutual(relation: Sequence[str]) -> list[str]:
    """Turns what two objects do ("walking together") into what one does to the other ("walking together with")."""
    text, found = re.subn(r"\b(each other|another)\b", "", " ".join(relation))
    words = text.split()
    if not found and words[-1:] != ["with"]:
        words.append({"direction": "of", "way": "of", "close": "to", "apart": "from"}.get("".join(words[-1:]), "with"))
    return _reword(words)


def _converse(relation: Sequence[str]) -> list[str]:
    """Turns what the context object does to the main one ("following her") into the converse ("followed by")."""
    text = " ".join(_without_last(relation, frozenset({"him", "her", "them"})))
    for pattern, converse in lexicon.CONVERSES:
        if match := re.fullmatch(pattern, text):
            return match.expand(converse).split()
    return []


def _close(between: Sequence[str], context: _Mention, after: list[str]) -> list[str]:
    """What remains to be said after the context object, once "a car parked" has become "a parked car"."""
    after = _without_last(after, lexicon.WEARING | lexicon.ARTICLES)
    if after and between and between[-1] in ("while", "when") and after[0].endswith(("ing", "ed")):
        return ["is", *after]
    if len(after) == 1 and after[0] in lexicon.STATES:
        context.state = context.state or after[0]
        return []
    return after
