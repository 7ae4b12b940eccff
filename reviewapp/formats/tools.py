"""Labelled pairs and records, laid out as other tools read them. Ids and values stay verbatim."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.domain import Field
from reviewapp.formats.columns import IDS
from reviewapp.keys.register import Register
from reviewapp.tables.table import plain
from reviewapp.tables.writing import dump_lines

Numbers = NDArray[np.int64]
SOURCE_COLUMN = "source_dataset"


@dataclass(frozen=True)
class ExportedRecords:
    """A project's keys and field values, by record number."""

    register: Register
    values: pa.Table
    id_column: str = "id"
    layout: Sequence[Field] = ()  # What each source calls the fields.

    def keys(self, numbers: Numbers, *, with_source: bool = True) -> dict[str, pa.ChunkedArray]:
        sources, ids = self.register.keys(numbers)
        is_needed = with_source and len(self.register.names) > 1
        return {SOURCE_COLUMN: sources, self.id_column: ids} if is_needed else {self.id_column: ids}

    def fields(self, numbers: Numbers, *, beside: Iterable[str] = ()) -> dict[str, pa.ChunkedArray]:
        """A field is renamed if it could be taken for one of the columns that it will stand `beside`."""
        taken = set(map(plain, beside))
        if "id" in taken:  # A reader would prefer these to it.
            taken.update(IDS.partition(" id ")[0].split())
        return {
            f"{name} (field)" if plain(name) in taken else name: self.values[name].take(numbers)
            for name in self.values.column_names
        }

    def whole(self, numbers: Numbers, *, with_source: bool = True) -> dict[str, pa.ChunkedArray]:
        keys = self.keys(numbers, with_source=with_source)
        return keys | self.fields(numbers, beside=[*keys, SOURCE_COLUMN])


@dataclass(frozen=True)
class LabelledPairs:
    """Matches (1) and non-matches (0). The left record is from the earlier source."""

    left: Numbers
    right: Numbers
    labels: NDArray[np.int8]


def splink_labels(pairs: LabelledPairs, records: ExportedRecords) -> pa.Table:
    keys = _named("{}_l", records.keys(pairs.left)) | _named("{}_r", records.keys(pairs.right))
    return pa.table({**keys, "clerical_match_score": pairs.labels.astype(np.float64)})


def zingg_samples(pairs: LabelledPairs, records: ExportedRecords) -> pa.Table:
    # Zingg merges groups of one name, so each export's names must be its own.
    export = secrets.token_hex(4)
    groups = pa.array([f"reviewapp-{export}-{row // 2}" for row in range(2 * len(pairs.labels))], pa.string())
    members = records.whole(np.column_stack([pairs.left, pairs.right]).ravel())
    for name in members.keys() - {records.id_column, SOURCE_COLUMN}:  # Spark ends a row at any line break.
        if members[name].type == pa.string():
            members[name] = pc.replace_substring_regex(members[name], r"[\r\n]+", " ")
    return pa.table({"z_cluster": groups, "z_isMatch": pairs.labels.repeat(2), **members})


def magellan_pairs(pairs: LabelledPairs, records: ExportedRecords) -> pa.Table:
    source = records.register.source
    is_a_by_b = len(records.register.names) == 2 and (source[pairs.left] != source[pairs.right]).all()
    left, right = (
        _named(pattern, records.whole(numbers, with_source=not is_a_by_b))
        for pattern, numbers in (("ltable_{}", pairs.left), ("rtable_{}", pairs.right))
    )
    ids = [f"ltable_{records.id_column}", f"rtable_{records.id_column}"]
    table = pa.table({"_id": np.arange(len(pairs.labels)), **left, **right, "label": pairs.labels})
    return table.select(list(dict.fromkeys(["_id", *ids, *table.column_names])))


def dump_dedupe_training(pairs: LabelledPairs, records: ExportedRecords, file: BinaryIO) -> None:
    def wrapped(value: Any) -> Any:
        return {"__class__": "tuple", "__value__": value} if isinstance(value, list) else value

    lists: dict[str, list[Any]] = {"distinct": [], "match": []}
    for label, *both in _rows(pairs, records.whole(pairs.left), records.whole(pairs.right)):
        pair = [{field: wrapped(value) for field, value in record.items()} for record in both]
        lists["match" if label else "distinct"].append(wrapped(pair))
    file.write(json.dumps(lists).encode())


def dump_bpid(pairs: LabelledPairs, records: ExportedRecords, file: BinaryIO) -> None:
    """With no ids, records are found again by their contents, so each keeps its source's column names."""

    def profile(number: int, values: dict[str, Any]) -> dict[str, Any]:
        source = records.register.source[number]
        return {column: values[field.name] for field in records.layout if (column := field.columns[source])}

    left, right = (
        {
            name: values.fill_null([] if pa.types.is_list(values.type) else "")
            for name, values in records.fields(numbers).items()
        }
        for numbers in (pairs.left, pairs.right)
    )
    lines = (
        {"profile1": profile(first, one), "profile2": profile(second, other), "match": str(bool(label))}
        for first, second, (label, one, other) in zip(
            pairs.left, pairs.right, _rows(pairs, left, right), strict=True
        )
    )
    dump_lines(lines, file)


def senzing_key(numbers: Numbers, clusters: NDArray[np.integer], register: Register) -> pa.Table:
    order = np.argsort(clusters, kind="stable")
    sources, ids = register.keys(numbers[order])
    from_one = np.unique(clusters[order], return_inverse=True)[1] + 1
    return pa.table({"CLUSTER_ID": from_one, "DATA_SOURCE": sources, "RECORD_ID": ids})


def flat_records(records: ExportedRecords) -> pa.Table:
    """A field that holds lists is spread over numbered columns: email_1, email_2..."""
    columns = records.whole(np.arange(len(records.register)))
    flat = {}
    for name, values in columns.items():
        if not pa.types.is_list(values.type):
            flat[name] = values
            continue
        for place in range(pc.max(pc.list_value_length(values)).as_py() or 1):
            numbered = f"{name}_{place + 1}"
            item = pc.binary_join(pc.list_slice(values, place, place + 1), "")
            flat[f"{numbered} (item)" if numbered in columns else numbered] = pc.if_else(
                pc.equal(item, ""), None, item
            )
    return pa.table(flat)


def _named(pattern: str, columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    return {pattern.format(name): values for name, values in columns.items()}


def _rows(
    pairs: LabelledPairs, left: dict[str, pa.ChunkedArray], right: dict[str, pa.ChunkedArray]
) -> Iterator[tuple[int, dict[str, Any], dict[str, Any]]]:
    return zip(pairs.labels.tolist(), pa.table(left).to_pylist(), pa.table(right).to_pylist(), strict=True)
