"""The project's own tables of pairs: the truth set, the history, the decisions and the final links."""

from typing import Any

import numpy as np
import pyarrow as pa

from reviewapp.domain import DESIGN_COLUMNS, Split
from reviewapp.evaluation.training import TRAIN_SHARE
from reviewapp.exporting.result import final_links
from reviewapp.formats.tools import ExportedRecords, LabelledPairs, Numbers
from reviewapp.keys.presence import both
from reviewapp.keys.register import Register
from reviewapp.review.history import history_table
from reviewapp.review.snapshot import project_truth
from reviewapp.stats.calibration import export_columns
from reviewapp.stats.pairs import decode
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.records import erased, fields_table, present, register, sources, whole_register
from reviewapp.store.transaction import Transaction
from reviewapp.store.updates import present_pairs


def project_records(tx: Transaction, id_column: str = "id") -> ExportedRecords:
    """Hidden columns are never among the values: they often hold the answer."""
    fields = tx.settings.fields
    return ExportedRecords(register(tx), fields_table(tx, fields), id_column, fields)


def present_records(tx: Transaction, id_column: str) -> ExportedRecords:
    """Numbered afresh, in the order of their files."""
    from reviewapp.similarity.fields import unify

    fields, given = tx.settings.fields, sources(tx, with_gaps=False)
    return ExportedRecords(
        Register.of(given), unify([each.fields for each in given], fields), id_column, fields
    )


def labelled_positions(tx: Transaction, split: Split | None) -> Positions:
    """In the pool of `project_truth`."""
    truth = project_truth(tx)
    return np.flatnonzero((truth.labels >= 0) & (split is None or truth.train == (split is Split.TRAIN)))


def with_values(tx: Transaction, positions: Positions) -> Positions:
    """Those of the pairs whose records both have a value. A blank one would teach a matcher nonsense."""
    has_value = np.zeros(len(register(tx)), dtype=bool)
    for column in project_records(tx).values.columns:
        has_value |= np.asarray(column.is_valid())
    return positions[both(has_value, project_truth(tx).pool[positions])]


def labelled_pairs(tx: Transaction, positions: Positions) -> LabelledPairs:
    """The left record is of the earlier source, as matching tools expect."""
    truth = project_truth(tx)
    return LabelledPairs(*_by_source(tx, *decode(truth.pool[positions])), truth.labels[positions])


def truth_pairs(tx: Transaction, split: Split | None, *, values: bool = False) -> pa.Table:
    """The weights of either split stand for the whole pool."""
    positions, sample = labelled_positions(tx, split), project_truth(tx).sample
    pairs = labelled_pairs(tx, positions)
    if split:
        others = labelled_positions(tx, Split.TEST if split is Split.TRAIN else Split.TRAIN)
        sample = sample.without(
            np.isin(np.arange(len(sample.labels)), others), sample.inclusion * TRAIN_SHARE
        )
    # With no sample drawn there are no weights: a column of ones would pass for a design.
    design: dict[str, Any] = dict.fromkeys(
        ("weight", *DESIGN_COLUMNS), pa.nulls(len(positions), pa.float64())
    )
    if sample.sampled:
        design = export_columns(sample, positions)
    return _pair_table(
        tx, pairs.left, pairs.right, {"label": pairs.labels.astype(np.int64), **design}, values
    )


def history(tx: Transaction, *, values: bool) -> pa.Table:
    table = history_table(tx)
    table = table.filter(~erased(tx)[table["left"].to_numpy()] & ~erased(tx)[table["right"].to_numpy()])
    details = {name: table[name] for name in table.column_names if name not in ("left", "right")}
    left, right = table["left"].to_numpy(), table["right"].to_numpy()
    details["standing"] = np.asarray(table["standing"]) & present(tx)[left] & present(tx)[right]
    return _pair_table(tx, left, right, details, values)


def pool_pairs(tx: Transaction) -> pa.Table:
    return _pair_table(tx, *decode(pool_codes(tx)[present_pairs(tx)]), {}, values=False)


def links(tx: Transaction, *, values: bool) -> pa.Table:
    left, right, deciders = final_links(tx)
    return _pair_table(tx, left, right, {"decided_by": deciders}, values)


def decisions(tx: Transaction) -> pa.Table:
    pairs = labelled_pairs(tx, labelled_positions(tx, None))
    return _pair_table(tx, pairs.left, pairs.right, {"label": pairs.labels.astype(np.int64)}, values=False)


def _by_source(tx: Transaction, one: Numbers, other: Numbers) -> tuple[Numbers, Numbers]:
    """After an update, the lower number can be of the later source."""
    in_order = register(tx).source[one] <= register(tx).source[other]
    return np.where(in_order, one, other), np.where(in_order, other, one)


def _pair_table(
    tx: Transaction, left: Numbers, right: Numbers, more: dict[str, Any], values: bool
) -> pa.Table:
    left, right = _by_source(tx, left, right)
    keys = (*whole_register(tx).keys(left), *whole_register(tx).keys(right))
    columns = dict(zip(("source_l", "id_l", "source_r", "id_r"), keys, strict=True)) | more
    if values:
        one, other = (project_records(tx).fields(side, beside=("source", "id")) for side in (left, right))
        for name in one:
            columns[f"{name}_l"], columns[f"{name}_r"] = one[name], other[name]
    return pa.table(columns)
