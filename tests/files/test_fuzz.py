"""Whatever the input, a reader gives a result or an InputError."""

import io
import json
from contextlib import suppress

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewapp.errors import InputError
from reviewapp.formats.labels import Use
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.importing.preview import preview_links, preview_records
from reviewapp.tables.reading import Upload
from reviewapp.tables.writing import dump_table

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)

HEADERS = [
    "id,name",
    "id_l,id_r,score,label,weight",
    "a,b",
    ",,0",
    "source_l,id_l,source_r,id_r,name_l,name_r",
    "source_l,id_l,source_r,id_r,answer,reviewer,kind,made_at,seconds,standing",
    "unique_id_l,unique_id_r,clerical_match_score",
    "ltable_id,rtable_id,ltable_name,rtable_name,label",
    "id,left_name,right_name,label",
    "z_cluster,z_isMatch,id",
    "RESOLVED_ENTITY_ID,RELATED_ENTITY_ID,DATA_SOURCE,RECORD_ID",
    "InputSourceARN,RecordId,MatchID,MatchRule",
    "True Id,Id",
    "match,distinct",
    "profile1,profile2,match",
]
NAMES = sorted({name for header in HEADERS for name in header.split(",")})
KNOWN, _ = read_records(pa.table({"id": ["0", "1"], "name": ["1", "0"]}), {})

headers = st.sampled_from(HEADERS).map(lambda line: line.split(",")) | st.lists(
    st.sampled_from(NAMES), max_size=5
)
words = st.sampled_from(
    ["0", "1", "1", "", "0,5", "x", "nan", "1e999", "match", '"', "2026-01-01", " ", "\0"]
)
cells = words | st.sampled_from("01") | st.text(max_size=3)
nested = st.recursive(
    cells | st.none() | st.booleans() | st.floats() | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "name", ""]), inner, max_size=2)
    ),
    max_leaves=4,
)
options = st.just({}) | st.fixed_dictionaries(
    {},
    optional={
        **{
            f"{role}_column": st.sampled_from([*NAMES, "-"])
            for role in ("id", "source", "left", "cluster", "label")
        },
        "row_ids": st.booleans(),
        "delimiter": st.text(max_size=1),
        "encoding": st.sampled_from(["latin1", "utf-16", "nonsense"]),
    },
)


def tables(values):
    return headers.flatmap(
        lambda header: st.tuples(st.just(header), st.lists(st.tuples(*[values] * len(header)), max_size=4))
    )


def read_every_way(table, chosen):
    for read in (
        lambda: read_records(table, chosen),
        lambda: read_links(table, chosen),
        lambda: read_links(table, chosen, records=KNOWN),
        lambda: read_links(table, chosen, use=Use.TRUTH),
    ):
        with suppress(InputError):
            read()
    preview_records(table, None, chosen)
    preview_links(table, chosen, Use.EITHER)


@seeded
@given(tables(cells), st.sampled_from([",", ";", ", "]), options)
def test_delimited_text(table, delimiter, chosen):
    header, rows = table
    read_every_way(Upload("f", "\n".join(delimiter.join(row) for row in [header, *rows]).encode()), chosen)


@seeded
@given(tables(cells | nested), options)
def test_json(table, chosen):
    header, rows = table
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    read_every_way(Upload("f", lines.encode()), chosen)


@seeded
@given(tables(nested | st.binary(max_size=2) | st.dates()), options)
def test_frames(table, chosen):
    import pandas as pd

    read_every_way(pd.DataFrame(table[1], columns=table[0], dtype=object), chosen)


def saved(kind):
    dump_table(
        pa.table({"id_l": ["a", "b"], "id_r": ["c", "d"], "score": [0.5, 1]}), file := io.BytesIO(), kind
    )
    return file.getvalue()


SOUND_FILES = {kind: saved(kind) for kind in ("csv", "csv.gz", "jsonl", "parquet", "xlsx")}


@seeded
@given(
    st.sampled_from(list(SOUND_FILES)),
    st.floats(0, 1),
    st.binary(max_size=4),
    st.sampled_from([0, 1, 4, 10_000]),
)
def test_damaged_files(kind, where, patch, lost):
    data = SOUND_FILES[kind]
    place = int(where * len(data))
    read_every_way(Upload("f", data[:place] + patch + data[place + lost :]), {})
