import datetime
import gzip
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from reviewapp.errors import InputError
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.tables import arrays, limits
from reviewapp.tables.encodings import as_utf8
from reviewapp.tables.reading import Upload, file_of

CLEAN = "id,name,town\n007,Zoë Voß,Málaga\n9007199254740993,NA,\n"
RECORDS = [("007", "Zoë Voß", "Málaga"), ("9007199254740993", "NA", None)]


def records(given, **options):
    (source,), _ = read_records(given, options)
    return list(zip(source.ids.to_pylist(), *source.fields.to_pydict().values(), strict=True))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return path


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "comma and space": CLEAN.replace(",", ", "),
    "comma, space and quotes": CLEAN.replace(",", ", ").replace("Málaga", '"Málaga"'),
    "spaces below the header": "id;name;town\n007; Zoë Voß; Málaga\n9007199254740993; NA; ",
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip("\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "untidy header": CLEAN.replace("id,name", " ID , Name "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Customers, as of March\n\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "saved index": ",id,name,town\n0,007,Zoë Voß,Málaga\n1,9007199254740993,NA,\n",
    "json lines": '{"id":"007","name":"Zoë Voß","town":"Málaga"}\n\n{"id":9007199254740993,"name":"NA"}',
    "json array": json.dumps(
        [dict(zip(("id", "name", "town"), row, strict=True)) for row in RECORDS], indent=1
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(save, form):
    assert records(save(SAVED_AS[form])) == RECORDS


def test_values_keep_their_spaces_quotes_and_line_breaks(save):
    text = 'id,name\n 1,"a;b\nc;d\ne;f\ng;""h"""\n1,5" disk \n'
    assert records(save(text)) == [(" 1", 'a;b\nc;d\ne;f\ng;"h"'), ("1", '5" disk ')]


def test_utf_8_is_never_taken_for_another_encoding(save):
    assert records(save("id,name\n1,Nguyễn€\n")) == [("1", "Nguyễn€")]


def test_options_name_other_encodings_and_separators(save):
    path = save("id~name\n1~Łódź\n".encode("cp1250"))
    assert records(path, encoding="cp1250", delimiter="~") == [("1", "Łódź")]


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("B1", "Customers")
        sheet.write_row("B3", ["id", "born", "height"])
        sheet.write_row("B4", [12, None, 1.5])
        sheet.write_datetime("C4", datetime.date(1961, 3, 4), book.add_format({"num_format": "dd/mm/yyyy"}))
    assert records(path) == [("12", "1961-03-04", "1.5")]


def test_a_workbook_with_several_sheets_needs_one_named(tmp_path):
    path = workbook(
        tmp_path / "b.xlsx", old={"A1": ["id", "x"], "A2": [1, "a"]}, new={"A1": ["id", "x"], "A2": [2, "b"]}
    )
    with pytest.raises(InputError, match=r"(?s)--sheet .*=old.*--sheet .*=new"):
        records(path)
    assert records(path, sheet="new") == [("2", "b")]


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    path = workbook(
        tmp_path / "b.xlsx", about={"A1": ["Made in March"]}, data={"A1": ["id", "x"], "A2": [1, "a"]}
    )
    assert records(path) == [("1", "a")]


def test_frames_give_text_whatever_their_types():
    frame = pd.DataFrame(
        {
            "zip": [60601.0, None],
            "mixed": ["a", 2],
            "born": pd.to_datetime(["1961-03-04", None]),
            "tags": [["x"], []],
        },
        index=pd.Index([2**53 + 1, 1], name="id"),
    )
    assert records(frame) == [
        ("9007199254740993", "60601", "a", "1961-03-04", ["x"]),
        ("1", None, "2", None, []),
    ]


def test_ids_that_a_float_may_have_rounded_are_refused():
    with pytest.raises(InputError, match="Load ids as text"):
        records(pd.DataFrame({"id": [2.0**53], "name": ["a"]}))


def test_nested_records_become_columns(save):
    line = {
        "RECORD_ID": 1,
        "DATA_SOURCE": "A",
        "home": {"town": "Ely"},
        "FEATURES": [{"PHONE": "1"}, {"PHONE": "2"}],
    }
    (source,), _ = read_records(save(json.dumps(line), "a.jsonl"), {})
    assert (source.name, source.fields.to_pylist()) == ("A", [{"home.town": "Ely", "PHONE": ["1", "2"]}])


def test_parquet_keeps_lists_and_spreads_structs(tmp_path):
    pq.write_table(
        pa.table({"id": [5], "emails": [["a", "b"]], "home": [{"town": "Ely"}]}), tmp_path / "r.parquet"
    )
    assert records(tmp_path / "r.parquet") == [("5", ["a", "b"], "Ely")]


def test_a_job_folder_is_read_whole_without_its_errors(save, tmp_path):
    save("RecordId,MatchID\n1,a\n2,b\n", "job/success/part-0.csv")
    save(gzip.compress(b"MatchID,RecordId\na,3\n"), "job/success/part-1.csv.gz")
    save("", "job/success/part-2.csv")
    save("", "job/success/_SUCCESS")
    save(b"\0\1", "job/success/.part-0.csv.crc")
    save("RecordId,ErrorMessage\n4,too long\n", "job/error/part-0.csv")
    clusters = read_links(tmp_path / "job", {})
    assert (clusters.keys.ids.to_pylist(), clusters.codes.tolist()) == (["1", "2", "3"], [0, 1, 0])
    assert "error folder" in clusters.notes[1]


def test_faults_are_numbered_across_the_parts(tmp_path):
    for part, score in enumerate([0.9, None]):
        table = pa.table({"id_l": [1, 2], "id_r": [3, 4], "score": pa.array([0.9, score], pa.float32())})
        pq.write_table(table, tmp_path / f"part-{part}.parquet")
    with pytest.raises(InputError, match="data row 4, column 'score'"):
        read_links(tmp_path, {})


def test_sources_come_from_files_names_or_a_column(save):
    mixed = save("system,id,name\nx,1,a\ny,1,b\nx,2,c\n", "mixed.csv")
    other = save("ref,title\n1,d\n", "other.csv.gz")
    sources, _ = read_records(
        [mixed, other, ("named", other)], {"source_column": "system", "id_column": "id,ref"}
    )
    assert [(s.name, s.ids.to_pylist()) for s in sources] == [
        ("x", ["1", "2"]),
        ("y", ["1"]),
        ("other", ["1"]),
        ("named", ["1"]),
    ]


def test_a_field_called_source_is_just_a_field(save):
    assert records(save("Id,Source\n1,web\n2,phone\n")) == [("1", "web"), ("2", "phone")]


def test_rows_are_numbered_only_on_request(save):
    path = save("name,town\na,x\nb,y\n")
    with pytest.raises(InputError, match="--row-ids"):
        records(path)
    assert records(path, row_ids=True) == [("0", "a", "x"), ("1", "b", "y")]


FAULTS = {
    "is empty": "",
    "holds no records": "id,name\n",
    "data row 3, column 'id': 'a' is also the id of an earlier row": "id,name\na,x\nb,y\na,z\n",
    "data row 2, column 'id': the cell is empty": "id,name\n1,x\n,y\n",
    "'2,y,z' has 3 cells and the header has 2": "id,name\n1,x\n2,y,z\n3,w\n",
    "data row 1: a quotation mark is never closed": 'id,name\n1,"x\n2,y\n3,z\n',
    "two columns called 'id'": "id,id,name\n1,2,x\n",
    "line 2: this is not valid JSON": '{"id": 1}\n{"id": }\n',
    "damaged gzip": gzip.compress(CLEAN.encode())[:-12],
    "damaged Parquet": b"PAR1 and no more",
    "cannot be opened as a workbook": b"PK\x03\x04 and no more",
    "--encoding": b"\0\1\2\x81\x8d\0\xff",
    "more than 2,000 columns": "id," + ",".join(f"c{n}" for n in range(2001)) + "\n",
    "over 1,000,000 bytes": "id,name\n1," + "x" * 1_000_001,
    "row is longer than": "id,name\n1," + "x" * 9_000_000,
    "nested more than 20": '{"a":' * 30 + "1" + "}" * 30,
    "levels deep": '{"a":' * 100_000,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file(save, message):
    with pytest.raises(InputError, match=rf"(?s)file\.csv.*{message}"):
        records(save(FAULTS[message]))


def test_a_file_that_unpacks_beyond_reason_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BYTES", 2**20)
    with pytest.raises(InputError, match="comes to more than 1 MB"):
        records(Upload("a.gz", gzip.compress(b"\n" * 2**21)))


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    path = workbook(tmp_path / "b.xlsx", only={"A1": ["id", "name"], "BAA1000000": ["stray"]})
    with pytest.raises(InputError, match="spans more than"):
        records(path)


def test_many_texts_are_coded_as_few_are(monkeypatch):
    monkeypatch.setattr(arrays, "_MANY", 1)
    texts = pa.array([f"r{number * number % 97}" for number in range(500)])
    names, places = arrays.code_texts([texts[:7], texts[7:7], texts[7:]])
    assert (names.take(places).to_pylist(), len(names)) == (texts.to_pylist(), len(texts.unique()))


def test_utf8_that_is_cut_inside_a_character_is_mended_only_when_told():
    text = "id,name\n1,Sofía Müller\n2,José Peña\n3,Zoë Ødegård\n4,Renée André".encode()
    with pytest.raises(InputError, match="--encoding"):
        as_utf8(file_of("cut.csv", {}, "records"), text[:-1])
    told = file_of("cut.csv", {"encoding": "utf-8"}, "records")
    assert as_utf8(told, text[:-1])[0].decode().endswith("Renée Andr\ufffd")
