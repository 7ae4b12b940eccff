"""The many ways to write match and non-match."""

import re
from collections.abc import Mapping
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label
from reviewapp.errors import InputError
from reviewapp.formats.adapters import ANY_PAIRS, Tool
from reviewapp.tables.arrays import distinct
from reviewapp.tables.table import plain
from reviewapp.tables.values import MISSING_WORDS, Rows

_SPELLINGS = {
    Label.MATCH: "1 true t yes y match m matched same duplicate link accept accepted ja oui si sí",
    Label.NON_MATCH: "0 false f no n nonmatch nomatch notmatch notamatch distinct different nonlink reject "
    "rejected nein nee non",
    Label.UNSURE: "? unsure u maybe unknown uncertain notsure skip",
}
WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?%?")


class Use(StrEnum):
    """What a file of pairs or clusters is read for. Each is also the name by which an option can mean it."""

    TRUTH = "truth"
    OUTPUT = "output"
    EITHER = "pairs"  # A new project takes both scores and labels.


def label_key(spelling: str) -> str:
    spelling = spelling.strip().lower()
    if NUMBER.fullmatch(spelling) and not spelling.endswith("%"):
        return f"{float(spelling.replace(',', '.')):.15g}"
    return "" if spelling in MISSING_WORDS else plain(spelling) or spelling


def _label(key: str, words: Mapping[str, Label], graded: bool) -> Label | None:
    if graded and NUMBER.fullmatch(key) and key[-1] != "%" and 0 <= float(key) <= 1:
        return Label.MATCH if float(key) >= 0.5 else Label.NON_MATCH
    return words.get(key) if key else Label.UNSEEN


def read_labels(rows: Rows, column: str, tool: Tool) -> NDArray[np.int8]:
    told = dict(zip(rows.file.listed("label_words"), _SPELLINGS, strict=False))
    words = {**WORDS, **tool.words, **{label_key(word): label for word, label in told.items()}}
    column_values, places = distinct(rows.text(column))
    spellings = column_values.to_pylist()
    labels = [told.get(one, _label(label_key(one or ""), words, tool.graded)) for one in spellings]
    if Label.NON_MATCH not in labels and not told:  # U, for unmatched, or none could be its word for one.
        labels = [
            None if one in ("U", "none") else label for one, label in zip(spellings, labels, strict=True)
        ]
    rows.refuse(
        column,
        np.array([label is None for label in labels], dtype=bool)[places],
        "is not a label such as 1 or 0, yes or no, or unsure.",
        rows.file.remedy("To say which words it uses", label_words="MATCH,NON-MATCH,UNSURE"),
        rows.file.remedy("If these are scores", score_column=column),
    )
    return np.array(labels, dtype=np.int8)[places]


def read_scores(rows: Rows, column: str) -> NDArray[np.float64]:
    """Numbers, or a matcher's verdicts in words as 1 and 0. Gaps are NaN."""
    try:
        return rows.floats(column)
    except InputError as not_numbers:
        try:
            labels = read_labels(rows, column, ANY_PAIRS)
        except InputError:
            remedy = rows.file.remedy("If it holds verdicts in words", label_words="MATCH,NON-MATCH")
            raise InputError(not_numbers.cause, remedy) from None
    return np.where(labels >= 0, labels, np.nan)
