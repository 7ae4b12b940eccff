"""Several records as the rows of one table, each compared with the first."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from reviewapp.domain import Record
from reviewapp.review.records import RecordLookup
from reviewapp.similarity.beside import LONG, Line


@dataclass(frozen=True)
class Row:
    record: Record
    group: str
    cells: dict[str, list[Line]]


@dataclass(frozen=True)
class RecordTable:
    fields: list[str]
    anchor: Row
    rows: list[Row]

    @cached_property
    def widths(self) -> dict[str, str]:
        """How much room each field gets on a narrow screen, where a record takes several lines."""
        rows = (self.anchor, *self.rows)
        return {name: _width([line.text for row in rows for line in row.cells[name]]) for name in self.fields}

    @property
    def has_long_values(self) -> bool:
        return "whole" in self.widths.values()


def _width(texts: list[str]) -> str:
    if (longest := max(map(len, texts))) > LONG:
        return "whole"
    if any(len(word) > 22 for text in texts for word in text.split()):
        return "wide unbroken"  # Such as an email, which needs all the width of a phone.
    return "wide" if longest > 14 else ""


def record_table(records: RecordLookup, anchor: Record, others: Iterable[tuple[str, Record]]) -> RecordTable:
    """`others` come with the heading of their group. Fields that the anchor lacks go last, or away."""
    groups, listed = zip(("", anchor), *others, strict=True)
    first, *rows = map(Row, listed, groups, records.beside_first(listed), strict=False)
    filled = [name for name in first.cells if any(row.cells[name] for row in (first, *rows))]
    return RecordTable(sorted(filled, key=lambda name: not first.cells[name]), first, rows)
