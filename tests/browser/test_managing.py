"""A coordinator's pages ask before they act, and speak of their own fields, never of command-line options."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser.navigation import follow_link, submit

OPTION = re.compile(r"--[a-z]|add-matcher")


@pytest.mark.parametrize("action", ["Reset", "Deactivate", "Remove"])
def test_an_action_on_an_account_waits_for_a_second_click(tiny, visit, sign_in, check_accessible, action):
    project = tiny("ab")
    kim = sign_in(project, "kim", "reviewer")
    page = visit(project, "ann", "coordinator", "/team")
    submit(page, action)
    check_accessible(page)
    follow_link(page, "Cancel")
    assert kim.get("/projects/tiny").status_code == 200
    for _ in range(2):
        submit(page, action)
    assert kim.get("/projects/tiny").status_code != 200


def test_a_question_names_a_field_that_the_page_has(tiny, visit, tmp_path):
    (path := tmp_path / "labels.csv").write_text("id_l,id_r,label\na,b,1\nc,d,0\nc,z,0\n")
    project = tiny("ab")
    page = visit(project, "ann", "coordinator", "/import")
    page.get_by_label("Labels made elsewhere").check()
    page.get_by_label("File").set_input_files(path)
    page.get_by_label("File").evaluate("(input) => input.form.requestSubmit()")
    expect(page.get_by_role("alert")).to_contain_text("tick “Leave out unknown ids”")
    expect(page.get_by_role("main")).not_to_contain_text(OPTION)
    page.get_by_label("Leave out unknown ids").check()
    submit(page, "Update the preview")
    submit(page, "Import the labels")
    expect(page.get_by_text("Imported 2 judgements")).to_be_visible()
    assert len(project.truth()) == 2


def test_two_presses_of_enter_start_one_import(tiny, visit, app, tmp_path):
    (path := tmp_path / "labels.csv").write_text("id_l,id_r,label\na,b,1\n")
    page = visit(tiny("ab"), "ann", "coordinator", "/import")
    page.get_by_label("Labels made elsewhere").check()
    page.get_by_label("File").set_input_files(path)
    submit(page, "Upload")
    answer, posts = app.wsgi_app, []

    def slowly(environ, start_response):
        if environ["REQUEST_METHOD"] == "POST":
            posts.append(environ["PATH_INFO"])
            time.sleep(1)
        return answer(environ, start_response)

    app.wsgi_app = slowly
    # From inside the page, since the browser's driver would wait for the first press to be answered.
    page.get_by_role("button", name="Import the labels").evaluate(
        "(button) => [0, 300].forEach((delay) => setTimeout(() => button.click(), delay))"
    )
    expect(page.get_by_text("Imported 1 judgement")).to_be_visible()
    assert len(posts) == 1


def test_a_report_and_an_error_page_name_no_options(project, people, visit):
    project.answer_from(project.oracle(people[["id", "entity"]]), 60)
    project.add_matcher(
        project.truth().query("label == 1")[["id_l", "id_r"]], name="learnt", trained_on="all"
    )
    page = visit(project, "ann", "coordinator", "/report?matcher=learnt")
    expect(page.get_by_role("main")).to_contain_text("It was trained on these labels")
    expect(page.get_by_role("main")).not_to_contain_text(OPTION)
    assert OPTION.search(repr(project.score("learnt")))

    scores = project.pool().head(9).assign(score=range(9)).to_csv(index=False)
    page.goto("/projects/people/report/upload")
    page.get_by_label("The matcher's output").set_input_files(
        {"name": "weights.csv", "mimeType": "text/csv", "buffer": scores.encode()}
    )
    page.get_by_label("Threshold").fill("4")
    submit(page, "Score")
    page.get_by_role("spinbutton", name="Threshold").fill("")
    submit(page, "Apply")
    expect(page.get_by_role("main")).to_contain_text("not probabilities")
    expect(page.get_by_role("main")).not_to_contain_text(OPTION)


def test_the_notes_on_a_sample_name_no_options(workspace, people, visit, tmp_path):
    project = workspace.create_project("part", records=people, hide=["entity"], sample_records=0.2)
    people[10:].to_parquet(path := tmp_path / "march.parquet")
    page = visit(project, "ann", "coordinator", "/update")
    page.get_by_label("Records", exact=True).set_input_files(path)
    for button in ("Upload and preview", "Update the records"):
        submit(page, button)
        expect(page.get_by_role("main")).to_contain_text("of 290 records (fraction 0.2")
        expect(page.get_by_role("main")).not_to_contain_text(OPTION)
