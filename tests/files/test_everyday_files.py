"""Files as databases, pandas and people leave them."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reviewapp import InputError, score
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records


def ids(given, **options):
    pairs = read_links(given, options)
    return list(zip(pairs.left.ids.to_pylist(), pairs.right.ids.to_pylist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "customer_id,duplicate_id,name_x,town_x,name_y,town_y,score / a1,a2,Ada,York,Ada,York,0.9",
        "name_l,name_r,town_l,town_r,customer_id_l,customer_id_r,score / Ada,Ada,York,York,a1,a2,0.9",
        "shop_id,web_id,sim_1,sim_2,score / a1,a2,0.5,0.25,0.9",
        "pair_id,shop_id,web_id,reviewer_1,reviewer_2,label / 7,a1,a2,kim,lee,1",
        "name_l,name_r,cust_id_l,cust_id_r,model_id,job_id,score / Ada,Ada,a1,a2,7,8,0.9",
        ",rec_id_1,rec_id_2,score,rule / 0,a1,a2,0.9,national id",
        "p1,p2,score / a1,a2,0.9",
        "Details,,Values / id_l,id_r,score / a1,a2,0.9",
        "id_l,id_r / id_l,id_r / a1,a2 / \ufeffid_l,id_r",
        *(f"{header} / a1,a2" for header in ("uid1,uid2", "nhs_no_1,nhs_no_2", "V1,V2", "_c0,_c1")),
    ],
)
def test_the_records_own_ids_are_found(csv, text):
    assert ids(csv(text)) == [("a1", "a2")]


@pytest.mark.parametrize("row", ["Ada,Ada,17,17,1", "Ada,Ada,17,,1"])
def test_a_field_named_like_an_id_stays_a_field(csv, row):
    assert ids(csv(f"name_l,name_r,tax_id_l,tax_id_r,label / {row}")) == [("pair0_0", "pair0_1")]


@pytest.mark.parametrize("row", ["1961-03-04,1961-04-03", "4.99,5.5"])
def test_a_lone_twin_of_dates_or_prices_is_not_taken_for_ids(csv, row):
    with pytest.raises(InputError, match="which columns are ids"):
        ids(csv(f"value_l,value_r,label / {row},1"))


def test_a_header_that_is_given_and_also_present_is_no_pair(csv):
    assert ids(csv("id_l,id_r / a1,a2"), headers={"*": ["id_l", "id_r"]}) == [("a1", "a2")]


def test_a_partitioned_folder_keeps_the_column_in_its_names(tmp_path):
    frame = pd.DataFrame({"id_l": [1, 3, 5], "id_r": [2, 4, 6], "label": ["no match", "match", None]})
    frame.to_parquet(tmp_path / "labels", partition_cols=["label"])
    pairs = read_links(tmp_path / "labels", {})
    assert dict(zip(pairs.left.ids.to_pylist(), pairs.labels.tolist(), strict=True)) == {
        "1": 0,
        "3": 1,
        "5": -2,
    }


def test_parquet_keeps_an_index_of_consecutive_ids(tmp_path):
    frame = pd.DataFrame({"name": ["Ada", "Bo", "Cy"]}, index=pd.RangeIndex(1, 4, name="id"))
    frame.to_parquet(tmp_path / "people.parquet")
    assert read_records(tmp_path / "people.parquet", {})[0][0].ids.to_pylist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    "scores",
    [
        *(pa.array([Decimal("0.9")], pa.decimal128(20, scale)) for scale in (1, 6, 7, 11, 16)),
        pa.array(np.float16([0.9])),
        pa.array(np.float32([0.9])).dictionary_encode(),
    ],
)
def test_a_score_of_any_type_meets_its_own_threshold(scores):
    assert read_links(pa.table({"id_l": ["a"], "id_r": ["b"], "score": scores}), {}).scores[0] == 0.9


def test_a_whole_number_of_any_type_is_one_id(save):
    expected = [("12345678901", "0")]
    assert ids(save('{"id_l": 1.2345678901E10, "id_r": 0.0}')) == expected
    for column in (
        lambda n: pa.array([n], pa.decimal128(38, 10)),
        lambda n: pa.array([float(n)]).dictionary_encode(),
    ):
        assert ids(pa.table({"id_l": column(12345678901), "id_r": column(0)})) == expected
    assert ids(pd.DataFrame({"id_l": [12345678901.0, "a"], "id_r": [0.0, "b"]}))[:1] == expected


def test_uuids_periods_and_bands_are_read_as_they_print(tmp_path):
    key = uuid.UUID(int=7)
    frame = pd.DataFrame({"id": [key], "month": [pd.Period("2020-01")], "age": pd.cut([30], [20, 40])})
    (source,), _ = read_records(frame, {})
    assert source.ids.to_pylist() == [str(key)]
    assert source.fields.to_pylist() == [{"month": "2020-01", "age": "(20, 40]"}]
    pq.write_table(
        pa.table({"id": pa.array([key.bytes], pa.uuid()), "name": ["Ada"]}), tmp_path / "a.parquet"
    )
    assert read_records(tmp_path / "a.parquet", {})[0][0].ids.to_pylist() == [str(key)]


@pytest.mark.parametrize("column", ["weight", "Sampling weight"])
def test_a_weighted_row_with_no_label_yet_could_be_a_match(csv, column):
    output = csv("id_l,id_r,score / a,b,0.9 / c,d,0.9 / e,f,0.2 / g,h,0.2", "out.csv")
    result = score(output, truth=csv(f"id_l,id_r,label,{column} / a,b,1,2 / c,d,1,1 / e,f,0,1 / g,h,,500"))
    assert result.basis == "estimated"
    assert result.recall.low < 0.01


def test_weights_that_could_be_probabilities_are_told_of(csv):
    truth = csv("id_l,id_r,label,weight / a,b,1,0.1 / c,d,0,1")
    assert "divided by each" in " ".join(score(csv("id_l,id_r / a,b", "out.csv"), truth=truth).notes)


def test_two_sets_of_columns_that_could_be_the_ids_are_asked_about(csv):
    with pytest.raises(InputError, match="If 'mrn_l' and 'mrn_r' are the ids"):
        ids(csv("mrn_l,mrn_r,block_key,rule_id,score / 1,2,ab,8,0.9"))


def test_a_value_that_reads_like_a_column_name_is_no_header(csv):
    (source,), _ = read_records(csv("state,name, / ID,Ann,moved / WA,Anne,"), {"row_ids": True})
    assert source.fields["name"].to_pylist() == ["Ann", "Anne"]


def test_columns_named_after_the_sources_settle_colliding_ids(csv):
    records = {name: pd.DataFrame({"id": [1, 2, 3], "name": list("xyz")}) for name in ("clinic", "school")}
    truth = csv("clinic_id,school_id / 1,2 / 2,3 / 3,1", "truth.csv")
    output = csv("school_id,clinic_id / 2,1 / 3,2 / 1,3")
    for given in ({"records": records}, {"link_type": "link"}):
        assert score(output, truth=truth, **given).counts["tp"] == 3


def test_the_first_source_does_not_depend_on_the_first_row(csv):
    output, rows = csv("id_l,id_r / 1,2 / 2,1 / 3,1", "out.csv"), ["a,1,z,3", "z,1,a,2", "z,2,a,3"]
    for ordered in (rows, rows[::-1]):
        assert (
            score(output, truth=csv(" / ".join(["source_l,id_l,source_r,id_r", *ordered]))).counts["tp"] == 2
        )


@pytest.mark.parametrize("complete", [None, True])
def test_a_true_match_within_a_source_is_no_false_positive_of_a_linkage(csv, complete):
    truth = csv("cluster_id,source_dataset,unique_id / 1,a,1 / 1,a,2 / 1,b,1", "truth.csv")
    output = csv("source_l,id_l,source_r,id_r / a,1,a,2 / a,1,b,1 / a,2,b,1")
    counts = score(output, truth=truth, link_type="link", complete=complete).counts
    assert [counts[key] for key in ("tp", "fp", "fn", "unjudged")] == [2, 0, 0, 1]


@pytest.mark.parametrize("format", ["csv", "magellan", "zingg"])
def test_a_field_called_unique_id_does_not_come_back_as_the_id(workspace, csv, tmp_path, format):
    records = csv("id,unique_id,name / 1,2,Ann / 2,3,Anne / 3,1,Bob")
    project = workspace.create_project("p", records=records, id_column="id")
    project.import_labels(csv("id_l,id_r,label / 1,2,1", "labels.csv"))
    project.export(tmp_path / "out.csv", format=format, values=True)
    project.import_labels(tmp_path / "out.csv")
    assert project.truth()[["id_l", "id_r"]].values.tolist() == [["1", "2"]]


def test_a_threshold_above_every_score_is_told_of(csv):
    result = score(csv("id_l,id_r,score / a,b,90%", "out.csv"), truth=csv("id_l,id_r / a,b"), threshold=80)
    assert "the highest is 0.9" in " ".join(result.cautions)
