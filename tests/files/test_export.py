import csv
import html
import json
import stat

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from reviewapp import score
from reviewapp.errors import InputError
from reviewapp.exporting.catalogue import FORMATS


def label(project, **answers):
    """`label(project, ab="match")`"""
    project.import_labels(
        pd.DataFrame([(*pair, said) for pair, said in answers.items()], columns=["id_l", "id_r", "label"])
    )


def review(project, **answers):
    for _ in answers:
        task = project.next_task("kim")
        project.judge(task, answers[task.left.id + task.right.id])


def lines(path):
    return path.read_text().splitlines()


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "file.csv"


@pytest.fixture
def judged(tiny):
    project = tiny("ab cd ef gh")
    label(project, ab="match", cd="non-match", ef="unsure")
    return project


def test_the_truth_set_holds_labels_only_and_only_its_owner_can_read_it(judged, out):
    notes = judged.export(out)
    assert lines(out) == [
        "source_l,id_l,source_r,id_r,label,weight,record_review,unsure_matches,unsure_non_matches",
        "records,a,records,b,1,,,,",
        "records,c,records,d,0,,,,",
    ]
    assert "leaves out 1 pair" in notes[1]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert score(judged.pool(), truth=out).to_dict()["basis"] == "labelled-only"


def test_tools_get_their_own_layouts_without_unsure_pairs(judged, out):
    judged.export(out, format="splink")
    assert lines(out) == ["unique_id_l,unique_id_r,clerical_match_score", "a,b,1", "c,d,0"]
    judged.export(out, format="splink", id_column="ref")
    assert lines(out)[0] == "ref_l,ref_r,clerical_match_score"
    judged.export(out, format="magellan")
    assert lines(out) == [
        "_id,ltable_id,rtable_id,ltable_name,rtable_name,label",
        "0,a,b,Name a,Name b,1",
        "1,c,d,Name c,Name d,0",
    ]
    judged.export(out, format="bpid")
    assert json.loads(lines(out)[1]) == {
        "profile1": {"name": "Name c"},
        "profile2": {"name": "Name d"},
        "match": "False",
    }


def test_each_zingg_export_has_groups_of_its_own(judged, out):
    seen = []
    for _ in range(2):
        assert "Zingg needs 5" in judged.export(out, format="zingg")[-1]
        header, *rows = csv.reader(lines(out))
        seen += [row[0] for row in rows]
    assert header == ["z_cluster", "z_isMatch", "id", "name"]
    assert [row[1:3] for row in rows] == [["1", "a"], ["1", "b"], ["0", "c"], ["0", "d"]]
    assert seen[0::2] == seen[1::2]
    assert len(set(seen)) == 4


def test_no_format_holds_a_hidden_column_or_values_unasked(project, people, out):
    project.judge(task := project.next_task("kim"), "match")
    surname = task.left.fields["last_name"]
    for name, format in FORMATS.items():
        if name in ("clusters", "frozen", "xlsx", "parquet"):
            continue
        project.export(out, format=name)
        assert (surname in out.read_text()) == format.holds_values, name
        project.export(out, format=name, values=format.takes_values)
        assert (surname in out.read_text()) == (format.holds_values or format.takes_values), name
        assert "entity" not in out.read_text().replace("entity_id", "")


@pytest.mark.parametrize("format", FORMATS)
def test_a_project_with_no_labels_exports_or_says_why_not(tiny, out, format):
    project = tiny("ab")
    if format == "clusters":
        with pytest.raises(InputError, match="No entity has been reviewed whole"):
            project.export(out, format=format)
    else:
        assert project.export(out, format=format)[0].startswith("Wrote")


def test_formulas_stay_text_for_people_and_verbatim_for_tools(workspace, out):
    records = pd.DataFrame({"id": ["=1+1", "-2"], "Source": ["@SUM(A1)", "'=quoted"]})
    pairs = pd.DataFrame({"id_l": ["=1+1"], "id_r": ["-2"], "label": [1]})
    project = workspace.create_project("p", records=records, pairs=pairs, widen=False)
    project.export(out, values=True)
    assert lines(out)[1] == "records,'=1+1,records,'-2,1,1,0,0,0,'@SUM(A1),''=quoted"
    again = workspace.create_project("again", pairs=out, widen=False)
    assert [(r.id, *r.fields.values()) for r in map(again.records.get, (0, 1))] == [
        ("=1+1", "@SUM(A1)"),
        ("-2", "'=quoted"),
    ]
    project.export(book := out.with_suffix(".xlsx"))
    assert (
        CalamineWorkbook.from_path(book).get_sheet_by_index(0, load_merged_cells=False).to_python()[1][1]
        == "=1+1"
    )
    project.export(out, format="splink")
    assert lines(out)[1] == "=1+1,-2,1"


def test_contradictions_stop_clusters_by_name_and_leave_the_old_file(tiny, out):
    project = tiny("ab ac bc")
    label(project, ab="non-match", ac="match", bc="match")
    assert "a matches c matches b" in project.export(out)[-1]
    before = lines(out)
    with pytest.raises(InputError, match="a matches c matches b, but a and b are a non-match"):
        project.export(out, format="clusters")
    assert (lines(out), len(before), list(out.parent.iterdir())) == (before, 4, [out])


def test_clusters_hold_only_entities_that_were_reviewed_whole(tiny, out):
    project = tiny("ab cd")
    task = project.record_reviews.next_task("kim")
    partner, *others = (number for number in range(8) if number != task.record.number)
    project.record_reviews.judge("kim", task.id, [partner])
    label(project, **{"abcdefgh"[others[0]] + "abcdefgh"[others[1]]: "match"})
    assert "leave out 6 records" in (note := project.export(out, format="clusters")[1])
    assert note in project.export_warnings()
    members = sorted([task.record.id, "abcdefgh"[partner]])
    assert lines(out) == ["CLUSTER_ID,DATA_SOURCE,RECORD_ID", *(f"1,records,{member}" for member in members)]


def test_a_record_labelled_against_every_other_is_an_entity_reviewed_whole(tiny, out):
    project = tiny("ab")
    label(project, ab="match", **{f"a{other}": "non-match" for other in "cdefgh"})
    project.export(out, format="clusters")
    assert lines(out)[1:] == ["1,records,a", "1,records,b"]
    label(project, bc="unsure")
    with pytest.raises(InputError, match="reviewed whole"):
        project.export(out, format="clusters")


def test_final_links_never_let_the_matcher_decide_inside_the_band(workspace, out):
    records = pd.DataFrame({"id": list("abcdefghij"), "name": list("abcdefghij")})
    scored = pd.DataFrame({"id_l": list("acegi"), "id_r": list("bdfhj"), "score": [0.9, 0.6, 0.6, 0.4, 0.1]})
    project = workspace.create_project("p", records=records, pairs=scored, widen=False)
    project.configure(order="band", band=(0.4, 0.6))
    review(project, cd="non-match", ef="unsure", gh="match")
    assert "leave out 1 pair in the band" in project.export(out, format="links")[1]
    assert lines(out)[1:] == ["records,a,records,b,matcher", "records,g,records,h,reviewers"]


def test_the_export_page_says_beforehand_what_the_command_says_afterwards(project, people, sign_in, out):
    project.answer_from(project.oracle(people[["id", "entity"]]), 8)
    notes = {
        note
        for format in ("csv", "splink", "zingg", "links")
        for note in project.export(out, format=format)[1:]
    }
    assert all(any(words in note for note in notes) for words in ("no weights", "Zingg needs", "simulated"))
    page = html.unescape(sign_in(project, "ann").get("/projects/people/export").text)
    assert [note for note in notes if note not in page and "--split train" not in note] == []


def test_a_place_that_cannot_be_written_is_one_message(judged, command, out):
    result = command("export", "tiny", "-o", out.parent / "absent" / "truth.csv", status=2)
    assert "Cannot write" in result.stderr


def test_the_frozen_set_gives_the_projects_own_estimates(project, people, people_pairs, out):
    project.answer_from(project.oracle(people[["id", "entity"]]), 60)
    project.export(frozen := out.with_suffix(".truth"))
    ours, theirs = project.score(people_pairs).to_dict(), score(people_pairs, truth=frozen).to_dict()
    assert [theirs[key] for key in ("basis", "counts", "f1")] == ["estimated", ours["counts"], ours["f1"]]


def test_the_aws_walkthrough_is_three_commands(command, save, out):
    def profile(name, *emails):
        return {"fullname": name, "email": list(emails), "phone": [], "addr": ["1 elm rd"], "dob": ""}

    cases = [("x", "x", True), ("y", "y", True), ("z", "z", False), ("u", "v", True), ("s", "t", False)]
    benchmark = "\n".join(
        json.dumps(
            {"profile1": profile("ada", one, "old"), "profile2": profile("ava", two), "match": str(same)}
        )
        for one, two, same in cases
    )
    command("create", "bpid", "--pairs", save(benchmark, "matching_dataset.jsonl"))
    command("export", "bpid", "--format", "records", "-o", out)
    flat = list(csv.DictReader(lines(out)))
    assert list(flat[0].items())[:4] == [
        ("id", "pair0_0"),
        ("fullname", "ada"),
        ("email_1", "x"),
        ("email_2", "old"),
    ]
    matched = "".join(f"arn:aws:glue:table/db/profiles,0.9,{row['id']},{row['email_1']}\n" for row in flat)
    output = save("InputSourceARN,ConfidenceLevel,RecordId,MatchID\n" + matched, "job/success/part-0")
    counts = json.loads(command("score", output.parents[1], "--project", "bpid", "--json").stdout)["counts"]
    assert [counts[key] for key in ("tp", "fp", "fn", "tn")] == [2, 1, 1, 1]
