"""Rewrites idioms, small talk and shorthand into the plain wordings that the parser reads.

A rule is a regular expression over whole words, and what to put in its place: words, and the numbers of its groups.
A word in capitals stands for any word of a class in `_CLASSES`.
"""

import functools
import re
from collections.abc import Callable

from viref_jax.language import grammar, lexicon, looks, quantities
from viref_jax.language.sentence import Sentence
from viref_jax.language.words import Word


def _is_kind(sentence: Sentence, position: int, kind: lexicon.Kind) -> bool:
    noun = sentence.noun(position)
    return noun is not None and noun.kind is kind


_CLASSES: dict[str, Callable[[Sentence, int], object]] = {
    "ANY": lambda sentence, at: True,
    "BE": lambda sentence, at: sentence[at] in grammar.BE,
    "DET": lambda sentence, at: sentence[at] in grammar.DETERMINERS,
    "FINITE": lambda sentence, at: sentence.is_finite(at),
    "GARMENT": lambda sentence, at: _is_kind(sentence, at, lexicon.Kind.LOOKS),
    "GO": lambda sentence, at: sentence.verb(at) in grammar.GO,
    "IN": lambda sentence, at: sentence.verb(at) == "entering" or sentence[at] == "into",
    "LOOK": lambda sentence, at: looks.is_visible(sentence[at]),
    "NOUN": lambda sentence, at: _is_kind(sentence, at, lexicon.Kind.ACTOR) or sentence[at] in grammar.SOMEONE,
    "NUMBER": quantities.read_number,
    "OUT": lambda sentence, at: sentence.verb(at) in ("leaving", "exiting"),
    "PLACE": lambda sentence, at: sentence.place(at),
    "PREP": lambda sentence, at: sentence[at] in grammar.PREPOSITIONS,
    "STAY": lambda sentence, at: sentence.verb(at) in grammar.STAY,
    "UNIT": quantities.is_unit,
    "VERB": lambda sentence, at: sentence.is_verb(at),
}

_EMPTY = "(?:completely|totally)? (?:empty|clear|unoccupied|vacant|deserted|free)"
_AT_PLACE = "(the? PLACE)"
_EXCEPT = "(?:except for?|apart from|other than|excluding)"
_ASKED = "(^|many|count|of|all|any|show|me|find|list)"
_FRONTED = "(?:before|after|when|while|once|as) (?:(?!,)ANY)*?"
_NEW_SUBJECT = "(?:DET (?:LOOK|VERB)*)? NOUN"

_RULES = {
    # Small talk
    "^(?:hey|hi|hello|ok|okay|so|um|well|yo|,)+ (ANY)": "1",
    "(ANY) ,? (?:thanks|thank you|thx|cheers|please|pls|plz|for me|(?:show|tell|alert) me|let me know)$": "1",
    "(?:pls|plz|kindly|kinda|sorta|basically|apparently) (ANY)": "1",
    "(BE) (?:kind|sort) of": "1",
    "(occasions|occasion|times|time|moments) (?:on|at) which": "1 when",
    "^it BE (ANY+ (?:that|who|which) ANY)": "1",
    "(NOUN) BE (?:what|the one (?:that|who)?) (VERB)": "1 2",
    "^what (?:BE|did|does) (ANY+) (?:doing|do|up to)$": "why 1",
    # Shorthand
    "(NUMBER) (?:plus|or more) (UNIT)": "at least 1 2",
    "(NUMBER|UNIT) plus": "1 or more",
    "(NOUN) plus (DET|NOUN|GARMENT)": "1 with 2",
    "plus": "and",
    "(NUMBER ANY) or (hour|h|hr|second|sec)": "1 per 2",
    "a? quarter of an hour": "15 minutes",
    "(NOUN) (?:no|nr|num) ,? (NUMBER)": "1 2",
    "(^|DET|of|many|count|find|show) (left|right) turning (LOOK* NOUN)": "1 3 turning 2",
    "(?:had|has|have|with|at|reached|reaches) the (?:highest|top|greatest|fastest) speed": "fastest",
    "(?:had|has|have|with|at) the (?:lowest|least|slowest) speed": "slowest",
    "trio|threesome": "group of three",
    "(?:has|have|is) got (DET)": "has 1",
    "a (NUMBER UNIT) radius": "1",
    "in (?:under|less than|over|more than)? (NUMBER UNIT)(?=$|,|and|then)": "within 1",
    "(STAY) in (?:one|the same)? (?:spot|place|position)": "1 still",
    "dwell time of?": "staying",
    "(VERB|PREP) another(?=$|,|PREP|and|then|while)": "1 another one",
    "^(?:two|2) (LOOK* NOUN) ,? with? one (ANY+) (?:the other|another) one?": "a 1 2 another 1",
    "(?:(?:with|at|whose|its) a?)? speed (?:of|BE)? (?=over|above|under|below|more|less|greater|at|>|<|>=|<=)": "going",
    "(NOUN|GARMENT) , (a? LOOK+ GARMENT)": "1 in 2",
    "(NOUN) what (FINITE|no|not)": "1 that 2",
    "(turn|turns|turned|turning) (?:in|on) (left|right)": "1 2",
    "^(NOUN) count": "count 1",
    "(NOUN|that|who|which) no (?!VERB NOUN)(?!VERB LOOK)(VERB)": "1 not 2",
    "(NOUN) (NUMBER) (and|or) (NUMBER) (?!UNIT|NOUN)": "1 2 3 1 4",
    "top (NUMBER)": "the 1",
    "non-moving|unmoving": "stationary",
    "always|(?:for? the (?:whole|entire)|all the) time": "constantly",
    # Events as nouns
    f"{_ASKED} (left|right) turns": "1 something turning 2",
    f"{_ASKED} arrivals": "1 something arriving",
    f"{_ASKED} departures": "1 something leaving",
    f"{_ASKED} meetings": "1 two people meeting",
    f"{_ASKED} entries (?:into|to)": "1 something entering",
    f"{_ASKED} (PLACE) crossings": "1 something crossing 2",
    f"something (VERB (?:left|right|{_AT_PLACE})?) by (LOOK* NOUN)$": "3 1",
    # Places
    f"((?:in|inside|at|near) {_AT_PLACE}) ((?:(?!PLACE)ANY)+ (?:BE|VERB)) there$": "1 3 1",
    f"(?:BE {_AT_PLACE}|{_AT_PLACE} BE) (?:not|no longer) {_EMPTY}": "something is in 1 2",
    f"(?:BE {_AT_PLACE}|{_AT_PLACE} BE) (ever)? {_EMPTY}": "nothing is in 1 2",
    f"^(?:DET? empty (PLACE)|{_AT_PLACE} {_EMPTY})": "nothing is in 1 2",
    f"(PREP) neither {_AT_PLACE} nor {_AT_PLACE}": "not 1 2 or 3",
    f"(VERB PREP*|VERB to) {_AT_PLACE} (,? and? (?:then|before|after)) {_AT_PLACE}$": "1 2 3 1 4",
    f"(VERB PREP*|VERB to) {_AT_PLACE} ,? (?:and|but)? (?:not|never) {_AT_PLACE}$": "1 2 but never 1 3",
    f"(PREP|VERB) both {_AT_PLACE} and {_AT_PLACE}": "1 2 and at some time 1 3",
    f"GO (?:in|into) or out of {_AT_PLACE}": "entering 1 or exiting 1",
    f"(IN|OUT) (,? (?:or|and|then|and then|but not|but never|without) (?:IN|OUT)) {_AT_PLACE}": "1 3 2 3",
    f"(IN {_AT_PLACE} (?:(?!NOUN|PLACE|DET)ANY)* OUT) again?$": "1 2",
    f"(IN {_AT_PLACE} (?:(?!NOUN|PLACE|DET)ANY)* GO) back? out again?$": "1 out of 2",
    f"(OUT {_AT_PLACE} (?:(?!NOUN|PLACE|DET)ANY)*) (?:GO back in?|returns|returned|return|returning)$": "1 entering 2",
    # Order
    "followed by a (left|right) hand? turn": "then turning 1",
    "followed by a (stop|turn|u-turn)": "then making a 1",
    ",? (?:but|and) first|but? only after|subsequent to|as soon as|having (?:previously|already|first)": "after",
    "(?:,|and|but)+ (?:earlier|previously|beforehand|before (?:that|this|which))": "after",
    "(?:,|and|but)+ (it|he|she)? had (?:previously|already|first|earlier)": "after 1",
    "(VERB ANY*) (?:,|and|but)+ (ANY* VERB ANY*) (?:earlier|previously|beforehand|before that?)$": "1 after 2",
    "(?!turn|turns|turned|turning|go|goes|going|went)(VERB) right (?=after|before)": "1 shortly",
    "(?!get|gets|got|getting)(GO) (?:on|onwards) again?(?=$|,|and|then|without|after)": "1",
    "(never|nobody|no NOUN) ever? (?:comes|came|gets|got) (near|close)": "1 is ever 2",
    f"^({_NEW_SUBJECT}) (,? and? then|,? and later) ({_NEW_SUBJECT})$": "1 in view 2 3 in view",
    "at first": "",
    "^(who|what|which LOOK* NOUN) BE the (first|last) one? to (ANY+)": "1 3 2",
    "without (?:first|having|previously|ever)+": "without",
    "(without VERB ANY*) (?:first|beforehand|before|earlier)$": "1",
    "(VERB ANY*?) , (VERB ANY*?) ,? and then? (VERB ANY*) again": "1 then 2 then 3",
    "((?:and|then) it? (?:GO|starts|started|starting) (?:moving|on|off|away)?) again": "1",
    f"(VERB (?:left|right|{_AT_PLACE})?) before ({_NEW_SUBJECT}) (?:does|did|do)$": "1 then 3 1",
    f"((?:IN|OUT|crossing|crosses|crossed) {_AT_PLACE}) before ({_NEW_SUBJECT})$": "1 then 3 1",
    f"((?:before|after) {_NEW_SUBJECT}) (?:does|did|do)$": "1",
    "(?:quit|quits|ceased|ceases|finished|finishes|(?:gave|gives) up) (VERB)": "stops 1",
    # Denials and exceptions
    "(?:does|did)? anything but (VERB|alone)": "not 1",
    f"(?:anywhere|somewhere) (?:but|except|other than) in? {_AT_PLACE}": "not in 1",
    "^neither (?:a|an) (LOOK* NOUN) nor (?:a|an)": "no 1 or",
    "(left|right) ,? (?:and|but)? (?:not|instead of|rather than) (?:left|right)$": "1",
    "(?:has|have|BE) yet to": "never",
    "lacking|lacks": "without",
    "((?:all|every|any|everyone|everybody|anyone|anybody|anything|everything) NOUN?) but (DET|NOUN)": "1 except 2",
    f"{_EXCEPT} the (VERB|LOOK) (?:one|ones)": "that are not 1",
    f"{_EXCEPT} (?:those|the ones) (?:(?:that|who|which) BE)? (VERB|PREP)": "that are not 1",
    # Another order of words
    "(VERB ANY* (?:when|while|and|but)) there BE (?=no|nobody|nothing)": "1",
    f"^({_NEW_SUBJECT}) and ({_NEW_SUBJECT}) (?:who|that|which) (is|was)": "1 while 2 3",
    f"^{_AT_PLACE} BE? being? (VERB PREP?) by ({_NEW_SUBJECT})": "3 2 1",
    "^(?:of|among|out of) all? the? (LOOK* VERB? NOUN) ,? (?:who|which one?|what)": "which 1",
    "(VERB) neither (?!DET|NOUN)": "never 1",
    "(?:on|in) (?:its|his|her|their) (?:tail|heels|wake|footsteps)": "following them",
    "(?:GO)? (?:on|in) (DET? LOOK* NOUN NUMBER?) 's (?:tail|heels|wake|footsteps)": "following 1",
    "in (?:its|his|her|their) (?:vicinity|proximity)": "near them",
    "(?:has|with) (DET LOOK* NOUN) on one side and (DET LOOK* NOUN) on the other side?": "between 1 and 2",
    "(PREP DET LOOK* NOUN) ((?:he|she) FINITE)$": "1 that 2",
    "(with DET? (?:LOOK|VERB)* NOUN) (?:on|to|at) (?:its|his|her|their) (left|right) side?": "1 to the 2 of them",
    f"^({_FRONTED} VERB (?:(?!,)ANY)*? (?!PREP|,|DET)ANY) ({_NEW_SUBJECT} FINITE)": "1 , 2",
    f"^({_FRONTED} VERB) ({_NEW_SUBJECT} FINITE)": "1 , 2",
    f"^(PREP (?:PREP|DET|LOOK|front|to|parked)* (?:NOUN|PLACE)) ,? there? (FINITE) ({_NEW_SUBJECT})$": "3 2 1",
    f"^(PREP (?:PREP|DET|LOOK|front|to|parked)* (?:NOUN|PLACE)) ({_NEW_SUBJECT}|there|who|how)": "1 , 2",
}


def reword(sentence: Sentence) -> None:
    line = _line_of(sentence)
    for rule, replacement in _RULES.items():
        matches = list(_compiled(rule).finditer(line))
        for match in reversed(matches):
            _replace(sentence, match, replacement)
        line = _line_of(sentence) if matches else line


def _line_of(sentence: Sentence) -> str:
    """Each word with its classes, as in "|car/ANY/NOUN/ "."""
    return "".join(
        f"|{sentence[at].replace(' ', '_')}/{'/'.join(name for name, fits in _CLASSES.items() if fits(sentence, at))}/ "
        for at in range(len(sentence))
    )


@functools.cache
def _compiled(rule: str) -> re.Pattern[str]:
    def word(match: re.Match[str]) -> str:
        text = match[0]
        return "" if text == " " else rf"(?:\|\S*/{text}/\S* )" if text in _CLASSES else rf"(?:\|{text}/\S* )"

    return re.compile(re.sub(r"'?[A-Za-z][\w-]*|,|[<>]=?| ", word, rule))


def _replace(sentence: Sentence, match: re.Match[str], replacement: str) -> None:
    """New words take their place in the typed text from the words that they replace."""

    def span(group: int) -> slice:
        return slice(*(match.string.count(" ", 0, max(offset, 0)) for offset in match.span(group)))

    groups = {str(group): sentence.words[span(group)] for group in range(1, match.re.groups + 1)}
    old = sentence.words[span(0)]
    gone = [word for word in old if not any(word in kept for kept in groups.values())] or old[-1:]
    new = (groups.get(word, [Word(word, gone[0].start, gone[-1].end)]) for word in replacement.split())
    sentence.words[span(0)] = [word for some in new for word in some]
