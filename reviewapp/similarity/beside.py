"""Many records beside one: which of their values are equal to its own, close to them, or unlike them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel

from reviewapp.domain import Value
from reviewapp.similarity.alignment import Segment, align
from reviewapp.similarity.text import LONGEST, fold
from reviewapp.similarity.variants import Values, holds_phones, name_variants

# The largest share of two values that may differ, for them to be close. Short ones share much by chance.
_CLOSE_IF_SHORT, _CLOSE_IF_LONG = 0.3, 0.55
_SHORT, LONG = 30, 40
_COMPARED = 20  # Of a list's items.

Trial = tuple[str, str, str]
"""A field, a value of the first record, and a value of another."""


@dataclass(frozen=True)
class Line:
    """Only a close value has its differences marked: in a long list, marking the rest would hide them."""

    text: str
    likeness: Literal["equal", "close", "unlike"]
    segments: tuple[Segment, ...] = ()

    @property
    def is_long(self) -> bool:
        return len(self.text) > LONG


def lines_beside_first(records: Sequence[Mapping[str, Value]]) -> list[dict[str, list[Line]]]:
    """Each record's lines by field. All values are folded and named in one go, which costs as much as one."""
    rows = [{name: _texts(value) for name, value in record.items()} for record in records]
    texts = list({text: None for row in rows for values in row.values() for text in values})
    plain = fold(pa.array([text[:LONGEST] for text in texts], pa.large_string())).to_pylist()
    folded: dict[str, str] = dict(zip(texts, plain, strict=True))
    own = {name: [folded[text] for text in values] for name, values in rows[0].items()}
    lines, trials = {}, []
    for name, text in {(field, text): None for row in rows for field in row for text in row[field]}:
        is_equal = text in rows[0][name] or (folded[text] and folded[text] in own[name])
        lines[name, text] = Line(text, "equal" if is_equal else "unlike")
        if not is_equal:
            trials += [(name, one, text) for one in rows[0][name][:_COMPARED]]
    named = _named(trials, folded)
    # A name or a date that stands in another field of the first record has been swapped with it.
    elsewhere = {value for values in own.values() for value in values if len(value) > 3}
    for name, one, text in trials:
        is_familiar = (name, one, text) in named or folded[text] in elsewhere
        if lines[name, text].likeness == "unlike" and (marks := _if_close(one, text, is_familiar)):
            lines[name, text] = Line(text, "close", marks)
    return [{name: [lines[name, text] for text in values] for name, values in row.items()} for row in rows]


def _texts(value: Value) -> list[str]:
    texts = [value] if isinstance(value, str) else value or []
    return list(dict.fromkeys(text for text in texts if text and not text.isspace()))


def _named(trials: list[Trial], folded: Mapping[str, str]) -> set[Trial]:
    """Those that differ in a familiar way."""
    trials = [each for each in trials if all(folded[text] and len(text) <= LONGEST for text in each[1:])]
    places = {text: place for place, text in enumerate({text: None for each in trials for text in each[1:]})}
    values = Values(
        *(pa.array(form, pa.large_string()) for form in (list(places), [folded[text] for text in places]))
    )
    left, right = (np.array([places[each[side]] for each in trials], dtype=np.int64) for side in (1, 2))
    phones = np.array([holds_phones(name) for name, _, _ in trials], dtype=bool)
    return {
        each
        for each, variant in zip(trials, name_variants(values, left, right, phones), strict=True)
        if variant
    }


def _if_close(one: str, other: str, is_familiar: bool) -> tuple[Segment, ...] | None:
    length = len(one) + len(other)
    allowed = length * (_CLOSE_IF_SHORT if length <= 2 * _SHORT else _CLOSE_IF_LONG)
    # Far quicker than aligning them, which could only mark more.
    if not is_familiar and Indel.distance(one[:LONGEST].lower(), other[:LONGEST].lower()) > allowed:
        return None
    left, right = align(one, other)
    return (
        right
        if is_familiar or sum(len(part.text) for part in (*left, *right) if part.marked) <= allowed
        else None
    )
