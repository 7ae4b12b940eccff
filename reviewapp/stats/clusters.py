"""Clusters as an integer by record number, -1 for a record in none."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reviewapp.stats.pairs import Codes, decode, encode

Integers = NDArray[np.integer[Any]]


def together(clusters: Integers, codes: Codes) -> NDArray[np.bool_]:
    """Whether each pair lies inside a cluster."""
    one, other = decode(codes)
    first = clusters[one]
    inside: NDArray[np.bool_] = (first == clusters[other]) & (first >= 0)
    return inside


def intersect(one: Integers, other: Integers) -> NDArray[np.int64]:
    """The clusters of the records that are together in both."""
    unlisted = (one < 0) | (other < 0)
    cells = one.astype(np.int64)
    cells *= int(other.max(initial=0)) + 1
    cells += other
    if cells.max(initial=0) >= 4 * len(one):
        cells = np.unique(cells, return_inverse=True)[1]
    cells[unlisted] = -1
    return cells


def partners(clusters: Integers, apart: Integers | None) -> NDArray[np.int64]:
    """How many records of its cluster each one has, not counting those together with it in `apart`."""
    own = 1 if apart is None else _sizes_by_record(intersect(clusters, apart))
    return (_sizes_by_record(clusters) - own).clip(min=0)


def count_pairs(clusters: Integers, source: Integers | None, across_only: bool = True) -> int:
    """Inside the clusters, without listing them."""
    sizes = _sizes(clusters)
    pairs = int(sizes @ sizes - sizes.sum()) // 2
    return (
        pairs - count_pairs(intersect(clusters, source), None)
        if across_only and source is not None
        else pairs
    )


def _sizes(clusters: Integers) -> NDArray[np.int64]:
    """By cluster, and a last 0 for the records in none."""
    sizes = np.zeros(int(clusters.max(initial=0)) + 2, dtype=np.int64)
    np.add.at(sizes, clusters, 1)
    sizes[-1] = 0
    return sizes


def _sizes_by_record(clusters: Integers) -> NDArray[np.int64]:
    return _sizes(clusters)[clusters]


def pairs_inside(clusters: Integers, source: Integers, across_only: bool, limit: int) -> Codes:
    """The sorted pairs inside the clusters: at most `limit`, the largest clusters being left out first."""
    apart = source if across_only else None
    listed = np.flatnonzero(clusters >= 0)
    pairs = np.bincount(clusters[listed], partners(clusters, apart)[listed]) / 2
    by_size = np.argsort(pairs, kind="stable")
    kept = np.zeros(len(pairs), dtype=bool)
    kept[by_size[np.cumsum(pairs[by_size]) <= limit]] = True
    small = np.full(len(clusters), -1, dtype=np.int64)
    small[listed] = np.where(kept[clusters[listed]], clusters[listed], -1)
    batches = pair_batches(small, apart)
    return np.sort(np.concatenate([np.zeros(0, dtype=np.int64), *batches]))


def random_pairs(clusters: Integers, apart: Integers | None, tries: int) -> Codes:
    """Sorted, distinct pairs inside the clusters, each as likely as any other. Always the same ones."""
    rng, members = np.random.default_rng(0), np.flatnonzero(clusters >= 0)
    members = members[np.argsort(clusters[members], kind="stable")]
    sizes = _sizes_by_record(clusters)[members]
    one = rng.choice(len(members), tries, p=sizes / sizes.sum())
    other = np.searchsorted(clusters[members], clusters[members[one]]) + rng.integers(sizes[one])
    codes = np.unique(encode(members[one], members[other])[one != other])
    return codes if apart is None else codes[~together(apart, codes)]


def pair_batches(clusters: Integers, apart: Integers | None, size: int = 250_000) -> Iterator[Codes]:
    """The pairs inside the clusters, about `size` at a time, without those that are together in `apart`."""
    members = np.flatnonzero(clusters >= 0)
    place = clusters[members].astype(np.int64) << 32 | (members if apart is None else apart[members])
    order = np.argsort(place, kind="stable")
    members, place = members[order], place[order]

    # Each member pairs with the run from the next part of its cluster to that cluster's end.
    starts = np.searchsorted(place, place, side="right")
    lengths = np.searchsorted(place >> 32, place >> 32, side="right") - starts
    before = np.cumsum(lengths) - lengths
    first = 0
    while first < len(members):
        rows = slice(first, int(np.searchsorted(before, before[first] + size)))
        run = lengths[rows]
        later = np.arange(run.sum()) + np.repeat(starts[rows] - (before[rows] - before[first]), run)
        yield encode(np.repeat(members[rows], run), members[later])
        first = rows.stop


def with_singles(clusters: Integers) -> NDArray[np.int32]:
    """Gives each record that is in no cluster one of its own."""
    filled, alone = clusters.astype(np.int32), clusters < 0
    filled[alone] = clusters.max(initial=-1) + 1 + np.arange(np.count_nonzero(alone))
    return filled


def connect(codes: Codes, records: int) -> NDArray[np.int64]:
    """The clusters that chains of pairs make."""
    # Where every cluster lists all its pairs, each record's lowest partner names it, at a tenth of the cost.
    lowest, (left, right) = np.arange(records), decode(codes)
    np.minimum.at(lowest, right, left)
    if (lowest[left] == lowest[right]).all():
        return np.cumsum(lowest == np.arange(records), dtype=np.int64)[lowest] - 1
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(codes), dtype=bool), decode(codes)), shape=(records, records))
    return connected_components(graph, directed=False)[1].astype(np.int64)


@dataclass(frozen=True)
class ClusterAgreement:
    """How predicted clusters agree with true ones, over the records that the truth lists.

    B-cubed (Bagga and Baldwin, 1998) is the mean over records of the share of a record's predicted cluster
    that is in its true one (precision), and the reverse (recall). A cluster is whole when it is exactly a
    true one; single records count.
    """

    records: int
    predicted: int
    true: int
    whole: int
    b_cubed_precision: float | None
    b_cubed_recall: float | None
    clusters: Integers  # The predicted and the true ones by record, as they were compared.
    entities: Integers
    merged: NDArray[np.bool_]  # By cluster: whether it joins several entities.
    split: NDArray[np.bool_]  # By entity: whether it lies in several clusters.

    @property
    def wrong_merges(self) -> int:
        return int(np.count_nonzero(self.merged))

    @property
    def wrong_splits(self) -> int:
        return int(np.count_nonzero(self.split))


def agreement(predicted: Integers, true: Integers, block: int = 1 << 20) -> ClusterAgreement:
    """A record that the prediction does not list is a cluster of its own."""
    predicted, true = with_singles(predicted), true.astype(np.int32, copy=False)
    predicted[true < 0] = -1
    cluster_sizes, entity_sizes = (_sizes(each).astype(np.int32) for each in (predicted, true))
    cells = predicted.astype(np.int64)
    cells <<= 32
    cells |= true
    cells.sort()
    cells = cells[np.searchsorted(cells, 0) :]

    merged, split = np.zeros(len(cluster_sizes), dtype=bool), np.zeros(len(entity_sizes), dtype=bool)
    precision = recall = whole = 0.0
    # A block of records at a time, so that tens of millions need no more arrays of their length.
    for own in np.split(cells, range(block, len(cells), block)):
        cluster, entity = decode(own)
        shared = np.searchsorted(cells, own, side="right") - np.searchsorted(cells, own)
        pure, found = shared / cluster_sizes[cluster], shared / entity_sizes[entity]
        merged[cluster[pure < 1]] = split[entity[found < 1]] = True
        precision, recall = precision + float(pure.sum()), recall + float(found.sum())
        whole += float((1 / shared[(pure == 1) & (found == 1)]).sum())
    return ClusterAgreement(
        records=len(cells),
        predicted=int(np.count_nonzero(cluster_sizes)),
        true=int(np.count_nonzero(entity_sizes)),
        whole=round(whole),
        # Rounded, so that the order of the rows does not show in the last digits.
        b_cubed_precision=round(precision / len(cells), 12) if len(cells) else None,
        b_cubed_recall=round(recall / len(cells), 12) if len(cells) else None,
        clusters=predicted,
        entities=true,
        merged=merged,
        split=split,
    )
