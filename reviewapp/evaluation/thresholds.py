"""How the figures move with the threshold, and where it should be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Interval, Label
from reviewapp.evaluation.assessment import Assessment, Corrected, Figures
from reviewapp.keys.sets import PairSet
from reviewapp.stats.clusters import Integers
from reviewapp.stats.curves import Ranking, Scores, average_precision, roc_area
from reviewapp.stats.measures import FORMULAS, UNDEFINED, Counts, Formula, exactly, f_beta
from reviewapp.stats.pair_groups import NO_PAIRS, Listed

if TYPE_CHECKING:
    from reviewapp.stats.estimate import Estimate

STEPS = 100
_ODDS_LIMIT = 1e-6
_AS_GOOD_AS_INFINITE = 1e12


@dataclass(frozen=True)
class Scale:
    """The range of the scores. Probabilities that crowd at 0 and 1 are spread out as log-odds."""

    low: float
    high: float
    log_odds: bool = False

    @classmethod
    def of(cls, scores: Scores) -> Scale:
        finite = scores[np.abs(scores) < _AS_GOOD_AS_INFINITE]
        if not len(finite) or (finite.min() >= 0 and finite.max() <= 1):
            crowded = np.count_nonzero((finite > 0.99) & (finite < 1)) > len(finite) / 5
            return cls(_ODDS_LIMIT, 1 - _ODDS_LIMIT, log_odds=True) if crowded else cls(0, 1)
        low, high = float(finite.min()), float(finite.max())
        return cls(low, high) if low < high else cls(low - max(abs(low), 1), high + max(abs(high), 1))

    def place(self, scores: Scores) -> Scores:
        """From 0 to 1 along the scale."""
        values = np.append(np.clip(scores, self.low, self.high), [self.low, self.high])
        if self.log_odds:
            values = np.log(values / (1 - values))
        placed: Scores = (values[:-2] - values[-2]) / (values[-1] - values[-2])
        return placed

    def steps(self, count: int) -> Scores:
        """About `count` round scores, evenly spread."""
        if self.log_odds:
            odds = np.geomspace(self.low / (1 - self.low), self.high / (1 - self.high), count + 1)
            tails = np.array([float(f"{tail:.2g}") for tail in np.minimum(odds, 1) / (1 + odds)])
            return np.unique(np.where(odds < 1, tails, 1 - tails).round(10))
        rough = (self.high - self.low) / count
        power = 10 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * 0.999)
        multiples = np.arange(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return np.array([float(f"{multiple * step:.12g}") for multiple in multiples])


@dataclass(frozen=True)
class Point:
    threshold: float
    figures: Figures
    optimism: Callable[[Formula], float] | None = None  # Taken off the figures of a recommended one.


@dataclass(frozen=True, eq=False)
class Sweep:
    """A scored output at every threshold."""

    assessment: Assessment
    output: PairSet
    scores: Scores  # Signed so that higher is better, as are the thresholds of `ranking` and of `at`.

    @cached_property
    def listed(self) -> Listed:
        return Listed(self.output.codes)

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.output.signed(self.scores))

    @cached_property
    def _labels(self) -> NDArray[np.int8]:
        return self.assessment.truth.label(self.listed.codes)

    @cached_property
    def ranking(self) -> Ranking:
        confusion = self.assessment.confusion
        labels = np.where(np.isnan(self.scores), Label.UNSEEN, self._labels)
        return Ranking(
            np.sort(self.scores[labels == Label.MATCH]),
            np.sort(self.scores[labels == Label.NON_MATCH]),
            self.assessment.truth.matches.count,
            None if confusion.tn is None else confusion.tn + confusion.fp.count,
        )

    @cached_property
    def points(self) -> list[Point]:
        """At round thresholds across the scale, at the lowest score, and at the present threshold."""
        present = [] if self.assessment.threshold is None else [self.output.signed(self.assessment.threshold)]
        lowest = np.fmin.reduce(self.scores, initial=np.inf)
        steps = np.sort(self.output.signed(self.scale.steps(STEPS)))
        return self.at(np.unique([*steps, *present, *([lowest] if lowest < steps[0] else [])]))

    def at(self, thresholds: Scores) -> list[Point]:
        confusion = self.assessment.confusion
        figures: list[Figures] = []
        if sample := confusion.sample:
            inside, outside = self._by_position
            figures += sample.estimator.along(inside, thresholds, outside)
        else:
            for tp, fp, fn, tn in self.ranking.cells(thresholds).T:
                figures.append(
                    confusion.from_counts(int(tp), int(fp), int(fn), None if np.isnan(tn) else int(tn))
                )
        return list(map(Point, self.output.signed(thresholds).tolist(), figures, strict=False))

    @cached_property
    def _by_position(self) -> tuple[Scores, Scores]:
        """The scores of the sample's pairs, and of the listed pairs that it does not hold."""
        truth = self.assessment.truth
        rows = self.listed.rows(truth.sample.codes if truth.sample else NO_PAIRS.codes)
        outside = ~np.isnan(self.scores)
        outside[rows[rows >= 0]] = False
        return np.append(self.scores, np.nan)[rows], self.scores[outside]

    def distribution(self, edges: Scores) -> tuple[list[Interval], list[Interval]]:
        """The matches and the non-matches between each two edges. The outer bins take all beyond them."""
        bins = len(edges) - 1

        def binned(scores: Scores) -> Integers:
            return np.where(
                np.isnan(scores), bins, np.searchsorted(edges[1:-1], self.output.signed(scores), side="right")
            )

        if sample := self.assessment.confusion.sample:
            everything = np.ones(len(sample.codes), dtype=bool)
            estimates = sample.estimator.breakdown(everything, binned(self._by_position[0]), bins)
            return [each.tp for each in estimates], [each.fp for each in estimates]
        matches, others = (
            list(map(exactly, np.bincount(binned(scores), minlength=bins).tolist()))
            for scores in (self.ranking.of_matches, self.ranking.of_non_matches)
        )
        return matches, others

    def series(self, formula: Formula) -> Counts:
        """Rows of value, low and high at each of the `points`, NaN where undefined."""
        intervals = [point.figures.measure(formula) for point in self.points]
        return np.array([[each.value, each.low, each.high] for each in intervals], dtype=np.float64).T

    @cached_property
    def precision(self) -> Counts:
        return self.series(FORMULAS["precision"])

    @cached_property
    def recall(self) -> Counts:
        return self.series(FORMULAS["recall"])

    @cached_property
    def false_positive_rate(self) -> Counts:
        return self.series(FORMULAS["false_positive_rate"])

    @cached_property
    def _every_cut(self) -> tuple[Scores, Counts]:
        thresholds = self.ranking.thresholds
        return thresholds, self.ranking.cells(thresholds)

    @cached_property
    def areas(self) -> dict[str, Interval]:
        """Under precision against recall, and under the ROC curve.

        From counts they use every distinct score. An estimate's range comes from the edges of its band.
        """
        if self.assessment.confusion.sample is None:
            cells = self._every_cut[1]
            precision, recall, rate = (
                FORMULAS[key](*cells) for key in ("precision", "recall", "false_positive_rate")
            )
            return {
                "average_precision": exactly(average_precision(precision, recall)),
                "roc_auc": exactly(roc_area(rate, recall)),
            }
        return {
            "average_precision": _spanning(
                list(map(average_precision, self.precision, self.recall, strict=False))
            ),
            "roc_auc": _spanning(
                list(map(roc_area, self.false_positive_rate[[0, 2, 1]], self.recall, strict=False))
            ),
        }

    @cached_property
    def _precision_ends(self) -> Counts:
        """Rows of low and high, at each threshold that can be recommended."""
        if self.assessment.truth.complete:
            return np.tile(FORMULAS["precision"](*self._every_cut[1]), (2, 1))
        return self.precision[1:]

    @property
    def highest_precision(self) -> tuple[float, float]:
        """At any threshold: the most that the labels vouch for, and the most that they leave possible."""
        shown, possible = np.fmax.reduce(self._precision_ends, axis=1, initial=0).tolist()
        return shown, possible

    def errors_at(self, thresholds: Scores) -> dict[str, Integers]:
        """The length of each list of errors that a threshold moves. `thresholds` are signed."""
        _, fp, fn, _ = self.ranking.cells(thresholds)
        unjudged = np.sort(self.scores[(self._labels == Label.UNSEEN) & ~np.isnan(self.scores)])
        return {
            "fp": fp.astype(np.int64),
            "scored-too-low": fn.astype(np.int64) - self.assessment.never_proposed.count,
            "unjudged": len(unjudged) - np.searchsorted(unjudged, thresholds),
        }

    def recommend(self, beta: float, precision: float | None = None) -> Point | None:
        """The threshold with the best F-beta or, given a `precision`, with the best recall that reaches it.

        Where there is an interval, its low end must reach the precision.
        """
        goal = f_beta(beta) if precision is None else FORMULAS["recall"]
        if self.assessment.truth.complete:
            thresholds, cells = self._every_cut
            merit = goal(*cells)
        else:
            thresholds = self.output.signed(np.array([point.threshold for point in self.points]))
            merit = self.series(goal)[0]
        if precision is not None:
            merit = np.where(self._precision_ends[0] >= precision, merit, np.nan)
        if not (merit > 0).any():
            return None
        best = int(np.flatnonzero(merit == np.nanmax(merit))[-1])
        threshold = float(thresholds[best])
        if self.assessment.truth.complete:
            threshold = _roundest(float(thresholds[best - 1]) if best else -math.inf, threshold)
        point = self.at(np.array([threshold]))[0]
        if self.assessment.confusion.sample is None:
            return point
        optimism = self._optimism(goal, precision)
        return Point(point.threshold, Corrected(point.figures, optimism), optimism)

    def _optimism(self, goal: Formula, precision: float | None) -> Callable[[Formula], float]:
        """Efron's estimate: choose again in each simulated sample, and see how lucky the choice was there."""

        def deviations(formula: Formula) -> Counts:
            return np.array([cast("Estimate", point.figures).deviations(formula) for point in self.points])

        merit = self.series(goal)[0, :, None] + deviations(goal)
        if precision is not None:
            merit[~(self.precision[1, :, None] + deviations(FORMULAS["precision"]) >= precision)] = np.nan
        samples = np.flatnonzero(~np.isnan(merit).all(axis=0))
        chosen = np.nanargmax(merit[:, samples], axis=0)
        return cache(lambda formula: float(deviations(formula)[chosen, samples].sum() / max(len(samples), 1)))


def _roundest(above: float, up_to: float) -> float:
    """The shortest decimal that cuts the scores where `up_to` does."""
    if abs(up_to) < _AS_GOOD_AS_INFINITE:
        for digits in range(2, 16):
            rounded = math.floor(up_to * 10**digits + 1e-6) / 10**digits
            if above < rounded <= up_to:
                return float(rounded)
    return up_to


def _spanning(areas: list[float]) -> Interval:
    if np.isnan(areas).any():
        return UNDEFINED
    return Interval(areas[0], max(min(areas), 0), min(max(areas), 1))


def sweep(assessment: Assessment) -> Sweep | None:
    """None for an output with no scores."""
    output = assessment.output
    if not isinstance(output, PairSet) or output.scores is None:
        return None
    return Sweep(assessment, output, output.signed(output.scores))
