"""Records that an update took away. They keep their numbers, and lose their keys."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.keys.register import NO_ID, Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.stats.pairs import Codes, decode, encode

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]


def without_keys(register: Register, present: Mask) -> Register:
    return register if present.all() else replace(register, ids=pc.if_else(present, register.ids, NO_ID))


def has_key(register: Register) -> Mask:
    return np.asarray(pc.not_equal(register.ids, NO_ID))


def rows_in(given: Register, register: Register) -> pa.ChunkedArray:
    """The number in `given` of each record of `register`, or null. Sources go by their order."""
    ours, theirs = (
        pc.binary_join_element_wise(pa.array(each.source).cast(pa.string()), each.ids, ":")
        for each in (register, given)
    )
    return pc.index_in(ours, theirs.combine_chunks())


def both(records: Mask, codes: Codes) -> Mask:
    """Whether each pair has both its records among these."""
    left, right = decode(codes)
    inside: Mask = records[left] & records[right]
    return inside


def renumbered(codes: Codes, numbers: Numbers) -> Codes:
    left, right = decode(codes)
    return encode(numbers[left], numbers[right])


def among(output: PairSet | ClusterSet, present: Mask) -> PairSet | ClusterSet:
    """A matcher's output, less what it says of the other records."""
    if isinstance(output, ClusterSet):
        return replace(output, clusters=np.where(present, output.clusters, -1))
    return output if present.all() else some_pairs(output, np.flatnonzero(both(present, output.codes)))


def carried_over(output: PairSet | ClusterSet, successors: Numbers, size: int) -> PairSet | ClusterSet:
    """A matcher's output, with what it says of each record said of its successor."""
    if isinstance(output, PairSet):
        codes = renumbered(output.codes, successors)
        return some_pairs(replace(output, codes=codes), np.argsort(codes, kind="stable"))
    listed, rows = np.flatnonzero(output.clusters >= 0), np.full(size, -1)
    rows[successors[listed]] = listed
    rules = None if output.rules is None else output.rules.take(pa.array(rows, mask=rows < 0))
    return replace(output, clusters=np.append(output.clusters, -1)[rows], rules=rules)


def resized(output: PairSet | ClusterSet, size: int) -> PairSet | ClusterSet:
    """For a register that has grown by records of which it says nothing."""
    if isinstance(output, PairSet) or len(output.clusters) == size:
        return output
    return carried_over(output, np.arange(len(output.clusters)), size)


def some_pairs(output: PairSet, rows: Numbers) -> PairSet:
    return replace(
        output,
        codes=output.codes[rows],
        scores=None if output.scores is None else output.scores[rows],
        rules=None if output.rules is None else output.rules.take(rows),
    )
