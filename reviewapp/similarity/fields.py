"""Which columns of several sources are the same field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz

from reviewapp.domain import Field
from reviewapp.similarity.text import fold, is_list, items

_SAMPLE = 2000
_SYNONYMS = (
    "firstname givenname forename fname given first",
    "lastname surname familyname lname last",
    "name title fullname productname",
    "dob dateofbirth birthdate birthday born",
    "postcode postalcode zip zipcode",
    "phone telephone tel phonenumber",
    "email emailaddress mail",
    "address addr streetaddress",
    "city town",
    "sex gender",
    "manufacturer brand maker",
    "description desc",
    "price cost",
)
_MEANING = {word: group.split()[0] for group in _SYNONYMS for word in group.split()}


@dataclass(frozen=True)
class _Profile:
    """What a column is called and what a sample of it holds."""

    name: str
    key: str
    words: frozenset[str]
    length: float
    digits: float

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray) -> _Profile:
        present = column.drop_null()
        rows = np.unique(np.linspace(0, len(present) - 1, min(len(present), _SAMPLE)).astype(int))
        texts = fold(pc.utf8_slice_codeunits(items(present.take(rows))[1], 0, 300)).to_pylist()
        whole = " ".join(texts)
        key = fold(pa.array([name]))[0].as_py().replace(" ", "") or name
        digits = len(re.findall(r"\d", whole)) / max(len(whole.replace(" ", "")), 1)
        return cls(name, key, frozenset(whole.split()), len(whole) / max(len(texts), 1), digits)


def _likeness(one: _Profile, other: _Profile) -> float:
    """Positive only for columns that are safely the same field, and higher the safer."""
    if one.key == other.key:
        return 4 + (one.name == other.name)
    shared = len(one.words & other.words)
    overlap = shared / max(np.sqrt(len(one.words) * len(other.words)), 1)
    if _MEANING.get(one.key, one.key) == _MEANING.get(other.key, other.key):
        return float(2 + overlap)
    shorter, longer = sorted([one.length, other.length])
    if not shared or abs(one.digits - other.digits) > 0.25 or longer > 2 * shorter + 2:
        return 0
    named_alike = fuzz.ratio(one.key, other.key) >= 75 or one.key in other.key or other.key in one.key
    # Unrelated columns share flags and small numbers, so those prove nothing by themselves.
    telling = sum(len(word) > 3 or not word.isascii() for word in one.words & other.words) >= 5
    if named_alike and overlap >= 0.15:
        return float(1 + overlap)
    return float(overlap) if telling and overlap >= 0.3 else 0


def align_fields(tables: Sequence[pa.Table]) -> list[Field]:
    """One field for each column, shared between sources whose columns have the same name or content.

    Fields keep the first source's order and names; those of later sources alone come after.
    """
    if len(tables) == 1:
        return [Field(name, (name,)) for name in tables[0].column_names]
    groups: list[dict[int, _Profile]] = []
    for source, table in enumerate(tables):
        waiting = [_Profile.of(name, table[name]) for name in table.column_names]
        options = [
            (max(_likeness(profile, member) for member in group.values()), place, number)
            for place, profile in enumerate(waiting)
            for number, group in enumerate(groups)
        ]
        placed = set()
        for likeness, place, number in sorted(options, key=lambda option: -option[0]):
            if likeness > 0 and place not in placed and source not in groups[number]:
                groups[number][source] = waiting[place]
                placed.add(place)
        groups += [{source: profile} for place, profile in enumerate(waiting) if place not in placed]
    fields: dict[str, Field] = {}
    for group in groups:
        first = min(group)
        name = group[first].name
        while name in fields:
            name += f" ({first + 1})"
        columns = tuple(group[source].name if source in group else None for source in range(len(tables)))
        fields[name] = Field(name, columns)
    return list(fields.values())


def _as_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_list(column):
        return column.cast(pa.list_(pa.string()))
    texts = column.cast(pa.string()).combine_chunks()
    offsets = np.concatenate([[0], np.cumsum(texts.is_valid().to_numpy(False))]).astype(np.int32)
    return pa.chunked_array([pa.ListArray.from_arrays(offsets, texts.drop_null(), mask=texts.is_null())])


def unify(tables: Sequence[pa.Table], fields: Sequence[Field]) -> pa.Table:
    """All the records, source after source, with one column for each field."""
    columns = {}
    for field in fields:
        parts = [
            pa.chunked_array([pa.nulls(table.num_rows, pa.string())]) if name is None else table[name]
            for table, name in zip(tables, field.columns, strict=True)
        ]
        listed = any(map(is_list, parts))
        parts = [_as_lists(part) if listed else part.cast(pa.string()) for part in parts]
        columns[field.name] = pa.chunked_array([c for part in parts for c in part.chunks], parts[0].type)
    # Selecting no column keeps the number of rows, which a table made of no columns would lose.
    return pa.table(columns) if columns else pa.table({"": pa.nulls(sum(map(len, tables)))}).select([])


def stack(tables: Sequence[pa.Table], names: Iterable[str]) -> pa.Table:
    """The columns of these names, table after table. They are blank for a table that lacks them."""
    held = [set(table.column_names) for table in tables]
    return unify(
        tables, [Field(name, tuple(name if name in own else None for own in held)) for name in names]
    )
