"""What the report's templates show of a score, in the browser and in the standalone file alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reviewapp.domain import Record
from reviewapp.evaluation import glossary, listing
from reviewapp.evaluation.assessment import Figures
from reviewapp.evaluation.outputs import scores_of
from reviewapp.evaluation.requirements import Check
from reviewapp.evaluation.result import CELLS, HEADLINE_MEASURES, Evaluation
from reviewapp.report import charts, methods, numbers, scope, verdicts, wording
from reviewapp.stats.measures import FORMULAS, f_beta
from reviewapp.stats.pair_groups import PairGroup
from reviewapp.stats.pairs import Codes, decode

EXAMPLES = 20


@dataclass(frozen=True)
class ListedPair:
    left: Record
    right: Record
    score: float | None
    answer: str | None


def listed(score: Evaluation, codes: Codes, *, values: bool = False) -> list[ListedPair]:
    register, fields = score.assessment.truth.register, score.fields if values else None
    scores = scores_of(score.assessment.output, codes)

    def record(number: int) -> Record:
        shown = fields.slice(number, 1).to_pylist() if fields is not None else []
        return Record(number, *register.key(number), shown[0] if shown else {})

    labels = score.assessment.truth.label(codes).tolist()
    given = [None] * len(codes) if scores is None else [None if np.isnan(s) else s for s in scores.tolist()]
    return [
        ListedPair(record(int(left)), record(int(right)), own, listing.ANSWERS.get(label))
        for left, right, own, label in zip(*decode(codes), given, labels, strict=True)
    ]


def examples(score: Evaluation, group: PairGroup, values: bool) -> list[ListedPair]:
    return listed(score, listing.highest_first(score.assessment, group, EXAMPLES), values=values)


NAMES = {
    "methods": methods,
    "scope": scope,
    "wording": wording,
    "verdicts": verdicts,
    "numbers": numbers,
    "glossary": glossary,
    "charts": charts,
    "examples": examples,
}
"""What every report template may use."""


@dataclass(frozen=True, eq=False)
class MatcherReport:
    score: Evaluation
    checks: Sequence[Check] = ()
    precision: float | None = None  # To recommend a threshold for, beside those that the checks require.

    def readings(self, figures: Figures, labelled: list[float]) -> dict[str, str]:
        """The texts that the threshold moves, by the `data-reading` of the element that shows each."""
        texts = {}
        for (key, cell), count in zip(CELLS.items(), labelled, strict=True):
            figure = figures.measure(cell)
            texts[key], texts[f"{key}-spread"] = numbers.whole(count), ""
            if self.score.assessment.confusion.sample:
                texts[key] = numbers.briefly(figure, numbers.whole)
                texts[f"{key}-spread"] = "" if figure.value is None else numbers.spread(figure, numbers.whole)
                texts[f"{key}-labelled"] = numbers.whole(count)
            elif np.isnan(count):
                texts[key] = "unknown"
        for key in HEADLINE_MEASURES:
            formula = f_beta(self.score.beta) if key == "f1" else FORMULAS[key]
            texts[key] = numbers.briefly(figures.measure(formula), numbers.percent)
        return texts

    @cached_property
    def now(self) -> dict[str, str]:
        counts = [np.nan if (count := self.score.counts[key]) is None else count for key in CELLS]
        return self.readings(self.score.assessment.confusion.figures, counts)

    @cached_property
    def by_threshold(self) -> charts.Chart | None:
        return charts.by_threshold(self.score, self.score.sweep) if self.score.sweep else None

    @cached_property
    def stops(self) -> list[dict[str, Any]]:
        """The slider's positions."""
        sweep, chart = self.score.sweep, self.by_threshold
        if sweep is None or chart is None:
            return []
        thresholds = np.array([point.threshold for point in sweep.points])
        signed, xs = sweep.output.signed(thresholds), chart.across(thresholds).tolist()
        cells, errors = sweep.ranking.cells(signed), sweep.errors_at(signed)
        return [
            {"x": xs[at], "threshold": numbers.cut(sweep.points[at].threshold)}
            | self.readings(sweep.points[at].figures, list(cells[:, at]))
            | {f"{kind}-listed": numbers.whole(counts[at]) for kind, counts in errors.items()}
            for at in np.argsort(thresholds)
        ]

    def can_list(self, kind: str) -> bool:
        """Whether there are pairs of this kind, at this threshold or at any of the slider's."""
        return bool(self.pairs(kind).count) or any(
            stop.get(f"{kind}-listed", "0") != "0" for stop in self.stops
        )

    @property
    def stop(self) -> int:
        points = self.score.sweep.points if self.score.sweep else []
        thresholds = sorted(point.threshold for point in points)
        return next((at for at, threshold in enumerate(thresholds) if threshold == self.score.threshold), 0)

    @cached_property
    def advice(self) -> list[tuple[str, str | None, dict[str, str]]]:
        """For each goal: the recommended threshold and the figures there, or else the `reason` for none."""
        score = self.score
        advice: list[tuple[str, str | None, dict[str, str]]] = []
        goals: dict[str, float | None] = {f"the best {wording.title('f_beta', score.beta)}": None}
        wanted = [check.requirement for check in self.checks]
        required = [each.bound for each in wanted if each.measure == "precision" and ">" in each.sign]
        for least in filter(None, [*required, self.precision]):
            goals[f"the best recall at {least * 100:.12g}% precision"] = least
        for goal, precision in goals.items() if score.sweep else ():
            best = score.recommend(precision=precision)
            if best is None or best.threshold is None:
                advice.append((goal, None, {"reason": verdicts.no_threshold(score, goal, precision)}))
            else:
                figures = self.readings(best.assessment.figures, [0] * len(CELLS))
                advice.append((goal, numbers.cut(best.threshold), figures))
        return advice

    @property
    def curves(self) -> list[charts.Chart]:
        score, sweep = self.score, self.score.sweep
        if sweep is None:
            return []
        drawn = [
            charts.precision_by_recall([score]),
            charts.distribution(score, sweep),
            charts.roc(score, sweep),
        ]
        return [chart for chart in drawn if chart]

    def pairs(self, kind: str) -> PairGroup:
        return listing.pairs_of(self.score.assessment, kind)
