import pytest

from tools.accuracy import boarding, surveyed
from tools.accuracy.occurrences import Occurrence, by_rules
from tools.release import write_relations_page
from viref_jax.relations.table import RELATIONS


def test_an_event_counts_once_in_average_precision(tmp_path):
    rows = ["video,event,people,vehicles,start_s,end_s", "v,getting in,1 2,9,10,12", "v,getting in,3,9,50,52"]
    (tmp_path / "events.csv").write_text("\n".join(rows), encoding="utf-8")
    found = [Occurrence("v", (id_, 9), start, start + 1, 1.0) for id_, start in ((1, 13), (2, 10), (3, 40), (3, 50))]
    assert boarding.average_precision(lambda _: found, tmp_path, "getting in") == pytest.approx((1 + 2 / 4) / 2)


@pytest.mark.parametrize("fps", [7, 10])
def test_matches_on_pets09_are_true_and_its_clear_cases_are_found(real_data, fps):
    survey = surveyed.read_pets(real_data / "pets09" / "gt.txt", fps)
    find = by_rules([survey.scene])
    verdicts = [surveyed.judge(find, survey, name) for name in surveyed.CLEAR_SECONDS]
    true, false, found, missed = (sum(map(len, cases)) for cases in zip(*verdicts, strict=True))
    assert true > 9 * false
    assert found > 9 * missed

    reversed_ = surveyed.judge(lambda _: find("leading"), survey, "following")
    assert len(reversed_.false) > len(reversed_.true)


def test_the_manual_has_the_present_meanings():
    page = write_relations_page.PAGE.read_text(encoding="utf-8")
    assert all(f"| {name} | {relation.meaning} |" in page for name, relation in RELATIONS.items())
