"""Each tool's own layout, and the packages whose files are read through a library. The rows are invented."""

import datetime
import json
import subprocess
import sys

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from reviewapp import InputError, score
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from tests.files.test_presets import BLANK, M, N, U, groups, read, rows
from tests.files.test_tables import records

SHOPS = {
    "a": pd.DataFrame({"id": ["p", "q"], "name": ["Ada", "Bo"]}),
    "b": pd.DataFrame({"id": ["r", "s"], "name": ["Bob", "Ava"]}),
}


def lines(*items):
    return "\n".join(map(json.dumps, items))


@pytest.mark.parametrize("left", [{"name": "Ada"}, "COL name VAL Ada"])
def test_dittos_confidence_is_in_its_verdict_which_is_no_label(left):
    said = ({"left": left, "right": {"name": "Bo"}, "match": n, "match_confidence": 0.75} for n in (1, 0))
    pairs = read(lines(*said))
    assert (pairs.scores.tolist(), pairs.labels) == ([0.75, 0.25], None)
    assert pairs.records[0].fields["name"].to_pylist() == ["Ada", "Bo"] * 2
    low = {"left": left, "right": left, "match": 1, "match_confidence": 0.3}
    assert read(lines(low)).scores.tolist() == [1]


def test_dittos_training_text_has_no_header():
    pairs = read(
        'COL n VAL Voss, Ada COL t VAL Ely\tCOL n VAL 5" COL t VAL\t1\nCOL n VAL A\tCOL n VAL B\t0\n'
    )
    assert pairs.labels.tolist() == [M, N]
    assert pairs.records[0].fields.to_pylist()[:2] == [{"n": "Voss, Ada", "t": "Ely"}, {"n": '5"', "t": None}]


def test_nomenklaturas_pairs_and_resolver():
    verdicts = ("positive", "negative", "unsure", "no_judgement")
    said = ({"left": {"id": "a"}, "right": {"id": "b"}, "judgement": word, "weight": 3} for word in verdicts)
    pairs = read(lines(*said))
    assert (pairs.labels.tolist(), pairs.weights, pairs.scores) == ([M, N, U, BLANK], None, None)
    edges = [
        ("NK-1", "a", "positive"),
        ("b", "NK-1", "positive"),
        ("c", "NK-1", "positive"),
        ("NK-1", "c", "negative"),
        ("d", "e", "no_judgement"),
    ]
    resolver = read(lines(*([*edge, None, "kim", "2025-03-01"] for edge in edges)))
    assert rows(resolver) == [("a", "b", M), ("a", "c", N), ("b", "c", N)]


def test_recordlinkages_annotations():
    pair = {"identifiers": {"a": {"dataset": None, "record": 1}, "b": {"dataset": None, "record": "x"}}}
    assert rows(read(json.dumps({"version": 1, "pairs": [pair | {"label": 0}, pair]}))) == [
        ("1", "x", N),
        ("1", "x", BLANK),
    ]


@pytest.mark.parametrize(
    "text",
    ['"","inds.a","inds.b","posterior" / "1",1,2e+00,0.9', ".x,.y,name,weights,selected / 1,2,0.8,0.9,TRUE"],
)
def test_r_packages_count_rows_from_one(csv, text):
    assert rows(read_links(csv(text), {}, records=read_records(SHOPS, {})[0])) == [("a:p", "b:s", 0.9)]
    with pytest.raises(InputError, match="holds row numbers, from 1"):
        score(csv(text), truth=csv("id_l,id_r / 0,1", "truth.csv"))


def test_reclin2s_similarities_are_not_taken_for_labels_beside_its_truth():
    assert rows(read(".x,.y,name,weights,truth\n1,2,1,7.5,FALSE")) == [("1", "2", 7.5, N)]


def test_rs_row_names_are_the_ids_and_are_never_renumbered_unasked(csv):
    path = csv('"","name" / "1","Ada" / "2","Bo"')
    assert records(path) == [("1", "Ada"), ("2", "Bo")]
    with pytest.raises(InputError, match="row names of its own"):
        records(path, row_ids=True)
    assert records(path, id_column="-")[0] == ("0", "Ada")


@pytest.mark.parametrize("mark", ["\t", " ", ","])
def test_write_table_gives_row_names_no_header(mark):
    assert rows(read('"id1" "id2"\n"4" 1 2\n"9" 3 4\n'.replace(" ", mark))) == [("1", "2"), ("3", "4")]


def test_r_recordlinkages_weight_is_a_score():
    assert rows(read("id1,name.1,id2,name.2,is_match,Weight\n1,A,2,A,TRUE,31.5")) == [("1", "2", 31.5, M)]


def test_splinks_ids_are_its_first_twin():
    assert rows(read("match_weight,match_probability,k_l,k_r,id_l,id_r\n3,0.9,1,2,7,8")) == [("1", "2", 0.9)]
    assert rows(read("match_weight,name_l,name_r,unique_id_l,unique_id_r\n3,A,B,7,8")) == [("7", "8", 3)]


def test_csvlink_leaves_half_a_row_blank_for_an_unmatched_record():
    assert rows(read("id,name,id,title\n1,Ada,1,Ava\n2,Bo,,\n,,3,Cy")) == [("1", "1")]
    assert rows(read("name,town,name,town\nAda,Ely,Ava,Ely\nBo,Rye,,")) == [("pair0_0", "pair0_1")]


def test_zinggs_marked_records_are_found_by_their_contents_not_their_rows():
    text = "z_zid,z_cluster,z_prediction,z_score,z_isMatch,name\n0,1:0,0.0,0.1,1,Bo\n1,1:0,0.0,0.1,1,Bob"
    assert rows(read(text, read_records(SHOPS, {})[0], row_ids=True)) == [("a:q", "b:r", M)]


def test_cluster_rows_are_numbered_in_each_source_and_checked_against_the_records():
    known = read_records(SHOPS, {})[0]
    text = "Cluster ID,Link Score,source file,name\n0,0.9,0,Ada\n1,0.8,0,Bo\n1,0.8,1,Bob\n0,0.9,1,Ava"
    assert groups(read(text, known, row_ids=True)) == ["a:p b:s", "a:q b:r"]
    with pytest.raises(InputError, match="same order"):
        read(text, known[::-1], row_ids=True)


@pytest.mark.parametrize(("kind", "suffix"), [("dta", "dta"), ("sav", "sav"), ("xport", "xpt")])
def test_stata_spss_and_sas_files(tmp_path, kind, suffix):
    frame = pd.DataFrame({"id": [1, 20], "name": ["Zoë", ""], "born": [datetime.date(1961, 3, 4), None]})
    getattr(pyreadstat, f"write_{kind}")(frame, path := tmp_path / f"people.{suffix}")
    assert records(path) == [("1", "Zoë", "1961-03-04"), ("20", None, None)]
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be read"):
        records(path)


def test_a_coded_label_is_read_by_its_words(tmp_path):
    frame = pd.DataFrame({"id_l": [1, 1], "id_r": [2, 3], "label": [0, 1]})
    pyreadstat.write_sav(
        frame, tmp_path / "a.sav", variable_value_labels={"label": {0: "Match", 1: "No match"}}
    )
    assert rows(read(tmp_path / "a.sav")) == [("1", "2", M), ("1", "3", N)]


def test_merged_cells_and_dates_before_1900(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:D1", "Families")
        sheet.write_row("B2", ["id", "family", "born"])
        sheet.write_column("B3", [1, 2])
        sheet.merge_range("C3:C4", "Voss")
        sheet.write_column("D3", [-365, 400], book.add_format({"num_format": "yyyy-mm-dd"}))
    assert records(tmp_path / "a.xlsx") == [("1", "Voss", "1898-12-30"), ("2", "Voss", "1901-02-03")]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Смирнова Ольга", "Кузнецов Сергей"]),
        ("cp1250", ["Małgorzata Dąbrowska", "Paweł Woźniak"]),
        ("gbk", ["张伟 广州", "刘芳 南京", "陈静 天津"]),
        ("cp1252", ["Renée Lefèvre", "Søren Peña"]),
    ],
)
def test_an_old_encoding_is_recognised(save, encoding, names):
    text = "id,name\n" + "".join(f"{number},{name}\n" for number, name in enumerate(names))
    assert [name for _, name in records(save(text.encode(encoding)))] == names


def test_a_stray_byte_does_not_garble_the_rest(save):
    path = save("id,name\n1,Åsa Öst\n".encode() + b"2,Ren\xe9\n")
    with pytest.raises(InputError, match="line 3"):
        records(path)
    assert records(path, encoding="utf-8") == [("1", "Åsa Öst"), ("2", "Ren\ufffd")]


@pytest.mark.parametrize(
    "text", ["id,name,,, / 1,Ada", "id,name,,, / 1,Ada,,,", "id,name / 1,Ada,", "id#name / 1#Ada"]
)
def test_trailing_empty_cells_and_rare_separators(csv, text):
    assert records(csv(text)) == [("1", "Ada")]


def test_zinggs_csv_is_quoted_as_spark_reads_it(workspace, tmp_path):
    items = pd.DataFrame({"id": [1, 2], "title": ['TV 24", black', "two\nlines"]})
    project = workspace.create_project(
        "p", records=items, pairs=pd.DataFrame({"id_l": [1], "id_r": [2], "label": [1]})
    )
    project.export(tmp_path / "out.csv", format="zingg")
    written = [line.split(",", 3)[3] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert written == ["title", r'"TV 24\", black"', "two lines"]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no /dev/stdout.")
def test_writing_to_standard_output_appends_to_a_log(csv, save):
    log, output, truth = save("earlier\n", "log"), csv("id_l,id_r / a,b", "out.csv"), csv("id_l,id_r / a,c")
    with log.open("a") as stream:
        command = [
            sys.executable,
            "-m",
            "reviewapp",
            "score",
            output,
            "--truth",
            truth,
            "--errors",
            "/dev/stdout",
        ]
        subprocess.run(command, stdout=stream, check=True)
    assert log.read_text().startswith("earlier\nsource_l,")
