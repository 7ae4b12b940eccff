"""Columns as numbers into their distinct values, so that work on a value is done once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.similarity.batches import in_parallel
from reviewapp.similarity.text import LONGEST, Ints, fold, is_list, items, number_texts

_SLOTS = 5  # Of a list, the items that are compared one by one. All of them count as n-grams and words.


@dataclass(frozen=True)
class Column:
    """A column as one entry for each value of each record, in record order. Blank values have none."""

    name: str
    size: int
    rows: Ints
    values: Ints
    """For each entry, its place in `folded`."""
    folded: pa.Array
    written: pa.Array
    """For each of `folded`, the way in which it was first written."""

    @classmethod
    def of(cls, name: str, column: pa.Array | pa.ChunkedArray) -> Column:
        rows, texts = items(column)
        spellings, written = number_texts(texts)
        written = pc.utf8_slice_codeunits(written, 0, LONGEST)
        folded = fold(written)
        numbers, folded = number_texts(pc.if_else(pc.equal(folded, ""), None, folded))
        distinct, first = np.unique(numbers, return_index=True)
        values = numbers[spellings]
        kept = np.flatnonzero(values >= 0)
        if is_list(column):  # A record counts once, however often it lists a value.
            kept = kept[np.sort(np.unique(rows[kept] << 32 | values[kept], return_index=True)[1])]
        written = written.take(first[distinct >= 0])
        return cls(name, len(column), rows[kept].astype(np.int32), values[kept], folded, written)

    @cached_property
    def counts(self) -> Ints:
        """How many records have each value."""
        return np.bincount(self.values, minlength=len(self.folded))

    @cached_property
    def slots(self) -> Ints:
        """The first, second... value of every record, or -1: an array of (slots, records)."""
        return first_of_each(self.rows, self.values, self.size, _SLOTS)

    @cached_property
    def coverage(self) -> float:
        """The share of records that have a value."""
        return float(np.mean(self.slots[0] >= 0))

    @cached_property
    def entropy(self) -> float:
        shares = self.counts / len(self.values)
        return float(-np.sum(shares * np.log(shares)))

    @property
    def information(self) -> float:
        """How much the column does to tell records apart."""
        return self.entropy * self.coverage

    @cached_property
    def length(self) -> float:
        """The mean length of a value, in bytes."""
        return float(np.average(pc.binary_length(self.folded).to_numpy(), weights=self.counts))

    @property
    def is_long(self) -> bool:
        """Whether values are phrases, whose words may come in any order, rather than names or codes."""
        return self.length > 30

    def share_matching(self, pattern: str) -> float:
        """Roughly the share of the distinct folded values in which a regular expression is found."""
        sample = self.folded.take(np.arange(0, len(self.folded), len(self.folded) // 1000 + 1))
        return float(pc.match_substring_regex(sample, pattern).true_count / len(sample))


def read_columns(records: pa.Table) -> list[Column]:
    """The columns that hold anything."""
    columns = in_parallel(lambda name: Column.of(name, records[name]), records.column_names)
    return [column for column in columns if len(column.values)]


def places_in_runs(keys: Ints) -> Ints:
    """For each key, how many equal ones come directly before it."""
    index = np.arange(len(keys), dtype=np.int32)
    starts = np.ones(len(keys), dtype=bool)
    starts[1:] = keys[1:] != keys[:-1]
    places: Ints = index - np.maximum.accumulate(index * starts)
    return places


def first_of_each(rows: Ints, values: Ints, size: int, most: int) -> Ints:
    """The first, second... value of each of `size` sorted rows, or -1: an array of (up to `most`, size)."""
    places = places_in_runs(rows)
    slots = np.full((min(places.max(initial=0) + 1, most), size), -1, dtype=np.int32)
    kept = places < most
    slots[places[kept], rows[kept]] = values[kept]
    return slots
