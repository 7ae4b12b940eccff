"""Files that invite a wrong reading, each with its right value or its refusal."""

import pandas as pd
import pytest

from reviewapp import InputError, compare, score
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records

PEOPLE = "id,name / a,Ada / b,Adah / c,Cy / d,Di"


def cells(result):
    return tuple(result.counts[key] for key in ("tp", "fp", "fn"))


def labels(project):
    return sorted(project.truth()[["id_l", "id_r", "label"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("header", ["gold,predicted", "label,predicted", "y_true,y_pred", "gold,match"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("True", "False")])
def test_an_output_gives_its_prediction_and_a_truth_its_gold(csv, workspace, header, yes, no):
    both = csv(f"id_l,id_r,{header} / a,b,1,{yes} / a,c,0,{yes} / c,d,1,{no}")
    assert cells(score(both, truth=both)) == (1, 1, 1)
    project = workspace.create_project("p", records=csv(PEOPLE, "people.csv"), pairs=both, widen=False)
    assert labels(project) == [("a", "b", 1), ("a", "c", 0), ("c", "d", 1)]
    assert cells(project.score()) == cells(project.score(both)) == (1, 1, 1)


def test_scores_in_a_truth_file_are_labels_or_refused(csv, workspace):
    output, binary = csv("id_l,id_r / a,b / a,c", "out.csv"), csv("id_l,id_r,score / a,b,1 / a,c,0")
    series = pd.Series([True, False], pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")]))
    assert cells(score(output, truth=binary)) == cells(score(output, truth=series)) == (1, 1, 0)
    project = workspace.create_project("p", records=csv(PEOPLE, "people.csv"))
    project.import_labels(binary)
    assert labels(project) == [("a", "b", 1), ("a", "c", 0)]
    graded = csv("id_l,id_r,match_probability / a,b,0.9 / a,c,0.1")
    with pytest.raises(InputError, match=r"--label-column .*file\.csv=-"):
        score(output, truth=graded)
    assert cells(score(output, truth=graded, score_column="-")) == (2, 0, 0)


def test_row_ids_count_a_row_of_empty_cells_as_pandas_does(csv):
    path = csv('name,town / "Ada",X / , /  / Cy,Y')
    for given in (path, pd.read_csv(path)):
        (source,), _ = read_records(given, {"row_ids": True})
        assert source.ids.to_pylist() == ["0", "1", "2"]
        assert source.fields["name"].to_pylist() == ["Ada", None, "Cy"]
    clusters = read_links(csv("cluster,name,town / 7,Ada,X / ,, / 7,Cy,Y"), {"row_ids": True})
    assert clusters.codes[0] == clusters.codes[2] != clusters.codes[1]
    with pytest.raises(InputError, match="has 2 cells"):
        read_records(csv("name,town,age / Ada,X,1 / , / Cy,Y,2"), {"row_ids": True})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id_l,id_r,who,verdict / a,c,kim,0 / a,b,kim,NA", "'verdict' could hold"),
        ("id_l,id_r,label,match / a,c,0,1", "both 'label' and 'match'"),
        ("id,match_score / 1,0.2 / 1,0.9", "id of an earlier pair"),
        ("id,cluster,Match,cluster_sequential_number / a,1,,0", "CROW cluster file"),
        ("id,cluster_id,Match,Sequential_Cluster_Id / a,1,[],0", "CROW cluster file"),
    ],
)
def test_a_misleading_file_is_refused(csv, text, message):
    with pytest.raises(InputError, match=message):
        read_links(csv(text), {})


def test_twin_fields_and_comparisons_are_not_taken_for_labels(csv):
    pairs = read_links(csv("id_l,id_r,age_l,age_r,gamma_age,tf_age_l,match_key / a,b,31,30,1,0.2,0"), {})
    assert pairs.labels is pairs.scores is None


@pytest.mark.parametrize("answers", ["Cluster ID,confidence_score", "z_cluster,z_minScore", "cluster,score"])
@pytest.mark.parametrize("as_records", [True, False])
def test_reviewers_never_see_a_cluster_files_answers(csv, workspace, answers, as_records):
    path = csv(f"{answers},id,name / 0,0.9,a,Ada / 0,0.9,b,Adah / 1,1,c,Cy")
    project = workspace.create_project("p", records=path if as_records else None, pairs=path, widen=False)
    assert dict(project.next_task("kim").left.fields).keys() == {"name"}
    assert any(note.startswith("Hid ") for note in project.notes)


def test_a_plain_cluster_column_that_no_pairs_use_is_a_field(csv, workspace):
    records = csv("id,name,cluster,cluster_id / a,Ada,north,1 / b,Adah,north,1", "people.csv")
    project = workspace.create_project("p", records=records, pairs=csv("id_l,id_r / a,b"), widen=False)
    assert dict(project.next_task("kim").left.fields).keys() == {"name", "cluster"}


def test_weights_of_predicted_matches_alone_give_no_recall():
    output = pd.DataFrame({"id_l": [f"l{n}" for n in range(101)], "id_r": "r", "score": [0.9] * 100 + [0.1]})
    truth = output.drop(columns="score").assign(label=[0] + [1] * 100, weight=10)
    result = score(output, truth=truth[:10])
    assert result.precision.value == pytest.approx(0.9)
    assert result.recall.value is result.f1.value is result.to_dict()["accuracy"]["value"] is None
    assert result.check(["recall>=0.99"])[0].verdict == "not met"
    assert result.recommend() is result.curves()["average_precision"]["value"] is None
    assert "no weighted label" in result.report() and "no weighted label" in repr(result)
    both = compare([output, output[5:]], truth=truth[:10])
    assert "cannot be compared by F1. Every weighted label is of a match" in both.report()
    assert score(output, truth=truth.iloc[[*range(10), 100]]).recall.value == pytest.approx(0.9)


def test_wide_files_with_no_record_ids_are_not_joined_by_row(csv, workspace):
    truth = csv("id,label,left_name,right_name / 0,1,A,A / 1,0,B,C", "truth.csv")
    project = workspace.create_project("p", pairs=truth, widen=False)
    for text in ("id,match_score,left_name,right_name / 1,.2,B,C / 0,.9,A,A", "id,match_score / 1,.2 / 0,.9"):
        assert cells(score(csv(text), truth=truth)) == cells(project.score(csv(text))) == (1, 0, 0)
    unnumbered = csv("score,left_name,right_name,left_age,right_age / .2,B,C,, / .9,A,A,,")
    with pytest.raises(InputError, match="--records"):
        score(unnumbered, truth=truth)
    records = {"x": csv("id,name / 1,A / 2,B", "x.csv"), "y": csv("id,name / 1,A / 2,C", "y.csv")}
    assert cells(score(unnumbered, truth=truth, records=records)) == (1, 0, 0)


def test_exports_come_back_or_say_why_not(csv, workspace, tmp_path):
    records = {"x": csv("id,name / a,Ada / b,Bo", "x.csv"), "y": csv("id,title / c,Ada / d,Bob", "y.csv")}
    given = csv("id_l,id_r,label / a,c,1 / b,c,0")
    first = workspace.create_project("first", records=records, pairs=given, widen=False)
    first.export(tmp_path / "out.jsonl", format="bpid")
    second = workspace.create_project("second", records=records)
    second.import_labels(tmp_path / "out.jsonl")
    assert labels(second) == [("a", "c", 1), ("b", "c", 0)]
    first.export(tmp_path / "out.truth")
    with pytest.raises(InputError, match=r"frozen truth set.*csv or history"):
        second.import_labels(tmp_path / "out.truth")
