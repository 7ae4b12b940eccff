"""The many ways to write match and non-match, and the columns that might hold them."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.domain import Label
from reviewapp.errors import InputError
from reviewapp.formats.adapters import ANY_PAIRS, Tool
from reviewapp.formats.columns import COUNTING_MARKS, GOLD, NAMES, Columns, looks_like_id
from reviewapp.formats.layout import Layout
from reviewapp.tables.arrays import distinct
from reviewapp.tables.table import plain
from reviewapp.tables.values import MISSING_WORDS, Rows
from reviewapp.tables.writing import as_text

_SPELLINGS = {
    Label.MATCH: "1 true t yes y match m matched same duplicate",
    Label.NON_MATCH: "0 false f no n nonmatch nomatch notmatch notamatch distinct different",
    Label.UNSURE: "? unsure u maybe unknown uncertain notsure skip",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?%?")
_ANSWER_WORDS = f"{NAMES['label']} {NAMES['score']} {NAMES['reviewer']} verdict judgement".replace(" ", "|")
_ANSWER_TWIN = re.compile(f"([lrab]|left|right)?({_ANSWER_WORDS})([lrabxy12]|left|right)?")
_FEW = 5  # Distinct values, at most, of a column of verdicts in unknown words.


class Use(StrEnum):
    """What a file of pairs or clusters is read for. Each is also the name by which an option can mean it."""

    TRUTH = "truth"
    OUTPUT = "output"
    EITHER = "pairs"  # A new project takes both scores and labels.


def _key(spelling: str) -> str:
    spelling = spelling.strip().lower()
    if _NUMBER.fullmatch(spelling) and not spelling.endswith("%"):
        return f"{float(spelling.replace(',', '.')):.15g}"
    return "" if spelling in MISSING_WORDS else plain(spelling) or spelling


def _label(key: str, words: Mapping[str, Label], graded: bool) -> Label | None:
    if graded and _NUMBER.fullmatch(key) and key[-1] != "%" and 0 <= float(key) <= 1:
        return Label.MATCH if float(key) >= 0.5 else Label.NON_MATCH
    return words.get(key) if key else Label.UNSEEN


def read_labels(rows: Rows, column: str, tool: Tool) -> NDArray[np.int8]:
    told = dict(zip(map(_key, rows.file.listed("label_words")), _SPELLINGS, strict=False))
    spellings, places = distinct(rows.text(column))
    words = {**_WORDS, **tool.words, **told}
    labels = [_label(_key(one or ""), words, tool.graded) for one in spellings.to_pylist()]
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
            raise not_numbers from None
    return np.where(labels >= 0, labels, np.nan)


def check_unused(layout: Layout, use: Use) -> None:
    """Asks about a column that has no role, if giving it one would change the result."""
    columns, roles, remedy = layout.columns, layout.roles, layout.columns.file.remedy
    label, lacks_score = (
        roles.get("label"),
        use is not Use.TRUTH and "score" not in roles and not columns.is_barred("score"),
    )
    is_settled = (
        use is Use.OUTPUT
        or columns.is_barred("label")
        or columns.told("label")
        or "label" in layout.tool.roles
    )
    if use is Use.OUTPUT and lacks_score and plain(label or "") in GOLD.split():
        remedies = [
            remedy("To name them", score_column="COLUMN"),
            remedy("If every row is a match", label_column="-"),
        ]
        raise columns.ask(f": {label!r} is the truth, and no column shows the matcher's answers.", remedies)
    weight = columns.first("weight weights")
    if (
        label
        and weight in layout.unused
        and not columns.is_barred("weight")
        and (use is not Use.OUTPUT or lacks_score)
    ):
        choices = {
            "If they are sampling weights": "weight_column",
            "If they are match weights": "score_column",
        }
        remedies = [remedy(purpose, **{option: str(weight)}) for purpose, option in choices.items()]
        raise columns.ask(
            f": {weight!r} could hold two kinds of weight.",
            [*remedies, remedy("To ignore it", weight_column="-")],
        )
    # With nothing else to go by, every row would be a match.
    all_match = not label and not columns.is_barred("label") and (use is Use.TRUTH or lacks_score)
    suspects = []
    for name, holds in _contents(layout) if all_match or (label and lacks_score) or not is_settled else ():
        as_labels = not is_settled and ("verdicts" in holds or (not label and "few" in holds))
        as_scores = label and lacks_score and "field" not in holds and holds & {"verdicts", "numbers"}
        if as_labels or as_scores or (all_match and holds - {"numbers"} != {"field"}):
            suspects.append(name)
    options = ["label"] * (use is not Use.OUTPUT) + ["score"] * (
        use is not Use.TRUTH and "score" not in roles
    )
    if suspects := suspects[:3]:
        remedies = [
            remedy(f"If {name!r} holds the {role}s", **{f"{role}_column": name})
            for role in options
            for name in suspects
        ]
        remedies += [remedy("If lower is better there", distance_column=suspects[0])] * ("score" in options)
        neither = {f"{role}_column": roles.get(role, "-") for role in options}
        remedies.append(remedy("If every row is a match" if all_match else "To read it without", **neither))
        raise columns.ask(f": {' and '.join(map(repr, suspects))} could hold scores or labels.", remedies)


def _contents(layout: Layout) -> Iterator[tuple[str, set[str]]]:
    """What each unused column holds, if anything. The two records' own fields are passed over."""
    columns = layout.columns
    twins = {name: field.marks for twin, field in Columns(columns.table).twins.items() for name in twin}
    fields = {*twins, *layout.sides[0].values(), *layout.sides[1].values()}
    barred = [
        name
        for role in ("score", "label", "weight")
        if columns.is_barred(role)
        for name in columns.usual(role)
    ]
    barred += columns.named("weight weights") if columns.is_barred("weight") else []
    is_bare = not layout.roles.keys() & {"label", "score"}
    doubted = {
        name
        for name in fields
        if _ANSWER_TWIN.fullmatch(plain(name)) or (is_bare and twins.get(name) in COUNTING_MARKS)
    }
    spare = [name for name in layout.unused if name not in (*barred, *(fields - doubted))]
    if not spare:
        return
    rows = columns.table.read(spare)
    for name in spare:
        cells = as_text(rows.field(name)).drop_null()
        values = pc.unique(cells)
        keys = {_key(value) for value in values[:1000].to_pylist()} - {""}
        holds = {
            "verdicts": keys <= _WORDS.keys(),
            "few": 1 < len(keys) <= _FEW and len(keys) < len(cells),
            "numbers": all(map(_NUMBER.fullmatch, keys)),
            "field": name in fields and not _ANSWER_TWIN.fullmatch(plain(name)),
        }
        if keys and not (looks_like_id(name) and len(values) == len(cells)):
            yield name, {kind for kind, is_so in holds.items() if is_so}
