"""Numbers, durations, distances and speeds: reading them into ranges in SI units, and writing them back."""

import math
import re
from typing import Literal, NamedTuple

from viref_jax.language import grammar
from viref_jax.language.lexicon import table, terms
from viref_jax.language.query import Range
from viref_jax.language.sentence import Sentence

type Measure = Literal["seconds", "metres", "speed"]

ABOUT = 0.25  # "5 metres" and "about 5 seconds" allow this share more or less
_DIGITS = 4  # after the point, in SI units

NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_NUMBERS = {word: number for number, word in enumerate(NUMBER_WORDS)} | _TENS | {"hundred": 100, "a hundred": 100}
# Numbers only before a unit.
_AMOUNTS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "a couple of": 2, "a few": 3, "several": 3}


def _per(lengths: str, times: str) -> str:
    return " ".join(f"{length}_{time}" for length in lengths.split() for time in times.split())


_METRES, _KILOMETRES = "m metre metres meter meters", "km kilometre kilometres kilometer kilometers"
_HOURLY = "per_hour per_hr per_h an_hour"
_SIZES: list[tuple[Measure, float, str]] = [
    ("seconds", 1, "s sec secs second seconds"),
    ("seconds", 60, "min mins minute minutes"),
    ("seconds", 3600, "h hr hrs hour hours"),
    ("metres", 1, _METRES),
    ("metres", 1000, _KILOMETRES),
    ("metres", 0.01, "cm centimetres centimeters"),
    ("metres", 0.3048, "ft foot feet"),
    ("metres", 0.9144, "yd yard yards"),
    ("speed", 1, f"m/s mps {_per(_METRES, 'per_second per_sec a_second')}"),
    ("speed", 1 / 3.6, f"km/h km/hr kmh kph kmph {_per(_KILOMETRES, _HOURLY)}"),
    ("speed", 0.44704, f"mph {_per('mile miles', _HOURLY)}"),
    ("speed", 0.51444, "knot knots"),
]
_UNITS = {unit: (measure, size) for measure, size, units in _SIZES for unit in terms(units)}
_WRITTEN: dict[Measure, tuple[str, ...]] = {
    "seconds": ("minutes", "seconds"),
    "metres": ("metres", "feet"),
    "speed": ("km/h", "mph", "m/s"),
}
_BOUNDS = table(
    above="""more_than over above longer_than faster_than quicker_than higher_than further_than farther_than
    greater_than exceeding beyond outside in_excess_of upwards_of >""",
    least="""at_least no_less_than not_less_than no_closer_than no_nearer_than no_slower_than no_fewer_than
    a_minimum_of >=""",
    below="less_than under below lower_than shorter_than slower_than closer_than nearer_than fewer_than <",
    most="""within at_most up_to no_more_than not_more_than no_longer_than no_faster_than no_further_than
    no_farther_than a_maximum_of <=""",
    about="about around roughly approximately nearly almost exactly",
    between="between from",
)
_BOUNDS_AFTER = table(least="or_more or_longer or_faster or_above or_over", most="or_less or_fewer or_slower or_closer")
_LEAD_INS = terms("for at by a_speed_of speeds_of a_distance_of with_a_speed_of just only a_total_of")
VOCABULARY = frozenset(word for phrase in (*_NUMBERS, *_UNITS, *_BOUNDS, *_AMOUNTS) for word in phrase.split())


class Quantity(NamedTuple):
    measure: Measure
    range: Range
    end: int

    def narrowed(self, earlier: Range | None) -> Range:
        """As in "over 20 km/h but under 40 km/h"."""
        return Range(max(earlier.low, self.range.low), min(earlier.high, self.range.high)) if earlier else self.range


def read_number(sentence: Sentence, start: int) -> tuple[float, int] | None:
    if re.fullmatch(r"[0-9,]{1,12}(\.[0-9]+)?|\.[0-9]+", sentence[start]) and sentence[start] != ",":
        return float(sentence[start].replace(",", "")), start + 1
    word, end = sentence.phrase(start, _NUMBERS)
    if word in _TENS and sentence[end] in NUMBER_WORDS[1:10]:
        return _TENS[word] + _NUMBERS[sentence[end]], end + 1
    return (_NUMBERS[word], end) if word else None


def is_unit(sentence: Sentence, start: int) -> bool:
    return bool(sentence.phrase(start, _UNITS)[0])


def read_count(sentence: Sentence, start: int) -> tuple[Range, int] | None:
    """Reads "three", "more than 3", "3 or more" and "3 to 5"."""
    bound, position = _bound(sentence, start, _BOUNDS)
    if not (number := read_number(sentence, position)) or number[0] % 1:
        return None
    count, end = int(number[0]), number[1]
    if sentence[end] in ("to", "or", "and") and (upper := read_number(sentence, end + 1)):
        return Range(*sorted((count, int(upper[0])))), upper[1]
    after, end = _bound(sentence, end, _BOUNDS_AFTER)
    ranges = {"above": Range(count + 1), "least": Range(count), "below": Range(1, count - 1), "most": Range(1, count)}
    return ranges.get(after or bound, Range(count, count)), end


def read_quantity(sentence: Sentence, start: int) -> Quantity | None:
    """Reads "for more than 30 seconds", "within 5 m" and "at 20 to 30 km/h"."""
    opening = start if sentence.phrase(start, _BOUNDS)[0] else sentence.skip(start, _LEAD_INS - {"at"})
    if sentence[opening] == "at" and not sentence.phrase(opening, _BOUNDS)[0]:
        opening = sentence.skip(opening, _LEAD_INS)
    if sentence[opening] == "from" and sentence.phrase(opening + 1, {*_BOUNDS, *_LEAD_INS})[0]:  # "from over 5 m away"
        opening = sentence.skip(opening + 1, _LEAD_INS - {"at"})
    bound, position = _bound(sentence, opening, _BOUNDS)
    first = _amount(sentence, position)
    if first is None:
        return None
    low, unit, end = first
    upper = (
        _amount(sentence, end + 1) if sentence[end] == "to" or (bound, sentence[end]) == ("between", "and") else None
    )
    if upper and upper[1] and _UNITS[upper[1]][0] == _UNITS[unit or upper[1]][0]:
        ends = sorted((_in_si(low, unit or upper[1]), _in_si(upper[0], upper[1])))
        return Quantity(_UNITS[upper[1]][0], Range(*ends), upper[2])
    if not unit:
        return None
    measure, value = _UNITS[unit][0], _in_si(low, unit)
    after, end = _bound(sentence, end, _BOUNDS_AFTER)
    bound = after or bound or ("least" if measure == "seconds" else "about")
    is_moment = sentence[opening] in ("within", "from") or (opening > start and sentence[start] in ("at", "by"))
    if measure == "seconds" and is_moment:
        return None  # a time, not a duration
    about = Range(round(value * (1 - ABOUT), _DIGITS), round(value * (1 + ABOUT), _DIGITS))
    ranges = {"above": Range(value), "least": Range(value), "below": Range(0, value), "most": Range(0, value)}
    return Quantity(measure, ranges.get(bound, about), end)


def time_end(sentence: Sentence, start: int) -> int:
    """The end of a phrase such as "after 3 pm", "at night" or "in the first minute"; `start` if none begins there."""
    links = ("a", "the", "this", "last", "first", "few", "and", "to", "o", "early", "late", "every")
    end = start
    position = start + (
        sentence[start] in grammar.PREPOSITIONS or sentence[start] in ("before", "after", "until", "since")
    )
    while True:
        word = sentence[position]
        is_unit = position > start and _UNITS.get(word, ("",))[0] == "seconds"
        is_modifier = word in ("dark", "second", "night") and (
            sentence.noun(position + 1) or sentence.noun(position + 2)
        )
        if (word in grammar.TIMES or is_unit or re.fullmatch(r"\d+(:\d\d)+", word)) and not is_modifier:
            end = position + 1
        elif word not in links and not read_number(sentence, position):
            return end if end > start + 1 or sentence[start] not in ("dark", "am", "second") else start
        position += 1


def steps_end(sentence: Sentence, start: int) -> int:
    """The end of a distance without a unit, as in "3 cars behind" and "a few spaces from"; else `start`."""
    end = number[1] if (number := read_number(sentence, start)) else sentence.phrase(start, grammar.VAGUE_COUNTS)[1]
    is_step = sentence[end].removesuffix("s") in ("car", "vehicle", "space", "place", "step", "lane", "slot")
    return (
        end + 1 if end > start and is_step and sentence[end + 1] in ("behind", "ahead", "away", "in", "from") else start
    )


def say_range(measure: Measure, bounds: Range) -> str:
    """In the unit that needs the fewest digits."""
    finite = [bound for bound in bounds if 0 < bound < math.inf] or [0]
    wordings = []
    for unit in _WRITTEN[measure]:
        numbers = [round(bound / _UNITS[unit][1], 1) for bound in finite]
        is_exact = [_in_si(number, unit) for number in numbers] == finite
        if is_exact and (unit != "minutes" or not any(number % 1 for number in numbers)):
            wordings.append((sum(number % 1 > 0 for number in numbers), numbers, unit))
    base = next(unit for unit in _WRITTEN[measure] if _UNITS[unit][1] == 1)
    _, numbers, unit = min(wordings, key=lambda wording: wording[0], default=(0, finite, base))
    amount = " to ".join(f"{number:.{_DIGITS}f}".rstrip("0").rstrip(".") for number in numbers)
    unit = unit.removesuffix("s") if amount == "1" and unit != "m/s" else unit
    bound = "" if len(numbers) == 2 else "at least " if bounds.high == math.inf else "at most "
    return f"{bound}{amount} {unit}"


def _bound(sentence: Sentence, start: int, bounds: dict[str, str]) -> tuple[str, int]:
    phrase, end = sentence.phrase(start, bounds)
    return bounds.get(phrase, ""), end


def _amount(sentence: Sentence, start: int) -> tuple[float, str, int] | None:
    """A number, its unit if it has one, and their end."""
    vague, end = sentence.phrase(start, _AMOUNTS)
    number = read_number(sentence, start)
    if number is None and not vague:
        return None
    value, end = number or (_AMOUNTS[vague], end)
    if sentence.text(end, end + 3) == "and a half":
        value, end = value + 0.5, end + 3
    unit, end = sentence.phrase(end, _UNITS)
    if not number and (not unit or unit == "yard" or sentence.noun(end)):  # "a yard", "a second car"
        return None
    if unit and sentence.text(end, end + 3) == "and a half":
        value, end = value + 0.5, end + 3
    rest = _amount(sentence, end + (sentence[end] == "and")) if unit and number else None  # "1 minute 30 seconds"
    if rest and rest[1] and _UNITS[rest[1]][0] == _UNITS[unit][0] and _in_si(*rest[:2]) < _UNITS[unit][1]:
        value, end = value + _in_si(*rest[:2]) / _UNITS[unit][1], rest[2]
    return value, unit, end


def _in_si(number: float, unit: str) -> float:
    return round(number * _UNITS[unit][1], _DIGITS)
