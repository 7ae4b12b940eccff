"""What a file says about numbered records: each pair once, or each record's cluster."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Label, counted
from reviewapp.errors import InputError
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.keys.register import Register
from reviewapp.stats.clusters import Integers, pairs_inside
from reviewapp.stats.pairs import Codes, decode, encode

EXAMPLES = 5
MOST_OVERLAPPING_PAIRS = 20_000_000


@dataclass(frozen=True, eq=False)
class PairSet:
    """Sorted, distinct pairs. The other arrays run beside `codes`; a blank score is NaN."""

    origin: str
    codes: Codes
    scores: NDArray[np.float64] | None = None
    labels: NDArray[np.int8] | None = None
    weights: NDArray[np.float64] | None = None
    rules: pa.ChunkedArray | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ClusterSet:
    """By record number: the cluster (from 0; -1 if the record is not listed) and the rule."""

    origin: str
    clusters: NDArray[np.int64]
    rules: pa.ChunkedArray | None = None
    notes: tuple[str, ...] = ()


def pair_set(pairs: Pairs, left: Integers, right: Integers, register: Register) -> PairSet:
    """Drops self-pairs and repeats. Of repeats, the highest score and weight stand."""
    codes = encode(left, right)
    selves = left == right
    codes[selves] = -1
    rows = np.argsort(codes)[np.count_nonzero(selves) :].astype(np.min_scalar_type(len(codes)))
    codes = codes[rows]
    fresh = np.ones(len(codes), dtype=bool)
    fresh[1:] = codes[1:] != codes[:-1]
    starts = None if fresh.all() else np.flatnonzero(fresh)

    def highest(values: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
        if values is None:
            return None
        return values[rows] if starts is None else np.fmax.reduceat(values[rows], starts)

    notes = pairs.notes
    if len(left) > np.count_nonzero(fresh):
        dropped = {"self-pair": len(left) - len(rows), "repeat": int(np.count_nonzero(~fresh))}
        listed = " and ".join(counted(count, noun) for noun, count in dropped.items() if count)
        notes += (f"{pairs.origin}: dropped {listed}.",)
    labels = None if pairs.labels is None else pairs.labels[rows]
    if labels is not None and starts is not None:
        labels = _agreed(labels, starts, codes, pairs.origin, register)
    rules = None
    if pairs.rules is not None:
        rules = pairs.rules.take(pa.array(rows if starts is None else np.minimum.reduceat(rows, starts)))
    distinct = codes if starts is None else codes[starts]
    return PairSet(
        pairs.origin, distinct, highest(pairs.scores), labels, highest(pairs.weights), rules, notes
    )


def _agreed(
    labels: NDArray[np.int8], starts: Integers, codes: Codes, origin: str, register: Register
) -> NDArray[np.int8]:
    highest = np.maximum.reduceat(labels, starts)
    lowest = np.minimum.reduceat(np.where(labels == Label.UNSEEN, Label.MATCH, labels), starts)
    torn = codes[starts[lowest < highest]]
    if len(torn):
        shown = zip(*decode(torn[:EXAMPLES]), strict=True)
        examples = "; ".join(f"{register.describe(one)} and {register.describe(two)}" for one, two in shown)
        raise InputError(
            f"{origin} gives different labels to copies of {counted(len(torn), 'pair')}: {examples}. "
            "Keep one label for each. If its columns are ids of two sources, say --link-type link."
        )
    return highest


def cluster_set(given: Clusters, numbers: Integers, register: Register) -> ClusterSet | PairSet:
    codes = given.codes
    if len(codes) and (codes.min() < 0 or codes.max() >= 2 * len(codes)):
        codes = np.unique(codes, return_inverse=True)[1]
    clusters = np.full(len(register), -1, dtype=np.int64)
    clusters[numbers] = codes
    torn = np.unique(numbers[clusters[numbers] != codes])
    if len(torn):
        return _overlapping(replace(given, codes=codes), numbers, torn, register)
    notes = given.notes
    if repeats := len(numbers) - int(np.count_nonzero(clusters >= 0)):
        notes += (f"{given.origin}: dropped {counted(repeats, 'repeat')}.",)
    rules = None
    if given.rules is not None:
        rows = np.zeros(len(register), dtype=np.int64)
        rows[numbers] = np.arange(len(numbers))
        rules = given.rules.take(pa.array(rows, mask=clusters < 0))
    return ClusterSet(given.origin, clusters, rules, notes)


def _overlapping(given: Clusters, numbers: Integers, torn: Integers, register: Register) -> PairSet:
    """Some linkers build a cluster round each record of the first source, so the others can be in several."""
    examples = ", ".join(register.describe(number) for number in torn[:EXAMPLES])
    fault = f"{given.origin} puts {counted(len(torn), 'record')} in more than one cluster: {examples}."
    source = register.source[numbers]
    sizes = np.bincount(given.codes)
    has_hub = any(
        hub not in register.source[torn]
        and (np.bincount(given.codes[source == hub], None, len(sizes)) <= 1).all()
        for hub in np.unique(source)
    )
    if not has_hub or (sizes * (sizes - 1) // 2).sum() > MOST_OVERLAPPING_PAIRS:
        raise InputError(
            f"{fault} List each record once, or, if ids repeat across sources, name the source column "
            "with --source-column."
        )
    one, other = decode(pairs_inside(given.codes, source, True, MOST_OVERLAPPING_PAIRS))
    note = f"{fault} It is read as the pairs across sources inside each cluster."
    return PairSet(given.origin, np.unique(encode(numbers[one], numbers[other])), notes=(*given.notes, note))
