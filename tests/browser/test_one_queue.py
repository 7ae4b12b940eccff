"""Pairs and record reviews on one page."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_review import press_for_another, task_of
from tests.review.test_one_queue import work


def kind_of(page):
    return page.locator("[data-task]").get_attribute("data-kind")


@pytest.fixture
def before_records(visit, project, people):
    """The last pair of a run is on screen."""
    work(project, people, 19)
    return visit(project, path="/review")


def test_runs_of_both_kinds_come_without_a_reload_and_habits_do_no_harm(
    before_records, project, check_accessible
):
    page = before_records
    page.evaluate("window.sameDocument = true")
    press_for_another(page, "n")
    record = task_of(page)
    page.keyboard.type("nmu")
    expect(page.get_by_text("That key answers only pairs")).to_be_visible()
    assert (kind_of(page), task_of(page), project.queue.answered()) == ("record", record, 20)
    check_accessible(page)

    page.keyboard.press("1")
    expect(page.locator("#ticked")).to_have_text("1 ticked")
    for _ in range(8):
        press_for_another(page, "Enter")
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("This is a pair")).to_be_visible()
    expect(page.locator("#progress")).not_to_be_empty()
    assert (kind_of(page), project.queue.answered()) == ("pair", 28)
    press_for_another(page, "m")
    assert project.history.own("kim").items[0].comment is None
    page.keyboard.press("1")
    expect(page.get_by_label(project.settings.reasons[0])).to_be_checked()
    assert page.evaluate("window.sameDocument")


def test_undo_goes_back_through_both_kinds(before_records, project):
    page, seen = before_records, []
    for keys in (["m"], ["2", "Enter"], ["s"]):
        seen.append(task_of(page))
        for key in keys[:-1]:
            page.keyboard.press(key)
        press_for_another(page, keys[-1])
    for earlier, ticks in zip(reversed(seen), (None, 1, 0), strict=True):
        press_for_another(page, "z")
        assert task_of(page) == earlier
        if ticks is not None:
            expect(page.locator("[data-key='2'][name=picked]:checked")).to_have_count(ticks)
    assert (kind_of(page), project.queue.answered(), len(project.truth())) == ("pair", 19, 19)


def test_the_undo_of_a_record_review_sent_twice_undoes_once(project, people, sign_in):
    work(project, people, 22)
    kim, last = sign_in(project, "kim"), project.queue.position("kim").undoable
    for _ in range(2):
        assert kim.submit("/projects/people/review", answer="undo", last=last).status_code == 200
    assert project.queue.answered() == 21
