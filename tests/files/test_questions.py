"""A file is read rightly or asked about, and the option that a question offers settles it."""

import json
import random
import shlex

import pandas as pd
import pytest

from reviewapp import InputError, compare, score

OUTPUT = "id_l,id_r / 1,2 / 3,4 / 5,6"
PEOPLE = "id,name / 1,Ada / 2,Adah / 3,Al / 4,Ben / 5,Benn / 6,Cy"


def cells(result):
    return tuple(result.counts[key] for key in ("tp", "fp", "fn"))


def question(call, *given, **options):
    with pytest.raises(InputError) as raised:
        call(*given, **options)
    return raised.value


def answer(error, words):
    return next(remedy.keywords for remedy in error.remedies if words in remedy.purpose)


@pytest.mark.parametrize(
    "text",
    [
        "id_l,id_r,outcome / 1,2,yes / 3,4,no / 5,6,no",
        "id1,id2,coder1,coder2 / 1,2,1,1 / 3,4,0,0 / 5,6,0,0",
        "id_a,id_b,check_x,check_y / 1,2,y,y / 3,4,n,n / 5,6,n,n",
        "id_l,id_r,label_l,label_r / 1,2,1,1 / 3,4,0,0 / 5,6,0,0",
        "id_l,id_r,left_check,right_check / 1,2,1,1 / 3,4,0,0 / 5,6,0,0",
        "id_l,id_r,rule / 1,2,match / 3,4,no match / 5,6,no match",
        "id_l,id_r,ok,score / 1,2,1,1 / 3,4,0,1 / 5,6,0,1",
        "id_l,id_r,revised,label / 1,2,1,1 / 3,4,0,1 / 5,6,0,0",
    ],
)
def test_a_column_that_could_be_the_labels_is_asked_about(csv, text):
    output, truth, column = csv(OUTPUT, "out.csv"), csv(text), text.split(" ")[0].split(",")[2]
    told = answer(question(score, output, truth=truth), f"{column!r} holds the labels")
    assert cells(score(output, truth=truth, **told)) == (1, 2, 0)


def test_labels_in_any_words_are_asked_about_even_below_many_alike(csv):
    rows = [f"a{n},b{n},gleich" for n in range(3000)]
    output, truth = csv(OUTPUT, "out.csv"), csv(" / ".join(["id_l,id_r,urteil", *rows, "1,2,anders"]))
    told = answer(question(score, output, truth=truth), "holds the labels")
    assert "--label-words" in str(question(score, output, truth=truth, **told))
    assert cells(score(output, truth=truth, label_words="gleich,anders", **told)) == (0, 1, 3000)


def test_the_printed_option_can_be_pasted_and_reaches_one_file(csv, command):
    output, truth = csv("id_l,id_r,kept / 1,2,1 / 3,4,1", "my out.csv"), csv("id_l,id_r,kept / 1,2,1 / 3,4,0")
    arguments = ["score", output, "--truth", truth, "--json"]
    for _ in range(2):
        arguments += shlex.split(command(*arguments, status=2).stderr.splitlines()[1].partition(", add ")[2])
    assert json.loads(command(*arguments).stdout)["precision"]["value"] == 0.5


def test_an_option_never_scores_the_truth_against_itself(csv):
    output = csv("cluster_id,id,family / 1,a,x / 2,b,x / 2,c,y", "out.csv")
    for truth in (csv("id,name,family / a,A,x / b,B,x / c,C,y"), output):
        told = answer(question(score, output, truth=truth, cluster_column="family"), "the truth")
        assert cells(score(output, truth=truth, **told)) == (0, 1, 1)
    unnamed = csv("id,guess,family / a,1,x / b,2,x / c,2,y", "unnamed.csv")
    assert (
        "against itself"
        in question(score, unnamed, truth=output.with_name("file.csv"), cluster_column="family").cause
    )
    gold = csv("id_l,id_r,jaccard,gold / 1,2,0.1,1")
    assert "is the truth" in str(question(score, gold, truth=gold))


def test_a_matchers_confidence_in_its_verdict_is_asked_about(csv):
    output, truth = (
        csv("id_l,id_r,match,confidence / 1,2,1,0.8 / 3,4,0,0.9", "out.csv"),
        csv("id_l,id_r / 1,2"),
    )
    told = answer(question(score, output, truth=truth), "If it does")
    assert cells(score(output, truth=truth, **told)) == (1, 0, 0)


def test_verdicts_beside_true_clusters_are_asked_about(csv):
    truth = csv("id,cluster,correct / 1,a,yes / 2,a,yes / 3,b,no / 4,b,no")
    assert "'correct' could say" in question(score, csv(OUTPUT, "out.csv"), truth=truth).cause


def test_ids_are_not_looked_up_in_another_column_than_they_name(csv):
    people, truth = csv("row_key,id / 1,2 / 2,3 / 3,1", "people.csv"), csv("row_key_l,row_key_r / 1,2")
    told = answer(question(score, truth, truth=truth, records=people), "make it their id")
    assert cells(score(truth, truth=truth, records=people, **told)) == (1, 0, 0)
    clusters = csv("cluster_id,row_key,id / 1,1,2 / 1,2,3", "out.csv")
    assert cells(
        score(clusters, truth=truth, **answer(question(score, clusters, truth=truth), "row_key"))
    ) == (1, 0, 0)


def test_an_option_for_one_file_must_find_that_file_and_its_column(csv):
    path = csv(OUTPUT)
    assert "no column 'ok'" in str(question(score, path, truth=path, label_column={"truth": "ok"}))
    assert "no such file" in str(question(score, path, truth=path, label_column={"truht.csv": "ok"}))


def test_a_weight_beside_labels_is_a_sampling_weight_only_by_name(csv):
    output, truth = csv(OUTPUT, "out.csv"), csv("id_a,id_b,match,weight / 1,2,1,30 / 3,4,0,2 / 5,6,1,9")
    error = question(score, output, truth=truth)
    assert score(output, truth=truth, **answer(error, "match weights")).basis == "labelled-only"
    assert score(output, truth=truth, **answer(error, "sampling")).precision.value == pytest.approx(39 / 41)


@pytest.mark.parametrize("mark", ["", "NA", "NULL", "nan", "None", ".", "\\N"])
def test_a_mark_for_none_is_no_partner_unless_the_records_say_so(csv, mark):
    output, truth = csv(f"id_l,id_r,score / a,b,0.9 / c,{mark},1", "out.csv"), csv("id_l,id_r / a,b")
    assert cells(score(output, truth=truth)) == (1, 0, 0)
    records = pd.DataFrame({"id": ["a", "b", "c", mark or "d"]})
    assert cells(score(output, truth=truth, records=records)) == (1, bool(mark), 0)


@pytest.mark.parametrize("mark", ["-1", "-999", "unmatched", "not assigned", "N.A."])
def test_a_doubtful_mark_is_asked_about(csv, mark):
    output, truth = csv(f"id,cluster / a,1 / b,1 / c,{mark} / d,{mark}", "out.csv"), csv("id_l,id_r / a,b")
    error = question(score, output, truth=truth)
    assert cells(score(output, truth=truth, **answer(error, "If it does"))) == (1, 0, 0)
    assert cells(score(output, truth=truth, **answer(error, "If not"))) == (1, 1, 0)


@pytest.mark.parametrize(
    "spelled", ["2e+05", "2e5", "2.0E5", "200000.0", "200000.", "0200000", '"200,000"', "200 000", "200_000"]
)
def test_ids_that_differ_only_in_spelling_stop_the_command(csv, spelled):
    output, truth = csv(f"id_l,id_r / 1,{spelled} / 3,4", "out.csv"), csv("id_l,id_r / 1,200000 / 3,4")
    error = question(score, output, truth=truth)
    assert spelled.strip('"') in error.cause
    assert cells(score(output, truth=truth, **answer(error, "whole numbers"))) == (2, 0, 0)
    assert cells(score(output, truth=truth, **answer(error, "another id"))) == (1, 1, 1)


@pytest.mark.parametrize("mark", ["0", "0.0", "9999", "-2", "keine", "#NV", "00000000-0000-0000"])
@pytest.mark.parametrize(
    ("rows", "false"),
    [("id,cluster / 1,7 / 2,7 / 3,8 / 4,8 / 5,X / 6,X / 7,X", 3), ("id_l,id_r / 1,2 / 3,4 / 5,X / 6,X", 2)],
)
def test_a_number_or_a_lone_word_that_could_mean_unmatched_is_asked_about(csv, mark, rows, false):
    output, truth = csv(rows.replace("X", mark), "out.csv"), csv("id_l,id_r / 1,2 / 3,4")
    error = question(score, output, truth=truth)
    assert cells(score(output, truth=truth, **answer(error, "If it does"))) == (2, 0, 0)
    assert cells(score(output, truth=truth, **answer(error, "If not"))) == (2, false, 0)


@pytest.mark.parametrize(
    ("clusters", "expected"),
    [("00112", (1, 1, 0)), ("00012", (1, 2, 0)), ("0011", (1, 1, 0))],
)
def test_clusters_that_are_numbered_from_zero_need_no_question(csv, clusters, expected):
    output = pd.DataFrame({"id": range(len(clusters)), "cluster": list(clusters)})
    assert cells(score(output, truth=csv("id_l,id_r / 0,1"))) == expected


def test_a_tools_cluster_zero_is_asked_about_only_if_it_dwarfs_the_others(csv):
    truth, output = (
        csv("id_l,id_r / 0,1"),
        pd.DataFrame({"unique_id": range(7), "cluster_id": list("0003355")}),
    )
    assert cells(score(output, truth=truth)) == (1, 4, 0)
    assert "none" in question(score, output.assign(cluster_id=list("1100000")), truth=truth).cause


def test_zero_as_missing_stays_a_records_id_a_label_and_a_score(csv):
    output = csv("id,cluster / 0,1 / 1,1 / 2,0 / 3,0", "out.csv")
    assert cells(score(output, truth=csv("id,cluster / 0,5 / 1,5 / 2,6 / 3,7"), missing="0")) == (1, 0, 0)
    pairs = csv("id_l,id_r,score,label / 1,2,0.9,0 / 3,4,0,1 / 5,0,1,1")
    assert cells(score(pairs, truth=pairs, missing="0")) == (0, 1, 1)


@pytest.mark.parametrize("no", ["U", "none"])
def test_a_word_that_could_be_the_only_no_is_asked_about(csv, no):
    output, truth = csv(OUTPUT, "out.csv"), csv(f"id_l,id_r,label / 1,2,M / 3,4,{no}")
    assert "--label-words" in str(question(score, output, truth=truth))
    assert cells(score(output, truth=truth, label_words=f"M,{no}")) == (1, 1, 0)


def test_a_second_opinion_in_any_words_is_asked_about(csv):
    truth = csv("id_l,id_r,label,final / 1,2,1,tak / 3,4,1,nie / 5,6,1,nie")
    told = answer(question(score, csv(OUTPUT, "out.csv"), truth=truth), "'final' holds the labels")
    assert cells(score(csv(OUTPUT, "out.csv"), truth=truth, label_words="tak,nie", **told)) == (1, 2, 0)


@pytest.mark.parametrize("header", ["unique_id,cluster_id,cluster", "id,cluster,true_cluster"])
def test_a_file_with_both_clusterings_is_not_its_own_truth(csv, header):
    both = csv(f"{header} / a,1,1 / b,1,1 / c,1,2 / d,2,3")
    error = question(score, both, truth=both)
    assert f"{header.split(',')[2]!r} could be the cluster" in error.cause
    assert cells(
        score(
            both,
            truth=both,
            cluster_column=dict(zip(("output", "truth"), header.split(",")[1:], strict=True)),
        )
    ) == (1, 2, 0)


@pytest.mark.parametrize("header", ["pred,prob", "result,confidence"])
def test_high_scores_for_every_rejected_pair_are_asked_about(csv, header):
    output, truth = csv(f"id_l,id_r,{header} / 1,2,yes,0.8 / 3,4,no,0.9", "out.csv"), csv("id_l,id_r / 1,2")
    told = answer(question(score, output, truth=truth), "If it does")
    assert cells(score(output, truth=truth, **told)) == (1, 0, 0)


@pytest.mark.parametrize("text", ["index_l,index_r / 1,2 / 3,4", "id_l,id_r / 0,5 / 1,2 / 3,4"])
def test_numbers_that_could_count_the_records_rows_are_asked_about(csv, text):
    given = {"truth": csv("id_l,id_r / 2,3 / 4,5"), "records": csv(PEOPLE, "people.csv")}
    told = answer(question(score, output := csv(text, "out.csv"), **given), "from 0")
    assert score(output, **given, **told).counts["tp"] == 2


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ("A1,ZOË / A3,A4", "no id in common"),
        ("a1 ,zoë / a3,a4", "'a1 '"),
        ("a1,zoe\u0308 / a3,a4", "accents"),
    ],
)
def test_text_ids_that_are_written_another_way_stop_the_command(csv, pairs, cause):
    output, truth = csv(f"id_l,id_r / {pairs}", "out.csv"), csv("id_l,id_r / a1,zoë / a3,a4")
    assert cause in (error := question(score, output, truth=truth)).cause
    assert score(output, truth=truth, **error.remedies[0].keywords).counts["tp"] < 2


def test_clusters_that_a_spreadsheet_rounded_are_refused(csv):
    output = csv("id,cluster / 1,1.23457E+11 / 2,1.23457E+11", "out.csv")
    assert "rounded" in question(score, output, truth=csv(OUTPUT)).cause


def test_a_first_row_of_repeated_numbers_is_no_csvlink_header(csv):
    truth = csv("1,2,1 / 3,4,1 / 5,6,0")
    assert "--header" in str(question(score, csv(OUTPUT, "out.csv"), truth=truth))


def test_one_source_may_pad_its_ids_while_the_other_does_not(csv):
    output, truth = csv("id_l,id_r / 01,1 / 02,3", "out.csv"), csv("id_l,id_r / 01,1 / 03,2")
    assert cells(score(output, truth=truth)) == (1, 1, 1)


def test_an_id_that_a_spreadsheet_rounded_is_never_read_as_a_number(csv):
    output, truth = csv("id_l,id_r / 1,1.23457E+11", "out.csv"), csv("id_l,id_r / 1,123456789012")
    assert "rounded" in str(question(score, output, truth=truth, ids_are="numbers"))


def test_two_columns_that_could_be_clusters_are_asked_about(csv):
    output, truth = csv("row,master / 1,1 / 2,1 / 3,1 / 4,4 / 5,5", "out.csv"), csv("id_l,id_r / 2,3")
    told = answer(question(score, output, truth=truth), "For clusters")
    assert cells(score(output, truth=truth, **told)) == (1, 2, 0)


def test_a_truth_that_leaves_out_implied_pairs_gets_a_caution(csv):
    output, truth = csv("id,cluster / a,1 / b,1 / c,1", "out.csv"), csv("id_l,id_r / a,b / b,c")
    assert "pairs that its matches imply" in " ".join(score(output, truth=truth).cautions)
    result = score(output, truth=truth, whole_entities=True)
    assert (cells(result), result.cautions) == ((3, 0, 0), [])


def test_links_out_of_whole_entities_are_false_and_others_are_unjudged(csv, workspace):
    output, truth = csv("id_l,id_r / 1,2 / 2,3 / 4,5", "out.csv"), csv("id,cluster / 1,a / 2,a / 6,b")
    records = csv(PEOPLE, "people.csv")
    counts = score(output, truth=truth, records=records, whole_entities=True).counts
    assert counts == {"tp": 1, "fp": 1, "fn": 0, "tn": 10, "unsure": 0, "unjudged": 1}
    project = workspace.create_project("p", records=records, pairs=output, widen=False)
    project.import_labels(truth, whole_entities=True)
    assert project.truth()[["id_l", "id_r", "label"]].values.tolist() == [["1", "2", 1], ["2", "3", 0]]


def test_distances_give_the_figures_of_their_negatives(csv, workspace):
    frame = pd.DataFrame({"id_l": [1, 3, 5, 4], "id_r": [2, 4, 6, 5], "score": [0, 7, 3, 2]})
    truth = csv("id_l,id_r / 1,2 / 4,5 / 1,3")
    near = score(frame, truth=truth, threshold=3, lower_is_better=True)
    high = score(frame.assign(score=-frame.score), truth=truth, threshold=-3)
    assert (cells(near), near.threshold, near.errors("fp").score.tolist()) == ((2, 1, 1), 3, [3])
    assert near.curves()["average_precision"] == high.curves()["average_precision"]
    assert (near.recommend().threshold, cells(near.recommend())) == (2, (2, 0, 1))
    assert "3 or less" in near.report()
    both = compare(
        [frame.rename(columns={"score": "edits"}), frame], truth=truth, threshold=3, distance_column="edits"
    )
    assert list(map(cells, both.scores)) == [(2, 1, 1), (0, 2, 3)]
    project = workspace.create_project(
        "p", records=csv(PEOPLE, "people.csv"), pairs=frame, threshold=3, lower_is_better=True, widen=False
    )
    assert project.next_task("kim")
    project.import_labels(truth)
    assert (project.score().threshold, project.score().counts["tp"]) == (3, 2)


def test_reviewers_who_disagree_leave_a_dispute(csv, workspace):
    answers = csv("rater,id_l,id_r,label / kim,1,2,1 / lee,1,2,0 / kim,4,5,1 / lee,4,5,1 / lee,3,4,")
    project = workspace.create_project("p", records=csv(PEOPLE, "people.csv"))
    project.import_labels(answers)
    assert (project.truth().id_l.tolist(), project.status().counts.disputed) == (["4"], 1)
    assert score(csv(OUTPUT, "out.csv"), truth=answers).counts["unsure"] == 1


def test_an_unknown_keyword_is_an_error_in_every_call(csv, workspace):
    people, output = csv(PEOPLE, "people.csv"), csv(OUTPUT)
    project = workspace.create_project("p", records=people, pairs=output)
    for call in (
        lambda **wrong: workspace.create_project("q", records=people, **wrong),
        lambda **wrong: score(output, truth=output, **wrong),
        lambda **wrong: compare([output], truth=output, **wrong),
        lambda **wrong: project.add_matcher(output, **wrong),
        lambda **wrong: project.import_labels(output, **wrong),
        lambda **wrong: project.simulate(output, 1, **wrong),
        project.score,
        project.compare,
    ):
        with pytest.raises(TypeError, match="treshold"):
            call(treshold=0.8)


RENAMED = {
    "ids": [
        ("id1", "id2"),
        ("left_id", "right_id"),
        ("ref_a", "ref_b"),
        ("ours", "theirs"),
        ("key_x", "key_y"),
    ],
    "label": ["is_match", "gold", "verdict", "ok", "label_1", "status", "same_person", "Ergebnis"],
    "score": ["probability", "jaccard", "weight", "p", "sim_1"],
    "cluster": ["entity_id", "group", "master", "family_id"],
    "id": ["unique_id", "ref", "person_id"],
}
WORDS = [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("yes", "no"), ("ja", "nein"), ("1", "2"), ("A", "B")]


def disguised(columns, chance):
    """The same facts under other names, in another order, beside other columns."""
    rows = len(next(iter(columns.values())))
    names = {
        name: chance.choice(RENAMED[name]) for name in columns if name in RENAMED and chance.random() < 0.5
    }
    if chance.random() < 0.5:
        names |= dict(zip(("id_l", "id_r"), chance.choice(RENAMED["ids"]), strict=True))
    yes, no = chance.choice(WORDS)
    if "label" in columns:
        columns = columns | {"label": [yes if label else no for label in columns["label"]]}
    extras = [
        {"notes": chance.choices(["", "checked"], k=rows)},
        {"pair_id": range(rows)},
        {"": range(rows)},
        {"name_l": chance.choices("ABCDEFGH", k=rows), "name_r": chance.choices("ABCDEFGH", k=rows)},
        {"age_1": chance.choices(range(90), k=rows), "age_2": chance.choices(range(90), k=rows)},
        {"same_zip": chance.choices("01", k=rows)},
        {"name_similarity": [chance.random() for _ in range(rows)]},
        {"tax_id_l": ["7"] * rows, "tax_id_r": ["7"] * rows},
    ]
    spell = chance.choice([str, str, str.upper, str.title, lambda name: name.replace("_", " ")])
    frame = pd.DataFrame(columns).rename(columns=names)
    for extra in chance.sample(extras, chance.randrange(3)):
        frame = frame.assign(**extra)
    return frame[chance.sample(list(frame), frame.shape[1])].rename(columns=spell)


def test_a_disguised_file_gives_its_known_answer_or_a_question(tmp_path):
    pairs = {"id_l": ["r1", "r3", "r5", "r7", "r9"], "id_r": ["r2", "r4", "r6", "r8", "r10"]}
    records = {"id": [f"r{n}" for n in range(1, 11)]}
    outputs = [pairs | {"score": [0.9, 0.8, 0.7, 0.2, 0.1]}, records | {"cluster": list("aabbccdefg")}]
    truths = [pairs | {"label": [1, 1, 0, 1, 0]}, records | {"cluster": list("aabbcdeefg")}]
    read = 0
    for seed in range(400):
        chance = random.Random(seed)
        files = [chance.choice(outputs), chance.choice(truths)]
        changed = chance.randrange(2)
        for place, columns in enumerate(files):
            frame = disguised(columns, chance) if place == changed else pd.DataFrame(columns)
            frame.to_csv(tmp_path / f"{place}.csv", index=False, sep=chance.choice(",;\t"))
        try:
            result = score(tmp_path / "0.csv", truth=tmp_path / "1.csv", link_type="dedupe")
        except InputError as error:
            assert error.remedies, (seed, error)
        else:
            assert cells(result) == (2, 1, 1), (tmp_path / f"{changed}.csv").read_text()
            read += 1
    assert read > 100
