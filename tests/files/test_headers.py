"""Files with no header row, and headers that leave the reading open."""

import json
import re

import pandas as pd
import pytest

from reviewapp import InputError, score
from reviewapp.formats.labels import Use
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.importing.preview import preview_links
from reviewapp.web.import_forms import LinksForm, in_form_words


def ids(pairs):
    return list(zip(pairs.left.ids.to_pylist(), pairs.right.ids.to_pylist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "1,2 / 3,4",
        "1,1 / 2,2",
        "7,8",
        "ada,bo",
        "ada,bo / cy,di",
        "a1,a2 / b7,c9",
        "9f3c01,e4d909 / 41be77,0cc175",
        "conf/x/Voss01,375678 / journals/y/OrrL99,304586",
        "id1,id2 / id3,id4",
        "ID-ab12,ID-cd34 / ID-9f,ID-x7",
        "voss_a,voss_b / orr_a,orr_b",
        "r1,r2,0 / r3,r4,1",
        "r1,r2,0.9 / r3,r4,0.8",
        "r1,r2,match / r3,r4,no",
        "r_1,r_2,0 / r_3,r_4,1",
        "080442957X,77 / 0123456789,78",
        "deadbeef,cafe0123 / 12ab34cd,56ef7890",
        "rec1,rec2 / rec3,rec4",
        "a1,a2 / a1,a2",
        "voss1,voss2 / orr1,orr2",
    ],
)
def test_a_first_row_of_data_is_never_taken_for_the_header(csv, text):
    with pytest.raises(InputError, match=r"(?s)could be a row of data.*--header .*file\.csv=NAME"):
        read_links(csv(text), {})


@pytest.mark.parametrize(
    "text",
    ["id1,id2 / r1,r2", "idShop,idWeb / r1,r2", "shop,web / r1,r2", "left,right / r1,r2", ",,0 / r1,r2,0.9"],
)
def test_a_header_that_differs_from_its_rows_needs_no_option(csv, text):
    assert ids(read_links(csv(text), {})) == [("r1", "r2")]


def test_naming_the_columns_shows_that_the_first_row_is_the_header(csv):
    assert ids(read_links(csv("0,1 / 5,6"), {"left_column": "0", "right_column": "1"})) == [("5", "6")]


def test_the_header_option_serves_one_file_and_keeps_its_first_row(csv, command):
    truth, output = csv("a,b / c,d", "truth.csv"), csv("id_l,id_r / a,b / a,e", "out.csv")
    result = command("score", output, "--truth", truth, "--header", f"{truth}=id_l,id_r", "--json")
    assert [json.loads(result.stdout)["counts"][key] for key in ("tp", "fp", "fn")] == [1, 1, 1]
    for wrong in ("id_l,id_r", f"{truth}x=id_l,id_r"):
        assert "a file that exists" in command("score", output, "--header", wrong, status=2).stderr


def test_a_given_header_serves_every_part_of_a_folder(csv):
    csv("0.0|0.9|7|r1 / ||8|r2", "out/part-0.csv")
    folder = csv("0.9|0.9|7|r3", "out/part-1.csv").parent
    clusters = read_links(folder, {"headers": {str(folder): "z_minScore,z_maxScore,z_cluster,id"}})
    assert (clusters.keys.ids.to_pylist(), clusters.codes.tolist()) == (["r1", "r2", "r3"], [0, 1, 0])


def test_a_sheet_with_no_header(tmp_path):
    pd.DataFrame([[1, 2], [3, 4]]).to_excel(path := tmp_path / "t.xlsx", header=False, index=False)
    with pytest.raises(InputError, match="row of data"):
        read_links(path, {})
    with pytest.raises(InputError, match="has 2 columns, and 3 names were given"):
        read_links(path, {"headers": {"*": "a,b,c"}})
    assert ids(read_links(path, {"headers": {"*": "id_l, id_r"}})) == [("1", "2"), ("3", "4")]


def test_records_with_no_header_keep_their_first_row_or_are_told_of(csv):
    path = csv("Ada,1961-03-04 / Bo,1975-11-23")
    with pytest.raises(InputError, match="row of data"):
        read_records(path, {"row_ids": True})
    (source,), _ = read_records(path, {"row_ids": True, "headers": {"*": "name,born"}})
    assert source.fields["name"].to_pylist() == ["Ada", "Bo"]
    with pytest.raises(InputError, match="row of data"):
        read_records(csv("id_1,Ada,Flat A / id_2,Bo,Oak St"), {})
    assert "starts 'Ada' for the header" in read_records(csv("Ada,York / Bo,Hull"), {"row_ids": True})[1][-1]


def test_a_row_of_totals_is_told_of(csv):
    assert "last row, 'Total'" in read_records(csv("id,price / 1,4 / 2,5 / Total,9"), {})[1][-1]


def test_the_browser_asks_for_the_names_and_then_finds_the_labels(csv):
    path, form = csv("r1,r2,0 / r3,r4,1"), LinksForm()
    question = in_form_words(preview_links(path, form.options(), Use.TRUTH).problem)
    assert re.search("(?s)row of data.*no header row, set “Column names”", question)
    form.headers.data = "id_l,id_r,label"
    seen = preview_links(path, form.options(), Use.TRUTH)
    assert (seen.links.labels.tolist(), seen.rows[0]) == ([0, 1], ("r1", "r2", "0"))


@pytest.mark.parametrize("header", ["left_name,right_name", "name_a,name_b", "ltable_name,rtable_name"])
def test_one_twin_field_is_read_as_ids_only_on_request(csv, workspace, header):
    path = csv(f"{header},label / Ada,Ada,1 / Ada,Bo,0")
    with pytest.raises(InputError, match="which columns are ids"):
        score(path, truth=path)
    project = workspace.create_project("p", pairs=path, widen=False, left_column="-", right_column="-")
    assert project.truth()[["id_l", "id_r", "label"]].values.tolist() == [
        ["pair0_0", "pair0_1", 1],
        ["pair1_0", "pair1_1", 0],
    ]
    left, right = header.split(",")
    assert ids(read_links(path, {"left_column": left, "right_column": right}))[1] == ("Ada", "Bo")


def test_one_twin_of_codes_is_read_as_ids_with_a_note(csv):
    pairs = read_links(csv("patient_a,patient_b,label / 17,P4,1"), {})
    assert ids(pairs) == [("17", "P4")]
    assert "left: patient_a, right: patient_b" in pairs.notes[0]
    assert ids(read_links(csv("record_l,record_r / a,b"), {})) == [("a", "b")]
