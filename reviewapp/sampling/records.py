"""Record reviews as draws of the pairs that they list."""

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
class Cohorts:
    """The records that reviews are drawn from: the first ones, and those that each update brought."""

    of: NDArray[np.int16]  # By record; -1 for one that is gone, blank, or only the partner of a sampled one.
    starts: Positions  # By cohort: the least pool size of a review that was made after it came.

    @cached_property
    def sizes(self) -> Positions:
        return np.bincount(self.of + 1, minlength=len(self.starts) + 1)[1:]

    def shares(self, records: Positions, pool_sizes: Positions, since: Positions) -> Floats:
        """Of each cohort, the share reviewed while the pool had at least each size. A last row has zeros."""
        own = (np.sort(pool_sizes[self.of[records] == cohort]) for cohort in range(len(self.starts)))
        counts = np.array([len(sizes) - np.searchsorted(sizes, since) for sizes in own])
        return np.pad(counts / np.maximum(self.sizes, 1)[:, None], ((0, 1), (0, 0)))

    def most_owed(self, records: Positions, pool_sizes: Positions) -> Positions:
        """The cohorts, from the one whose pairs with the first records have had the least chance."""
        shares = self.shares(records, pool_sizes, self.starts)
        return np.argsort(shares.diagonal() + shares[0], kind="stable")


@dataclass(frozen=True, eq=False)
class RecordDraws:
    """The records that were reviewed, each drawn uniformly from its cohort, and the pool's size at each.

    `listed` has a row for the left and for the right record of the pool's pairs: whether a review of that
    record lists the pair. Only those count as drawn, since a reviewer need not search for others.
    """

    cohorts: Cohorts
    records: Positions
    pool_sizes: Positions
    codes: Codes
    listed: Mask
    present: Mask  # False for the pairs of records that have changed or gone.
    ends: int = 2  # Of most pairs, that can be reviewed.

    @property
    def weight(self) -> float:
        """One over the probability that either record of a usual pair is reviewed."""
        share = np.count_nonzero(self.cohorts.of[self.records] >= 0) / (self.cohorts.sizes.sum() or 1)
        return float(_weights(np.full(self.ends, share)))

    def weights(self, positions: Positions) -> Floats:
        """The `weight` of each of some pairs, by the reviews made since both its records were there."""
        cohorts = self.cohorts.of[np.stack(decode(self.codes[positions]))]
        shares = self.cohorts.shares(self.records, self.pool_sizes, self.cohorts.starts)
        return _weights(shares[cohorts, cohorts.max(axis=0)])

    @cached_property
    def hazard(self) -> Floats:
        """By position, as `rounds.exposure` gives it for pairs that are drawn one by one."""
        sizes = np.unique(np.append(self.pool_sizes.clip(max=len(self.codes)), len(self.codes)))
        shares = self.cohorts.shares(self.records, self.pool_sizes, sizes)
        each = -np.log1p(-shares.clip(max=1 - 1e-12)).astype(np.float32)
        joined = np.repeat(np.arange(len(sizes)), np.diff(sizes, prepend=0))
        left, right = (each[self.cohorts.of[side], joined] for side in decode(self.codes))
        hazard: Floats = left * self.listed[0] + right * self.listed[1]
        return hazard

    def are_searched(self, chance: Floats, labels: Labels, drawn: Mask) -> bool:
        """False once most reviews that left a likely match unlisted have come back without it."""
        likely = np.flatnonzero((chance > 0.5) & ~drawn & self.present)
        reviews = self.reviews_of(likely)[0]
        was_there = (reviews >= 0) & (likely < self.pool_sizes[reviews])
        _, units, sizes = np.unique(reviews[was_there], return_inverse=True, return_counts=True)
        found = np.bincount(units, labels[likely[was_there]] != Label.UNSEEN) / sizes
        return bool(2 * found.sum() + tuning.TRUSTED_SEARCHES >= len(found))

    def reviews_of(self, positions: Positions) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For some pairs: a review of either record, and one that listed the pair. -1 for none."""
        ends = np.stack(decode(self.codes[positions]))
        numbered = np.full(max(self.records.max(), ends.max(initial=0)) + 1, -1, dtype=np.int32)
        numbered[self.records] = np.arange(len(self.records))
        reviews = numbered[ends]
        listing = self.listed[:, positions] & (positions < self.pool_sizes[reviews])
        return reviews.max(axis=0), np.where(listing, reviews, -1).max(axis=0)


def _weights(shares: Floats) -> Floats:
    """From a row of chances for each end. 0 where neither has had one."""
    either = 1 - (1 - shares).prod(axis=0)
    weights: Floats = (either > 0) / np.maximum(either, 1e-20)
    return weights
