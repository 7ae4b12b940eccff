"""Two records compared field by field, for the review page. Everything here is plain text, never markup."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel

from reviewapp.domain import Value
from reviewapp.similarity.alignment import Segment, align
from reviewapp.similarity.rarity import Rarity
from reviewapp.similarity.text import LONGEST, fold
from reviewapp.similarity.variants import (
    WORDING,
    Values,
    Variant,
    holds_phones,
    name_variants,
    swapped_fields,
)

__all__ = ["FieldComparison", "Segment", "State", "ValueComparison", "compare_records"]

_PAIRED = 20  # Of a list's items that the other list lacks, this many are tried against each other.


class State(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    MISSING = "missing"  # On one side only.
    EMPTY = "empty"  # On both sides.


@dataclass(frozen=True)
class ValueComparison:
    """One line of a field. Each side's segments spell its own value; a side without one has none."""

    state: State
    left: tuple[Segment, ...]
    right: tuple[Segment, ...]
    difference: str | None = None
    """The name of the difference, where one fits."""
    count: int | None = None
    """How many records have the value, where the two sides agree."""


@dataclass(frozen=True)
class FieldComparison:
    """A field of both records: one line for a text, and one for each item or pair of items of lists."""

    name: str
    state: State
    values: tuple[ValueComparison, ...]
    records: int | None
    """The number of records, of which each line's `count` is a part."""
    masked: bool = False


def compare_records(
    left: Mapping[str, Value], right: Mapping[str, Value], rarity: Rarity | None = None
) -> list[FieldComparison]:
    """Every field of either record, in the left one's order."""
    fields = {name: (_texts(left.get(name)), _texts(right.get(name))) for name in {**left, **right}}
    comparer = _Comparer(fields, rarity)
    compared = []
    for name, (ones, others) in fields.items():
        lines = tuple(comparer.line(name, one, other) for one, other in comparer.pair_off(name))
        if ones and others:
            state = State.SAME if all(line.state is State.SAME for line in lines) else State.DIFFERENT
        else:
            state = State.MISSING if lines else State.EMPTY
        compared.append(FieldComparison(name, state, lines, rarity.records if rarity else None))
    return compared


def _texts(value: Value) -> list[str]:
    texts = [value] if isinstance(value, str) else value or []
    return list(dict.fromkeys(text for text in texts if text and not text.isspace()))


def _unshared(ones: list[str], others: list[str]) -> Iterator[tuple[str, str]]:
    shared = set(ones) & set(others)
    own, other = ([text for text in texts if text not in shared][:_PAIRED] for texts in (ones, others))
    return product(own, other)


class _Comparer:
    """Folds and names the values of all fields in one go, which costs hardly more than doing one."""

    def __init__(self, fields: Mapping[str, tuple[list[str], list[str]]], rarity: Rarity | None) -> None:
        self._fields, self._rarity = fields, rarity
        texts = list({text: None for sides in fields.values() for side in sides for text in side})
        folded = fold(pa.array([text[:LONGEST] for text in texts], pa.large_string()))
        self._folded: dict[str, str] = dict(zip(texts, folded.to_pylist(), strict=True))
        self._variants = self._name_variants()
        self._swaps = self._find_swaps()

    def _name_variants(self) -> dict[tuple[str, str, str], Variant]:
        pairs = [
            (name, *pair)
            for name, sides in self._fields.items()
            for pair in _unshared(*sides)
            if all(self._folded[text] and len(text) <= LONGEST for text in pair)
        ]
        written = [text for _, *pair in pairs for text in pair]
        folded = [self._folded[text] for text in written]
        values = Values(pa.array(written, pa.large_string()), pa.array(folded, pa.large_string()))
        left = np.arange(0, len(written), 2)
        phones = np.array([holds_phones(name) for name, _, _ in pairs], dtype=bool)
        return dict(zip(pairs, map(Variant, name_variants(values, left, left + 1, phones)), strict=True))

    def _find_swaps(self) -> dict[str, str]:
        numbers = {folded: number for number, folded in enumerate(self._folded.values())}
        single = {
            name: [numbers[self._folded[side[0]]] for side in sides]
            for name, sides in self._fields.items()
            # Flags and small numbers trade places by chance.
            if all(len(side) == 1 and _is_telling(self._folded[side[0]]) for side in sides)
        }
        names, sides = list(single), np.array(list(single.values()), dtype=int).reshape(-1, 2, 1)
        swaps: dict[str, str] = {}
        for one, other, swapped in swapped_fields(sides[:, 0], sides[:, 1]):
            if swapped[0]:
                swaps |= {names[one]: names[other], names[other]: names[one]}
        return swaps

    def pair_off(self, name: str) -> list[tuple[str | None, str | None]]:
        """Each left item with its best match, if it has one; then the right items that are left over."""
        ones, others = self._fields[name]
        partners = {text: text for text in set(ones) & set(others)}
        taken = set(partners)
        likeness = {pair: self._likeness(name, *pair) for pair in _unshared(ones, others)}
        for one, other in sorted(likeness, key=lambda pair: -likeness[pair]):
            alike = likeness[one, other] >= 0.6 or len(ones) == len(others) == 1
            if alike and one not in partners and other not in taken:
                partners[one] = other
                taken.add(other)
        paired: list[tuple[str | None, str | None]] = [(one, partners.get(one)) for one in ones]
        paired.sort(key=lambda pair: pair[1] is None)
        return paired + [(None, other) for other in others if other not in taken]

    def _likeness(self, name: str, one: str, other: str) -> float:
        named = bool(self._variants.get((name, one, other)))
        return named + Indel.normalized_similarity(self._folded[one], self._folded[other])

    def line(self, name: str, one: str | None, other: str | None) -> ValueComparison:
        if one is None or other is None:
            left, right = ((Segment(text, False),) if text else () for text in (one, other))
            return ValueComparison(State.MISSING, left, right)
        count = self._rarity.count(name, self._folded[one]) or None if self._rarity else None
        if one == other:
            return ValueComparison(State.SAME, (Segment(one, False),), (Segment(one, False),), None, count)
        variant = self._variants.get((name, one, other), Variant.NONE)
        wording = f"Swapped with {self._swaps[name]}" if name in self._swaps else WORDING.get(variant)
        agree = variant and self._folded[one] == self._folded[other]
        return ValueComparison(State.DIFFERENT, *align(one, other), wording, count if agree else None)


def _is_telling(folded: str) -> bool:
    return not folded.isascii() or (len(folded) > 1 and folded not in ("yes", "no", "true", "false"))
