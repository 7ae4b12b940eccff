"""The measures for parts of the records, to show whom a matcher fails."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from itertools import combinations_with_replacement
from math import hypot
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Interval
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment, Confusion, Figures
from reviewapp.evaluation.groups import grouped, is_missing
from reviewapp.keys.sets import ClusterSet
from reviewapp.stats.clusters import Integers
from reviewapp.stats.measures import FORMULAS, UNDEFINED
from reviewapp.stats.pair_groups import Listed
from reviewapp.stats.pairs import decode

BY_SOURCES = "source pair"
BY_RULE = "rule"
BY_MISSING = "missing fields"
FIELD_PREFIX = "field:"  # For a field that has one of the names above.
KINDS = (BY_MISSING, BY_SOURCES, BY_RULE)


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
    differences: dict[str, Interval]  # Each of the three, less that of all the pairs outside this group.


def break_down(assessment: Assessment, by: str, values: pa.Table | None) -> list[GroupResult]:
    """By one of the kinds above."""
    confusion = assessment.confusion
    if by == BY_SOURCES:
        return list(_by_sources(confusion))
    if by == BY_RULE:
        return _by_rule(assessment)
    if values is None:
        raise InputError(f"A breakdown by {by!r} needs the records: give them with --records.")
    return list(_by_missing(confusion, values))


def by_value(assessment: Assessment, column: pa.ChunkedArray) -> list[GroupResult]:
    """A pair counts for the value of either of its records, so it can be in two parts."""
    return _by_record_groups(assessment.confusion, *grouped(column))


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
    own: Figures = confusion.from_counts(tp, fp, fn, None)
    rest: Figures = confusion.from_counts(
        confusion.tp.count - tp, confusion.fp.count - fp, confusion.fn.count - fn, None
    )
    if confusion.sample and within is not None and tp + fp + fn:
        own, rest = confusion.sample.estimator.breakdown(confusion.in_sample, ~within, 2)
    figures = {key: own.measure(FORMULAS[key]) for key in ("precision", "recall", "f1")}
    gaps = {key: _difference(figure, rest.measure(FORMULAS[key])) for key, figure in figures.items()}
    return GroupResult(name, tp, fp, fn, differences=gaps, **figures)


def _difference(one: Interval, other: Interval) -> Interval:
    """Of two independent figures, by Newcombe's method of squaring and adding the intervals' arms."""
    if None in (ends := [*astuple(one), *astuple(other)]):
        return UNDEFINED
    value, low, high, other_value, other_low, other_high = ends
    gap = value - other_value
    return Interval(
        gap,
        gap - hypot(value - low, other_high - other_value),
        gap + hypot(high - value, other_value - other_low),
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
        missing = is_missing(column).astype(np.int8)
        if missing.any() and _has_pairs(
            part := _Tallies(confusion, missing, 2).touching(f"{name} missing", 1)
        ):
            yield part


def _by_rule(assessment: Assessment) -> list[GroupResult]:
    """A rule has only the pairs that it proposed, so it has a precision and no recall."""
    output, confusion = assessment.output, assessment.confusion
    if output.rules is None:
        raise InputError(f"{output.origin} has no column that names the rule behind each pair.")
    groups, names = grouped(output.rules, banded=False)
    if isinstance(output, ClusterSet):
        return _by_record_groups(confusion, groups, names)
    listed, groups = Listed(output.codes), np.append(groups, [len(names)])
    tp, fp = (
        np.bincount(groups[listed.rows(next(pairs.batches()))], minlength=len(names))
        for pairs in (confusion.tp, confusion.fp)
    )
    in_sample = groups[listed.rows(confusion.sample.codes)] if confusion.sample else None
    parts = (
        _part(confusion, name, [int(tp[at]), int(fp[at]), 0], None if in_sample is None else in_sample == at)
        for at, name in enumerate(names)
    )
    unknown: dict[str, Any] = {"recall": UNDEFINED, "f1": UNDEFINED}
    return [
        replace(p, fn=None, differences=p.differences | unknown, **unknown) for p in parts if _has_pairs(p)
    ]
