"""Scores and comparisons for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from reviewapp.domain import Basis
from reviewapp.evaluation.breakdowns import BY_RULE, GroupResult
from reviewapp.evaluation.comparison import PairedEvaluation
from reviewapp.evaluation.glossary import AREAS, MEASURES
from reviewapp.evaluation.requirements import Check
from reviewapp.evaluation.result import HEADLINE_MEASURES, Evaluation
from reviewapp.report import numbers, scope, verdicts, wording
from reviewapp.report.numbers import with_interval

_TITLES = [MEASURES[key].title for key in HEADLINE_MEASURES]


def describe(score: Evaluation) -> str:
    at = "" if score.threshold is None else f" at threshold {numbers.cut(score.threshold)}"
    cautions, sample = wording.cautions(score, flags=True), wording.sample_notes([score])
    parts = [
        f"{score.name}{at}\n{wording.method(score.assessment)}",
        wording.headline(score),
        *(f"Caution: {caution}" for caution in cautions),
        *sample,
        _counts(score),
        _measures(score),
        *_entities(score),
        _notes(note for note in wording.notes(score, flags=True) if note not in cautions + sample),
    ]
    return "\n\n".join(parts)


def _counts(score: Evaluation) -> str:
    counts, assessment = score.counts, score.assessment
    cells = ", ".join(
        f"{key.upper()} {counts[key]}" for key in ("tp", "fp", "fn", "tn") if counts[key] is not None
    )
    cells += "".join(f", {key} {counts[key]}" for key in ("unsure", "unjudged") if counts[key])
    lines = [f"{'Counts' if score.basis is Basis.EXACT else 'Counts among the labels'}: {cells}"]
    if counts["fn"]:
        low, never = assessment.scored_too_low.count, assessment.never_proposed.count
        lines.append(f"False negatives: {low} scored too low, {never} never proposed")
    lines.append(
        f"Candidates listed{scope.in_the_sample(assessment)}: {assessment.candidates.predicted.count}"
    )
    matches = score.matches
    if score.basis is Basis.ESTIMATED and matches.low is not None:
        lines.append(f"True matches{scope.true_matches(assessment)}: {with_interval(matches, numbers.whole)}")
    return "\n".join(lines)


def _measures(score: Evaluation) -> str:
    rows = [
        [wording.title(key, score.beta) + wording.limit(score.assessment, key), with_interval(figure)]
        for key in MEASURES
        if (key != "f_beta" or score.beta != 1)
        and ((figure := score.measure(key)).low is not None or key in HEADLINE_MEASURES)
    ]
    heading = {Basis.EXACT: "Exact", Basis.ESTIMATED: "Estimated (95% interval)"}
    return _table([["Measure", heading.get(score.basis, "On the labelled pairs only")], *rows])


def _entities(score: Evaluation) -> Iterable[str]:
    if clusters := score.clusters:
        yield f"Clusters: {clusters.wrong_merges} wrong merges, {clusters.wrong_splits} wrong splits"
    rows = []
    for side, other in score.disagreement.items():
        rows.append([f"Split pairs {wording.SPLIT_AS[side]}", *_headline_figures(other)])
    if rows:
        yield _table([["", *_TITLES], *rows])


def describe_comparison(comparison: PairedEvaluation[Any]) -> str:
    scores = comparison.scores
    rows = [
        [
            score.name,
            "" if score.threshold is None else numbers.cut(score.threshold),
            *(str(score.counts[key]) for key in ("tp", "fp", "fn")),
            *_headline_figures(score),
        ]
        for score in scores
    ]
    equal = [
        [str(count), *("" if recall.low is None else with_interval(recall) for recall in recalls)]
        for count, recalls in comparison.at_equal_counts.items()
    ]
    cautions = wording.all_cautions(scores, flags=True)
    overall = [verdicts.headline(comparison)] if len(scores) > 2 else []
    parts = [
        wording.method(scores[0].assessment),
        *(f"Caution: {caution}" for caution in cautions),
        _table([["Matcher", "Threshold", "TP", "FP", "FN", *_TITLES], *rows]),
        "\n".join([*overall, *map(verdicts.summary, comparison.contrasts)]),
        "Recall at equal numbers of predicted matches\n"
        + _table(
            [[f"Predicted{scope.in_the_sample(scores[0].assessment)}", *(s.name for s in scores)], *equal]
        ),
        _notes(note for note in wording.comparison_notes(comparison, flags=True) if note not in cautions),
    ]
    return "\n\n".join(parts)


def describe_breakdown(by: str, parts: Sequence[GroupResult]) -> str:
    rows = [
        [
            " ".join(part.name.split())[:40],
            *("" if count is None else str(count) for count in (part.tp, part.fp, part.fn)),
            *(with_interval(getattr(part, key)) for key in HEADLINE_MEASURES),
            with_interval(part.differences["precision" if part.fn is None else "f1"], numbers.signed),
        ]
        for part in parts
    ]
    gap = f"{'Precision' if by == BY_RULE else 'F1'} less the others'"
    return _table([[f"By {by}", "TP", "FP", "FN", *_TITLES, gap], *rows])


def describe_curves(score: Evaluation) -> str:
    if score.sweep is None:
        return f"{score.name} has no scores, so it has no curves."
    areas = [f"{AREAS[key].title}: {with_interval(area)}" for key, area in score.sweep.areas.items()]
    return "\n".join([*areas, describe_recommendation(score)])


def describe_recommendation(score: Evaluation, precision: float | None = None) -> str:
    goal = f"the best F{score.beta:g}" if precision is None else f"the best recall at precision {precision}"
    best = score.recommend(precision=precision)
    if best is None or best.threshold is None:
        return verdicts.no_threshold(score, goal, precision)
    figures = ", ".join(map("{} {}".format, _TITLES, _headline_figures(best), strict=False))
    return f"Threshold for {goal}: {numbers.cut(best.threshold)}. {figures}"


def describe_check(check: Check) -> str:
    caveat = f", {check.caveat}" if check.caveat else ""
    return f"{check.requirement}: {check.verdict}. It is {with_interval(check.figure)}{caveat}."


def _headline_figures(score: Evaluation) -> list[str]:
    return [with_interval(score.measure(key)) for key in HEADLINE_MEASURES]


def _notes(notes: Iterable[str]) -> str:
    return "\n".join(["Notes", *(f"- {note}" for note in notes)])


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)
