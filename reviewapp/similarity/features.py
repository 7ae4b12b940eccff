"""Numbers that describe how alike the two records of each pair are, with no labels and no settings.

Higher means more alike, and a feature of one field is 0 where either record lacks that field.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from reviewapp.similarity.agreement import FieldAgreement, agreement
from reviewapp.similarity.batches import in_parallel
from reviewapp.similarity.columns import Column, read_columns
from reviewapp.similarity.context import company, rivalry, shortfalls
from reviewapp.similarity.graph import Graph
from reviewapp.similarity.identifying import identifying
from reviewapp.similarity.text import Floats, Ints, fold, number_texts
from reviewapp.similarity.variants import swapped_fields
from reviewapp.similarity.vectors import (
    cosines,
    frequencies,
    gram_vectors,
    rarity,
    summarise_products,
    word_counts,
)
from reviewapp.stats.pairs import Codes, decode

_FIELD_FEATURES = 30  # Shared out to the most informative fields; the rest count only in the totals.
_SWAPPABLE_FIELDS = 8


def pair_features(records: pa.Table, source: Ints, codes: Codes) -> NDArray[np.float16]:
    """One row for each pair, and at most 48 columns, the first being overall similarity from 0 to 1.

    Some columns compare a pair with the other `codes`, so a pool's features are worked out together.
    """
    columns = sorted(read_columns(identifying(records)), key=lambda column: -column.information)
    left, right = (side.astype(np.int32) for side in decode(codes))
    features = [feature.astype(np.float16) for feature in _features(columns, len(source), left, right)]
    stacked = np.empty((len(codes), len(features)), dtype=np.float16)
    for start in range(0, len(codes), 4096):  # Rows are filled while they are in the processor's cache.
        np.stack([feature[start : start + 4096] for feature in features], 1, stacked[start : start + 4096])
    return stacked


def _features(columns: Sequence[Column], size: int, left: Ints, right: Ints) -> Iterator[Floats]:
    overall = cosines(gram_vectors(columns, size, 3), left, right)
    yield overall
    yield from rivalry(Graph(size, left, right, overall))
    words, numbers = in_parallel(lambda shared: shared(columns, size, left, right), [_words, _numbers])
    yield from (*words, *numbers)

    rare, clashes, named, alike, weight = np.zeros((5, len(left)), dtype=np.float32)
    room = _FIELD_FEATURES
    for column, field in zip(columns, in_parallel(lambda c: agreement(c, left, right), columns), strict=True):
        rare += field.rare
        clashes += field.both * np.maximum(1 - 2 * field.similarity, 0)
        named += field.named
        alike += column.entropy * field.similarity
        weight += column.entropy * field.both
        if room > 0:
            own = list(_of_field(column, field, left, right))[:room]
            room -= len(own)
            yield from own
    yield from (np.log1p(rare), -np.sqrt(clashes), np.minimum(named, 2), _swaps(columns, left, right))

    # Unlike the overall similarity, these two do not hold a record's gaps against it.
    by_field = alike / (weight + 0.1 * np.log(size + 2, dtype=np.float32))
    yield from company(Graph(size, left, right, (overall + by_field + words[1]) / 3))


def _of_field(column: Column, field: FieldAgreement, left: Ints, right: Ints) -> Iterator[Floats]:
    yield (field.similarity - 0.5) * field.both
    yield field.rare
    if column.coverage < 0.99:
        yield field.both.astype(np.float32)
    if field.amounts is not None:
        yield field.amounts
    if column.is_long:
        for shortfall in shortfalls(Graph(column.size, left, right, field.similarity)):
            yield shortfall * field.both


def _words(columns: Sequence[Column], size: int, left: Ints, right: Ints) -> list[Floats]:
    """The words in common, weighted by rarity, as a share of both records and of the shorter one."""
    words, _ = word_counts(columns, size)
    weights = rarity(frequencies(words), size) ** 2
    shared = summarise_products(words, left, right, lambda common: common @ weights)
    totals = words @ weights + np.float32(1e-6)
    return [shared / np.sqrt(totals[left] * totals[right]), shared / np.minimum(totals[left], totals[right])]


def _numbers(columns: Sequence[Column], size: int, left: Ints, right: Ints) -> list[Floats]:
    """The rarity of the rarest shared word with a digit inside text, such as a house number or a model."""
    texts = [
        # Shops write one model as PS-LX350H and as PSLX350H.
        replace(column, folded=fold(pc.replace_substring_regex(column.written, "[-/.]", "")))
        for column in columns
        if column.length < 150 and column.share_matching(r"\pL") > 0.5 and column.share_matching(r"\d")
    ]
    words, spellings = word_counts(texts, size)
    weights = rarity(frequencies(words), size) * pc.match_substring_regex(spellings, r"\d").to_numpy(False)

    def rarest(common: csr_array) -> Floats:
        found = np.zeros(common.shape[0], dtype=np.float32)
        np.maximum.at(found, common.tocoo().row, weights[common.indices])
        return found

    return [summarise_products(words, left, right, rarest)]


def _swaps(columns: Sequence[Column], left: Ints, right: Ints) -> Floats:
    """Whether two fields of names hold each other's values."""
    names = [c for c in columns if not c.is_long and c.share_matching(r"\d") < 0.1][:_SWAPPABLE_FIELDS]
    swapped = np.zeros(len(left), dtype=bool)
    if len(names) > 1:
        numbers, _ = number_texts(pa.concat_arrays([column.folded for column in names]))
        shares = np.split(numbers, np.cumsum([len(column.folded) for column in names]))
        values = np.stack(
            [np.append(n, np.int32(-1))[c.slots[0]] for c, n in zip(names, shares, strict=False)]
        )
        for _, _, found in swapped_fields(values[:, left], values[:, right]):
            swapped |= found
    return swapped.astype(np.float32)
