"""What a file says about numbered records: each pair once, or each record's cluster."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Label, LinkType, counted
from reviewapp.errors import InputError
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.keys.register import Register
from reviewapp.stats.clusters import Integers, connect, count_pairs, pairs_inside, together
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
    lower_is_better: bool = False  # The scores are distances.
    design: pa.Table | None = None

    def signed[Score: (float, NDArray[np.float64])](self, score: Score) -> Score:
        """To a scale on which higher is always better, or back."""
        return 0 - score if self.lower_is_better else score


@dataclass(frozen=True, eq=False)
class ClusterSet:
    """By record number: the cluster (from 0; -1 if the record is not listed) and the rule."""

    origin: str
    clusters: NDArray[np.int64]
    rules: pa.ChunkedArray | None = None
    notes: tuple[str, ...] = ()
    whole_entities: bool = False  # A listed record matches none that is not listed.


def infer_link_type(
    links: PairSet | ClusterSet | None, register: Register, asked: LinkType | None
) -> LinkType:
    """Several sources are only linked, unless a pair lies within one or the user says otherwise."""
    if len(register.names) == 1:
        if asked is LinkType.LINK:
            raise InputError("The link type link needs two sources or more, and there is one.")
        return LinkType.DEDUPE
    if asked:
        within = asked is not LinkType.LINK
    elif isinstance(links, ClusterSet):
        within = count_pairs(links.clusters, register.source) < count_pairs(links.clusters, None)
    else:
        within = links is not None and bool(together(register.source, links.codes).any())
    return LinkType.LINK_AND_DEDUPE if within else LinkType.LINK


def pair_set(pairs: Pairs, left: Integers, right: Integers, register: Register) -> PairSet | ClusterSet:
    """Drops self-pairs and repeats. Of repeats, the best score and the highest weight stand."""
    codes = encode(left, right)
    selves = left == right
    codes[selves] = -1
    rows = np.argsort(codes)[np.count_nonzero(selves) :].astype(np.min_scalar_type(len(codes)))
    codes = codes[rows]
    fresh = np.ones(len(codes), dtype=bool)
    fresh[1:] = codes[1:] != codes[:-1]
    starts = None if fresh.all() else np.flatnonzero(fresh)

    def best(values: NDArray[np.float64] | None, pick: np.ufunc = np.fmax) -> NDArray[np.float64] | None:
        if values is None:
            return None
        return values[rows] if starts is None else pick.reduceat(values[rows], starts)

    notes = pairs.notes
    if len(left) > np.count_nonzero(fresh):
        dropped = {"self-pair": len(left) - len(rows), "repeat": int(np.count_nonzero(~fresh))}
        listed = " and ".join(counted(count, noun) for noun, count in dropped.items() if count)
        notes += (f"{pairs.origin}: dropped {listed}.",)
    labels = None if pairs.labels is None else pairs.labels[rows]
    if labels is not None and starts is not None:
        labels = _agreed(labels, starts, codes, pairs, register)
    firsts = rows if starts is None else np.minimum.reduceat(rows, starts)
    rules, design = (None if each is None else each.take(firsts) for each in (pairs.rules, pairs.design))
    distinct = codes if starts is None else codes[starts]
    if pairs.whole_entities:
        if labels is not None:
            raise InputError(
                f"{pairs.origin} labels single pairs, so it cannot be said to hold whole entities."
            )
        clusters, listed_records = np.full(len(register), -1), np.r_[left, right]
        clusters[listed_records] = connect(distinct, len(register))[listed_records]
        return ClusterSet(pairs.origin, clusters, None, notes, whole_entities=True)
    scores = best(pairs.scores, np.fmin if pairs.lower_is_better else np.fmax)
    return PairSet(
        pairs.origin,
        distinct,
        scores,
        labels,
        best(pairs.weights),
        rules,
        notes,
        pairs.lower_is_better,
        design,
    )


def _agreed(
    labels: NDArray[np.int8], starts: Integers, codes: Codes, pairs: Pairs, register: Register
) -> NDArray[np.int8]:
    """A pair on which named reviewers disagree is unsure."""
    highest = np.maximum.reduceat(labels, starts)
    lowest = np.minimum.reduceat(np.where(labels == Label.UNSEEN, Label.MATCH, labels), starts)
    torn = codes[starts[lowest < highest]]
    if len(torn) and pairs.history is None:
        shown = zip(*decode(torn[:EXAMPLES]), strict=True)
        examples = "; ".join(f"{register.describe(one)} and {register.describe(two)}" for one, two in shown)
        raise InputError(
            f"{pairs.origin} gives different labels to copies of {counted(len(torn), 'pair')}: {examples}. "
            "Keep one label for each, and check that its two columns of ids are not from two sources.",
            pairs.file.remedy("If a column says who gave each", reviewer_column="COLUMN"),
        )
    return np.where(lowest < highest, np.int8(Label.UNSURE), highest)


def cluster_set(given: Clusters, numbers: Integers, register: Register) -> ClusterSet | PairSet:
    codes = given.codes
    clusters = np.full(len(register), -1, dtype=np.int64)
    clusters[numbers] = codes
    torn = np.unique(numbers[clusters[numbers] != codes])
    if len(torn):
        return _overlapping(given, numbers, torn, register)
    notes = given.notes
    if repeats := len(numbers) - int(np.count_nonzero(clusters >= 0)):
        notes += (f"{given.origin}: dropped {counted(repeats, 'repeat')}.",)
    rules = None
    if given.rules is not None:
        rows = np.zeros(len(register), dtype=np.int64)
        rows[numbers] = np.arange(len(numbers))
        rules = given.rules.take(pa.array(rows, mask=clusters < 0))
    return ClusterSet(given.origin, clusters, rules, notes, given.whole_entities)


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
        remedy = given.file.remedy("If ids repeat across sources", source_column="COLUMN")
        raise InputError(f"{fault} List each record once.", remedy)
    one, other = decode(pairs_inside(given.codes.astype(np.int64), source, True, MOST_OVERLAPPING_PAIRS))
    note = f"{fault} It is read as the pairs across sources inside each cluster."
    return PairSet(given.origin, np.unique(encode(numbers[one], numbers[other])), notes=(*given.notes, note))
