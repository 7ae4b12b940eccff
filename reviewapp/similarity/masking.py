"""Comparisons that show where two values agree and differ, and none of their characters.

A value's length and how many records have it can each tell what it is, as for "male" and "female". So neither
is given: a value that agrees or differs as a whole has one look, and any other run is cut short.
"""

from dataclasses import replace

from reviewapp.domain import MASK
from reviewapp.similarity.alignment import Segment
from reviewapp.similarity.beside import Line
from reviewapp.similarity.differences import FieldComparison, State

_AGREES, _DIFFERS = MASK[0], "×"


def masked_comparison(comparison: FieldComparison) -> FieldComparison:
    lines = []
    for line in comparison.values:
        left, right = (
            _masked(side, whole=line.state is not State.DIFFERENT) for side in (line.left, line.right)
        )
        lines.append(replace(line, left=left, right=right, count=None))
    return replace(comparison, values=tuple(lines), masked=True)


def masked_line(line: Line) -> Line:
    segments = _masked(
        line.segments or (Segment(line.text, line.likeness == "unlike"),), whole=not line.segments
    )
    return Line("".join(segment.text for segment in segments), line.likeness, segments)


def _masked(segments: tuple[Segment, ...], *, whole: bool) -> tuple[Segment, ...]:
    if whole or all(segment.marked for segment in segments):
        segments = tuple(Segment(MASK, segment.marked) for segment in segments[:1])
    return tuple(
        Segment((_DIFFERS if marked else _AGREES) * min(len(text), len(MASK)), marked)
        for text, marked in segments
    )
