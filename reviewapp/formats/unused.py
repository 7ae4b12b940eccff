"""Questions about the columns that have no role, where giving them one would change the result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from reviewapp.formats.adapters import ANY_CLUSTERS
from reviewapp.formats.columns import COUNTING_MARKS, GOLD, NAMES, Columns, looks_like_id
from reviewapp.formats.labels import NUMBER, WORDS, Use, label_key, read_scores
from reviewapp.formats.layout import Layout
from reviewapp.tables.table import plain
from reviewapp.tables.writing import as_text

_ANSWERS = f"{NAMES['label']} {NAMES['score']} {NAMES['reviewer']} verdict judgement correct ok confirmed"
_ANSWER_NAME = re.compile(f"([lrab]|left|right)?({_ANSWERS.replace(' ', '|')})([lrabxy12]|left|right)?")
_SECOND_OPINION = re.compile("final|adjudicat|overrid|corrected|revised|verdict|label")
_CLUSTER_NAME = re.compile(r"(.*cluster|(.*(?<!id))?entity|component)(id|no|label)?|trueid")
_FEW = 5  # Distinct values, at most, of a column of verdicts in unknown words.


class _Spare(NamedTuple):
    name: str
    is_field: bool  # Of the records, by its name and marks.
    has_verdicts: bool
    has_few_values: bool
    has_numbers: bool


def check_unused(layout: Layout, use: Use) -> None:
    columns, roles, label = layout.columns, layout.roles, layout.roles.get("label")
    lacks_score = use is not Use.TRUTH and "score" not in roles and not columns.is_barred("score")
    doubts_labels = use is not Use.OUTPUT and not (columns.is_barred("label") or columns.told("label"))
    doubts_labels &= not (label and "label" in layout.tool.roles)
    if "cluster" in roles:
        _check_other_clusters(layout, use)
        return _check_clusters(layout) if use is Use.TRUTH and doubts_labels else None
    if label and (use is not Use.OUTPUT or lacks_score):
        _check_beside_labels(layout, is_prediction=use is Use.OUTPUT)
    if use is not Use.TRUTH and "score" in roles and not (columns.told("score") or columns.told("distance")):
        _check_confidence(layout)
    all_match = not label and not columns.is_barred("label") and (use is Use.TRUTH or lacks_score)

    def is_suspect(spare: _Spare) -> bool:
        if all_match:
            return not spare.is_field or spare.has_verdicts or spare.has_few_values
        if label and lacks_score and (spare.has_verdicts or spare.has_numbers):
            return True
        could_overrule = not label or bool(_SECOND_OPINION.search(plain(spare.name)))
        return doubts_labels and (spare.has_verdicts or (spare.has_few_values and could_overrule))

    matters = all_match or doubts_labels or (label and lacks_score)
    suspects = (
        [spare.name for spare in _spares(layout, all_match) if is_suspect(spare)][:3] if matters else []
    )
    if suspects:
        remedy = columns.file.remedy
        open_roles = ["label"] * (use is not Use.OUTPUT) + ["score"] * lacks_score
        remedies = [
            remedy(f"If {name!r} holds the {role}s", **{f"{role}_column": name})
            for role in open_roles
            for name in suspects
        ]
        remedies += [remedy("If lower is better there", distance_column=suspects[0])] * lacks_score
        neither = {f"{role}_column": roles.get(role, "-") for role in open_roles}
        remedies.append(remedy("If every row is a match" if all_match else "To read it without", **neither))
        raise columns.ask(f": {' and '.join(map(repr, suspects))} could hold scores or labels.", remedies)
    return None


def _check_other_clusters(layout: Layout, use: Use) -> None:
    """Matchers keep their input's columns, so the true and the predicted clusters often stand together."""
    columns, own = layout.columns, layout.roles["cluster"]
    rivals = [name for name in layout.unused if _CLUSTER_NAME.fullmatch(plain(name))]
    if use is not Use.TRUTH:
        is_settled = layout.tool is not ANY_CLUSTERS and plain(own) != "trueid"
        rivals = [name for name in rivals if not is_settled and not re.match("true|gold", plain(name))]
    if rivals and not columns.told("cluster"):
        raise columns.which("cluster", [own, *rivals])


def _check_clusters(layout: Layout) -> None:
    columns = layout.columns
    for spare in _contents(layout, [name for name in layout.unused if _ANSWER_NAME.fullmatch(plain(name))]):
        if spare.has_verdicts:
            problem = f": {spare.name!r} could say that some clusters are wrong. If so, remove those rows."
            raise columns.ask(problem, [columns.file.remedy("If every cluster is true", label_column="-")])


def _check_beside_labels(layout: Layout, *, is_prediction: bool) -> None:
    columns, label, remedy = layout.columns, layout.roles["label"], layout.columns.file.remedy
    if is_prediction and plain(label) in GOLD.split():
        remedies = [remedy("To name them", score_column="COLUMN"), remedy("If all match", label_column="-")]
        raise columns.ask(f": {label!r} is the truth, and no column shows the matcher's answers.", remedies)
    for name in columns.named("weight weights"):
        if name in layout.unused and not columns.is_barred("weight"):
            remedies = [
                remedy("If they are sampling weights", weight_column=name),
                remedy("If they are match weights", score_column=name),
                remedy("To ignore it", weight_column="-"),
            ]
            raise columns.ask(f": {name!r} could hold two kinds of weight.", remedies)


def _check_confidence(layout: Layout) -> None:
    """A model that is 98% sure of a non-match gives a match 2%."""
    columns, score = layout.columns, layout.roles["score"]
    verdicts = [name for name in columns.usual("prediction") if name != score]
    if plain(score) in ("confidence", "confidencescore"):
        verdicts += columns.usual("label") + layout.unused
    for verdict in [spare.name for spare in _contents(layout, verdicts) if spare.has_verdicts][:1]:
        rows = columns.table.read([verdict, score])
        rejected = rows.floats(score)[read_scores(rows, verdict) == 0]
        if len(rejected) and np.all(rejected >= 0.5):
            remedies = [
                columns.file.remedy("If it does", score_column=verdict),
                columns.file.remedy("If it is the chance of a match", score_column=score),
            ]
            raise columns.ask(f": {score!r} could say how sure a matcher is of its {verdict!r}.", remedies)


def _spares(layout: Layout, all_match: bool) -> Iterator[_Spare]:
    """The records' own fields are looked at only where nothing else could keep a row from being a match."""
    columns = layout.columns
    twins = {name: field.marks for twin, field in Columns(columns.table).twins.items() for name in twin}
    paired = {*twins, *layout.sides[0].values(), *layout.sides[1].values()}
    fields = {name for name in paired if not _ANSWER_NAME.fullmatch(plain(name))}
    barred = [name for role in ("score", "label") if columns.is_barred(role) for name in columns.usual(role)]
    barred += columns.named(f"weight weights {NAMES['weight']}") if columns.is_barred("weight") else []
    # Only an unnamed column that leads the file is a saved index.
    unnamed = [name for at, name in enumerate(columns.indexes) if name != columns.table.columns[at]]
    rules = [layout.roles["rule"]] if all_match and plain(layout.roles.get("rule", "")) == "rule" else []
    names = [*layout.unused, *(name for name in unnamed if name not in layout.roles.values()), *rules]
    names = [name for name in names if name not in barred and (all_match or name not in fields)]
    for spare in _contents(layout, names):
        is_field = spare.name in fields
        # Two reviewers are told apart by numbers or letters, but not as left and right.
        has_few = spare.has_few_values and (not is_field or twins.get(spare.name) in COUNTING_MARKS)
        yield spare._replace(is_field=is_field, has_few_values=has_few)


def _contents(layout: Layout, names: list[str]) -> Iterator[_Spare]:
    """Of the columns that are neither empty nor a number for each row."""
    rows = layout.columns.table.read(names) if names else None
    for name, cells in ((name, as_text(rows.field(name)).drop_null()) for name in names if rows):
        values = pc.unique(cells)
        keys = {label_key(value) for value in values[:1000].to_pylist()} - {""}
        is_counter = len(values) == len(cells) and (looks_like_id(name) or name in layout.columns.indexes)
        if keys and not is_counter:
            has_few = 1 < len(keys) <= _FEW and len(keys) < len(cells)
            yield _Spare(name, False, keys <= WORDS.keys(), has_few, all(map(NUMBER.fullmatch, keys)))
