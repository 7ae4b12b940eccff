"""Finding records by what they hold, for formats that carry no ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import RecordKey
from reviewapp.errors import InputError
from reviewapp.keys.inputs import Keys, Pairs, Source
from reviewapp.tables.parts import plain
from reviewapp.tables.writing import as_text


def identify(pairs: Pairs, sides: Sequence[pa.Table], records: Sequence[Source]) -> Pairs:
    """Put the keys of known records in place of made-up ones. `sides` holds the left and right contents."""
    found = [
        _find(
            pairs.origin,
            fields,
            keys.ids.to_pylist(),
            records,
            records[side].name if len(records) == 2 else None,
        )
        for side, (fields, keys) in enumerate(zip(sides, (pairs.left, pairs.right), strict=True))
    ]
    rows = [row for row, hits in enumerate(zip(*found, strict=True)) if len(hits[0]) == len(hits[1]) == 1]
    notes = [f"{pairs.origin} has no ids, so its records were found by their contents."]
    if left_out := len(found[0]) - len(rows):
        notes.append(
            f"{pairs.origin}: left out {left_out:,} of {len(found[0]):,} pairs, whose contents fit more than "
            "one record. To keep them, write each record's id among its fields."
        )
    left, right = (
        Keys(
            pa.chunked_array([[hits[row][0].id for row in rows]], pa.string()),
            pa.chunked_array([[hits[row][0].source for row in rows]], pa.string()),
        )
        for hits in found
    )
    return replace(
        pairs,
        left=left,
        right=right,
        scores=None if pairs.scores is None else pairs.scores[rows],
        labels=None if pairs.labels is None else pairs.labels[rows],
        weights=None if pairs.weights is None else pairs.weights[rows],
        rules=None,
        across=False,
        made_up_from=None,
        notes=(*pairs.notes, *notes),
    )


def _find(
    origin: str, fields: pa.Table, made_up: list[str], records: Sequence[Source], usual_source: str | None
) -> list[list[RecordKey]]:
    """The records that each row could be."""
    hits: list[list[RecordKey]] = [[] for _ in made_up]
    known = {plain(column) for source in records for column in source.fields.column_names}
    for source in records:
        theirs = {plain(column): column for column in source.fields.column_names}
        shared = [column for column in fields.column_names if plain(column) in theirs]
        if not shared:
            continue
        wanted = _fingerprints(fields, shared)
        held = _fingerprints(source.fields, [theirs[plain(column)] for column in shared])
        is_wanted = pc.is_in(held, wanted)
        holders = defaultdict(list)
        for text, record_id in zip(
            held.filter(is_wanted).to_pylist(), source.ids.filter(is_wanted).to_pylist(), strict=True
        ):
            holders[text].append(RecordKey(source.name, record_id))
        is_foreign = np.zeros(len(made_up), dtype=np.bool_)  # It fills a column that only other sources have.
        for column in fields.column_names:
            if plain(column) in known and column not in shared:
                is_foreign |= np.asarray(pc.not_equal(_fingerprints(fields, [column]), ""))
        for row, text in enumerate(wanted.to_pylist()):
            hits[row] += [] if is_foreign[row] else holders[text]
    if missing := [row for row, keys in enumerate(hits) if not keys]:
        example = str(fields.slice(missing[0], 1).to_pylist()[0])[:200]
        raise InputError(
            f"{origin} has no ids, and {len(missing):,} of its records are like none of the known ones, such "
            f"as {example}. Check that it was made from the same records, or write each one's id among its "
            "fields."
        )
    return [
        [key for key in keys if key.id == own_id]
        or [key for key in keys if key.source == usual_source]
        or keys
        for keys, own_id in zip(hits, made_up, strict=True)
    ]


def check_same_pairs(output: Pairs, truth: Pairs) -> None:
    """Made-up ids join two files only if each stands for the same contents in both."""
    if not (output.made_up_from and truth.made_up_from):
        return
    remedy = "Give the records with --records, so that they are found by their contents, or add their ids."
    ours, theirs = ({plain(name) for name in _field_names(each)} for each in (output, truth))
    if not (shared := sorted(ours & theirs)):
        if "row" in (output.made_up_from, truth.made_up_from) and output.records + truth.records:
            raise InputError(
                f"{output.origin} and {truth.origin} have no record ids and no field in common. {remedy}"
            )
        return
    known = _contents_by_id(truth, shared)
    for key, contents in _contents_by_id(output, shared).items():
        if known.get(key, contents) != contents:
            raise InputError(
                f"{output.origin} and {truth.origin} have no record ids, and do not list the same pair under "
                f"each {output.made_up_from}: {key} is {contents[:60]!r} in one and {known[key][:60]!r} in "
                f"the other. {remedy}"
            )


def _field_names(pairs: Pairs) -> list[str]:
    return [name for source in pairs.records for name in source.fields.column_names]


def _contents_by_id(pairs: Pairs, fields: list[str]) -> dict[str, str]:
    contents: dict[str, str] = {}
    for source in pairs.records:
        own = {plain(name): source.fields[name] for name in source.fields.column_names}
        table = pa.table({name: own.get(name, pa.nulls(len(source.ids), pa.string())) for name in fields})
        contents.update(zip(source.ids.to_pylist(), _fingerprints(table, fields).to_pylist(), strict=True))
    return contents


def _fingerprints(table: pa.Table, columns: list[str]) -> pa.ChunkedArray:
    """Letters and digits alone, since tools store values after cleaning their case, accents and spaces."""
    texts = [
        pc.utf8_lower(pc.utf8_normalize(as_text(table[column]).fill_null(""), "NFKD")) for column in columns
    ]
    return pc.binary_join_element_wise(
        *(pc.replace_substring_regex(text, r"[^\pL\pN]+", "") for text in texts), "|"
    )
