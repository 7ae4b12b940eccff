"""Figures are rounded to suit their interval, and a verdict that is withheld says why."""

import pandas as pd
import pytest

from reviewapp import compare, score
from reviewapp.domain import Interval
from reviewapp.report import numbers, verdicts
from reviewapp.report.matcher_report import MatcherReport


@pytest.mark.parametrize(
    ("figure", "form", "written"),
    [
        ((0.9999959, 0.8812, 1.0), numbers.percent, ">99% (88% to 100%)"),
        ((0.4361, 0.3724, 0.5021), numbers.percent, "44% (37% to 51%)"),
        ((0.9512, 0.9349, 0.9641), numbers.decimal, "0.951 (0.934 to 0.965)"),
        ((0.99961, 0.99932, 0.99984), numbers.decimal, "0.9996 (0.9993 to 0.9999)"),
        ((0.00001, 0.0, 0.02), numbers.percent, "<0.1% (0.0% to 2.0%)"),
        ((1.0, 0.9, 1.0), numbers.percent, "100% (90% to 100%)"),
        ((0.99999, 0.99999, 0.99999), numbers.percent, "99.9990%"),
        ((0.06, 0.004, 0.121), numbers.signed, "+0.06 (+0.0040 to +0.13)"),
        ((-0.001, -0.08, 0.07), numbers.signed, "0.00 (-0.08 to +0.07)"),
        ((1084.2, 944.4, 1363.0), numbers.whole, "1,084 (944 to 1,363)"),
        ((None, 0.2, 0.7), numbers.percent, "somewhere from 20% to 70%"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_supports(figure, form, written):
    assert numbers.with_interval(Interval(*figure), form) == written


def test_a_score_short_of_one_is_not_written_as_one(pairs):
    result = score(pairs("ab cd", score=[0.9999997, 0.2]), truth=pairs("ab"), threshold=0.9999996)
    assert "at threshold 0.9999996" in repr(result) and ">0.9999997<" in result.report()


@pytest.mark.parametrize(
    ("outputs", "labels", "reason"),
    [
        (("ab", "ab"), None, "exactly the same matches"),
        (("ab", "cd"), None, "equally well on this truth"),
        (("ab", "ab gh"), [1, 1, 0], "1 still lack a label"),
        (("ab", "cd"), [1, 1, 0], "has a label, so the difference is small"),
        (("ab", "cd"), [0, 0, 0], "No pair is labelled as a match"),
    ],
)
def test_too_close_to_call_gives_its_reason(pairs, outputs, labels, reason):
    truth = pairs("ab cd ef", **({"label": labels} if labels else {}))
    both = compare(
        list(map(pairs, outputs)), truth=truth, records=pd.DataFrame({"id": list("abcdefgh"), "name": "x"})
    )
    assert all(
        reason in text for text in (repr(both), both.report(), both.to_dict()["differences"][0]["summary"])
    )


def test_a_precision_that_no_threshold_gives_names_one_that_can_be_had(run, pairs):
    output, truth = pairs("ab cd ef", score=[0.9, 0.8, 0.7]), pairs("cd ef")
    assert "Ask for 66.6% or less" in run("score", output, "--truth", truth, "--at-precision", 0.9).stdout
    assert score(output, truth=truth).recommend(precision=0.666).threshold <= 0.7


def test_a_precision_that_the_labels_cannot_vouch_for_asks_for_more(reviewed):
    result = reviewed.score()
    assert result.recommend(precision=0.999) is None
    assert "Review more pairs" in verdicts.no_threshold(result, "it", 0.999)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_the_slider_counts_each_list_as_scoring_at_its_threshold_does(
    reviewed, people_pairs, lower_is_better
):
    output = people_pairs[people_pairs.index % 7 > 0]
    result = reviewed.score(output, threshold=0.5, lower_is_better=lower_is_better, trained_on="none")
    for stop in MatcherReport(result).stops[::20]:
        there = MatcherReport(result.at(float(stop["threshold"])))
        for kind in ("fp", "scored-too-low", "unjudged"):
            assert stop[f"{kind}-listed"] == f"{there.pairs(kind).count:,}"
