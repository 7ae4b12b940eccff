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
from reviewapp.stats.estimate import GROUPS, Cell, Estimate, Estimator, Noise, Terms, bootstrap, spanned
from reviewapp.stats.measures import Counts
from reviewapp.stats.mistakes import ErrorRate
from reviewapp.stats.model import sampling_units
from reviewapp.stats.pool import Floats, Labels, Mask, Positions


class _Sums(NamedTuple):
    """What is summed over a cell, with p the model's chance and w = 1/inclusion."""

    # Over the open pairs, which are unseen and have had a chance to be drawn:
    open: float
    p: float
    variance: float  # What the model expects of the correction: p(1 - p)w.
    upward: float  # With the next, the weighted residual of a surprise in each direction.
    downward: float
    searched: float  # What the model expects of `beyond`, from those that are left to the reviewers' search.
    # Over the others:
    closed: float
    matches: float
    least: float  # Labels that are surely matches, and pairs that may be.
    most: float
    unsure_p: float
    fewer: float  # The model's matches and non-matches among all that the unsure draws stand for.
    more: float
    late: float  # Pairs that have had no chance yet.
    late_p: float
    late_variance: float
    overtaken: float  # Residuals that the draws speak for, but that other labels have revealed.
    correction: float
    damped: float  # The correction, with no one draw counting for much more than the prior allows.
    missed: float  # What wrong labels are expected to hide, with its variance, and what to add.
    missed_variance: float
    added: float
    added_variance: float
    beyond: float  # The residuals of the matches found by search, times the pairs that they stand for.
    squares: float  # The variance of the correction, if its draws were independent.
    # Over the pairs drawn from clusters too large to list:
    represented: float
    probe_weight: float
    probe_squares: float
    probe_matches: float


def _unpacked(sums: Counts) -> tuple[_Sums, Counts, Counts]:
    """Also the random groups' errors: of the draws, and of the matches found by search."""
    return _Sums(*sums[: -2 * GROUPS].tolist()), sums[-2 * GROUPS : -GROUPS], sums[-GROUPS:]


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
    widened: bool = True
    error_rate: ErrorRate = ErrorRate()  # noqa: RUF009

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
        over_open: list[Floats | Mask] = [
            self._open,
            p,
            p * (1 - p) * w,
            (1 - p) ** 2 * w,
            p * p * w,
            p * (1 - p) * ~self.reached,
        ]

        closed = np.flatnonzero(~self._open)
        labels, reached = self.labels[closed], self.reached[closed]
        arrays = (self.chance, self.stands_for, self.wrong, self.beliefs)
        chance, stands_for, wrong, belief = (each[closed] for each in arrays)
        is_match, unsure, late = (labels == kind for kind in (Label.MATCH, Label.UNSURE, Label.UNSEEN))
        weight, residual = 1 + stands_for.clip(min=0), (belief - chance) * (labels >= 0)
        correction = (weight - 1) * residual * reached
        # A label counts whole for its own pair until reviewers have been seen to make mistakes.
        rows: list[Floats | Mask] = [
            np.ones_like(chance),
            is_match + (belief - is_match) * self.error_rate.shown,
        ]
        rows += [is_match & (wrong == 0), (labels != Label.NON_MATCH) | (wrong > 0)]
        rows += [
            unsure * chance,
            unsure * weight * chance,
            unsure * weight * (1 - chance),
            late,
            late * chance,
            late * chance * (1 - chance),
        ]
        rows += [-stands_for.clip(max=0) * residual * reached, correction]
        rows += [correction / (1 + abs(correction) / self._hidden_scale)]
        # Its own pair is in doubt too, once rechecks have begun to show how far.
        at_stake = weight - (not self.error_rate.rechecked)
        rows += [wrong * at_stake**power * kind for kind in (~is_match, is_match) for power in (1, 2)]
        errors = np.sqrt((weight - 1) * weight) * residual
        rows += [stands_for * residual * ~reached, errors**2 * reached]

        probes = np.flatnonzero(self.represents)
        drawn = self.represents[probes] * (1 + self.stands_for[probes]) * self.drawn[probes]
        over_probes = [self.represents[probes], drawn, drawn**2, drawn * self.beliefs[probes]]

        groups, signs = _random_groups(errors, sampling_units(self.review[closed]))
        return [
            Terms(slice(None), over_open),
            Terms(closed, rows),
            Terms(probes, over_probes),
            Terms(closed, [errors * signs * reached, errors * signs * ~reached], groups),
        ]

    @cached_property
    def _hidden_scale(self) -> float:
        """The prior scale of the matches that look like non-matches. A model with few labels misses more."""
        matches = float(np.where(self.labels < 0, self.chance, self.labels).sum())
        share = tuning.HIDDEN_SCALE + tuning.HIDDEN_DRAWS / max(self.draws, 1)
        return share * max(matches, 10) * self._overlooking

    @cached_property
    def _overlooking(self) -> float:
        """The squared odds that the model misses a match, if they are above 1.

        Such a model is no reason to think that the unlikely pairs hold few. Two misses are counted in
        advance, so that a few lucky draws do not earn it trust.
        """
        chances = self.chance[self.drawn & (self.labels == Label.MATCH)]
        foreseen = max(float(chances.sum()), 0.01)
        return max((len(chances) + 2 - foreseen) / foreseen, 1) ** 2

    def _cell(self, sums: Counts, noise: Noise, surprise: float = 0) -> Cell:
        """`surprise` is the size of an unseen match that the caller allows for."""
        cell, groups, _ = _unpacked(sums)
        # The error rate is itself uncertain, which moves all the labels' doubts together.
        shared = 1 / (self.error_rate.mistakes + 1)
        found = noise.rare(0, cell.missed, cell.missed_variance + shared * cell.missed**2)
        found -= noise.rare(1, cell.added, cell.added_variance + shared * cell.added**2)
        found += cell.matches + cell.unsure_p + cell.late_p
        if cell.open:
            modelled, seen = cell.p - cell.overtaken, float(groups @ groups)
            variance = max(seen, cell.variance)  # A lucky sample shows too little.
            error = tuning.ALLOWANCE * (bootstrap(groups) + noise.normal[2] * math.sqrt(variance - seen))
            # One more unit might have been a surprise, in either direction. Its size is the design effect.
            one = self.record_weight**2
            pairs = max((seen + one) / (cell.squares + one), 1) if one else 1
            upward = _damped(pairs * cell.upward / (cell.open - cell.p), self._hidden_scale)
            error += noise.unseen(3) * max(upward - surprise, 0)
            error -= noise.unseen(4) * pairs * cell.downward / cell.p
            among_open = np.clip(modelled + cell.correction, 0, cell.open) + error
            among_open[0] = np.clip(modelled + _shrunk(cell.correction, variance, cell.damped), 0, cell.open)
            found += among_open
        most = cell.most + cell.open
        found = found.clip(cell.least, most)
        fewer = np.minimum(cell.fewer + cell.late_p, found - cell.least)
        more = np.minimum(cell.more + cell.late - cell.late_p, most - found)
        return Cell(found, cell.open + cell.closed - found, fewer, more)

    def _rest(self, sums: Counts, predicted: Counts, outside: int, noise: Noise) -> Cell:
        if not self.record_weight:
            return self._cell(sums, noise)
        (cell, _, groups), (other, _, other_groups) = _unpacked(sums), _unpacked(predicted)
        # A predicted match that was found by search stands for missed ones, unless those are predicted too.
        missed = max(1 - outside / other.beyond, 0) if other.beyond > 0 else 0
        groups, found = groups + missed * other_groups, cell.beyond + missed * other.beyond
        found = max(found - cell.searched - cell.late_variance, 0)
        # The built-in candidates hold nearly all matches. A matcher's own list may well miss half.
        scale = max(cell.matches + cell.p + other.matches + other.p, 10)
        scale *= tuning.HIDDEN_SCALE * self._overlooking if self.widened else 1
        surprise = _damped(self.record_weight - 1, scale)
        beyond = found + tuning.ALLOWANCE * bootstrap(groups) + noise.unseen(3) * surprise
        beyond[0] = _shrunk(found, float(groups @ groups), _damped(found, scale))
        # The search covers the pairs that have had no chance, so the interval need not span them.
        settled = cell._replace(late=0, late_p=0, unsure_p=cell.unsure_p + cell.late_p)
        rest = self._cell(np.append(settled, sums[len(cell) :]), noise, surprise)
        return replace(rest, matches=rest.matches + beyond.clip(min=0))

    def _outside(self, sums: Counts, count: int, noise: Noise) -> Cell:
        cell = _unpacked(sums)[0]
        covered = min(count, cell.represented) if cell.probe_weight else 0
        unknown = replace(spanned(count - covered, 0.5), unknown=count - covered)
        if not covered:
            return unknown
        # Jeffreys's interval, with Kish's effective sample size.
        share, size = (
            min(cell.probe_matches / cell.probe_weight, 1),
            cell.probe_weight**2 / cell.probe_squares,
        )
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


def _random_groups(errors: Floats, units: Positions) -> tuple[Positions, Floats]:
    """Each label's group, and its sign there.

    The largest units get a group each, which keeps their skew. The signs keep the others from adding up.
    """
    place = np.argsort(np.argsort(-np.bincount(units, np.abs(errors)), kind="stable"))
    signs = np.where(place < GROUPS, 1.0, np.random.default_rng(0).choice([-1.0, 1.0], len(place))[place])
    return place[units] % GROUPS, signs[units]
