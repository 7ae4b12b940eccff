"""The ids in a file of pairs or clusters: marks for none, and row numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.keys.inputs import Keys, Source
from reviewapp.tables.values import MISSING_WORDS, Rows, is_among, matches

# As R, pandas, SAS, databases and spreadsheets spell them. "Nan" could be a real name.
_NONE = {"NaN", "None", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)}
_PERHAPS_NONE = (
    r"(?i)^(-(1|9+)(\.0)?|-+|\?|nil|noise|missing|unknown|unique|singleton|un(matched|linked)|no.?match)$"
)
_LONGEST_MARK = 9


def is_none(rows: Rows, column: str, records: Sequence[Source] = (), *, least: int = 1) -> NDArray[np.bool_]:
    """The cells that are blank or hold a mark for none. A doubtful mark in `least` rows is asked about."""
    texts = rows.text(column)
    none = np.asarray(texts.is_null())
    if "missing" in rows.file.told or (pc.min(pc.binary_length(texts)).as_py() or 0) > _LONGEST_MARK:
        return none
    short = pc.unique(texts.filter(pc.less_equal(pc.binary_length(texts), _LONGEST_MARK)))
    trimmed = pc.utf8_trim_whitespace(short)
    marks = short.filter(is_among(trimmed, _NONE) | matches(trimmed, _PERHAPS_NONE)).to_pylist()
    marks = [mark for mark in marks if not any(is_among(source.ids, [mark]).any() for source in records)]
    for mark in (mark for mark in marks if mark.strip() not in _NONE):
        if np.count_nonzero(held := is_among(texts, [mark])) >= least:
            remedies = (
                rows.file.remedy("If it does", missing=",".join(marks)),
                rows.file.remedy("If not", missing=","),
            )
            rows.refuse(column, held, "could mean that there is none.", *remedies)
    return none | is_among(texts, marks) if marks else none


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
