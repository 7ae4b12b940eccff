"""How far the two records of each pair agree on one field."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from reviewapp.similarity.columns import Column
from reviewapp.similarity.text import Floats, Ints, Mask
from reviewapp.similarity.variants import Values, Variant, holds_phones, name_variants
from reviewapp.similarity.vectors import cosines, gram_vectors, rarity

_AT_ONCE = 500_000  # Pairs compared at one time, which bounds the memory.
_SLIPS = (
    Variant.DATE_OR_SWAP,
    Variant.DAY_AND_MONTH,
    Variant.REORDERED,
    Variant.TRANSPOSED,
    Variant.NICKNAME,
)
# The least similarity of two values whose difference has a name; the other variants are equivalents.
_WORTH = {Variant.NONE: 0.0, Variant.INITIAL: 0.5} | dict.fromkeys(_SLIPS, 0.8)


@dataclass(frozen=True)
class FieldAgreement:
    """Arrays by pair, all 0 where either record lacks the field. Lists count by their most alike items."""

    both: Mask
    similarity: Floats
    rare: Floats
    """The rarity of the value where the two agree, and less where they nearly do."""
    named: Mask
    """Whether they differ in a way that has a name."""
    amounts: Floats | None
    """In a field of numbers, how near they are: above 0 when the smaller is over 70% of the larger."""


def agreement(column: Column, left: Ints, right: Ints) -> FieldAgreement:
    comparer = _Comparer(column)
    rarities = rarity(column.counts, column.size)
    similarity, rare = np.zeros((2, len(left)), dtype=np.float32)
    named = np.zeros(len(left), dtype=bool)
    ones, others = column.slots[:, left], column.slots[:, right]
    for one, other in product(ones, others):
        present = np.flatnonzero((one >= 0) & (other >= 0) & (similarity < 1))
        alike, variants = comparer.compare(one[present], other[present])
        better = alike > similarity[present]
        at, alike = present[better], alike[better]
        similarity[at], named[at] = alike, variants[better] != Variant.NONE
        rare[at] = np.minimum(rarities[one[at]], rarities[other[at]]) * np.maximum(2 * alike - 1, 0) ** 2
    both = (ones[0] >= 0) & (others[0] >= 0)
    return FieldAgreement(
        both, similarity, rare, named, _nearness(comparer.values.amounts, ones[0], others[0])
    )


def _nearness(amounts: Floats, one: Ints, other: Ints) -> Floats | None:
    if np.isfinite(amounts).mean() < 0.8:
        return None
    # A zero mostly stands for an unknown price. The last entry serves the records that have no value.
    amounts = np.append(np.where(amounts == 0, np.nan, amounts), np.nan).astype(np.float32)
    ratio = amounts[one] / amounts[other]
    nearness: Floats = np.nan_to_num(np.minimum(ratio, 1 / ratio).clip(0) - 0.7)
    return nearness


class _Comparer:
    """Compares values of one column: short ones by their edits, long ones by their n-grams."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self.values = Values(column.written, column.folded)
        distinct = np.arange(len(column.folded), dtype=np.int32)
        by_value = Column(column.name, len(distinct), distinct, distinct, column.folded, column.written)
        self._vectors = gram_vectors([by_value], len(distinct), 3) if column.is_long else None

    def compare(self, one: Ints, other: Ints) -> tuple[Floats, Ints]:
        similarity, variants = np.ones(len(one), dtype=np.float32), np.zeros(len(one), dtype=np.int8)
        worth = np.array([_WORTH.get(variant, 1) for variant in Variant], dtype=np.float32)
        differing = np.flatnonzero(one != other)
        for start in range(0, len(differing), _AT_ONCE):
            at = differing[start : start + _AT_ONCE]
            variants[at] = name_variants(self.values, one[at], other[at], holds_phones(self._column.name))
            alike, least = self._similarity(one[at], other[at]), worth[variants[at]]
            similarity[at] = np.maximum(alike, least)
        return similarity, variants

    def _similarity(self, one: Ints, other: Ints) -> Floats:
        if self._vectors is not None:
            return cosines(self._vectors, one, other)
        # Squared, since even unrelated values have a third of their characters in common.
        alike: Floats = cpdist(self._texts[one], self._texts[other], scorer=Indel.normalized_similarity) ** 2
        return alike

    @cached_property
    def _texts(self) -> np.ndarray:
        texts: np.ndarray = self._column.folded.to_numpy(False)
        return texts
