import csv

import pandas as pd
from playwright.sync_api import expect

from tests.browser.navigation import follow_link, submit
from tests.conftest import PASSWORD

RIGHT = {"ab": "m", "cd": "n", "ef": "n"}


def accept(page, link, name=None):
    page.goto(link)
    if name:
        page.get_by_label("Your name").fill(name)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    submit(page, "Save and sign in")
    follow_link(page, "tiny")
    return page


def review(page, pairs, keys):
    page.goto("/projects/tiny/review")
    seen = []
    for _ in range(pairs):
        task = page.locator("[data-task]").get_attribute("data-task")
        seen.append("".join(page.locator(".pair .id").all_text_contents()))
        assert not any(secret in page.content() for secret in ("0.9731", "kim said"))
        page.keyboard.press(keys[seen[-1]])
        expect(page.locator(f'[data-task="{task}"]')).to_have_count(0)
    return seen


def test_a_team_goes_from_invitation_through_adjudication_to_export(
    workspace, tiny, new_page, check_accessible
):
    project = tiny("ab cd ef", record_reviews=False)
    ann = accept(new_page(), f"/sign-in/invitation/{workspace.accounts.first_link()}", "ann")
    ann.goto("/projects/tiny/settings")
    ann.get_by_label("Reviews per pair").fill("2")
    submit(ann, "Save")
    expect(ann.get_by_role("status")).to_contain_text("saved")

    reviewers = {}
    for name in ("kim", "lee", "max"):
        ann.goto("/projects/tiny/team")
        ann.get_by_label("Name", exact=True).fill(name)
        submit(ann, "Invite")
        reviewers[name] = accept(new_page(), ann.locator("#invitation").text_content())

    assert sorted(review(reviewers["kim"], 3, RIGHT | {"ef": "u"})) == sorted(RIGHT)
    unsure = project.history.own("kim", answer="unsure").items[0]
    project.queue.judge("kim", unsure.task_id, "unsure", "kim said so")
    assert sorted(review(reviewers["lee"], 3, RIGHT | {"cd": "m"})) == sorted(RIGHT)
    assert review(reviewers["max"], 1, RIGHT) == ["ef"]
    expect(reviewers["max"].locator("[data-task]")).to_have_count(0)

    ann.goto("/projects/tiny/adjudication")
    expect(ann.get_by_role("table", name="Answers so far")).to_contain_text("kim")
    expect(ann.get_by_role("table", name="Answers so far")).to_contain_text("lee")
    check_accessible(ann)
    submit(ann, "Rule: non-match")
    expect(ann.get_by_text("Nothing to rule on")).to_be_visible()

    ann.goto("/projects/tiny/export")
    with ann.expect_download() as download:
        ann.get_by_role("button", name="Download").first.click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        labels = {row["id_l"] + row["id_r"]: row["label"] for row in csv.DictReader(file)}
    assert labels == {"ab": "1", "cd": "0", "ef": "0"}


def test_a_double_click_makes_one_ruling_which_can_be_changed(tiny, visit):
    project = tiny("ab cd")
    for _ in range(2):
        project.judge(project.next_task("kim"), "unsure")
    page = visit(project, "ann", "coordinator", "/adjudication")
    submit(page, "Rule: match")
    page.get_by_role("button", name="Rule: match").dispatch_event("click", {"detail": 2})
    follow_link(page, "Ruled")
    assert project.truth()["label"].tolist() == [1]
    submit(page, "Rule: non-match")
    assert project.truth()["label"].tolist() == [0]


def test_a_coordinator_sees_an_import_and_then_withdraws_it(tiny, visit, check_accessible):
    project = tiny("ab")
    project.import_labels(pd.DataFrame({"id_l": ["a", "c"], "id_r": ["b", "d"], "label": [1, 0]}))
    page = visit(project, role="coordinator")
    page.goto("/projects/tiny/settings")
    follow_link(page, "Imported labels…")
    follow_link(page, "Withdraw…")
    expect(page.get_by_role("main")).to_contain_text("1 match, 1 non-match")
    check_accessible(page)
    assert len(project.truth()) == 2
    submit(page, "Withdraw the import")
    expect(page.get_by_role("main")).to_contain_text("Withdrew the 2 judgements")
    assert project.truth().empty
