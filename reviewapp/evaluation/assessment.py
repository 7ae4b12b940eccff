"""One output at one threshold against one truth: the counts, and the figures that they support."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Basis, Interval, TrainedOn
from reviewapp.evaluation.outputs import Output, listed_pairs, predicted_pairs
from reviewapp.evaluation.truth import Sample, Truth
from reviewapp.stats.measures import Counted, CountedOnLabels, Formula
from reviewapp.stats.pair_groups import NO_PAIRS, Inside, Listed, PairGroup, Without, common, touching

if TYPE_CHECKING:
    from reviewapp.stats.estimate import Estimate


class Figures(Protocol):
    """Counts, exact or estimated, from which any measure follows."""

    def measure(self, formula: Formula, /) -> Interval: ...


@dataclass(frozen=True, eq=False)
class Corrected:
    """Figures less what they are expected to have gained by being chosen as the best."""

    figures: Figures
    optimism: Callable[[Formula], float]

    def measure(self, formula: Formula, /) -> Interval:
        plain, gain = self.figures.measure(formula), self.optimism(formula)
        # A share stays within its bounds, and a count above zero.
        value, low, high = (
            end and float(np.clip(end - gain, min(end, 0), 1 if end <= 1 else None)) for end in astuple(plain)
        )
        if low is None or high is None or plain.low is None or plain.high is None:
            return Interval(value, low, high)
        # The gain is itself an estimate, so the interval holds both what it would with and without it.
        return Interval(value, min(low, plain.low), max(high, plain.high))


@dataclass(frozen=True, eq=False)
class Confusion:
    """A set of predicted matches against a truth."""

    predicted: Listed | Inside
    truth: Truth

    @cached_property
    def tp(self) -> Listed | Inside:
        return common(self.predicted, self.truth.matches)

    @cached_property
    def _judged(self) -> Listed | Inside:
        return self.predicted if self.truth.judged is None else common(self.predicted, self.truth.judged)

    @cached_property
    def _excused(self) -> Listed | Inside:
        """Predicted pairs that a complete truth leaves open."""
        return common(self.truth.left_open, self.predicted) if self.truth.judged is None else NO_PAIRS

    @property
    def fp(self) -> PairGroup:
        return Without(self._judged, (self.tp, self._excused))

    @property
    def fn(self) -> PairGroup:
        return Without(self.truth.matches, (self.tp,))

    @property
    def unjudged(self) -> PairGroup:
        return self._excused if self.truth.judged is None else Without(self.predicted, (self._judged,))

    @cached_property
    def tn(self) -> int | None:
        truth = self.truth
        if not truth.complete and truth.judged is not None:
            return truth.judged.count - truth.matches.count - self.fp.count
        if (possible := truth.judged_pairs) is None:
            return None
        # When linking, a listed pair within a source is not one of the possible pairs.
        predicted, matches, tp, unsure, excused = (
            (group if possible.source is None else common(group, possible)).count
            for group in (self._judged, truth.matches, self.tp, truth.left_open, self._excused)
        )
        return possible.count - (predicted + matches + unsure - tp - excused)

    @cached_property
    def in_sample(self) -> NDArray[np.bool_]:
        """Which pairs of the truth's sample are predicted."""
        return self.predicted.holds(self.truth.sample.codes if self.truth.sample else NO_PAIRS.codes)

    @cached_property
    def shortfall(self) -> str | None:
        """Why the truth's weights are no estimate of these predictions, if they are not."""
        weighted = self.truth.sample.weighted if self.truth.sample else None
        return weighted.shortfall(self.in_sample, self.predicted.count) if weighted else None

    @cached_property
    def sample(self) -> Sample | None:
        sample = self.truth.sample
        return sample.of_matcher(self.in_sample) if sample and not self.shortfall else None

    @property
    def only_predicted(self) -> bool:
        """Whether the truth's weights stand for none of the pairs that are not predicted."""
        return bool(self.sample and self.sample.weighted and self.sample.weighted.only_predicted)

    @property
    def outside(self) -> int:
        """Predicted pairs that are not in the sample's pool, or have no row in a weighted file."""
        return self.predicted.count - int(self.in_sample.sum())

    @property
    def basis(self) -> Basis:
        if self.truth.complete:
            return Basis.EXACT
        return Basis.ESTIMATED if self.sample else Basis.LABELLED_ONLY

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.sample.estimator.estimate(self.in_sample, self.outside) if self.sample else None

    @cached_property
    def figures(self) -> Figures:
        return self.estimate or self.from_counts(self.tp.count, self.fp.count, self.fn.count, self.tn)

    def from_counts(self, tp: int, fp: int, fn: int, tn: int | None) -> Counted:
        return (Counted if self.truth.complete else CountedOnLabels)(tp, fp, fn, tn)


@dataclass(frozen=True, eq=False)
class Assessment:
    output: Output
    truth: Truth
    threshold: float | None
    trained_on: TrainedOn | None = None  # Declared, so that some labels stand for no others.
    looks_trained: bool = False  # The same, undeclared: it fits them too well.
    optimism: Callable[[Formula], float] | None = None  # Of a threshold that these labels chose.

    @property
    def figures(self) -> Figures:
        return Corrected(self.confusion.figures, self.optimism) if self.optimism else self.confusion.figures

    @property
    def sees_all_matches(self) -> bool:
        """Whether record reviews carry the estimate beyond the pool. In a sample, they cannot search all."""
        project = None if self.truth.register.sample else self.truth.project
        return self.confusion.basis is Basis.ESTIMATED and bool(project and project.sample.record_weight)

    @cached_property
    def confusion(self) -> Confusion:
        predicted = predicted_pairs(self.output, self.threshold, self.truth.register, self.truth.link_type)
        return Confusion(self._of_sample(predicted), self.truth)

    @cached_property
    def candidates(self) -> Confusion:
        """Everything that the output lists, taken as predicted: how it does as a blocking step."""
        listed = self._of_sample(listed_pairs(self.output, self.truth.register, self.truth.link_type))
        if isinstance(listed, Inside) or listed.count == self.confusion.predicted.count:
            return self.confusion
        return Confusion(listed, self.truth)

    def _of_sample(self, pairs: Listed | Inside) -> Listed | Inside:
        """Whole clusters and a band bring pairs of two partners, which had another chance of being kept."""
        return touching(pairs, self.truth.register.sampled) if self.truth.register.sample else pairs

    @property
    def is_upper_bound(self) -> bool:
        """Whether recall is estimated within a pool that holds only what matchers proposed."""
        project = self.truth.project
        return (
            self.confusion.basis is Basis.ESTIMATED
            and project is not None
            and not (project.widened or self.sees_all_matches)
        )

    @property
    def scored_too_low(self) -> PairGroup:
        return Without(self.candidates.tp, (self.confusion.tp,))

    @property
    def never_proposed(self) -> PairGroup:
        return self.candidates.fn

    @property
    def counts(self) -> dict[str, int | None]:
        confusion = self.confusion
        return {
            "tp": confusion.tp.count,
            "fp": confusion.fp.count,
            "fn": confusion.fn.count,
            "tn": confusion.tn,
            "unsure": self.truth.unsure.count,
            "unjudged": confusion.unjudged.count,
        }

    @cached_property
    def reduction_ratio(self) -> float | None:
        possible = self.truth.known_pairs
        if possible is None or not possible.count:
            return None
        every_pair = self.truth.records_known and possible.source is None
        candidates = self.candidates.predicted if every_pair else common(self.candidates.predicted, possible)
        if sample := self.truth.register.sample:
            barred = sum(sample.totals) if possible.source is None else sum(n * n for n in sample.totals)
            return 1 - candidates.count / sample.pair_chance / ((sum(sample.totals) ** 2 - barred) / 2)
        return 1 - candidates.count / possible.count
