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
from reviewapp.stats.model import match_chances
from reviewapp.stats.pool import Floats, Labels, Mask, Pool, Positions

SMALLEST_ROUND = 25
GROWTH = 6  # A round adds at least one pair for this many drawn before,
LARGEST_ROUND = 2500  # up to this, as reviewers wait while it is queued.

# A hard-first round is part hard cases, and part what narrows the estimate.
FIRST_HARD_SHARE, LEAST_HARD_SHARE, MOST_HARD_SHARE = 0.3, 0.1, 0.6
OPENING = 300  # The draws over which the least share of hard cases falls from the first figure to the second.
WELCOME = 0.4  # Added in the first round, by the share that the main matcher left unscored: those are easy.

# Shares of the part that narrows the estimate.
LEAST_FLOOR, MOST_FLOOR = 0.125, 0.5
LEAST_PREDICTED = 0.375  # Precision matters too, however few the predicted matches are.
CATCHING_UP = 0.8  # For the pairs that have had less than their due.

MISTRUST = 0.04  # How often a pair that the model is sure of may be no match.
SURPRISES = 0.05  # The floor is sized for matches that the model cannot foresee: this many to each match,
MOST_SURPRISES = 0.005  # and at most this many to each pair.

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
    labels: Labels,
    taken: Mask,
    rounds: Sequence[Round],
    *,
    order: Order = Order.HARD_FIRST,
    band: Mask | None = None,
    at_least: int = 1,
    rng: np.random.Generator,
) -> Round | None:
    """Draw the next round from the pairs not `taken` (labelled or queued). None when there is none left."""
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
    else:
        chance = match_chances(pool, labels, drawn)
        if order == Order.HARDEST_ONLY:
            rates = _hardest(chance, free, size, rng).astype(np.float32)
        else:
            rates = _hard_first(pool, chance, rounds, taken)
    rates[taken & ~drawn] = 0
    return _draw(rates, free, size, order, rng)


def _hardest(chance: Floats, free: Mask, size: int, rng: np.random.Generator) -> Mask:
    ease = np.abs(chance - 0.5) + 1e-9 * rng.random(len(chance))  # Ties fall at random.
    hardest: Mask = ease <= np.partition(ease[free], size - 1)[size - 1]
    return hardest


def _hard_first(pool: Pool, chance: Floats, rounds: Sequence[Round], taken: Mask) -> Floats:
    free = (~taken).astype(np.float32)
    influence = _influence(pool, chance)
    doubt = chance * (1 - chance)
    wrong = chance + pool.votes * (1 - 2 * chance) if pool.matchers else doubt
    hard = _scaled(influence * np.sqrt(np.sqrt(doubt)) * wrong * wrong * wrong, free, 1)

    # Pairs fall behind when they join the pool late, or when the model changes its mind about them.
    made = [taken[round_.positions] for round_ in rounds]
    draws = sum(int(counted.sum()) for counted in made)
    wanted = _narrowing(pool, chance, influence, free)
    owed = np.maximum(wanted * draws - exposure(pool.size, rounds, made), 0)
    wanted = _scaled((1 - CATCHING_UP) * wanted + _scaled(owed, free, CATCHING_UP), free, 1)

    share = FIRST_HARD_SHARE
    if pool.matchers:
        least = float(np.interp(draws, (0, OPENING), (FIRST_HARD_SHARE, LEAST_HARD_SHARE)))
        share = max(least, _share_to_show_errors(wrong, pool.scored, hard * free, wanted * free))
    if not draws:
        scores = pool.matchers[0].scores if pool.matchers else None
        unscored = 1 if scores is None else float(np.isnan(scores).mean())
        share = max(share, FIRST_HARD_SHARE + WELCOME * unscored)
    return share * hard + (1 - share) * wanted


def _share_to_show_errors(wrong: Floats, scored: Mask, hard: Floats, others: Floats) -> float:
    """The share of hard cases that should make the matcher's errors much commoner than in the pool."""
    in_pool = float(wrong.mean())
    # Widening adds many easy pairs, which is no reason for an easier queue.
    usual = max(in_pool, float(wrong[scored].mean())) if scored.any() else in_pool
    # Four times as common, up to about a third of the round; where they abound anyway, nearly twice.
    aim = max(min(4 * usual, 0.36), 1.8 * in_pool)
    among_hard, among_others = float(wrong @ hard), float(wrong @ others)
    return min((aim - among_others) / max(among_hard - among_others, 1e-6), MOST_HARD_SHARE)


def _influence(pool: Pool, chance: Floats) -> Floats:
    """How much each pair's answer matters to the matchers' scores."""
    votes = pool.votes
    if not votes.any():
        return np.ones_like(chance)
    f1 = max(2 * float(votes @ chance) / float(votes.sum() + chance.sum()), 0.2)
    # One more match moves F1 in proportion to 2 - F1 if it was predicted, and to F1 if not.
    influence = f1 + (2 - 2 * f1) * 1.3 * votes  # The 1.3 is for precision, which rests on these alone.
    if len(pool.matchers) > 1:
        influence *= 1 + 4 * votes * (1 - votes)  # Doubled where the matchers split evenly.
    return influence


def _narrowing(pool: Pool, chance: Floats, influence: Floats, free: Floats) -> Floats:
    """Neyman's allocation if the model is right, over a floor for where it is wrong. It sums to 1."""
    predicted = pool.votes > 0
    neyman = influence * np.sqrt(chance * (1 - chance) + MISTRUST * chance**2)
    floor = influence * min(SURPRISES * max(float(chance.sum()), 1) / pool.size, MOST_SURPRISES) ** 0.5
    floor_share = float(np.clip(floor @ free / ((floor + neyman) @ free), LEAST_FLOOR, MOST_FLOOR))
    rates = _scaled(neyman, free, 1 - floor_share) + _scaled(floor, free, floor_share)
    share = float((rates * predicted) @ free)
    if 0 < share < LEAST_PREDICTED:
        rates *= np.where(predicted, np.float32(LEAST_PREDICTED / share), (1 - LEAST_PREDICTED) / (1 - share))
    return rates


def _scaled(rates: Floats, free: Floats, total: float) -> Floats:
    """The rates, made to sum to `total` over the free pairs."""
    now = float(rates @ free)
    return rates * (total / now if now > 1e-20 else 0)


def _draw(rates: Floats, free: Mask, size: int, order: Order, rng: np.random.Generator) -> Round | None:
    possible = rates > 0
    candidates = np.flatnonzero(possible & free)
    if not len(candidates):
        return None
    grades = (255.5 + 8 * np.log2(np.maximum(rates / rates.max(), RATES[1]))).astype(np.uint8) * possible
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
