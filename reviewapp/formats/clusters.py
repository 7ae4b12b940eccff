"""Files with one row a record and a column that groups them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.formats.labels import read_labels
from reviewapp.formats.layout import Layout
from reviewapp.keys.coder import Coder
from reviewapp.keys.inputs import Clusters, Keys, Pairs
from reviewapp.tables.values import MISSING_WORDS, Rows

MAX_GROUP_PAIRS = 10_000_000
# As R, pandas, databases and spreadsheets spell them. "Nan" could be a real cluster's name.
_GAPS = ("NaN", "None", *MISSING_WORDS, *(word.upper() for word in MISSING_WORDS))


def read_clusters(name: str, batches: Iterable[Rows], layout: Layout, notes: list[str]) -> Clusters:
    """Of each batch only the ids are kept as text, since a matcher's clusters can list many millions."""
    roles, coder, total, kept = layout.roles, Coder(), 0, 0
    columns: dict[str, list[pa.Array]] = {"id": [], "source": [], "rule": []}
    for batch in batches:
        keep = _members(batch, layout)
        rows = batch.where(keep)
        numbers = None if "id" in roles else pa.array(total + np.flatnonzero(keep)).cast(pa.string())
        columns["id"] += rows.keys(roles["id"]).chunks if numbers is None else [numbers]
        if "source" in roles:
            columns["source"] += rows.keys(roles["source"]).dictionary_encode().chunks
        if "rule" in roles:
            columns["rule"] += rows.text(roles["rule"]).chunks
        coder.add(rows.text(roles["cluster"]))
        total, kept = total + len(batch), kept + len(rows)
    if kept < total:
        unknown = f"whose cluster is {layout.preset.unknown_cluster!r}, which means unknown"
        reason = "that describe related entities" if "related" in roles else unknown
        notes.append(f"{name}: left out {total - kept:,} rows {reason}.")
    ids, sources, rules = (pa.chunked_array(chunks) if chunks else None for chunks in columns.values())
    keys = Keys(pa.chunked_array([], pa.string()) if ids is None else ids, sources)
    codes = _codes(name, coder, notes)
    return Clusters(name, keys, codes, rules, tuple(notes))


def _members(rows: Rows, layout: Layout) -> NDArray[np.bool_]:
    """The rows that put a record in a cluster."""
    keep = np.ones(len(rows), dtype=np.bool_)
    if "related" in layout.roles:
        keep = np.nan_to_num(rows.floats(layout.roles["related"])) == 0
    elif unknown := layout.preset.unknown_cluster:
        keep = ~np.asarray(pc.is_in(rows.text(layout.roles["cluster"]), pa.array([unknown], pa.string())))
    return keep


def _codes(name: str, coder: Coder, notes: list[str]) -> NDArray[np.int64]:
    names, columns = coder.finish()
    codes = np.concatenate([np.zeros(0, dtype=np.int64), *columns])
    names = pa.chunked_array(list(filter(len, names.chunks)) or [pa.array([""], pa.string())])
    trimmed = pc.utf8_trim_whitespace(names)
    is_blank = (np.asarray(pc.is_in(trimmed, pa.array(_GAPS, pa.string()))) | np.asarray(names.is_null()))[
        codes
    ]
    minus_ones = np.count_nonzero(np.asarray(pc.is_in(trimmed, pa.array(["-1"], pa.string())))[codes])
    codes[is_blank] = len(names) + np.arange(np.count_nonzero(is_blank))
    if is_blank.any():
        notes.append(f"{name}: {np.count_nonzero(is_blank):,} records have no cluster, so each stands alone.")
    if minus_ones > 1:
        notes.append(f"{name}: -1 was read as one cluster. If it means unmatched, leave those cells blank.")
    return codes


def read_labelled_groups(rows: Rows, layout: Layout, notes: list[str]) -> Pairs:
    groups = read_clusters(rows.name, [rows], layout, notes)
    keys, codes = groups.keys, groups.codes
    column = layout.roles["label"]
    labels = read_labels(rows, column, layout.preset)
    one, other = _rows_paired(rows.name, codes)
    if (differ := labels[one] != labels[other]).any():
        raise rows.fault(
            column, other[differ.argmax()], "differs from the rest of its group. Give a group one label."
        )
    return Pairs(rows.name, _take(keys, one), _take(keys, other), labels=labels[one], notes=tuple(notes))


def _rows_paired(name: str, codes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every two rows that share a code."""
    order = np.argsort(codes, kind="stable")
    places = np.arange(len(codes))
    later = np.searchsorted(codes[order], codes[order], side="right") - places - 1
    if later.sum() > MAX_GROUP_PAIRS:
        raise InputError(
            f"{name}: its groups hold more than {MAX_GROUP_PAIRS:,} pairs. Check the cluster column."
        )
    one = np.repeat(places, later)
    other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)
    return order[one], order[other]


def _take(keys: Keys, rows: NDArray[np.int64]) -> Keys:
    places = pa.array(rows)
    return Keys(keys.ids.take(places), None if keys.sources is None else keys.sources.take(places))
