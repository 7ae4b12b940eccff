"""What the labels of a project say about all its pairs, by a model-assisted estimator.

The matches in any part of the pool are the labelled ones, plus the model's probabilities over the others,
plus a correction: each drawn pair's residual, times the unlabelled pairs that it stands for. Record reviews
add the matches that lie beyond the reach of the draws.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaincinv

from reviewapp.domain import Label
from reviewapp.stats import tuning
from reviewapp.stats.estimate import (
    GROUPS,
    SIMULATIONS,
    Cell,
    Estimate,
    Estimator,
    Noise,
    Terms,
    bootstrap,
    random_groups,
    spanned,
)
from reviewapp.stats.first_stage import NEITHER, WIDTH, FirstStage
from reviewapp.stats.measures import Counts
from reviewapp.stats.mistakes import ErrorRate
from reviewapp.stats.model import sampling_units
from reviewapp.stats.pool import Floats, Labels, Mask


class _Open[T](NamedTuple):
    """Terms of the pairs that are unseen and have had a chance, with p the model's and w = 1/inclusion."""

    pairs: T
    p: T
    variance: T  # What the model expects of the correction.
    upward: T  # With the next, the weighted residual of a surprise in each direction.
    downward: T
    searched: T  # What the model expects of `_Closed.searched`.


class _Closed[T](NamedTuple):
    """Terms of the other pairs."""

    pairs: T
    matches: T
    least: T  # Labels that are surely matches, and pairs that may be.
    most: T
    unsure_p: T
    fewer: T  # The model's matches and non-matches among all that the unsure draws stand for.
    more: T
    late: T  # Pairs that have had no chance yet.
    late_p: T
    overtaken: T  # Residuals that the draws speak for, but that other labels have revealed.
    correction: T
    damped: T  # The correction, with no one draw counting for much more than the prior allows.
    squares: T  # Its variance, if the draws were independent.
    missed: T  # The matches that wrong labels are expected to hide, and to add, with their variances.
    missed_variance: T
    added: T
    added_variance: T
    searched: T  # The correction from the matches found by search: in the pool, and outside it.
    outside: T


class _Probes[T](NamedTuple):
    """Terms of the pairs that were drawn into the pool from clusters too large to list."""

    represented: T
    weight: T
    squares: T
    matches: T


class _Sums(NamedTuple):
    """The terms, summed over one cell, and the errors of the random groups."""

    open: _Open[float]
    closed: _Closed[float]
    probes: _Probes[float]
    in_pool: Counts
    outside: Counts

    @classmethod
    def of(cls, sums: Counts) -> _Sums:
        ends = np.cumsum([len(_Open._fields), len(_Closed._fields), len(_Probes._fields), GROUPS])
        open, closed, probes, in_pool, outside = np.split(sums[: ends[-1] + GROUPS], ends)
        return cls(_Open(*open), _Closed(*closed), _Probes(*probes), in_pool, outside)


@dataclass(frozen=True, eq=False)
class LabelledSample(Estimator):
    """Arrays by position, and no record values."""

    labels: Labels
    chance: Floats  # The model's probability of a match, never resting on the pair's own label.
    inclusion: Floats  # The probability that the pair had of being drawn.
    # How many other pairs a label speaks for: 1/inclusion - 1 for a draw, 0 for a label known before the
    # draws, and down to -1 for one that came from elsewhere after them, which they already speak for.
    stands_for: Floats
    proposed: Mask  # The main matcher's prediction.
    reached: Mask  # False where draws hardly come, and matches are left to the search in a record review.
    review: NDArray[np.int32]  # The record review that drew or found the pair, or -1.
    wrong: Floats  # The probability that the label is wrong.
    represents: Floats  # As in `Pool`.
    sampled: bool  # Whether the labels stand for the whole pool. If not, report them as labelled-only.
    answers: int = 0  # That the draws took.
    record_weight: float = 0  # Of a match found in a record review; 0 when there has been none.
    unalike: float = 0  # The share of the matches that the records' similarity would not find.
    widened: bool = True
    error_rate: ErrorRate = ErrorRate()  # noqa: RUF009
    fraction: float = 1  # Of the linkage's records, if the pool holds only the pairs of a sample of them.
    brought_by: NDArray[np.int32] | None = None  # As in `FirstStage`.

    @cached_property
    def first_stage(self) -> FirstStage | None:
        if self.brought_by is None:
            return None
        chance = np.where(self.labels < 0, self.chance, self.beliefs)
        return FirstStage(self.fraction, self.brought_by, chance, 1 + self.represents)

    @cached_property
    def drawn(self) -> Mask:
        stands_in = (self.stands_for > 0) | (self.stands_for == 0) & (self.inclusion == 1)
        drawn: Mask = stands_in & (self.labels >= 0) & self.reached
        return drawn

    @cached_property
    def draws(self) -> int:
        return int(np.count_nonzero(self.drawn))

    @cached_property
    def beliefs(self) -> Floats:
        """The probability that each labelled pair is a match."""
        beliefs: Floats = np.abs((self.labels == Label.MATCH) - self.wrong)
        return beliefs

    def without(self, spent: Mask, inclusion: Floats) -> Self:
        """With the `spent` labels standing for no others. `inclusion` is each pair's chance to be one."""
        usable = (self.inclusion - inclusion).clip(min=0)
        usable /= np.maximum(usable + 1 - self.inclusion, 1e-20)
        fresh = (self.stands_for > 0) & ~spent & (usable > 0)
        stands_for = np.where(self.reached, self.stands_for.clip(max=0) * ~spent, self.stands_for)
        stands_for[fresh & self.reached] = 1 / usable[fresh & self.reached] - 1
        sampled = self.sampled and bool((self.drawn & ~spent).any())
        return replace(self, inclusion=usable, stands_for=stands_for, sampled=sampled)

    def estimate(self, predicted: Mask, outside: int = 0, *, within: Mask | None = None) -> Estimate:
        estimate = super().estimate(predicted, outside, within=within)
        late = (self.labels == Label.UNSEEN) & ~self._open
        return replace(
            estimate,
            recall_bound=self._recall_bound(estimate, ~predicted if within is None else ~predicted & within),
            least_margin=self.first_stage.estimate(predicted).margin if self.first_stage else None,
            answers=self.answers,
            draws=self.draws,
            unseen=int(np.count_nonzero(self.labels == Label.UNSEEN)),
            unsure=int(np.count_nonzero(self.labels == Label.UNSURE)),
            late=int(np.count_nonzero(late & predicted if self.record_weight else late)),
        )

    @cached_property
    def _open(self) -> Mask:
        is_open: Mask = (self.labels == Label.UNSEEN) & (self.inclusion > 0)
        return is_open

    @cached_property
    def _terms(self) -> Sequence[Terms]:
        p = self.chance * self._open
        w = self._open * np.where(
            self.reached, 1 / np.maximum(self.inclusion, 1e-20), np.float32(self.record_weight)
        )
        variance = p * (1 - p)
        over_open = _Open[Floats | Mask](
            self._open, p, variance * w, (1 - p) ** 2 * w, p * p * w, variance * ~self.reached
        )

        closed = np.flatnonzero(~self._open)
        labels, reached = self.labels[closed], self.reached[closed]
        arrays = (self.chance, self.stands_for, self.wrong, self.beliefs)
        chance, stands_for, wrong, belief = (each[closed] for each in arrays)
        is_match, unsure, late = (labels == kind for kind in (Label.MATCH, Label.UNSURE, Label.UNSEEN))
        outside = ~reached & (chance == 0)
        weight, residual = 1 + stands_for.clip(min=0), (belief - chance) * (labels >= 0)
        correction, errors = (weight - 1) * residual * reached, np.sqrt((weight - 1) * weight) * residual
        # A label's own pair is in doubt only once rechecks have begun to show how far.
        at_stake = weight - (not self.error_rate.rechecked)
        over_closed = _Closed[Floats | Mask](
            pairs=np.ones_like(chance),
            matches=is_match + (belief - is_match) * self.error_rate.shown,
            least=is_match & (wrong == 0),
            most=(labels != Label.NON_MATCH) | (wrong > 0),
            unsure_p=unsure * chance,
            fewer=unsure * weight * chance,
            more=unsure * weight * (1 - chance),
            late=late,
            late_p=late * chance,
            overtaken=-stands_for.clip(max=0) * residual * reached,
            correction=correction,
            damped=correction / (1 + abs(correction) / self._hidden_scale),
            squares=errors**2 * ~outside,
            missed=wrong * at_stake * ~is_match,
            missed_variance=wrong * at_stake**2 * ~is_match,
            added=wrong * at_stake * is_match,
            added_variance=wrong * at_stake**2 * is_match,
            searched=(stands_for * residual - late * chance * (1 - chance)) * (~reached & ~outside),
            outside=stands_for * residual * outside,
        )

        probes = np.flatnonzero(self.represents)
        drawn = self.represents[probes] * (1 + self.stands_for[probes]) * self.drawn[probes]
        groups, signs = random_groups(errors, sampling_units(self.review[closed]))
        return [
            Terms(slice(None), over_open),
            Terms(closed, over_closed),
            Terms(probes, _Probes(self.represents[probes], drawn, drawn**2, drawn * self.beliefs[probes])),
            Terms(closed, [errors * signs * ~outside, errors * signs * outside], groups),
            *(self.first_stage._terms if self.first_stage else ()),
        ]

    def _sums(self, cells: NDArray[np.integer | np.bool_], count: int) -> Counts:
        if self.brought_by is not None:
            cells = np.where(self.brought_by == NEITHER, count, cells)
        return super()._sums(cells, count)

    def _whole(self, cell: Cell, sums: Counts, noise: Noise) -> Cell:
        return self.first_stage._whole(cell, sums[-WIDTH:], noise) if self.first_stage else cell

    @cached_property
    def _hidden_scale(self) -> float:
        """The prior scale of the matches that look like non-matches. A model with few labels misses more."""
        matches = float(np.where(self.labels < 0, self.chance, self.labels).sum())
        share = tuning.HIDDEN_SCALE + tuning.HIDDEN_DRAWS / max(self.draws, 1) + self.unalike**2
        return share * max(matches, 10) * self._overlooking

    @cached_property
    def _overlooking(self) -> float:
        """The squared odds that the model misses a match, if they are above 1.

        Such a model is no reason to think that the unlikely pairs hold few. Some misses are counted in
        advance, so that a few lucky draws do not earn it trust.
        """
        chances = self.chance[self.drawn & (self.labels == Label.MATCH)]
        foreseen = max(float(chances.sum()), 0.01)
        return max((len(chances) + tuning.PRIOR_MISSES - foreseen) / foreseen, 1) ** 2

    def _cell(self, sums: Counts, noise: Noise) -> Cell:
        return self._in_pool(_Sums.of(sums), noise)

    def _in_pool(self, sums: _Sums, noise: Noise, surprise: float = 0, spans_late: bool = True) -> Cell:
        """`surprise` is the size of an unseen match that the caller allows for."""
        closed = sums.closed
        # The error rate is itself uncertain, which moves all the labels' doubts together.
        shared = 1 / (self.error_rate.mistakes + 1)
        found = noise.rare(0, closed.missed, closed.missed_variance + shared * closed.missed**2)
        found -= noise.rare(1, closed.added, closed.added_variance + shared * closed.added**2)
        found += closed.matches + closed.unsure_p + closed.late_p + self._unlabelled(sums, noise, surprise)
        most = closed.most + sums.open.pairs
        found = found.clip(closed.least, most)
        fewer = np.minimum(closed.fewer + spans_late * closed.late_p, found - closed.least)
        more = np.minimum(closed.more + spans_late * (closed.late - closed.late_p), most - found)
        return Cell(found, sums.open.pairs + closed.pairs - found, fewer, more)

    def _unlabelled(self, sums: _Sums, noise: Noise, surprise: float) -> Counts:
        """The matches among a cell's unlabelled pairs, less the model's among those that had no chance."""
        open, closed = sums.open, sums.closed
        size, modelled = open.pairs + closed.late, open.p - closed.overtaken
        if not size:
            return np.zeros(SIMULATIONS + 1)
        # Finding fewer than expected may only mean that reviewers do not search, so it counts for nothing.
        searched = max(closed.searched - open.searched, 0)
        correction, seen = closed.correction + searched, float(sums.in_pool @ sums.in_pool)
        variance = max(seen, open.variance)  # A lucky sample shows too little.
        error = tuning.ALLOWANCE * (bootstrap(sums.in_pool) + noise.normal[2] * math.sqrt(variance - seen))
        if open.pairs:  # One more unit might have been a surprise either way. Its size is the design effect.
            one = self.record_weight**2
            pairs = max((seen + one) / (closed.squares + one), 1) if one else 1
            upward = _damped(pairs * open.upward / (open.pairs - open.p), self._hidden_scale)
            error += noise.unseen(3) * max(upward - surprise, 0)
            error -= noise.unseen(4) * pairs * open.downward / open.p
        found: Counts = np.clip(modelled + correction, 0, size) + error
        damped = closed.damped + _damped(searched, self._hidden_scale)
        found[0] = np.clip(modelled + _shrunk(correction, variance, damped), 0, size)
        return found

    def _rest(self, sums: Counts, predicted: Counts, outside: int, noise: Noise) -> Cell:
        rest, other = _Sums.of(sums), _Sums.of(predicted)
        if not self.record_weight:
            return self._in_pool(rest, noise)
        # A predicted match that was found outside the pool stands for missed ones, unless they are predicted.
        missed = max(1 - outside / other.closed.outside, 0) if other.closed.outside > 0 else 0
        groups = rest.outside + missed * other.outside
        found = max(rest.closed.outside + missed * other.closed.outside, 0)
        # The built-in candidates hold nearly all matches. A matcher's own list may well miss half.
        scale = max(sum(each.closed.matches + each.open.p for each in (rest, other)), 10)
        scale *= (tuning.HIDDEN_SCALE + self.unalike**2) * self._overlooking if self.widened else 1
        surprise = _damped(self.record_weight - 1, scale)
        beyond = found + tuning.ALLOWANCE * bootstrap(groups) + noise.unseen(3) * surprise
        beyond[0] = _shrunk(found, float(groups @ groups), _damped(found, scale))
        # The search covers the pairs that have had no chance, so the interval need not span them.
        cell = self._in_pool(rest, noise, surprise, spans_late=False)
        return replace(cell, matches=cell.matches + beyond.clip(min=0))

    def _outside(self, sums: Counts, count: int, noise: Noise) -> Cell:
        probes = _Sums.of(sums).probes
        covered = min(count, probes.represented) if probes.weight else 0
        unknown = replace(spanned(count - covered, 0.5), unknown=count - covered)
        if not covered:
            return unknown
        # Jeffreys's interval, with Kish's effective sample size.
        share, size = min(probes.matches / probes.weight, 1), probes.weight**2 / probes.squares
        matches = covered * betaincinv(share * size + 0.5, (1 - share) * size + 0.5, noise.uniform[0])
        matches[0] = covered * share
        return unknown + Cell(matches, covered - matches)

    def _recall_bound(self, estimate: Estimate, rest: Mask) -> float | None:
        """Bound the missed matches by weights alone, as if one more had been drawn where chances were least.

        This is the upper limit of Fay and Feuer for a weighted sum of rare events.
        """
        found, lowest = estimate.tp.low, estimate.recall.low
        if found is None or lowest is None:
            return None
        if stage := self.first_stage:
            found, rest = found * stage.pair_chance, rest & (stage.brought_by != NEITHER)
        possible = rest & ~self._open & (self.labels != Label.NON_MATCH)
        missed = float(np.count_nonzero(possible))
        if unseen := np.count_nonzero(rest & self._open):
            least = float(np.where(rest & self._open & self.reached, self.inclusion, 1).min())
            heaviest = max(1 / least, self.record_weight)
            others = self.stands_for[possible].clip(min=0).astype(np.float64)
            mean, variance = others.sum() + heaviest, others @ (others + 1) + heaviest**2
            highest = float(gammaincinv(mean**2 / variance, 0.975) * variance / mean)
            missed += min(highest, int(unseen))
        return min(found / (found + missed), lowest) if found else 0.0


def _damped(weight: float, scale: float) -> float:
    """The posterior scale of a rare count, given the weight of one draw and a prior of this scale."""
    return weight / (1 + weight / scale)


def _shrunk(correction: float, variance: float, damped: float) -> float:
    """All of a correction only if chance cannot explain it, as in the James-Stein estimator."""
    clear = max(1 - variance / correction**2, 0) if correction else 0
    return clear * correction + (1 - clear) * damped
