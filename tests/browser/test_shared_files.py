"""The awkward files in ../shared/files, uploaded as they are."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.navigation import submit
from tests.browser.test_imports import wait_until_imported
from tests.files.test_shared_files import CREATED, SCORED, matched_names

IDS = [*range(11), 11, 12, 13, 99999, 100000, *(f"{side}{n}" for side in "ab" for n in range(1, 6))]
# What the command line is told at the start, and so would a coordinator be.
TOLD = {"score_column=-": ("Score", "None")}
# A project's ids are not its row numbers, so there an index column has a second reading.
ASKED_BESIDE_RECORDS = {"string_grouper.csv": "records' ids"}


def settle(page, words):
    """Follows the first line of the question that has these words."""
    line = next(
        line for line in page.get_by_role("alert").inner_text().splitlines()[1:] if re.search(words, line)
    )
    for label, value in re.findall("set “(.*?)” to “(.*?)”", line):
        page.get_by_label(label, exact=True).select_option(label=value)
    submit(page, "Update the preview")


def upload(page, kind, path, words=None, chosen=()):
    page.goto("/projects/p/import")
    page.get_by_label("Labels made elsewhere" if kind == "labels" else "A matcher's output").check()
    page.get_by_label("File").set_input_files(path)
    submit(page, "Upload and preview")
    for label, value in chosen:
        page.get_by_label(label, exact=True).select_option(label=value)
        submit(page, "Update the preview")
    if page.get_by_role("alert").count():
        settle(page, words)
    submit(page, "Import the labels" if kind == "labels" else "Add the matcher")
    wait_until_imported(page)


@pytest.mark.parametrize(("line", "words", "expected"), SCORED)
def test_an_output_and_its_truth(shared_data, workspace, visit, line, words, expected):
    folder, output, truth, *told = line.split()
    folder, records = (
        shared_data.parent / "files" / folder,
        pd.DataFrame({"id": list(map(str, IDS)), "name": "x"}),
    )
    sources = {"a": records, "b": records} if "link_type=link" in told else records
    project = workspace.create_project(
        "p", records=sources, pairs=records[:0].set_axis(["id_l", "id_r"], axis=1), widen=False
    )
    page, words = visit(project, "ada", "coordinator"), ASKED_BESIDE_RECORDS.get(output, words)
    upload(page, "matcher", folder / output, words, [TOLD[each] for each in told if each in TOLD])
    upload(page, "labels", folder / truth, words, [("Cluster", "group")] * ("cluster_column=group" in told))
    counts = project.score(project.matchers[-1]).counts
    # Imported matches say nothing of other pairs, so what a complete truth calls false may be unjudged here.
    assert (counts["tp"], counts["fp"] + counts["unjudged"], counts["fn"]) == expected


@pytest.mark.parametrize(("folder", "records", "pairs", "labels", "row_ids", "expected"), CREATED)
def test_a_new_project(
    shared_data, project, workspace, visit, tmp_path, folder, records, pairs, labels, row_ids, expected
):
    folder, page = shared_data.parent / "files" / folder, visit(project, "ada", "coordinator")
    page.goto("/new-project")
    page.get_by_label("Records", exact=True).set_input_files([folder / each for each in records])
    page.get_by_label("A matcher's output").set_input_files([folder / pairs] if pairs else [])
    submit(page, "Upload and preview")
    if row_ids:
        for field in page.get_by_label("Id", exact=True).all():
            field.select_option(label="Row numbers, from 0")
        submit(page, "Update the preview")
    page.get_by_label("Project name").fill("p")
    submit(page, "Create the project")
    wait_until_imported(page)
    if labels:
        upload(page, "labels", folder / labels)
    assert matched_names(workspace.project("p"), tmp_path) == expected


@pytest.mark.parametrize(
    ("file", "shown"),
    [
        ("legacy-encodings/cp1251.csv", "Иванов"),
        ("legacy-encodings/cp1250.csv", "Łukasz"),
        ("legacy-encodings/gbk.csv", "王小明"),
        ("legacy-encodings/stray_byte.csv", "set “Encoding” to “utf-8”"),
        ("excel-old-dates/people.xlsx", "1851-03-29"),
    ],
)
def test_the_preview_of_values(shared_data, project, visit, file, shown):
    page = visit(project, "ada", "coordinator")
    page.goto("/new-project")
    page.get_by_label("Records", exact=True).set_input_files(shared_data.parent / "files" / file)
    submit(page, "Upload and preview")
    expect(page.locator("section.file")).to_contain_text(shown)
