import subprocess
import sys

import pandas as pd
import pytest


@pytest.fixture
def files(pairs, clusters):
    return pairs("ab ac", score=[0.9, 0.6], match_key=[0, 1]), "--truth", clusters("ab cd e")


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("precision>=0.5", 0),
        ("Precision > 50%", 1),
        ("fpr<0.2", 0),
        ("b_cubed_recall>0", 1),
        ("f1=1", 2),
        ("f9>0", 2),
    ],
)
def test_a_requirement_sets_the_exit_status(run, files, requirement, status):
    assert run("score", *files, "--require", requirement).exit_code == status


def test_json_is_alone_on_standard_output_and_no_workspace_is_made(run, files, tmp_path):
    result = run(
        *(
            "score",
            *files,
            "--json",
            "--by",
            "rule",
            "--curves",
            "--at-precision",
            "1",
            "--require",
            "f1>=0.9",
        ),
        *("--report", tmp_path / "report.html", "--errors", tmp_path / "errors.csv"),
    )
    assert result.exit_code == 1 and result.json["requirements"][0]["verdict"] == "not met"
    assert [(part["name"], part["precision"]["value"]) for part in result.json["breakdowns"]["rule"]] == [
        ("0", 1),
        ("1", 0),
    ]
    assert result.json["curves"]["recommended_threshold"] == result.json["at_precision"]["threshold"] == 0.9
    assert list(pd.read_csv(tmp_path / "errors.csv").kind) == ["fp", "never-proposed"]
    assert "SHA-256" in (tmp_path / "report.html").read_text() and not (tmp_path / "instance").exists()


def test_the_text_gives_the_counts_and_the_reading(run, files):
    text = run("score", *files, "--by", "rule", "--curves").stdout
    assert "TP 1, FP 1, FN 1, TN 7" in text and "complete over its 5 records" in text
    assert "Threshold for the best F1: 0.9" in text


def test_compare_takes_a_threshold_for_each_file(run, files):
    result = run("compare", files[0], *files, "--threshold", "0.5", "--threshold", "0.7", "--json")
    assert result.json["differences"][0]["verdict"] == "better"
    assert run("compare", *files).exit_code == 2


def test_stored_matchers_are_named(run, reviewed, people_pairs):
    reviewed.add_matcher(people_pairs, name="strict", threshold=0.9)
    assert run("score", "strict", "--project", "people", "--json").json["threshold"] == 0.9
    assert "strict is worse than fuzzy" in run("compare", "--project", "people").stdout


def test_exactly_one_truth_is_needed(run, files):
    assert run("score", files[0]).exit_code == run("score", *files, "--project", "x").exit_code == 2


def test_scoring_files_loads_no_heavy_library(tmp_path, files):
    files[0].to_csv(tmp_path / "pairs.csv", index=False)
    files[2].to_csv(tmp_path / "truth.csv", index=False)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "reviewapp",
        "score",
        "pairs.csv",
        "--truth",
        "truth.csv",
    ]
    lines = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr.splitlines()
    loaded = {line.split("|")[-1].strip() for line in lines}
    assert "pyarrow" in loaded and not loaded & {"scipy", "sklearn", "sqlalchemy", "flask"}
