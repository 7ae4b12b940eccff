"""The project's own tables of pairs: the truth set, the history and the final links."""

from typing import Any

import numpy as np
import pyarrow as pa

from reviewapp.domain import DESIGN_COLUMNS, Split
from reviewapp.evaluation.training import TRAIN_SHARE
from reviewapp.exporting.result import final_links
from reviewapp.formats.tools import ExportedRecords, LabelledPairs, Numbers
from reviewapp.review.history import history_table
from reviewapp.review.labels import pool_labels
from reviewapp.review.snapshot import labelled_sample
from reviewapp.stats.calibration import export_columns
from reviewapp.stats.pairs import decode
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.records import fields_table, register
from reviewapp.store.transaction import Transaction


def project_records(tx: Transaction, id_column: str = "id") -> ExportedRecords:
    """Hidden columns are never among the values: they often hold the answer."""
    fields = tx.settings.fields
    return ExportedRecords(register(tx), fields_table(tx, fields), id_column, fields)


def labelled_positions(tx: Transaction, split: Split | None) -> Positions:
    state = pool_labels(tx)
    return np.flatnonzero((state.labels >= 0) & (split is None or state.train == (split is Split.TRAIN)))


def labelled_pairs(tx: Transaction, positions: Positions) -> LabelledPairs:
    return LabelledPairs(*decode(pool_codes(tx)[positions]), pool_labels(tx).labels[positions])


def truth_pairs(tx: Transaction, split: Split | None, *, values: bool = False) -> pa.Table:
    """The weights of either split stand for the whole pool."""
    positions, sample = labelled_positions(tx, split), labelled_sample(tx)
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
    details = {name: table[name] for name in table.column_names if name not in ("left", "right")}
    return _pair_table(tx, table["left"].to_numpy(), table["right"].to_numpy(), details, values)


def links(tx: Transaction, *, values: bool) -> pa.Table:
    left, right, deciders = final_links(tx)
    return _pair_table(tx, left, right, {"decided_by": deciders}, values)


def _pair_table(
    tx: Transaction, left: Numbers, right: Numbers, more: dict[str, Any], values: bool
) -> pa.Table:
    keys = (*register(tx).keys(left), *register(tx).keys(right))
    columns = dict(zip(("source_l", "id_l", "source_r", "id_r"), keys, strict=True)) | more
    if values:
        one, other = (project_records(tx).fields(side, beside=("source", "id")) for side in (left, right))
        for name in one:
            columns[f"{name}_l"], columns[f"{name}_r"] = one[name], other[name]
    return pa.table(columns)
