"""The measures for parts of the records, to show whom a matcher fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.domain import Interval
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment, Confusion, Figures
from reviewapp.keys.sets import ClusterSet
from reviewapp.stats.clusters import Integers
from reviewapp.stats.measures import FORMULAS, UNDEFINED
from reviewapp.stats.pair_groups import Listed
from reviewapp.stats.pairs import decode
from reviewapp.tables.arrays import distinct

BY_SOURCES = "source pair"
BY_RULE = "rule"
BY_MISSING = "missing fields"
FIELD_PREFIX = "field:"  # For a field that has one of the names above.
MOST_VALUES = 15


@dataclass(frozen=True)
class GroupResult:
    """The counts are plain counts against the labels."""

    name: str
    tp: int
    fp: int
    fn: int | None
    precision: Interval
    recall: Interval
    f1: Interval


def break_down(assessment: Assessment, by: str, values: pa.Table | None) -> list[GroupResult]:
    """A pair counts for the value of either of its records, so it can be in two parts."""
    confusion = assessment.confusion
    if by == BY_SOURCES:
        return list(_by_sources(confusion))
    if by == BY_RULE:
        return _by_rule(assessment)
    if values is None:
        raise InputError(f"A breakdown by {by!r} needs the records: give them with --records.")
    if by == BY_MISSING:
        return list(_by_missing(confusion, values))
    name = by.removeprefix(FIELD_PREFIX)
    if name not in values.column_names:
        choices = ", ".join([*values.column_names, BY_MISSING, BY_SOURCES, BY_RULE])
        raise InputError(f"There is no field {name!r} to break the figures down by. Use one of: {choices}.")
    return _by_record_groups(confusion, *_commonest(values[name]))


def _commonest(column: pa.ChunkedArray) -> tuple[Integers, list[str]]:
    """Each row's group, and the groups' names: the commonest values, then the rest, then the missing."""
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, "; ")
    texts, words = distinct(column)
    blank = pc.fill_null(pc.equal(texts, ""), True).to_numpy(zero_copy_only=False)
    sizes = np.where(blank, 0, np.bincount(words, minlength=len(texts)))
    ranking = pa.table({"size": sizes, "text": texts})
    order = pc.select_k_unstable(ranking, MOST_VALUES, [("size", "descending"), ("text", "ascending")])
    top = np.array([at for at in order.to_pylist() if sizes[at]], dtype=np.int64)
    groups = np.where(blank, len(top) + 1, len(top)).astype(np.int8)
    groups[top] = np.arange(len(top))
    return groups[words], [*texts.take(top).to_pylist(), "(other values)", "(missing)"]


class _Tallies:
    """TP, FP and FN by the groups of a pair's two records."""

    def __init__(self, confusion: Confusion, groups: Integers, size: int) -> None:
        self.confusion = confusion
        self.tables = [pairs.tally(groups, size) for pairs in (confusion.tp, confusion.fp, confusion.fn)]
        self.sides = [groups[side] for side in decode(confusion.sample.codes)] if confusion.sample else []

    def touching(self, name: str, group: int) -> GroupResult:
        within = (self.sides[0] == group) | (self.sides[1] == group) if self.sides else None
        return _part(self.confusion, name, [int(table[group].sum()) for table in self.tables], within)

    def between(self, name: str, lower: int, higher: int) -> GroupResult:
        within = None
        if self.sides:
            within = (np.minimum(*self.sides) == lower) & (np.maximum(*self.sides) == higher)
        return _part(self.confusion, name, [int(table[lower, higher]) for table in self.tables], within)


def _part(
    confusion: Confusion, name: str, counts: list[int], within: NDArray[np.bool_] | None
) -> GroupResult:
    tp, fp, fn = counts
    figures: Figures = confusion.from_counts(tp, fp, fn, None)
    if confusion.sample and within is not None and tp + fp + fn:
        figures = confusion.sample.estimator.breakdown(confusion.in_sample, ~within, 1)[0]
    return GroupResult(
        name, tp, fp, fn, *(figures.measure(FORMULAS[key]) for key in ("precision", "recall", "f1"))
    )


def _has_pairs(part: GroupResult) -> bool:
    return bool(part.tp or part.fp or part.fn)


def _by_record_groups(confusion: Confusion, groups: Integers, names: list[str]) -> list[GroupResult]:
    tallies = _Tallies(confusion, groups, len(names))
    return list(filter(_has_pairs, (tallies.touching(name, group) for group, name in enumerate(names))))


def _by_sources(confusion: Confusion) -> Iterator[GroupResult]:
    register = confusion.truth.register
    tallies = _Tallies(confusion, register.source, len(register.names))
    for (lower, one), (higher, other) in combinations_with_replacement(enumerate(register.names), 2):
        if any(table[lower, higher] for table in tallies.tables):
            yield tallies.between(f"within {one}" if lower == higher else f"{one} and {other}", lower, higher)


def _by_missing(confusion: Confusion, values: pa.Table) -> Iterator[GroupResult]:
    for name, column in zip(values.column_names, values.columns, strict=True):
        lengths = pc.list_value_length(column) if pa.types.is_list(column.type) else pc.binary_length(column)
        missing = pc.fill_null(pc.equal(lengths, 0), True).to_numpy().astype(np.int8)
        if missing.any() and _has_pairs(
            part := _Tallies(confusion, missing, 2).touching(f"{name} missing", 1)
        ):
            yield part


def _by_rule(assessment: Assessment) -> list[GroupResult]:
    """A rule has only the pairs that it proposed, so it has a precision and no recall."""
    output, confusion = assessment.output, assessment.confusion
    if output.rules is None:
        raise InputError(f"{output.origin} has no column that names the rule behind each pair.")
    groups, names = _commonest(output.rules)
    if isinstance(output, ClusterSet):
        return _by_record_groups(confusion, groups, names)
    listed, groups = Listed(output.codes), np.append(groups, len(names))
    tp, fp = (
        np.bincount(groups[listed.rows(next(pairs.batches()))], minlength=len(names))
        for pairs in (confusion.tp, confusion.fp)
    )
    in_sample = groups[listed.rows(confusion.sample.codes)] if confusion.sample else None
    parts = (
        _part(confusion, name, [int(tp[at]), int(fp[at]), 0], None if in_sample is None else in_sample == at)
        for at, name in enumerate(names)
    )
    return [
        GroupResult(p.name, p.tp, p.fp, None, p.precision, UNDEFINED, UNDEFINED)
        for p in parts
        if _has_pairs(p)
    ]
