"""Several records as the rows of one table, each compared with the first."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from reviewapp.domain import Record
from reviewapp.review.records import RecordLookup
from reviewapp.similarity.differences import Segment, State, ValueComparison

# The largest share of two values that may differ, for them to be close. Short ones share much by chance.
_CLOSE_IF_SHORT, _CLOSE_IF_LONG = 0.3, 0.55
_SHORT, _LONG = 30, 40


@dataclass(frozen=True)
class Line:
    segments: tuple[Segment, ...]
    likeness: Literal["equal", "close", "unlike"]

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments)

    @property
    def is_long(self) -> bool:
        return len(self.text) > _LONG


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

    @property
    def has_long_values(self) -> bool:
        return any(
            line.is_long for row in (self.anchor, *self.rows) for cell in row.cells.values() for line in cell
        )


def record_table(records: RecordLookup, anchor: Record, others: Iterable[tuple[str, Record]]) -> RecordTable:
    """`others` come with the heading of their group. Fields that the anchor lacks go last, or away."""
    first, *rows = (_row(records, anchor, group, record) for group, record in [("", anchor), *others])
    filled = [name for name in first.cells if any(row.cells[name] for row in (first, *rows))]
    return RecordTable(sorted(filled, key=lambda name: not first.cells[name]), first, rows)


def _row(records: RecordLookup, anchor: Record, group: str, record: Record) -> Row:
    cells = {
        field.name: [_line(value) for value in field.values if value.right]
        for field in records.compare(anchor, record)
    }
    return Row(record, group, cells)


def _line(value: ValueComparison) -> Line:
    """Only close values get their differences marked: in a long list, marking the rest would hide them."""
    if value.state is State.SAME or value.count:  # It has a count if it agrees but for case or accents.
        return Line(value.right, "equal")
    both = (*value.left, *value.right)
    length = sum(len(part.text) for part in both)
    allowed = length * (_CLOSE_IF_SHORT if length <= 2 * _SHORT else _CLOSE_IF_LONG)
    marked = sum(len(part.text) for part in both if part.marked)
    close = value.state is State.DIFFERENT and (value.difference or marked <= allowed)
    return Line(value.right, "close" if close else "unlike")
