"""Finding records by what they hold, for formats that carry no ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import RecordKey
from reviewapp.errors import InputError, Remedy
from reviewapp.keys.inputs import Keys, Pairs, Source
from reviewapp.keys.register import Register
from reviewapp.tables.table import plain
from reviewapp.tables.values import Rows
from reviewapp.tables.writing import as_text


def identify(pairs: Pairs, sides: Sequence[pa.Table], records: Sequence[Source]) -> Pairs:
    """Put the keys of known records in place of made-up ones. `sides` holds the left and right contents."""
    usual = [source.name for source in records] if len(records) == 2 else [None, None]
    found = [
        _find(pairs.origin, fields, keys.ids.to_pylist(), records, source)
        for fields, keys, source in zip(sides, (pairs.left, pairs.right), usual, strict=True)
    ]
    is_sure = np.array([len(left) == len(right) == 1 for left, right in zip(*found, strict=True)], bool)
    notes = [f"{pairs.origin} has no ids, so its records were found by their contents."]
    if left_out := np.count_nonzero(~is_sure):
        notes.append(
            f"{pairs.origin}: left out {left_out:,} of {len(is_sure):,} pairs, whose contents fit more than "
            "one record. To keep them, write each record's id among its fields."
        )
    left, right = (_keys([keys[0] for keys in compress(hits, is_sure)]) for hits in found)
    roles = {"left": "", "right": ""}
    return replace(
        pairs.where(is_sure), left=left, right=right, across=False, roles=roles, notes=tuple(notes)
    )


def _keys(keys: list[RecordKey]) -> Keys:
    ids, sources = [key.id for key in keys], [key.source for key in keys]
    return Keys(pa.chunked_array([ids], pa.string()), pa.chunked_array([sources], pa.string()))


def check_rows(
    rows: Rows, fields: list[str], groups: np.ndarray, places: np.ndarray, records: Sequence[Source]
) -> Keys:
    """The keys of rows that are said to be in the records' order, if their fields bear that out."""
    sizes = [len(source.ids) for source in records]
    starts = np.cumsum([0, *sizes])
    numbers = places + starts[np.minimum(groups, len(records))]
    fits = numbers < starts[np.minimum(groups + 1, len(records))] if groups.any() else numbers < starts[-1]
    for source, start in zip(records, starts, strict=False):
        theirs = _by_name(source.fields)
        own = fits & (numbers >= start) & (numbers < start + len(source.ids))
        for column in (column for column in fields if plain(column) in theirs):
            given = _fingerprints([rows.field(column).filter(own)])
            held = _fingerprints([theirs[plain(column)].take(numbers[own] - start)])
            agrees = np.asarray(pc.equal(given, held))
            if agrees.sum() * 2 <= len(agrees):  # A few may be cleaned.
                fits[own] = agrees
    problem = "is not in the row of the records that has its number. Give them in the same order, or add ids."
    rows.refuse(fields[0] if fields else rows.cells.column_names[0], ~fits, problem)
    sources, ids = Register.of(records).keys(numbers)
    return Keys(ids, sources)


def _find(
    origin: str, fields: pa.Table, made_up: list[str], records: Sequence[Source], usual_source: str | None
) -> list[list[RecordKey]]:
    """The records that each row could be."""
    hits: list[list[RecordKey]] = [[] for _ in made_up]
    ours, known = _by_name(fields), _field_names(records)
    for source in records:
        theirs = _by_name(source.fields)
        if not (shared := [name for name in ours if name in theirs]):
            continue
        wanted, held = (_fingerprints(side[name] for name in shared) for side in (ours, theirs))
        is_wanted = pc.is_in(held, wanted)
        holders = defaultdict(list)
        for text, record_id in zip(
            held.filter(is_wanted).to_pylist(), source.ids.filter(is_wanted).to_pylist(), strict=True
        ):
            holders[text].append(RecordKey(source.name, record_id))
        is_foreign = np.zeros(len(made_up), dtype=np.bool_)  # It fills a column that only other sources have.
        for name in ours.keys() & known - theirs.keys():
            is_foreign |= np.asarray(pc.not_equal(_fingerprints([ours[name]]), ""))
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
    remedy = Remedy("To find the records by their contents", records="FILE")
    if not (shared := sorted(_field_names(output.records) & _field_names(truth.records))):
        if "row" in (output.made_up_from, truth.made_up_from) and output.records + truth.records:
            raise InputError(
                f"{output.origin} and {truth.origin} have no record ids and no field in common.", remedy
            )
        return
    known = _contents_by_id(truth, shared)
    for key, contents in _contents_by_id(output, shared).items():
        if known.get(key, contents) != contents:
            raise InputError(
                f"{output.origin} and {truth.origin} have no record ids, and do not list the same pair under "
                f"each {output.made_up_from}: {key} is {contents[:60]!r} in one and {known[key][:60]!r} in "
                "the other.",
                remedy,
            )


def _by_name(fields: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {plain(name): fields[name] for name in fields.column_names}


def _field_names(records: Sequence[Source]) -> set[str]:
    return {name for source in records for name in _by_name(source.fields)}


def _contents_by_id(pairs: Pairs, fields: list[str]) -> dict[str, str]:
    contents: dict[str, str] = {}
    for source in pairs.records:
        own, blank = _by_name(source.fields), pa.nulls(len(source.ids), pa.string())
        texts = _fingerprints(own.get(name, blank) for name in fields)
        contents.update(zip(source.ids.to_pylist(), texts.to_pylist(), strict=True))
    return contents


def _fingerprints(columns: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Letters and digits alone, since tools store values after cleaning their case, accents and spaces."""
    texts = (pc.utf8_lower(pc.utf8_normalize(as_text(cells).fill_null(""), "NFKD")) for cells in columns)
    letters = (pc.replace_substring_regex(text, r"[^\pL\pN]+", "") for text in texts)
    return pc.binary_join_element_wise(*letters, "|")
