"""Questions and their readings, which are listed in questions.txt."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.language.queries import PLACES, in_any_order
from viref_jax.errors import InputError
from viref_jax.language.lexicon import meaning
from viref_jax.language.query import Clause, Join, Not, Object, Query, Range, clauses_of
from viref_jax.relations.wordings import parse_query, say, say_clause, say_object

LINES = Path(__file__).with_name("questions.txt").read_text().splitlines()
QUESTIONS = [line.split(" => ") for line in LINES if line and not line.startswith("# ")]


def written_object(one):
    text = "@" * one.is_place + one.noun + ("" if one.id is None else f"#{one.id}")
    text += "'" * one.is_other
    text += f"*{one.group.low}-{one.group.high}" if one.group else ""
    text += "".join(f"+{look}" for look in one.looks) + "".join(f"!{look}" for look in one.not_looks)
    text += "".join(f" BUT {written_object(other)}" for other in one.exceptions)
    return "|".join([text, *map(written_object, one.alternatives)])


def written_condition(condition):
    match condition:
        case Not(part, ever, seconds):
            return f"{'NEVER' if ever else 'NOT'}{f' {seconds.low:g}s' if seconds else ''} {written_condition(part)}"
        case Join(how, parts):
            return f"[{f' {how.upper()} '.join(map(written_condition, parts))}]"
        case Clause(relation, objects, seconds, metres, speed):
            ranges = zip((seconds, metres, speed), ("s", "m", "m/s"), strict=True)
            measures = "".join(f" {one.low:.3g}-{one.high:g}{unit}" for one, unit in ranges if one)
            return f"{relation or '?' + condition.words}({''.join(map(str, objects))}{measures})"
    return "-"


def written(query):
    text = f"{', '.join(map(written_object, query.objects))}: {written_condition(query.condition)}"
    text += f" ^{query.superlative}" * bool(query.superlative) + " COUNT" * query.counts + " EVERY" * query.every
    return text + "".join(f" <{words}>" for words in query.unchecked)


def test_questions_are_read_as_listed():
    assert {text: written(parse_query(text, PLACES)) for text, _ in QUESTIONS} == dict(QUESTIONS)


def test_readings_are_said_in_sentences_that_read_the_same():
    for text, _ in QUESTIONS:
        query = parse_query(text, PLACES)
        assert in_any_order(parse_query(say(query), PLACES)) == in_any_order(query), text


@pytest.mark.parametrize(
    "sentence",
    [
        "a parked white car",
        "a man in a red jacket walking behind a parked car",
        "a person following another person",
        "a man following a woman who is passing a van",
        "a woman followed by car 21",
        "two people walking together",
        "a car that is not parked",
        "a parked car with nobody near it",
        "a group of three people standing for at least 2 minutes",
        "a car stopping near the gate, then turning left",
        "a person walking past a standing person",
        "a person between two other people",
        "a car stopping, then a person getting out of it",
        "a person following a car that is driving",
        "a car turning left without stopping",
        "a time when nobody is running",
        "how many buses are going at least 30 mph",
        "how many cars that are not red are turning left",
    ],
)
def test_plain_english_is_said_as_it_was_written(sentence):
    assert say(parse_query(sentence, PLACES)) == sentence


def test_only_interchangeable_objects_are_counted_together():
    query = Query([Object("person")] * 2, Join("while", [Clause("together", (0, 1)), Clause("walking")]))
    assert say(query) == "a person walking together with another person"


def test_parts_are_said_for_the_list_of_checks():
    query = Query([Object("man"), Object("ambulance", ["white"])], Clause("following", [0, 1], seconds=Range(5)))
    assert say_clause(query, query.condition) == "following a white ambulance for at least 5 seconds"
    assert say_object(Object("woman", not_looks=["with a bag"])) == "a woman without a bag"


def test_typos_are_corrected_and_named():
    query = parse_query("a peson Wlaking behnd a trcuk")
    assert query == parse_query("a person walking behind a truck")
    assert dict(query.corrections) == {"peson": "person", "Wlaking": "walking", "behnd": "behind", "trcuk": "truck"}


@pytest.mark.parametrize("sentence", ["a man waking", "a man balking", "a bar", "a trunk", "a man tuning", "xyzzy"])
def test_a_real_word_is_not_corrected_into_another(sentence):
    query = parse_query(sentence)
    assert not query.corrections
    assert not any(clause.relation for clause in clauses_of(query.condition))


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("", "empty"), (" ?, ", "empty"), ("car " * 10**5, "100 words"), ("a man and five cars", "more than 4 objects")],
    ids=["empty", "punctuation", "long", "many objects"],
)
def test_what_cannot_be_answered_is_refused(sentence, message):
    with pytest.raises(InputError, match=message):
        parse_query(sentence)


def test_a_noun_tells_which_classes_it_can_be():
    assert (meaning("person").surely, meaning("person").says_more) == ({"person"}, False)
    assert (meaning("dog").surely, meaning("dog").says_more) == ({"animal"}, True)
    assert "unknown" in meaning("bus").maybe
    assert "person" not in meaning("van").surely | meaning("van").maybe
    assert meaning("xyzzy") is None


def test_reading_a_sentence_loads_neither_jax_nor_the_dictionary():
    script = "import sys; from viref_jax.relations.wordings import parse_query; parse_query('a man near a car')"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert not {{'jax', 'spellchecker'}} & {{*sys.modules}}"], check=True
    )


def test_the_relations_of_the_benchmark_are_understood(benchmark_root):
    """A sentence counts if a known relation ties its main object to another; what it rides or carries comes second."""

    def is_understood(text):
        try:
            query = parse_query(text)
        except InputError:
            return False
        clauses = list(clauses_of(query.condition))
        ties = {clause.relation for clause in clauses if 0 in clause.objects and len(clause.objects) > 1}
        is_whole = len(query.objects) == 2 and not query.unchecked and all(clause.relation for clause in clauses)
        return bool(ties - {"", "riding", "carrying"} or (ties and is_whole))

    with (benchmark_root / "dataset_split" / "train_refexp.csv").open() as file:
        understood = [is_understood(row[3]) for row in csv.reader(file)]
    assert sum(understood) / len(understood) > 0.94
