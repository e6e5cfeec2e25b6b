"""An object in words: "a parked white car", "a group of three people", "car 21"."""

from collections.abc import Sequence

from viref_jax.language import lexicon
from viref_jax.language.mentions import is_person
from viref_jax.language.quantities import NUMBER_WORDS
from viref_jax.language.query import Object, Range
from viref_jax.language.sentence import needs_mark
from viref_jax.language.words import with_article

# Looks that begin with one of these follow the noun.
_TIES = ("in ", "with ", "wearing ", "carrying ", "holding ", "on ")


def object_of(one: Object, states: Sequence[str] = (), article: str = "a", count: int = 1) -> str:
    """`article` is "a", or the words to put in its place."""
    if one.is_place:
        return f"zone {one.noun}" if needs_mark(one.noun) else f"the {one.noun}"
    is_many = count > 1 or bool(one.group) or article.startswith(("how many", "at least"))
    before = [*states, *(look for look in one.looks if not look.startswith(_TIES))]
    text = " ".join([*before, lexicon.plural(one.noun) if is_many else one.noun])
    if one.group:
        text = f"group{'s' * (article == 'how many')} of {_members(one.group)} {text}"
    if one.id is not None:
        text += f" {one.id}" if isinstance(one.id, int) and one.id >= 0 else f" #{one.id}"
        article = article if article not in ("a", "another") else "the" if before else ""
    text = with_article(text) if article == "a" else f"{article} {text}".strip()
    after = [look for look in one.looks if look.startswith(_TIES)]
    after += [_denied(look, is_many) for look in one.not_looks]
    if one.exceptions:
        after.append(f"other than {' or '.join(map(object_of, one.exceptions))}")
    is_counted = article.startswith(("how many", "at least"))
    others = [object_of(other, states, "", 2) if is_counted else object_of(other, states) for other in one.alternatives]
    return " or ".join([f"{text} {' and '.join(after)}".strip(), *others])


def relative_pronoun(one: Object) -> str:
    """With its verb: "who is"."""
    return "that are" if one.group else "who is" if is_person(one) else "that is"


def _denied(look: str, is_many: bool) -> str:
    if look.startswith("with "):
        return f"without {look.removeprefix('with ')}"
    return f"not {look}" if look.startswith(_TIES) else f"that {'are' if is_many else 'is'} not {look}"


def _members(size: Range) -> str:
    low = say_number(int(size.low))
    if size.high == Range().high:
        return f"{low} or more"
    return low if size.low == size.high else f"{low} to {say_number(int(size.high))}"


def say_number(number: int) -> str:
    return NUMBER_WORDS[number] if number < 10 else str(number)
