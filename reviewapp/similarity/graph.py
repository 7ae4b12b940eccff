"""Scored pairs as a graph of records: each record's best partners, and the partners of those."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from reviewapp.similarity.columns import places_in_runs
from reviewapp.similarity.text import Floats, Ints, Mask


@dataclass(frozen=True)
class Graph:
    records: int
    left: Ints
    right: Ints
    scores: Floats
    """From 0 to 1."""
    whole: Mask | None = None
    """If not all, the records that have all their pairs here. Only they show what a convincing pair is."""

    @cached_property
    def best(self) -> Floats:
        """The highest score of each record, or 0."""
        best = np.zeros(self.records, dtype=self.scores.dtype)
        np.maximum.at(best, self.left, self.scores)
        np.maximum.at(best, self.right, self.scores)
        return best

    @cached_property
    def strong(self) -> float:
        """The score of a convincing pair in these records: a quarter of the records have a better one."""
        best = self.best if self.whole is None else self.best[self.whole]
        return float(np.quantile(best[best > 0], 0.75)) if best.any() else 1.0

    @cached_property
    def closeness(self) -> Floats:
        """Each score as a share of `strong`, up to 1."""
        closeness: Floats = np.minimum(self.scores / self.strong, 1)
        return closeness

    @cached_property
    def ranks(self) -> Ints:
        """Each pair's place, from 0, among those of its left record and of its right: (2, pairs)."""
        ends = np.concatenate([self.left, self.right]).astype(np.int64)
        shortfalls = ((1 - self.scores) * 2**24).astype(np.int64)
        keys = ends << 32 | np.tile(shortfalls, 2)
        order = np.argsort(keys, kind="stable")
        ranks = np.empty(len(ends), dtype=np.int32)
        ranks[order] = places_in_runs(ends[order])
        return ranks.reshape(2, -1)

    def matrix(self, weights: Floats, count: int) -> csr_array:
        """Each record's `count` best pairs as a row of their weights, leaving out those that weigh 0."""
        from_left, from_right = (self.ranks < count) & (weights > 0)
        rows = np.concatenate([self.left[from_left], self.right[from_right]]).astype(np.int32)
        columns = np.concatenate([self.right[from_left], self.left[from_right]]).astype(np.int32)
        data = np.concatenate([weights[from_left], weights[from_right]]).astype(np.float32)
        return csr_array((data, (rows, columns)), shape=(self.records, self.records))
