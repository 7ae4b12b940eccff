"""Estimates from a plain labels file whose rows carry weights.

A weight is the number of pairs that a row stands for, itself included. Each count is a sum of weights, with
the Horvitz-Thompson variance, the sum of w(w - 1), and a gamma distribution, which is skewed as such sums
are. Nothing is known of the unlabelled pairs, so intervals are usually wider than a project's own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewapp.domain import Label
from reviewapp.errors import InputError
from reviewapp.stats.estimate import SIMULATIONS, Cell, Difference, Estimate, Estimator, Noise, Terms, spanned
from reviewapp.stats.measures import Counts
from reviewapp.stats.pool import Floats, Labels, Mask

_UNKNOWN = Cell(np.full(SIMULATIONS + 1, np.nan), np.full(SIMULATIONS + 1, np.nan))


class _Kind(NamedTuple):
    """Sums over the rows of one cell that have the same label."""

    total: float
    variance: float
    seen: float  # The rows themselves, where weights count pairs.

    @property
    def heaviness(self) -> float:
        return self.variance / self.total if self.total else 0

    def simulated(self, noise: Noise, row: int, heavy: float) -> Counts:
        values = self.total + noise.gamma(row, self.total, self.variance)
        # The sample may have missed a row of this kind, and heavy rows are the easiest to miss.
        values += noise.unseen(row + 2) * heavy
        # Light rows may carry what a model expects among the heavy ones, where the sample found none.
        if self.seen:
            values -= noise.unseen(4) * min(heavy - self.heaviness, (self.total - self.seen) / 2)
        return values.clip(min=self.seen)


@dataclass(frozen=True, eq=False)
class WeightedLabels(Estimator):
    """Labels (match, non-match or unsure) and their weights, row by row.

    Here `outside` counts the predicted pairs that have no row. The weights should stand for them all, and
    intervals span any that they do not. `details` holds the `DESIGN_COLUMNS` that the file has.
    """

    labels: Labels
    weights: Floats
    details: Mapping[str, Floats] = field(default_factory=dict)
    predicted: Mask | None = None
    only_predicted: bool = False  # No row stands for a predicted non-match, so their counts are undefined.

    def __post_init__(self) -> None:
        if bad := np.count_nonzero(~np.isfinite(self.weights) | (self.weights < 0)):
            raise InputError(
                f"{bad:,} weights are missing, negative or infinite. Give each label the number of pairs "
                "that it stands for, or remove the weight column."
            )

    def of_matcher(self, predicted: Mask) -> WeightedLabels:
        """These labels as they serve a matcher that predicts the `predicted` rows."""
        return replace(self, predicted=predicted, only_predicted=not self.weights[~predicted].any())

    def difference(self, first: Mask, second: Mask, outside: tuple[int, int, int] = (0, 0, 0)) -> Difference:
        difference = super().difference(first, second, outside)
        is_unknown = any(self.of_matcher(predicted).only_predicted for predicted in (first, second))
        return replace(difference, neither=_UNKNOWN) if is_unknown else difference

    def _estimate(self, predicted: Counts, rest: Counts, outside: int) -> Estimate:
        estimate = super()._estimate(predicted, rest, outside)
        return replace(estimate, rest=_UNKNOWN) if self.only_predicted else estimate

    def shortfall(self, predicted: Mask, count: int) -> str | None:
        """Why the labels are no estimate of a matcher that predicts `count` matches, or None if they are.

        The `predicted` rows should weigh about `count`. If they fall clearly short, the matcher predicts
        pairs outside the pool that the weights stand for.
        """
        if not self._counts_pairs:
            return None
        weights = self.weights[predicted]
        total = float(weights.sum())
        # Allow for chance, for one more row like the heaviest, and for a few unsure pairs left out.
        missed = float(weights.max(initial=1)) - 1
        unsure = float(self._unsure[1][predicted].sum() + self._unsure[0][predicted].sum())
        reach = 1.01 * total + unsure + missed + 2.5 * np.sqrt(self._variances[predicted].sum() + missed**2)
        if count <= reach + 0.5:
            return None
        return (
            f"The weights account for about {total:,.0f} of the {count:,} predicted matches. The others lie "
            "outside the pool that the labels were drawn from, so these figures are no estimate of this "
            "matcher. Add it to the project, review some more and export again."
        )

    @cached_property
    def _counts_pairs(self) -> bool:
        """Weights below 1 cannot be numbers of pairs: only their proportions mean anything."""
        return not ((self.weights > 0) & (self.weights < 1 - 1e-6)).any()

    @cached_property
    def _variances(self) -> Floats:
        """Rows of one record review that count toward the same total rise and fall together."""
        others = (self.weights - self._counts_pairs).clip(min=0)
        review = np.nan_to_num(self.details.get("record_review", np.zeros(len(others))))
        alike = np.unique(
            review * 6 + self.labels * 2 + (0 if self.predicted is None else self.predicted),
            return_inverse=True,
        )[1]
        variances: Floats = self.weights * np.where(review > 0, np.bincount(alike, others)[alike], others)
        return variances

    @cached_property
    def _unsure(self) -> list[Floats]:
        names = ("unsure_matches", "unsure_non_matches")
        return [np.nan_to_num(self.details.get(name, np.zeros(len(self.labels)))) for name in names]

    @cached_property
    def _terms(self) -> Sequence[Terms]:
        kinds = (self.labels == Label.MATCH, self.labels == Label.NON_MATCH, self.labels == Label.UNSURE)
        seen = np.minimum(self.weights, 1) * self._counts_pairs
        rows = [kind * term for kind in kinds for term in (self.weights, self._variances, seen)]
        return [Terms(slice(None), [*rows, *self._unsure, np.maximum(self.weights - 1, 0)])]

    def _outside(self, sums: Counts, count: int, noise: Noise) -> Cell:
        """What the weights fall short of by chance, so it is valued like what they stand for."""
        judged = sums[0] + sums[3]
        return spanned(max(count - sums[-1], 0) * self._counts_pairs, sums[0] / judged if judged else 0.5)

    def _cell(self, sums: Counts, noise: Noise) -> Cell:
        matches, others, unsure = _Kind(*sums[:3]), _Kind(*sums[3:6]), sums[6]
        share = matches.total / (matches.total + others.total) if matches.total + others.total else 0.5
        heavy = max(matches.heaviness, others.heaviness)
        found = matches.simulated(noise, 0, heavy) + unsure * share
        rest = others.simulated(noise, 1, heavy) + unsure * (1 - share)
        fewer, more = unsure * share + sums[9], unsure * (1 - share) + sums[10]
        return Cell(found, rest, np.minimum(fewer, found), np.minimum(more, rest))
