"""The many ways to write match and non-match."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label
from reviewapp.errors import InputError
from reviewapp.formats.presets import Preset, Shape
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.tables.arrays import distinct
from reviewapp.tables.parts import plain
from reviewapp.tables.values import MISSING_WORDS, Rows

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "match", "m", "matched", "same", "duplicate"], Label.MATCH),
    **dict.fromkeys(
        ["false", "f", "no", "n", "nonmatch", "nomatch", "notmatch", "notamatch", "distinct", "different"],
        Label.NON_MATCH,
    ),
    **dict.fromkeys(["unsure", "u", "maybe", "unknown", "uncertain", "notsure", "skip"], Label.UNSURE),
}
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?%?")
_NUMBERS: dict[float, Label] = {1: Label.MATCH, 0: Label.NON_MATCH}
_ZINGG_NUMBERS = {**_NUMBERS, 2: Label.UNSURE, -1: Label.UNSEEN}


def read_labels(rows: Rows, column: str, preset: Preset) -> NDArray[np.int8]:
    spellings, places = distinct(rows.text(column))
    labels = []
    for place, spelling in enumerate(spellings.to_pylist()):
        label = _label((spelling or "").strip().lower(), preset)
        if label is None:
            raise rows.fault(
                column,
                (places == place).argmax(),
                "is not a label. Write 1 or 0, yes or no, or unsure. If these are scores, name the column "
                "with --score-column.",
            )
        labels.append(label)
    return np.array(labels, dtype=np.int8)[places]


def looks_like_verdicts(rows: Rows, column: str) -> bool:
    """Whether a column could be scores or labels: it is filled with numbers, or with the words for labels."""
    cells = rows.field(column).drop_null().slice(0, 1000).to_pylist()
    spellings = {str(cell).strip().lower() for cell in cells} - {*MISSING_WORDS, "?"}
    return bool(spellings) and all(plain(one) in _WORDS or _NUMBER.fullmatch(one) for one in spellings)


def read_scores(rows: Rows, column: str, preset: Preset) -> NDArray[np.float64]:
    """Numbers, or a matcher's verdicts in words as 1 and 0. Gaps are NaN."""
    try:
        return rows.floats(column)
    except InputError as not_numbers:
        try:
            labels = read_labels(rows, column, replace(preset, graded=False))
        except InputError:
            raise not_numbers from None
    return np.where(labels >= 0, labels, np.nan)


def as_truth(links: Pairs | Clusters) -> Pairs | Clusters:
    """Scored pairs are no list of matches. Scores that are all 0 or 1 are labels; others are refused."""
    if isinstance(links, Clusters) or links.labels is not None or links.scores is None:
        return links
    if not np.isin(links.scores, (0, 1)).all():
        raise InputError(
            f"{links.origin} has scores and no labels, so it looks like a matcher's output, not the truth. "
            "Score it, or use add-matcher. If it has labels, name them with --label-column; if every row is "
            "a match, give --score-column - (which ignores the scores of the command's other files too)."
        )
    note = f"{links.origin}: its scores are all 0 or 1, so they are read as labels."
    return replace(links, scores=None, labels=links.scores.astype(np.int8), notes=(*links.notes, note))


def _label(spelling: str, preset: Preset) -> Label | None:
    if spelling in MISSING_WORDS:
        return Label.UNSEEN
    try:
        number = float(spelling.replace(",", "."))
    except ValueError:
        return Label.UNSURE if spelling == "?" else _WORDS.get(plain(spelling))
    if preset.graded and 0 <= number <= 1:
        return Label.MATCH if number >= 0.5 else Label.NON_MATCH
    return (_ZINGG_NUMBERS if preset.shape is Shape.GROUPS else _NUMBERS).get(number)
