"""From the pairs of some sampled records to the whole linkage.

Each record was sampled with one probability, and brought all its pairs. So every pair had the same chance,
and a count is scaled up by it. The variance is that of Efron and Stein: it adds up, over the sampled records,
the square of what would have been lost without each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewapp.stats.estimate import (
    GROUPS,
    SIMULATIONS,
    Cell,
    Estimator,
    Noise,
    Terms,
    bootstrap,
    random_groups,
    spanned,
)
from reviewapp.stats.measures import Counts
from reviewapp.stats.pairs import Codes, decode
from reviewapp.stats.pool import Floats, Mask

BOTH, NEITHER = -1, -2
WIDTH = 2 + 2 * GROUPS  # Of a cell's sums.


def brought_by(codes: Codes, sampled: Mask) -> NDArray[np.int32]:
    """For each pair, its one sampled record; or BOTH, or NEITHER."""
    left, right = decode(codes)
    one = np.where(sampled[left], left, right)
    return np.choose(sampled[left].astype(np.int8) + sampled[right], [NEITHER, one, BOTH]).astype(np.int32)


@dataclass(frozen=True, eq=False)
class FirstStage(Estimator):
    """On its own, it estimates as if every pair of the pool had a label."""

    fraction: float
    brought_by: NDArray[np.int32]
    chance: Floats  # Of being a match, given the pair's label if it has one.
    size: Floats  # The pairs that each counts for.

    @property
    def pair_chance(self) -> float:
        return 1 - (1 - self.fraction) ** 2

    @cached_property
    def _terms(self) -> Sequence[Terms]:
        kept, alone = np.flatnonzero(self.brought_by != NEITHER), np.flatnonzero(self.brought_by >= 0)
        units, size = np.unique(self.brought_by[alone], return_inverse=True)[1], self.size[alone]
        # One lot for each record, since the model tends to be wrong about several of its pairs at once.
        is_match = np.random.default_rng(0).random(len(units))[units] < self.chance[alone]
        groups, signs = random_groups(size * is_match, units)
        return [
            Terms(kept, [self.size[kept] * share for share in (self.chance[kept], 1 - self.chance[kept])]),
            Terms(alone, [size * signs * is_match, size * signs * ~is_match], groups),
        ]

    def _cell(self, sums: Counts, noise: Noise) -> Cell:
        return Cell(np.full(SIMULATIONS + 1, sums[0]), np.full(SIMULATIONS + 1, sums[1]))

    def _outside(self, sums: Counts, count: int, noise: Noise) -> Cell:
        return spanned(0, 0)  # The second stage says what they could be.

    def _whole(self, cell: Cell, sums: Counts, noise: Noise) -> Cell:
        matches, others = (
            self._varied(count, groups, noise.unseen(row) * (cell.size > 0))
            for row, (count, groups) in enumerate(
                zip((cell.matches, cell.others), np.split(sums[2:], 2), strict=True)
            )
        )
        fewer = np.minimum(cell.fewer / self.pair_chance, matches)  # No count can go below zero.
        more = np.minimum(cell.more / self.pair_chance, others)
        return Cell(matches, others, fewer, more, cell.unknown / self.pair_chance)

    def _varied(self, count: Counts, groups: Counts, surprise: Counts) -> Counts:
        error = bootstrap(groups, stage=1) + surprise
        varied: Counts = (count + math.sqrt(1 - self.fraction) * error).clip(min=0) / self.pair_chance
        return varied
