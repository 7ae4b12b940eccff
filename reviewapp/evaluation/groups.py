"""Putting the values of a column into a few groups."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.similarity.dates import DATE_PATTERN
from reviewapp.stats.clusters import Integers
from reviewapp.tables.arrays import distinct

MOST_VALUES = 15
BANDS = 5
_OTHERS = ("(other values)", "(missing)")
_NUMBER = r"^(?P<found>-?(?:0|[1-9]\d{0,8})(?:\.\d+)?)$"  # Padded and longer ones are codes.
_YEAR = r"(?P<found>1[5-9]\d\d|20\d\d)"


def is_missing(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    lengths = pc.list_value_length(column) if pa.types.is_list(column.type) else pc.binary_length(column)
    return np.asarray(pc.fill_null(pc.equal(lengths, 0), True))


def grouped(column: pa.ChunkedArray, *, banded: bool = True) -> tuple[Integers, list[str]]:
    """Each row's group, and the groups' names: bands or the commonest values, the rest, the missing."""
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, "; ")
    texts, words = distinct(column)
    blank = is_missing(texts)
    sizes = np.where(blank, 0, np.bincount(words, minlength=len(texts)))
    amounts = _amounts(texts, sizes) if banded and np.count_nonzero(sizes) > MOST_VALUES else None
    groups, names = _commonest(texts, sizes) if amounts is None else _bands(amounts, words)
    groups[blank] = len(names) + 1
    return groups[words], [*names, *_OTHERS]


def _commonest(texts: pa.ChunkedArray, sizes: Integers) -> tuple[Integers, list[str]]:
    ranking = pa.table({"size": sizes, "text": texts})
    order = pc.select_k_unstable(ranking, MOST_VALUES, [("size", "descending"), ("text", "ascending")])
    top = np.array([at for at in order.to_pylist() if sizes[at]], dtype=np.int64)
    groups = np.full(len(texts), len(top), dtype=np.int8)
    groups[top] = np.arange(len(top))
    return groups, texts.take(top).to_pylist()


def _amounts(texts: pa.ChunkedArray, sizes: Integers) -> NDArray[np.float64] | None:
    """Each text's year or number, if nearly all the rows hold dates or numbers."""
    folded = pc.replace_substring_regex(pc.utf8_lower(texts), r"[-/.,: ]+", " ")
    dates = pc.if_else(pc.match_substring_regex(folded, DATE_PATTERN), folded, None)
    for candidates, pattern in ((dates, _YEAR), (texts, _NUMBER)):
        found = pc.struct_field(pc.extract_regex(candidates, pattern), "found")
        amounts = np.asarray(found.cast(pa.float64()).fill_null(np.nan))
        if sizes[~np.isnan(amounts)].sum() >= 0.9 * sizes.sum():
            return amounts
    return None


def _bands(amounts: NDArray[np.float64], words: Integers) -> tuple[Integers, list[str]]:
    """Of about equal numbers of rows, each named by its lowest and highest value."""
    ordered = np.sort(amounts[words][~np.isnan(amounts[words])])
    lows = np.unique(ordered[np.arange(BANDS) * len(ordered) // BANDS])
    ends = pairwise([*np.searchsorted(ordered, lows), len(ordered)])
    names = [
        " to ".join(dict.fromkeys(f"{ordered[at]:.12g}" for at in (start, stop - 1))) for start, stop in ends
    ]
    groups = np.where(np.isnan(amounts), len(lows), np.searchsorted(lows, amounts, side="right") - 1)
    return groups.astype(np.int8), names
