"""Which matcher or threshold is best, in words. Where there is no answer: why, and what to do next."""

import math
from typing import Any

from reviewapp.domain import Basis, counted
from reviewapp.evaluation.comparison import ComparisonVerdict, Contrast, PairedEvaluation
from reviewapp.evaluation.result import Evaluation
from reviewapp.report import scope
from reviewapp.report.numbers import percent, signed, with_interval


def finding(contrast: Contrast) -> str:
    one, other, gap = contrast.matcher.name, contrast.baseline.name, contrast.differences["f_beta"]
    measure = f"F{contrast.matcher.beta:g}"
    if gap.low is None:
        return f"{one} and {other} cannot be compared by {measure}."
    said = f"{one} is {contrast.verdict} than {other}"
    if contrast.verdict is ComparisonVerdict.TOO_CLOSE:
        said = f"{one} against {other} is {contrast.verdict}"
    if contrast.basis is Basis.LABELLED_ONLY:
        said += " on the labelled pairs only, which may not hold for others"
    return f"{said}: {measure} differs by {with_interval(gap, signed)}."


def why_undecided(contrast: Contrast) -> str:
    """Empty if one of the two is better."""
    if contrast.verdict is not ComparisonVerdict.TOO_CLOSE:
        return ""
    both, gap = (contrast.matcher, contrast.baseline), contrast.differences["f_beta"]
    apart = [contrast.only_counts(score) for score in both]
    pairs = sum(each["pairs"] for each in apart)
    unlabelled = pairs - sum(each["matches"] + each["non_matches"] for each in apart)
    if not pairs:
        return "They predict exactly the same matches. Try another threshold for one of them."
    if reason := next(filter(None, map(_lacking, both)), None):
        return reason
    if gap.low == gap.high and contrast.basis is not Basis.LABELLED_ONLY:
        return (
            "They do equally well on this truth. Choose by whether precision or recall matters more to you."
        )
    if unlabelled:
        return (
            f"The labels leave room for either to be ahead. Of the {counted(pairs, 'pair')} that only one of "
            f"them predicts, {unlabelled:,} still lack a label. Review more pairs to narrow the interval."
        )
    if contrast.matcher.assessment.truth.register.sample:
        return (
            "Every pair of the sample that only one of them predicts has a label. "
            "To tell them apart, make a project from a larger sample of the records."
        )
    return (
        "Every pair that only one of them predicts has a label, so the difference is small. "
        "Choose by whether precision or recall matters more to you."
    )


def summary(contrast: Contrast) -> str:
    return f"{finding(contrast)} {why_undecided(contrast)}".strip()


def headline(comparison: PairedEvaluation[Any]) -> str:
    scores = comparison.scores
    if len(scores) == 2:
        return finding(comparison.contrasts[0])
    if (best := comparison.best) is None:
        return "No matcher is clearly the best: the leaders are too close to call."
    limit = " on the labelled pairs only" if any(s.basis is Basis.LABELLED_ONLY for s in scores) else ""
    return f"{best.name} is the best of the {len(scores)}{limit}, by F{best.beta:g}."


def no_threshold(score: Evaluation, goal: str, precision: float | None = None) -> str:
    """For when `score.recommend(precision=precision)` gives nothing."""
    return f"No threshold can be recommended for {goal}. {_why_no_threshold(score, precision)}"


def _why_no_threshold(score: Evaluation, precision: float | None) -> str:
    if score.sweep is None:
        return "The output has no scores to cut. Score one that has them."
    if reason := _lacking(score):
        return reason
    if precision is None or not len(score.sweep.ranking.of_matches):
        return "No pair that it scores is known to be a match. Check its ids, or label more of its pairs."
    shown, possible = score.sweep.highest_precision
    shown = math.floor(shown * 1000) / 1000  # Down, so that asking for it succeeds.
    if possible >= precision:
        return (
            f"The labels can vouch for a precision of {percent(shown)} at most, which is the low end of its "
            "interval. Review more pairs to narrow the interval, or ask for less."
        )
    return f"No threshold gives that precision. Ask for {percent(shown)} or less, or improve the matcher."


def _lacking(score: Evaluation) -> str | None:
    """What the labels lack, without which this matcher has no F-beta."""
    confusion = score.assessment.confusion
    if not score.assessment.truth.matches.count:
        return "No pair is labelled as a match yet. Label more pairs first."
    if confusion.only_predicted:
        return (
            f"Every weighted label is of a match that {score.name} predicts, so its recall is not known. "
            "Label a sample of the other pairs too."
        )
    if score.f1.value is None and (unknown := scope.outside_the_pool(confusion)):
        return (
            f"{score.name} predicts {counted(unknown, 'pair')} outside the pool, which no label speaks for. "
            "Add it to the project and review some more."
        )
    return None
