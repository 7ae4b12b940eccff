"""The ids in a file of pairs or clusters: marks for none, and row numbers."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.keys.inputs import Keys, Source
from reviewapp.tables.arrays import distinct, is_repeat
from reviewapp.tables.values import MISSING_WORDS, Rows, is_among, matches

# As R, pandas, SAS, databases and spreadsheets spell them. "Nan" could be a real name.
_NONE = {"NaN", "None", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)}
_PERHAPS_NONE = (
    r"(?i)^(-(1|9+)(\.0)?|-+|\?|nil|n\.a\.?|\(?(null|blank)\)?|noise|outlier|missing|unknown|unique|singleton"
    r"|(un|not?.?)(match|link|assign|cluster)(ed)?)$"
)
_SENTINEL = re.compile(r"0[0-]*(\.0+)?|9{3,}(\.0+)?")  # Usually an id or a cluster like any other.
_LONGEST_MARK = 9  # Of those that are looked for in every row.
_SAMPLE = 5_000
_FEW_CLUSTERS = 20


def is_none(
    rows: Rows, column: str, records: Sequence[Source] = (), *, least: int = 1, doubts: Sequence[str] = ()
) -> NDArray[np.bool_]:
    """The cells that are blank or hold a mark for none. A doubtful mark in `least` rows is asked about."""
    texts = rows.text(column)
    none = np.asarray(texts.is_null())
    if "missing" in rows.file.told:
        return none
    short = pc.unique(texts.filter(pc.less_equal(pc.binary_length(texts), _LONGEST_MARK)))
    found = pa.chunked_array([short, list(_sample(texts))], pa.string())
    trimmed = pc.utf8_trim_whitespace(found)
    marks = found.filter(is_among(trimmed, _NONE) | matches(trimmed, _PERHAPS_NONE)).to_pylist()
    marks = list(dict.fromkeys([*marks, *doubts]))
    marks = [mark for mark in marks if not any(is_among(source.ids, [mark]).any() for source in records)]
    sure = [mark for mark in marks if mark.strip() in _NONE]
    for mark in (mark for mark in marks if mark not in sure):
        if np.count_nonzero(held := is_among(texts, [mark])) >= least:
            remedies = (
                rows.file.remedy("If it does", missing=",".join(marks)),
                rows.file.remedy("If not", missing=",".join(sure) or ","),
            )
            rows.refuse(column, held, "could mean that there is none.", *remedies)
    return none | is_among(texts, marks) if marks else none


def _sample(texts: pa.ChunkedArray) -> Counter[str]:
    """A mark for none fills many rows, so the first and the last show it."""
    ends = (texts[:_SAMPLE], texts[_SAMPLE:][-_SAMPLE:])
    return Counter(text for end in ends for text in end.to_pylist() if text and text.strip() not in _NONE)


def _odd_one_out(counts: Counter[str]) -> list[str]:
    """In any language: the one word or negative number that recurs among codes. A hash can be all letters."""
    odd = [text for text in counts if text[0] == "-" or not re.search(r"\d|^[a-fA-F]{4,}$", text)]
    return odd if len(odd) == 1 and len(counts) > 2 and counts[odd[0]] > 1 else []


def doubtful_clusters(clusters: pa.ChunkedArray, *, by_tool: bool) -> list[str]:
    """Those that could hold the unmatched records, as hardly any record stands alone in another."""
    counts = _sample(clusters)
    doubts = _odd_one_out(counts)
    for mark in filter(_SENTINEL.fullmatch, counts):
        largest = max((count for other, count in counts.items() if other != mark), default=np.inf)
        # Clusters that are numbered from 0 start with it. Among only a few, its size shows nothing.
        is_out_of_turn = mark != next(iter(counts)) and len(counts) <= _FEW_CLUSTERS and not by_tool
        if counts[mark] > (1 if is_out_of_turn else largest * (2 if by_tool else 1)):
            doubts.append(mark)
    return doubts if doubts and np.mean(np.bincount(distinct(clusters)[1]) == 1) < 0.1 else []


def doubtful_partners(left: pa.ChunkedArray, right: pa.ChunkedArray) -> list[str]:
    """Those that could fill a join's unmatched rows: each left id has one row, and no other id recurs."""
    counts = _sample(right)
    recurring = [text for text, count in counts.items() if count > 1]
    could_be = len(recurring) == 1 < len(counts) and _SENTINEL.fullmatch(recurring[0])
    if could_be and not (is_repeat(left) | is_among(left, recurring)).any():
        return recurring
    return _odd_one_out(counts) if _odd_one_out(counts + _sample(left)) else []


def from_row_numbers(rows: Rows, column: str, start: int, records: Sequence[Source], side: int) -> Keys:
    """The keys of the records in those rows: of the first source on the left, and the last on the right."""
    if len(records) > 2:
        raise InputError(
            f"{rows.file.name} holds row numbers, which cannot say which of the sources they count."
        )
    source, places = records[-side], rows.floats(column) - start
    wrong = ~((places >= 0) & (places < len(source.ids)) & (places % 1 == 0))
    remedy = rows.file.remedy("If these are the records' ids", ids_are="text")
    rows.refuse(column, wrong, f"is not the number of a row of {source.name}, counted from {start}.", remedy)
    return Keys(
        source.ids.take(places.astype(np.int64)), pa.chunked_array([pa.repeat(source.name, len(rows))])
    )
