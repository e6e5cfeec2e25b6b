"""Asks the questions of questions.txt through `Searcher.search`, and prints the share of right answers.

python -m tools.accuracy.questions
"""

import json
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tools.accuracy.question_scenes import footage_of, zones
from viref_jax.api import Searcher
from viref_jax.errors import InputError
from viref_jax.language import lexicon
from viref_jax.search.results import Results

TABLE = Path(__file__).with_suffix(".txt")


class Question(NamedTuple):
    part: str
    scene: str
    text: str
    answer: str


def read_questions() -> Iterator[Question]:
    part = scene = ""
    for line in TABLE.read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[(.+): (\w+)]", line):
            part, scene = heading.groups()
        elif line and not line.startswith("# "):
            yield Question(part, scene, *line.split(" => "))


def written(results: Results, with_all_objects: bool) -> str:
    """In the table's notation."""
    good = [match for match in results if match.good]
    ids = {match.objects if with_all_objects else (match.main,) for match in good}
    words = ["+".join(map(str, some)) for some in sorted(ids)] or ["none"]
    if results.query.counts:
        words.append(f"count {sum(results.how_many.values())}")
    elif results.query.every:
        words.append(f"times {len(good)}")
    words += [f"({read})" for _, read in results.query.corrections]
    unchecked = {*results.query.unchecked, *(part for match in good for part in match.unchecked)}
    return " ".join([*words, *(f"<{part}>" for part in sorted(unchecked) if not lexicon.meaning(part))])


def answers() -> dict[Question, str]:
    searcher, footage, given = Searcher(appearance="none"), cache(footage_of), {}
    with tempfile.TemporaryDirectory() as folder:
        places = Path(folder, "zones.json")
        places.write_text(json.dumps(zones()), encoding="utf-8")
        for question in read_questions():
            options: dict[str, Any] = footage(question.scene) | {"zones": places if question.scene == "depot" else None}
            try:
                given[question] = written(searcher.search(question.text, top=100, **options), "+" in question.answer)
            except InputError:
                given[question] = "refused"
    return given


def main() -> None:
    given = answers()
    for question, answer in given.items():
        if answer != question.answer:
            print(f"{question.scene}: {question.text} => {answer}, not {question.answer}")
    for part in dict.fromkeys(question.part for question in given):
        right = [answer == question.answer for question, answer in given.items() if question.part == part]
        print(f"{part}: {sum(right)} of {len(right)} right")


if __name__ == "__main__":
    main()
