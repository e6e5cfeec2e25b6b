"""From a noun and a look, as the parser gives them, to the trait that decides it."""

import math
import re
from collections.abc import Callable

from viref_jax.index.traits import colour, contrasts
from viref_jax.index.traits.colour import Colour, Surface, colour_named
from viref_jax.index.traits.contrasts import Contrast, against, people
from viref_jax.index.traits.evidence import All, Either, Trait
from viref_jax.language import lexicon
from viref_jax.language.lexicon import Kind, table, terms
from viref_jax.language.looks import is_colour
from viref_jax.language.words import with_article
from viref_jax.tracks.classes import MOTOR_VEHICLES

UNTOLD = All()

_TIES = "in|with|wearing|carrying|holding|riding|pushing|pulling|using|on"
_GARMENTS = table(
    any="top shirt blouse clothes clothing outfit",
    jacket="jacket coat raincoat overcoat parka blazer anorak",
    sweater="sweater jumper pullover cardigan sweatshirt hoodie jersey",
    trousers="trousers trouser pants leggings legging khakis slacks",
    shorts="shorts bermudas bermuda", dress="dress gown frock", hat="hat cap beanie",
) | {name: name for name in contrasts.GARMENTS} | {"polo": "t-shirt"}  # fmt: skip
_OTHER_TOPS = terms("vest uniform costume overalls apron robe")
_SURFACES = dict.fromkeys(terms("jeans trousers shorts skirt"), colour.BOTTOM)
_SURFACES |= dict.fromkeys(terms("hat helmet"), colour.HEAD)
_LOADS = table(bag="bag handbag purse satchel", backpack="backpack rucksack knapsack")
# Things whose lack shows in a small crop, by the phrase that stands for each.
_LARGE_THINGS = {
    word: phrase
    for phrase, words in {
        "in a wheelchair": "wheelchair", "with a stroller": "stroller pram pushchair buggy",
        "riding a bike": "bike bicycle cycle", "riding a motorcycle": "motorcycle motorbike moped",
        "with an umbrella": "umbrella parasol", "with a suitcase": "suitcase luggage", "with a dog": "dog",
        "pushing a cart": "cart trolley wheelbarrow", "carrying a ladder": "ladder", "carrying a box": "box crate",
        "riding a scooter": "scooter", "riding a horse": "horse",
    }.items()
    for word in terms(words)
}  # fmt: skip
_BOLD = terms("hi-vis high-visibility reflective safety")  # unlike stripes or leather, these show from afar
_HAIR = table(
    dark="dark black brown brunette", blonde="blonde fair golden", grey="grey white silver", bald="bald balding"
)
_HAIR |= {"long": "long", "short": "short"}
_PEOPLE = table(
    man="man guy boy male gentleman father dude lad",
    woman="woman lady girl female mother",
    child="child kid toddler baby",
    old="old older elderly",
    young="young younger",
)
# Callings that clothes or gear can show. Others, such as "thief" or "customer", no picture does.
_CALLINGS = terms(
    """worker workman officer policeman policewoman cop guard soldier player runner jogger skater skateboarder
    businessman businesswoman waiter nurse doctor courier"""
)
_SKIN = terms("black white brown dark light pale tan")  # before "man" these are not about clothes, and are never judged
_DIMENSIONS = terms("tall short wide narrow long heavy medium") | lexicon.SIZES.keys()  # a crop has no scale


def trait_of(noun: str, look: str, is_word: Callable[[str], bool]) -> Trait:
    """An empty look asks whether it is that noun. `is_word` tells whether SigLIP knows a noun that we do not."""
    entry = lexicon.NOUNS.get(noun)
    if entry and entry.kind is Kind.LOOKS and entry.plain == "person":  # "a red jacket" stands for its wearer
        return _of_person(f"in {look} {noun}") if not re.match(rf"({_TIES}) ", look) else _of_person(look)
    if not look:
        return _noun(noun, is_word)
    is_person = (entry is not None and "person" in entry.classes) or look.split()[-1] in _GARMENTS.keys() - {"top"}
    choices = re.split(rf" or (?=(?:{_TIES}) )", look)
    return Either(tuple(_of_person(one) if is_person else _of_thing(noun, one) for one in choices))


def _noun(noun: str, is_word: Callable[[str], bool]) -> Trait:
    entry, claim = lexicon.NOUNS.get(noun), with_article({"suv": "SUV", "bike": "bicycle"}.get(noun, noun))
    if entry is None:  # a blur is as like a made-up word as it is like anything
        is_known = all(map(is_word, noun.split()))
        return against(claim, contrasts.NOUNS, *((-1, 5) if is_known else (3, math.inf)))
    if entry.plain == "person":
        if noun in _PEOPLE:
            return contrasts.PEOPLE[_PEOPLE[noun]]
        return against(claim, contrasts.ADULTS, -math.inf, 4) if noun in _CALLINGS else UNTOLD
    if entry.narrower and entry.plain == "car":
        return against(claim, contrasts.CAR_TYPES, -2, 2.5 if claim in contrasts.CAR_TYPES else 5)
    if entry.narrower:
        return Contrast((claim,), (with_article(entry.plain),), -3, 2)
    return against(claim, contrasts.NOUNS, 0, 3.5)


def _of_person(look: str) -> Trait:
    tie, colours, others = _split(look)
    if look in _PEOPLE:
        return contrasts.PEOPLE[_PEOPLE[look]]
    if look.endswith((" hair", "-haired")) or look in ("blonde", "bald", "balding", "brunette"):
        words = [
            word for word in re.findall(r"[a-z]+", look)[bool(tie) :] if word not in ("a", "and", "hair", "haired")
        ]
        rare = against(f"a person with {' '.join(words)} hair", people("with dark hair", "with blonde hair"), -2, 2)
        return All(tuple(contrasts.HAIR[_HAIR[word]] if word in _HAIR else rare for word in words))
    if not tie and others:
        return UNTOLD if look in _DIMENSIONS else _detail(with_article(f"{look} person"), "a person")
    if not others:
        return UNTOLD if not tie and look in _SKIN else _coloured(colour.TOP, colours)

    *modifiers, item = others
    kind = _GARMENTS.get(item)
    traits: list[Trait] = [] if kind == "any" else [contrasts.GARMENTS[kind] if kind else _load(tie, item)]
    if colours and (kind or item in _OTHER_TOPS):
        traits.append(_coloured(_SURFACES.get(kind or "", colour.TOP), colours))
    elif colours:  # SigLIP cannot tell a red bag from a bag beside a red coat, so this only orders the tracks
        traits += [UNTOLD, _detail(f"a person {look}", f"a person {tie} {_one(item)}")]
    if modifiers:
        plain = " ".join(word for word in look.split() if word not in modifiers)
        detail = against(f"a person {look}", (f"a person {plain}",), -2.2, 0)
        traits.append(detail if _BOLD.intersection(modifiers) else detail._replace(size_to_refute=contrasts.CLOSE_SIZE))
    return All(tuple(traits))


def _load(tie: str, item: str) -> Trait:
    if kind := _LOADS.get(lexicon.singular(item)):
        return contrasts.LOADS[kind]
    if phrase := _LARGE_THINGS.get(lexicon.singular(item)):
        (text,) = people(phrase)
        return All((against(text, contrasts.EMPTY_HANDED, 1.8, 3.5), against(text, contrasts.LOOKALIKES, -1.5, 1)))
    claim = against(f"a person {tie} {_one(item)}", contrasts.EMPTY_HANDED, -1, 3)
    return claim if item in _OTHER_TOPS else claim._replace(size_to_refute=contrasts.CLOSE_SIZE)


def _of_thing(noun: str, look: str) -> Trait:
    tie, colours, others = _split(look)
    if tie and others:
        return _detail(f"{with_article(noun)} {look}", with_article(noun))
    if others:
        return UNTOLD if look in _DIMENSIONS else _detail(with_article(f"{look} {noun}"), with_article(noun))
    entry = lexicon.NOUNS.get(noun)
    if entry and not entry.classes.isdisjoint(MOTOR_VEHICLES):
        return _coloured(colour.PAINT, colours)
    part = "" if entry and "bike" in entry.classes else "body"
    return _coloured(Surface(part, (f"a {{}} {noun}",), 1.0), colours)


def _detail(claim: str, plain: str) -> Contrast:
    """Of which we know too little to refute it."""
    return against(claim, (plain,), -math.inf, 3)


def _coloured(surface: Surface, words: str) -> Trait:
    """`words` are such as "dark red", "black and white" or "red or blue"."""
    choices = [tuple(map(colour_named, choice.split(" and "))) for choice in words.split(" or ")]
    return Either(tuple(Colour(surface, names) if all(names) else UNTOLD for names in choices))


def _split(look: str) -> tuple[str, str, list[str]]:
    """ "in a long dark red coat" is ("in", "dark red", ["long", "coat"])."""
    words = look.split()
    tie = words.pop(0) if len(words) > 1 and re.fullmatch(_TIES, words[0]) else ""
    words = [word for word in words if word not in lexicon.ARTICLES | {"all", "colour", "coloured"}]
    is_of_colour = [is_colour(word) or word in ("and", "or", "deep", "metallic") for word in words]
    colours = " ".join(word for word, is_one in zip(words, is_of_colour, strict=True) if is_one)
    return tie, colours, [word for word, is_one in zip(words, is_of_colour, strict=True) if not is_one]


def _one(item: str) -> str:
    return item if item.endswith("s") else with_article(item)


def common_traits() -> All:
    """Those whose phrases are computed ahead, so that most searches need no text tower."""
    nouns = terms("van truck bus bike motorcycle dog cat horse bird bag sign sedan hatchback suv taxi")
    return All(
        (
            *(Colour(surface, ("red",)) for surface in (colour.TOP, colour.BOTTOM, colour.HEAD, colour.PAINT)),
            *(
                one
                for some in (contrasts.PEOPLE, contrasts.HAIR, contrasts.GARMENTS, contrasts.LOADS)
                for one in some.values()
            ),
            *(_load("with", item) for item in sorted(_LARGE_THINGS)),
            *(_noun(noun, bool) for noun in sorted(nouns)),
        )
    )
