"""Sets of pairs that can be counted, intersected and tallied without being listed.

One bad cluster of 100,000 records holds five billion pairs, so `Inside` keeps the clusters themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewapp.stats.clusters import (
    Integers,
    count_pairs,
    intersect,
    pair_batches,
    partners,
    together,
    with_singles,
)
from reviewapp.stats.pairs import Codes, decode
from reviewapp.stats.record_sample import count_partners


@dataclass(frozen=True, eq=False)
class Listed:
    """Sorted, distinct pairs."""

    codes: Codes

    @property
    def count(self) -> int:
        return len(self.codes)

    def holds(self, codes: Codes) -> NDArray[np.bool_]:
        return self.rows(codes) >= 0

    def rows(self, codes: Codes) -> NDArray[np.int64]:
        """Where each pair is in this set, or -1."""
        if not len(self.codes):
            return np.full(len(codes), -1, dtype=np.int64)
        rows = np.searchsorted(self.codes, codes)
        rows[self.codes.take(rows, mode="clip") != codes] = -1
        return rows

    def partners_of(self, records: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many of the pairs each record is in."""
        return count_partners(records, self.codes)

    def batches(self) -> Iterator[Codes]:
        yield self.codes

    def tally(self, groups: Integers, size: int) -> NDArray[np.int64]:
        """Pairs by the groups of their two records: a symmetric table, each pair on its diagonal once."""
        one, other = decode(self.codes)
        cells = groups[one].astype(np.int64) * size + groups[other]
        table = np.bincount(cells, minlength=size * size).reshape(size, size)
        table += table.T - np.diag(table.diagonal())
        return table


@dataclass(frozen=True, eq=False)
class Inside:
    """The pairs inside clusters: across sources only, given `source`; with one of the `touching` records."""

    clusters: Integers
    source: Integers | None = None
    touching: NDArray[np.bool_] | None = None

    @cached_property
    def _untouched(self) -> Listed | Inside:
        if self.touching is None:
            return NO_PAIRS
        return Inside(np.where(self.touching, -1, self.clusters), self.source)

    @cached_property
    def count(self) -> int:
        return count_pairs(self.clusters, self.source) - self._untouched.count

    def holds(self, codes: Codes) -> NDArray[np.bool_]:
        inside = together(self.clusters, codes) & ~self._untouched.holds(codes)
        return inside if self.source is None else inside & ~together(self.source, codes)

    def partners_of(self, records: NDArray[np.int64]) -> NDArray[np.int64]:
        return partners(self.clusters, self.source)[records] - self._untouched.partners_of(records)

    def batches(self) -> Iterator[Codes]:
        return (batch[~self._untouched.holds(batch)] for batch in pair_batches(self.clusters, self.source))

    def tally(self, groups: Integers, size: int) -> NDArray[np.int64]:
        table = _tally_inside(self.clusters, groups, size) - self._untouched.tally(groups, size)
        if self.source is None:
            return table
        return table - _tally_inside(intersect(self.clusters, self.source), groups, size)


def _tally_inside(clusters: Integers, groups: Integers, size: int) -> NDArray[np.int64]:
    from scipy.sparse import csr_array

    listed = clusters >= 0
    ones = np.ones(np.count_nonzero(listed), dtype=np.int64)
    members = csr_array((ones, (clusters[listed], groups[listed])), (clusters.max(initial=0) + 1, size))
    table: NDArray[np.int64] = (members.T @ members).toarray()
    np.fill_diagonal(table, (table.diagonal() - np.bincount(groups[listed], minlength=size)) // 2)
    return table


@dataclass(frozen=True, eq=False)
class Without:
    """A set less some of its own parts, which do not overlap."""

    whole: Listed | Inside
    parts: tuple[Listed | Inside, ...]

    @property
    def count(self) -> int:
        return self.whole.count - sum(part.count for part in self.parts)

    def holds(self, codes: Codes) -> NDArray[np.bool_]:
        held = self.whole.holds(codes)
        for part in self.parts:
            held &= ~part.holds(codes)
        return held

    def batches(self) -> Iterator[Codes]:
        batches = self.whole.batches()
        for part in self.parts:
            if isinstance(self.whole, Inside) and isinstance(part, Inside) and _same_scope(self.whole, part):
                batches = pair_batches(self.whole.clusters, with_singles(part.clusters))
        return (batch[self.holds(batch)] for batch in batches)

    def tally(self, groups: Integers, size: int) -> NDArray[np.int64]:
        return self.whole.tally(groups, size) - sum(part.tally(groups, size) for part in self.parts)


PairGroup = Listed | Inside | Without
NO_PAIRS = Listed(np.zeros(0, dtype=np.int64))


def _same_scope(one: Inside, other: Inside) -> bool:
    return (one.source is None) == (other.source is None)


def common(one: Listed | Inside, other: Listed | Inside) -> Listed | Inside:
    """The pairs in both."""
    if isinstance(one, Listed) and isinstance(other, Listed) and other.count < one.count:
        one, other = other, one
    if isinstance(one, Listed):
        return Listed(one.codes[other.holds(one.codes)])
    if isinstance(other, Listed):
        return common(other, one)
    source = other.source if one.source is None else one.source
    ends = other.touching if one.touching is None else one.touching
    return Inside(intersect(one.clusters, other.clusters), source, ends)


def touching(group: Listed | Inside, records: NDArray[np.bool_]) -> Listed | Inside:
    """The pairs that have one of these records."""
    if isinstance(group, Inside):
        return Inside(group.clusters, group.source, records)
    return Listed(group.codes[np.logical_or(*(records[side] for side in decode(group.codes)))])


def first_pairs(group: PairGroup, limit: int) -> Codes:
    """Up to `limit` of the pairs, the same ones each time."""
    taken, wanted = [NO_PAIRS.codes], min(limit, group.count)
    batches = group.batches()
    while wanted > 0:
        taken.append(next(batches)[:wanted])
        wanted -= len(taken[-1])
    return np.concatenate(taken)
