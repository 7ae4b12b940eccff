"""The awkward files in ../shared/files, by command and from Python. A question is answered as it advises."""

import json

import pytest

from reviewapp import InputError, Workspace, score
from reviewapp.errors import flag_of

# The output, the truth and options; words of the remedy to follow, if it asks; then TP, FP and FN.
SCORED = [
    (
        "truth-column-scores-itself splink_clusters.csv people.csv cluster_column=group",
        "the truth",
        (1, 1, 3),
    ),
    ("truth-column-scores-itself zingg_output.csv people.csv cluster_column=group", "the truth", (1, 1, 3)),
    ("two-reviewer-columns output.csv raters.csv", "the labels", (1, 2, 1)),
    ("two-reviewer-columns output.csv label_1_2.csv", "the labels", (1, 2, 1)),
    ("two-reviewer-columns output.csv merged_x_y.csv", "the labels", (1, 2, 1)),
    ("nomenklatura-judgement out.csv pairs.json", None, (1, 2, 0)),
    ("match-weight-as-sampling-weight output.csv reviewed.csv", None, (2, 1, 1)),
    ("splink-own-id pred.csv truth.csv", None, (2, 0, 0)),
    ("index-columns two_features.csv truth.csv score_column=- link_type=dedupe", None, (2, 1, 0)),
    ("index-columns two_features_and_score.csv truth.csv link_type=dedupe", None, (2, 1, 0)),
    ("index-columns string_grouper.csv string_grouper_truth.csv link_type=dedupe", None, (1, 0, 0)),
    ("clusters-read-as-pairs groups.csv truth.csv link_type=dedupe", "For clusters", (3, 0, 0)),
    ("unmatched-rows-as-pairs left_join_na.csv truth.csv", None, (3, 0, 0)),
    ("unmatched-rows-as-pairs left_join_null.csv truth.csv", None, (3, 0, 0)),
    ("id-in-scientific-notation output.csv truth.csv", "whole numbers", (2, 0, 0)),
    ("chained-truth clusters.csv truth.csv", None, (3, 3, 0)),
    ("csvlink out.csv truth.csv", None, (2, 0, 0)),
    ("other-separators truth.csv write_table.tsv", None, (2, 0, 0)),
    ("other-separators truth.csv annotator.json", None, (1, 1, 0)),
    ("other-separators output.csv hash_truth.csv link_type=link", None, (2, 1, 1)),
    ("excel-merged-cells clusters.xlsx truth.csv", None, (4, 0, 0)),
    ("excel-merged-cells pairs.xlsx truth.csv", None, (4, 0, 0)),
]

# The folder; files of records, pairs and labels; whether rows are ids; and the names in each match.
CREATED = [
    ("reviewers-disagree", ["people.csv"], None, "answers.csv", False, ["Ben Orr=Benn Orr"]),
    ("r-row-names", ["records.csv"], None, "labels.csv", False, ["Ada=Ada", "Ben=Benn"]),
    ("fastlink", ["a.csv", "b.csv"], "m.csv", None, True, ["ann=ann", "bob=bob"]),
    ("zingg-marked", ["people.csv"], None, "marked.csv", True, ["ann ash=anne ash"]),
    ("zingg-marked", [], "marked_with_ids.csv", None, False, ["ann ash=anne ash"]),
    (
        "dedupe-link-row-ids",
        ["a.csv", "b.csv"],
        "out.csv",
        None,
        True,
        ["blue mug=mug blue", "red kettle=kettle red"],
    ),
    (
        "ditto-output",
        [],
        "output.jsonl",
        None,
        False,
        ["oak desk=oak door", "red kettle 2l=kettle red 2 litre"],
    ),
]

VALUES = [
    ("legacy-encodings/cp1251.csv", "Иванов"),
    ("legacy-encodings/cp1250.csv", "Łukasz"),
    ("legacy-encodings/gbk.csv", "王小明"),
    ("excel-old-dates/people.xlsx", "1851-03-29"),
    ("excel-old-dates/people.xlsx", "1887-11-01"),
]


def matched_names(project, folder):
    """The first field of both records of each final link, or with no matcher, of each labelled match."""
    project.export(path := folder / "out.jsonl", format="links" if project.matchers else "jsonl", values=True)
    rows = [row for row in map(json.loads, path.read_text().splitlines()) if row.get("label", 1)]
    field = project.sources[0].columns[0]
    return sorted(f"{row[f'{field}_l']}={row[f'{field}_r']}" for row in rows)


@pytest.mark.parametrize(("line", "words", "expected"), SCORED)
def test_scores(shared_data, monkeypatch, command, line, words, expected):
    folder, output, truth, *told = line.split()
    monkeypatch.chdir(shared_data.parent / "files" / folder)
    options = dict(each.split("=") for each in told)
    flags = {flag_of(name): value for name, value in options.items()}

    def run(status):
        return command(
            "score",
            output,
            "--truth",
            truth,
            "--json",
            *(f"{k}={v}" for k, v in flags.items()),
            status=status,
        )

    if words:
        with pytest.raises(InputError) as raised:
            score(output, truth=truth, **options)
        remedy = next(remedy for remedy in raised.value.remedies if words in remedy.purpose)
        assert remedy.as_flags() in run(2).stderr
        options |= remedy.keywords
        printed = remedy.as_flags().split()[1:]
        flags |= zip(printed[::2], printed[1::2], strict=True)
    for counts in (score(output, truth=truth, **options).counts, json.loads(run(0).stdout)["counts"]):
        assert (counts["tp"], counts["fp"], counts["fn"]) == expected


@pytest.mark.parametrize(("folder", "records", "pairs", "labels", "row_ids", "expected"), CREATED)
def test_projects(
    shared_data, monkeypatch, tmp_path, command, folder, records, pairs, labels, row_ids, expected
):
    monkeypatch.chdir(shared_data.parent / "files" / folder)
    flag = ["--row-ids"] * row_ids
    command(
        "create",
        "typed",
        *(f"--records={each}" for each in records),
        *[f"--pairs={pairs}"] * bool(pairs),
        *flag,
    )
    with Workspace(tmp_path / "instance") as workspace:
        called = workspace.create_project("called", records=records or None, pairs=pairs, row_ids=row_ids)
        if labels:
            command("import-labels", "typed", labels, *flag)
            called.import_labels(labels, row_ids=row_ids)
        for project in (workspace.project("typed"), called):
            assert matched_names(project, tmp_path) == expected
            assert project.truth().empty == bool(project.matchers)


@pytest.mark.parametrize(("file", "value"), VALUES)
def test_values(shared_data, workspace, file, value):
    project = workspace.create_project("p", records=shared_data.parent / "files" / file)
    assert value in str(project.records.table().to_pylist())
