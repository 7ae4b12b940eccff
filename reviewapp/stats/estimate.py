"""Measures with intervals, from the uncertain number of matches in each part of a pool.

An estimator splits the pool into cells, such as the predicted pairs and the rest, and simulates each cell's
counts. A measure's interval is then the middle 95% of its simulated values. The random numbers are fixed, so
the same labels always give the same figures.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, pdtr

from reviewapp.domain import Interval
from reviewapp.stats import tuning
from reviewapp.stats.measures import FORMULAS, UNDEFINED, Counts
from reviewapp.stats.pool import Floats, Mask, Positions

Measure = Callable[[Counts, Counts, Counts, Counts], ArrayLike]
"""A figure from arrays of TP, FP, FN and TN; NaN where it is undefined."""

SIMULATIONS = 2000
MOST_UNKNOWN = 0.05  # With more of its predictions unknown, a matcher's figures have ranges and no values.
GROUPS = 128  # The sampling units are dealt into this many random groups, which the bootstrap reweighs.


class Terms(NamedTuple):
    """Rows with a number for each of some positions. With `groups`, a row is summed by group."""

    positions: Positions | slice
    rows: Sequence[NDArray[np.floating | np.bool_]]
    groups: Positions | None = None


@dataclass(frozen=True)
class Noise:
    """Fixed random numbers for one cell, in independent rows that each start with a zero."""

    uniform: Counts
    normal: Counts
    exponential: Counts

    def gamma(self, row: int, mean: float, variance: float) -> Counts:
        """Values of a gamma distribution less its mean, by the approximation of Wilson and Hilferty."""
        if mean <= 0 or variance <= 0:
            return np.zeros(SIMULATIONS + 1)
        spread = min(variance / mean**2, 2) / 9
        values: Counts = mean * (np.maximum(1 - spread + math.sqrt(spread) * self.normal[row], 0) ** 3 - 1)
        values[0] = 0
        return values

    def rare(self, row: int, mean: float, variance: float) -> Counts:
        """A Poisson number of equal events with this mean and variance, less the mean."""
        events = mean**2 / variance if variance > 0 else 0
        if not 0 < events < 20:
            return self.gamma(row, mean, variance)
        values: Counts = (
            np.searchsorted(pdtr(np.arange(60), events), self.uniform[row]) * variance / mean - mean
        )
        values[0] = 0
        return values

    def unseen(self, row: int) -> Counts:
        """How many more of a kind the sample might as well have held: none or one, as in mid-p intervals.

        With none seen, its 97.5% point is 3: the rule of three.
        """
        values: Counts = self.exponential[row]
        return values


@cache
def _noise(stream: int) -> Noise:
    rng = np.random.default_rng(stream)
    levels = (np.arange(SIMULATIONS) + 0.5) / SIMULATIONS
    uniform = np.array([np.append(0.5, rng.permutation(levels)) for _ in range(5)])
    return Noise(uniform, ndtri(uniform), np.maximum(-np.log(2 * uniform), 0))


@cache
def _bootstrap_weights(stage: int) -> NDArray[np.float32]:
    weights = np.random.default_rng(2 - stage).standard_exponential((SIMULATIONS + 1, GROUPS), np.float32) - 1
    weights[0] = 0
    return weights


def bootstrap(group_sums: Counts, stage: int = 2) -> Counts:
    """How a total varies, by Rubin's Bayesian bootstrap. Every cell gets the same weights for a group."""
    totals: Counts = (_bootstrap_weights(stage) @ group_sums.astype(np.float32)).astype(np.float64)
    return totals


def random_groups(errors: Floats, units: Positions) -> tuple[Positions, Floats]:
    """Each label's group, and its sign there.

    The largest units get a group each, which keeps their skew. The signs keep the others from adding up.
    """
    place = np.argsort(np.argsort(-np.bincount(units, np.abs(errors)), kind="stable"))
    signs = np.where(place < GROUPS, 1.0, np.random.default_rng(0).choice([-1.0, 1.0], len(place))[place])
    return place[units] % GROUPS, signs[units]


@dataclass(frozen=True)
class Cell:
    """Matches and non-matches in one part of the pool: the best value, then the simulated ones.

    Pairs of which the sample says nothing could make the matches `fewer` or `more`; intervals span both.
    `unknown` counts those of them for which there is not even a model.
    """

    matches: Counts
    others: Counts
    fewer: Counts | float = 0
    more: Counts | float = 0
    unknown: float = 0

    @property
    def size(self) -> float:
        return float(self.matches[0] + self.others[0])

    @property
    def settled(self) -> Cell:
        return Cell(self.matches, self.others)

    def extremes(self) -> list[Cell]:
        if not np.any(self.fewer + self.more):
            return [self]
        return [Cell(self.matches + shift, self.others - shift) for shift in (-self.fewer, self.more)]

    def __add__(self, other: Cell) -> Cell:
        return Cell(
            self.matches + other.matches,
            self.others + other.others,
            self.fewer + other.fewer,
            self.more + other.more,
            self.unknown + other.unknown,
        )


def spanned(count: float, share: float) -> Cell:
    """Pairs that could be anything, of which `share` are valued as matches."""
    matches = np.full(SIMULATIONS + 1, count * share)
    return Cell(matches, count - matches, fewer=count * share, more=count * (1 - share))


def _valued(interval: Interval, *predictions: Cell) -> Interval:
    """Without its value, if that would be a guess."""
    is_guess = any(cell.unknown > MOST_UNKNOWN * cell.size for cell in predictions)
    return replace(interval, value=None) if is_guess else interval


def _interval(figure: Callable[..., ArrayLike], cells: Sequence[Cell], level: float = 0.95) -> Interval:
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(np.asarray(figure(*cells), dtype=float)[0])
        low, high = (value, value) if math.isfinite(value) else (math.inf, -math.inf)
        for corner in product(*(cell.extremes() for cell in cells)):
            values = np.asarray(figure(*corner), dtype=float)
            values = np.sort(values[np.isfinite(values)])
            if len(values):
                tail = int(len(values) * (1 - level) / 2)
                low, high = min(low, float(values[tail])), max(high, float(values[-1 - tail]))
    return Interval(value if math.isfinite(value) else None, low, high) if low <= high else UNDEFINED


def _apply(measure: Measure, predicted: Cell, rest: Cell) -> Floats:
    return np.asarray(measure(predicted.matches, predicted.others, rest.matches, rest.others), dtype=float)


class _Measures(ABC):
    @abstractmethod
    def measure(self, measure: Measure) -> Interval:
        """Any function of TP, FP, FN and TN, with its 95% interval."""

    @cached_property
    def precision(self) -> Interval:
        return self.measure(FORMULAS["precision"])

    @cached_property
    def recall(self) -> Interval:
        return self.measure(FORMULAS["recall"])

    @cached_property
    def f1(self) -> Interval:
        return self.measure(FORMULAS["f1"])


@dataclass(frozen=True)
class Estimate(_Measures):
    """How one set of predicted matches does on the whole pool."""

    predicted: Cell
    rest: Cell
    recall_bound: float | None = None  # A lower 97.5% bound on recall within the pool that uses no model.
    least_margin: float | None = None  # With every pair labelled, in a sample of a larger linkage.
    answers: int = 0
    draws: int = 0
    unseen: int = 0
    unsure: int = 0
    late: int = 0  # Pairs of the pool that have had no chance to be drawn.
    level: float = 0.95  # Of the intervals.

    def measure(self, measure: Measure) -> Interval:
        interval = _interval(lambda *cells: _apply(measure, *cells), (self.predicted, self.rest), self.level)
        return _valued(interval, self.predicted)

    @property
    def for_stopping(self) -> Estimate:
        """With the wider intervals that a decision needs when it is considered again after every round."""
        return replace(self, level=tuning.STOPPING_LEVEL)

    def deviations(self, measure: Measure) -> Floats:
        """The simulated values about their mean. Estimates from the same labels share their randomness."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.nan_to_num(_apply(measure, self.predicted, self.rest)[1:])
        deviations: Floats = values - values.mean()
        return deviations

    @property
    def tp(self) -> Interval:
        return self.measure(lambda tp, fp, fn, tn: tp)

    @property
    def fp(self) -> Interval:
        return self.measure(lambda tp, fp, fn, tn: fp)

    @property
    def fn(self) -> Interval:
        return self.measure(lambda tp, fp, fn, tn: fn)

    @property
    def tn(self) -> Interval:
        return self.measure(lambda tp, fp, fn, tn: tn)

    @property
    def matches(self) -> Interval:
        return self.measure(lambda tp, fp, fn, tn: tp + fn)

    @property
    def margin(self) -> float | None:
        """Half the width of the F1 interval."""
        return None if self.f1.low is None or self.f1.high is None else (self.f1.high - self.f1.low) / 2

    def labels_needed(self, margin: float) -> int | None:
        """About how many more answers bring the F1 margin down to `margin`.

        None when there is no telling: unsure pairs, those that have had no chance to be drawn, and too
        small a sample of records keep the interval wide.
        """
        now = self.margin
        if now is None or now <= margin:
            return None if now is None else 0
        sampling = Estimate(self.predicted.settled, self.rest.settled).margin
        if not sampling or not self.draws or not self.unseen:
            return None
        wanted, least = margin - (now - sampling), self.least_margin or 0
        if wanted <= least:
            return None
        # For n labels of N pairs the variance goes as 1/n - 1/N, and a little faster as the model improves.
        shrink = ((wanted**2 - least**2) / (sampling**2 - least**2)) ** 0.8
        pairs = self.draws + self.unseen
        needed = 1 / (shrink * (1 / self.draws - 1 / pairs) + 1 / pairs)
        return math.ceil(min(needed - self.draws, self.unseen) * (self.answers / self.draws or 1))


@dataclass(frozen=True)
class Difference(_Measures):
    """The first matcher's measures less the second's, from the same labels."""

    both: Cell
    first_only: Cell
    second_only: Cell
    neither: Cell

    def measure(self, measure: Measure) -> Interval:
        def gap(both: Cell, first: Cell, second: Cell, neither: Cell) -> Floats:
            return _apply(measure, both + first, second + neither) - _apply(
                measure, both + second, first + neither
            )

        interval = _interval(gap, (self.both, self.first_only, self.second_only, self.neither))
        return _valued(interval, self.both + self.first_only, self.both + self.second_only)


class Estimator(ABC):
    """Labels that stand for a pool. Masks and scores are by position."""

    @property
    @abstractmethod
    def _terms(self) -> Sequence[Terms]:
        """What `_cell` needs summed."""

    @abstractmethod
    def _cell(self, sums: Counts, noise: Noise) -> Cell:
        """The counts of a cell, from the sums of its terms."""

    @abstractmethod
    def _outside(self, sums: Counts, count: int, noise: Noise) -> Cell:
        """The `count` pairs that are predicted along with those of `sums`, but have no position."""

    def _rest(self, sums: Counts, predicted: Counts, outside: int, noise: Noise) -> Cell:
        """The cell of what is not predicted, given also the sums of what is."""
        return self._cell(sums, noise)

    def _whole(self, cell: Cell, sums: Counts, noise: Noise) -> Cell:
        """The cell in the whole linkage, of which the pool may be a sample."""
        return cell

    def _sums(self, cells: NDArray[np.integer | np.bool_], count: int) -> Counts:
        """A row of sums for each of the cells 0 to `count` - 1, given each position's cell."""
        sums = []
        for positions, rows, groups in self._terms:
            numbers = cells[positions]
            inside = numbers < count
            kept = slice(None) if inside.all() else np.flatnonzero(inside)
            bins = numbers[kept].astype(np.intp)
            width = 1 if groups is None else GROUPS
            bins = bins if groups is None else bins * GROUPS + groups[kept]
            sums += [np.bincount(bins, row[kept], count * width).reshape(count, width) for row in rows]
        return np.hstack(sums, dtype=np.float64)

    def _estimate(self, predicted: Counts, rest: Counts, outside: int) -> Estimate:
        return Estimate(
            self._predicted(predicted, outside, 0), self._unpredicted(rest, predicted, outside, 1)
        )

    def _predicted(self, sums: Counts, outside: int, at: int) -> Cell:
        cell = self._cell(sums, _noise(at)) + self._outside(sums, outside, _noise(4 + at))
        return self._whole(cell, sums, _noise(8 + at))

    def _unpredicted(self, sums: Counts, predicted: Counts, outside: int, at: int) -> Cell:
        return self._whole(self._rest(sums, predicted, outside, _noise(at)), sums, _noise(8 + at))

    def estimate(self, predicted: Mask, outside: int = 0, *, within: Mask | None = None) -> Estimate:
        """Score the `predicted` pairs, and `outside` more that are not in the pool; `within` a part of it."""
        inside, rest = self._sums(~predicted if within is None else np.uint8(2) * ~within + ~predicted, 2)
        return self._estimate(inside, rest, outside)

    def breakdown(self, predicted: Mask, groups: ArrayLike, count: int) -> list[Estimate]:
        """An estimate for each of the groups 0 to `count` - 1, in one pass. Higher numbers are left out."""
        sums = self._sums(2 * np.asarray(groups, dtype=np.int32) + ~predicted, 2 * count)
        return [self._estimate(sums[2 * group], sums[2 * group + 1], 0) for group in range(count)]

    def along(self, scores: Floats, thresholds: ArrayLike, outside: ArrayLike = ()) -> list[Estimate]:
        """An estimate at each inclusive threshold. `outside` holds the scores of pairs not in the pool."""
        cuts, back = np.unique(np.asarray(thresholds, dtype=scores.dtype), return_inverse=True)
        passed = np.where(np.isnan(scores), 0, np.searchsorted(cuts, scores, side="right"))
        sums = self._sums(passed, len(cuts) + 1)
        below, above = sums.cumsum(axis=0), sums[::-1].cumsum(axis=0)[::-1]
        others = np.sort(np.asarray(outside, dtype=scores.dtype))
        beyond = len(others) - np.searchsorted(others, cuts)
        return [self._estimate(above[cut + 1], below[cut], int(beyond[cut])) for cut in back]

    def difference(self, first: Mask, second: Mask, outside: tuple[int, int, int] = (0, 0, 0)) -> Difference:
        """`outside` counts the pairs not in the pool that both predict, the first only, the second only."""
        sums = self._sums(np.uint8(2) * ~first + ~second, 4)
        both, first_only, second_only = (self._predicted(sums[at], outside[at], at) for at in range(3))
        neither = self._unpredicted(sums[3], sums[:3].sum(axis=0), sum(outside), 3)
        return Difference(both, first_only, second_only, neither)
