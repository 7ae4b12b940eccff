"""Record reviews as draws of the pairs that they list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label
from reviewapp.stats import tuning
from reviewapp.stats.pairs import Codes, decode
from reviewapp.stats.pool import Floats, Labels, Mask, Positions

LISTED = 15  # A review lists this many of its record's candidates. Stored reviews depend on the number.


class CandidateLists:
    """Each record's pairs among the `candidate` ones, the most alike first."""

    def __init__(self, codes: Codes, candidate: Mask, alike: NDArray[np.float16], records: int) -> None:
        self._codes, positions = codes, np.flatnonzero(candidate)
        ends = np.column_stack(decode(codes[positions])).ravel()
        # The bits of a positive float sort as it does.
        unlike = ~np.maximum(alike[positions], 0).view(np.uint16).repeat(2)
        order = np.argsort(ends << 16 | unlike, kind="stable")
        self._entries = (2 * positions[order >> 1] + (order & 1)).astype(np.uint32)
        self._starts = np.append(0, np.bincount(ends, minlength=records).cumsum())

    def of(self, record: int, limit: int) -> list[int]:
        entries = self._entries[self._starts[record] : self._starts[record + 1]][:limit]
        left, right = decode(self._codes[entries >> 1])
        others: list[int] = (left + right - record).tolist()
        return others

    @cached_property
    def listed(self) -> Mask:
        """For `RecordDraws`."""
        ranks = np.arange(len(self._entries)) - self._starts[:-1].repeat(np.diff(self._starts))
        flags = np.zeros(2 * len(self._codes), dtype=bool)
        flags[self._entries[ranks < LISTED]] = True
        return flags.reshape(-1, 2).T


@dataclass(frozen=True, eq=False)
class RecordDraws:
    """The records that were drawn uniformly from `population` and reviewed, and the pool's size at each.

    `listed` has a row for the left and for the right record of the pool's pairs: whether a review of that
    record lists the pair. Only those count as drawn, since a reviewer need not search for others.
    """

    population: int
    records: Positions
    pool_sizes: Positions
    codes: Codes
    listed: Mask
    # As they stood before each update of the records: the pool's size, the records numbered, the population.
    updates: Sequence[tuple[int, int, int]] = ()
    sampled: Mask | None = None  # By record, if the others are only partners, which are never reviewed.

    @cached_property
    def _at_the_time(self) -> tuple[Positions, Floats]:
        """For each review: how many records had numbers, and the chance that each had of being drawn."""
        pools, numbered, populations = np.array([*self.updates, (0, 2**31, self.population)]).T
        era = np.searchsorted(pools[:-1], self.pool_sizes)
        return numbered[era], 1 / populations[era]

    @property
    def weight(self) -> float:
        """One over the probability that either record of a pair is reviewed."""
        return float(_weights(self._at_the_time[1].sum(), 2 if self.sampled is None else 1))

    def weights(self, positions: Positions) -> Floats:
        """The `weight` of each of some pairs, by the reviews made since both its records were there."""
        numbered, chances = self._at_the_time
        order = np.argsort(numbered)
        since = np.searchsorted(numbered[order], decode(self.codes[positions])[1], side="right")
        return _weights(
            _sums_from(chances[order])[since], self._reviewable(self.codes[positions]).sum(axis=0)
        )

    def _reviewable(self, codes: Codes) -> Mask:
        """A row for the left and for the right records."""
        return np.ones((2, 1), bool) if self.sampled is None else self.sampled[np.stack(decode(codes))]

    @cached_property
    def hazard(self) -> Floats:
        """By position, as `rounds.exposure` gives it for pairs that are drawn one by one."""
        order = np.argsort(self.pool_sizes)
        ends = self.pool_sizes[order].clip(max=len(self.codes))
        shares = _sums_from(self._at_the_time[1][order])
        each = -np.log1p(-shares.clip(max=1 - 1e-12)).astype(np.float32)
        since_joining = np.repeat(each, np.diff(ends, prepend=0, append=len(self.codes)))
        listing = self.listed & self._reviewable(self.codes)
        hazard: Floats = since_joining * listing.sum(axis=0, dtype=np.int8)
        return hazard

    def are_searched(self, chance: Floats, labels: Labels, drawn: Mask) -> bool:
        """False once most reviews that left a likely match unlisted have come back without it."""
        likely = np.flatnonzero((chance > 0.5) & ~drawn)
        reviews = self.reviews_of(likely)[0]
        is_found = labels[likely] != Label.UNSEEN
        tested = np.bincount(reviews[reviews >= 0])
        found = np.bincount(reviews[reviews >= 0], is_found[reviews >= 0])[tested > 0] / tested[tested > 0]
        return bool(2 * found.sum() + tuning.TRUSTED_SEARCHES >= len(found))

    def reviews_of(self, positions: Positions) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For some pairs: a review of either record, and one that listed the pair. -1 for none."""
        ends = np.stack(decode(self.codes[positions]))
        numbered = np.full(max(self.records.max(), ends.max(initial=0)) + 1, -1, dtype=np.int32)
        numbered[self.records] = np.arange(len(self.records))
        reviews = numbered[ends]
        listing = self.listed[:, positions] & (positions < self.pool_sizes[reviews])
        return reviews.max(axis=0), np.where(listing, reviews, -1).max(axis=0)


def _sums_from(values: Floats) -> Floats:
    return np.append(values[::-1].cumsum()[::-1], 0)


def _weights(shares: Floats, ends: Positions | int) -> Floats:
    """0 where no record has had a chance."""
    either = 1 - (1 - np.minimum(shares, 1)) ** ends
    weights: Floats = (either > 0) / np.maximum(either, 1e-20)
    return weights
