"""Rounds: which pairs to review next, and the chance that each pair has had so far.

A round gives every pair a rate, and draws pairs one by one, without replacement, in proportion to their
rates. So any first part of a round is a sample too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Label, Order
from reviewapp.errors import InputError
from reviewapp.stats import tuning
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Floats, Labels, Mask, Pool, Positions

SMALLEST_ROUND = 25
GROWTH = 12  # A round adds at least one pair for this many drawn before,
LARGEST_ROUND = 2500  # up to this, as reviewers wait while it is queued.

# A rate is stored as one byte, its grade: eight grades to a doubling, and grade 0 for no chance at all.
RATES = np.append(0, 2 ** (np.arange(-254, 1) / 8)).astype(np.float32)


@dataclass(frozen=True)
class Round:
    """The pairs drawn, in serving order, and the probability that each had at its turn.

    `design` has one column, named after the order, with the grade of every pair then in the pool. A pair
    drawn in an earlier round has the grade that it would have had otherwise.
    """

    positions: Positions
    chances: NDArray[np.float64]
    design: pa.Table

    @property
    def order(self) -> Order:
        return Order(self.design.column_names[0])

    @property
    def grades(self) -> NDArray[np.uint8]:
        return np.asarray(self.design[0])

    def made(self, labels: Labels) -> Mask:
        """Which draws count: the answered ones. The round must end where reviewers have got to."""
        answered: Mask = labels[self.positions] != Label.UNSEEN
        return answered


def exposure(size: int, rounds: Sequence[Round], made: Sequence[Mask]) -> Floats:
    """Each pair's summed hazard H of being drawn: its inclusion probability is 1 - exp(-H)."""
    total = np.zeros(size, dtype=np.float32)
    for round_, counted in zip(rounds, made, strict=True):
        grades = round_.grades
        hazards = -np.log1p(-round_.chances[counted].clip(max=1 - 1e-12))
        duration = np.float32((hazards / RATES[grades[round_.positions[counted]]]).sum())
        total[: len(grades)] += (RATES * duration).take(grades, mode="wrap")
    return total


def plan_round(
    pool: Pool,
    sample: LabelledSample,
    taken: Mask,
    rounds: Sequence[Round],
    *,
    order: Order = Order.HARD_FIRST,
    band: Mask | None = None,
    at_least: int = 1,
    with_records: bool = False,
    rng: np.random.Generator,
) -> Round | None:
    """Draw the next round from the pairs not `taken` (labelled or queued). None when there is none left.

    `with_records` leaves the unlikely pairs to record reviews. The round is short if few others are left.
    """
    free = ~taken
    if not free.any():
        return None
    drawn = np.zeros(pool.size, dtype=bool)
    for round_ in rounds:
        drawn[round_.positions] = True
    so_far = int(np.count_nonzero(drawn & taken))
    size = max(SMALLEST_ROUND, at_least, min(so_far // GROWTH, LARGEST_ROUND))
    size = min(size, int(np.count_nonzero(free)))
    if order == Order.UNIFORM:
        rates: Floats = np.ones(pool.size, dtype=np.float32)
    elif order == Order.BAND:
        if band is None:
            raise InputError("The band order needs a band: its lowest and highest score.")
        rates = band.astype(np.float32)
    elif order == Order.HARDEST_ONLY:
        rates = _hardest(sample.chance, free, size, rng).astype(np.float32)
    else:
        share = 1 - tuning.EVERYWHERE if so_far < tuning.OPENING else tuning.HARD_SHARE
        weights = free.astype(np.float32)
        due = _due(pool, sample.chance, 0 if with_records else tuning.FLOOR)
        worth_asking = ~(with_records & (sample.chance < tuning.UNLIKELY) & (pool.votes == 0))
        size = min(size, max(int(np.count_nonzero(worth_asking & free)), 1))
        owed = _owed(due * worth_asking, sample.inclusion, weights, size)
        rates = _scaled(_hardness(pool, sample.chance) * worth_asking, weights, share)
        rates += _scaled(owed, weights, 1 - tuning.EVERYWHERE - share)
        rates += _scaled(due, weights, tuning.EVERYWHERE)
    rates[taken & ~drawn & ~sample.drawn] = 0
    return _draw(rates, free, size, order, rng)


def _hardest(chance: Floats, free: Mask, size: int, rng: np.random.Generator) -> Mask:
    ease = np.abs(chance - 0.5) + 1e-9 * rng.random(len(chance))  # Ties fall at random.
    hardest: Mask = ease <= np.partition(ease[free], size - 1)[size - 1]
    return hardest


def _hardness(pool: Pool, chance: Floats) -> Floats:
    """High where the model is unsure and expects the matchers to be wrong."""
    variance = chance * (1 - chance)
    wrong = chance + pool.votes * (1 - 2 * chance) if pool.matchers else variance
    hardness: Floats = np.sqrt(np.sqrt(variance)) * wrong**tuning.HARDNESS
    return hardness


def _due(pool: Pool, chance: Floats, floor: float) -> Floats:
    """Neyman's allocation: in proportion to the standard deviation of each pair's answer."""
    unforeseen = tuning.MISTRUST * chance**2 + floor * max(float(chance.sum()), 1) / pool.size
    due: Floats = np.sqrt(chance * (1 - chance) + unforeseen)
    due *= 1 + 4 * pool.votes * (1 - pool.votes)  # Doubled where the matchers split evenly.
    predicted, least = pool.votes > 0, tuning.LEAST_PREDICTED
    if 0 < (share := float(due @ predicted / due.sum())) < least:
        due[predicted] *= least / share * (1 - share) / (1 - least)
    return due


def _owed(due: Floats, inclusion: Floats, free: Floats, size: int) -> Floats:
    """The hazards, about `size` in all, that bring the pairs furthest behind their due up to one level.

    Pairs fall behind when they join the pool late, or when the model changes its mind about them.
    """
    had, behind = -np.log1p(-inclusion.clip(max=1 - 1e-6)), free
    for _ in range(6):
        level = float((size + had @ behind) / max(due @ behind, 1e-20))
        behind = free * (level * due > had)
    owed: Floats = np.maximum(level * due - had, 0)
    return owed


def _scaled(rates: Floats, free: Floats, total: float) -> Floats:
    """The rates, made to sum to `total` over the free pairs."""
    now = float(rates @ free)
    return rates * (total / now if now > 1e-20 else 0)


def _draw(rates: Floats, free: Mask, size: int, order: Order, rng: np.random.Generator) -> Round | None:
    possible = rates > 0
    candidates = np.flatnonzero(possible & free)
    if not len(candidates):
        return None
    # Pairs drawn long ago can have rates that would leave no grades for those that are still free.
    top = min(rates.max(), 256 * rates[candidates].max())
    grades = (255.5 + 8 * np.log2((rates / top).clip(RATES[1], 1))).astype(np.uint8) * possible
    stored = RATES.take(grades[candidates]).astype(np.float64)
    # Exponential clocks ring in the order of successive draws in proportion to their rates.
    clocks = rng.standard_exponential(len(candidates)) / stored
    size = min(size, len(candidates))
    first = np.argpartition(clocks, size - 1)[:size]
    first = first[np.argsort(clocks[first])]
    chosen = stored[first]
    stored[first] = 0
    remaining = stored.sum() + chosen[::-1].cumsum()[::-1]
    return Round(candidates[first], chosen / remaining, pa.table({str(order): grades}))
