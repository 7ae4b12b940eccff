"""Setting new files of records against the stored ones.

A record whose shown values change is gone, and its key passes to a new record. One that comes back with the
values that it once had gets its old number, and so its labels.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import Field
from reviewapp.errors import InputError
from reviewapp.formats.adapters import tool_columns
from reviewapp.keys.erased import ErasedKeys
from reviewapp.keys.inputs import Source
from reviewapp.keys.presence import Mask, Numbers, without_keys
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.similarity.fields import align_fields, stack, unify
from reviewapp.similarity.text import is_list
from reviewapp.store.records import (
    SourceInfo,
    erased_keys,
    in_file_order,
    record_sample,
    source_infos,
    stored_source,
    versions,
)
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class Change:
    source: str
    new: int
    changed: int
    gone: int
    unchanged: int
    hidden: list[str]  # Columns that it did not have.


@dataclass(frozen=True, eq=False)
class Revision:
    """A project's records as they are to be stored. Arrays run by record number."""

    stored: list[Source]
    infos: list[SourceInfo]
    growth: list[list[int]]
    fields: tuple[Field, ...]
    rows: Numbers  # As in `store.records.versions`, with `origins`.
    origins: Numbers
    successors: Numbers  # For each earlier number, the record that now has its key, or else itself.
    changes: dict[int, Change]  # By the index of each source that was given.
    erased: ErasedKeys
    sample: RecordSample | None

    @classmethod
    def of(cls, tx: Transaction) -> Revision:
        infos, (rows, origins) = source_infos(tx), versions(tx)
        stored = [stored_source(tx, index) for index in range(len(infos))]
        return cls(
            stored,
            infos,
            tx.project.growth,
            tx.settings.fields,
            rows,
            origins,
            np.arange(len(rows)),
            {},
            erased_keys(tx),
            record_sample(tx),
        )

    @cached_property
    def present(self) -> Mask:
        return self.rows >= 0

    @cached_property
    def register(self) -> Register:
        return without_keys(Register.of(self.stored, self.growth, self.sample, self.erased), self.present)

    @property
    def sources(self) -> list[Source]:
        """For reading a matcher's output that was made from the same files."""
        return [
            in_file_order(
                replace(each, fields=each.fields.select(info.columns)),
                self.rows[self.register.source == at],
                info.erased_rows,
            )
            for at, (each, info) in enumerate(zip(self.stored, self.infos, strict=True))
        ]

    @cached_property
    def table(self) -> pa.Table:
        return self.register.by_number(unify([source.fields for source in self.stored], self.fields))

    def with_source(self, given: Source, hide: Collection[str]) -> Revision:
        names = [source.name for source in self.stored]
        if given.name in names:
            return self._replacing(names.index(given.name), given)
        return self._adding(given, hide)._replacing(len(names), given)

    def _adding(self, given: Source, hide: Collection[str]) -> Revision:
        """With a source that has the columns of `given`, and no records yet."""
        names = given.fields.column_names
        barred = [*hide, *tool_columns(names), *(name for info in self.infos for name in info.hidden)]
        visible = [name for name in names if name.casefold() not in map(str.casefold, barred)]
        aligned = align_fields([self.table, given.fields.select(visible)])
        old = {field.name: field for field in self.fields}
        blank = (None,) * len(self.stored)
        fields = tuple(
            replace(old[ours], columns=(*old[ours].columns, theirs))
            if ours
            else Field(each.name, (*blank, theirs))
            for each in aligned
            for ours, theirs in [each.columns]
        )
        empty = Source(given.name, given.ids[:0], given.fields.select(visible)[:0])
        info = SourceInfo(given.name, 0, visible, [])
        return replace(self, stored=[*self.stored, empty], infos=[*self.infos, info], fields=fields)

    def _replacing(self, index: int, given: Source) -> Revision:
        old, info, has = self.stored[index], self.infos[index], given.fields.column_names
        if missing := [name for field in self.fields if (name := field.columns[index]) and name not in has]:
            raise InputError(
                f"The new records of {old.name} have no column {missing[0]!r}. Add it, or take it out of "
                "the fields in Settings."
            )
        is_erased = self.erased.among(index, given.ids)
        given = replace(given, ids=given.ids.filter(~is_erased), fields=given.fields.filter(~is_erased))
        had, size = old.fields.column_names, len(old.ids)
        stacked = stack([old.fields, given.fields], dict.fromkeys(had + has))
        numbers = np.flatnonzero(Register.of(self.stored, self.growth).source == index)
        was_present = self.present[numbers]
        given_row = np.asarray(pc.index_in(old.ids, given.ids.combine_chunks()).fill_null(-1), dtype=np.int64)
        listed = given_row >= 0
        shown = [name for field in self.fields if field.shown and (name := field.columns[index])]
        same = np.flatnonzero(listed)
        same = same[_equal(stacked, shown, same, size + given_row[same])]

        holder = np.full(len(given.ids), -1)  # The stored row of each given record.
        for rows in (same, same[was_present[same]]):
            holder[given_row[rows]] = rows
        added = np.flatnonzero(holder < 0)
        holder[added] = size + np.arange(len(added))
        numbers = np.append(numbers, len(self.rows) + np.arange(len(added)))
        rows = np.append(self.rows, added)
        rows[numbers] = -1
        rows[numbers[holder]] = np.flatnonzero(~is_erased)
        earlier, later = numbers[:size][listed], numbers[holder[given_row[listed]]]
        origins, successors = np.append(self.origins, numbers[size:]), self.successors.copy()
        origins[later], successors[earlier] = origins[earlier], later

        # Hidden values of a record that stays are the new ones.
        latest = np.where(
            rows[numbers] >= 0,
            size + np.cumsum(np.append(0, ~is_erased))[rows[numbers]],
            np.arange(len(numbers)),
        )
        values = pa.table(
            {
                name: pa.chunked_array(
                    [*column[:size].chunks, *column[size:].take(added).chunks], column.type
                )
                if name in shown
                else column.take(latest)
                for name, column in zip(stacked.column_names, stacked.columns, strict=True)
            }
        )
        ids = pa.chunked_array(
            [*old.ids.chunks, *given.ids.take(added).cast(old.ids.type).chunks], old.ids.type
        )
        stay, kept = int(was_present[listed].sum()), int(was_present[same].sum())
        extra = [name for name in has if name not in had]
        change = Change(old.name, len(holder) - stay, stay - kept, int(was_present.sum()) - stay, kept, extra)
        info = replace(info, size=len(holder), hidden=[*info.hidden, *extra])
        return Revision(
            _with(self.stored, index, Source(old.name, ids, values)),
            _with(self.infos, index, replace(info, erased_rows=np.flatnonzero(is_erased).tolist())),
            [*self.growth, [index, len(added)]] if len(added) else self.growth,
            self.fields,
            rows,
            origins,
            successors,
            self.changes | {index: change},
            self.erased,
            self.sample,
        )


def _equal(table: pa.Table, names: Sequence[str], ones: Numbers, others: Numbers) -> Mask:
    equal = np.ones(len(ones), dtype=bool)
    for column in map(table.column, names):
        texts = (pc.binary_join(column, "\x1f") if is_list(column) else column).combine_chunks()
        one, other = texts.take(ones), texts.take(others)
        equal &= np.asarray(pc.coalesce(pc.equal(one, other), pc.equal(one.is_null(), other.is_null())))
    return equal


def _with[T](items: Sequence[T], index: int, item: T) -> list[T]:
    return [*items[:index], item, *items[index + 1 :]]
