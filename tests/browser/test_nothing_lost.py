"""What a reviewer typed, ticked or answered is neither lost nor replaced unseen."""

from datetime import datetime

import pandas as pd
import pytest
from playwright.sync_api import expect
from sqlalchemy import update
from werkzeug.exceptions import BadGateway

from reviewapp.store.models import RecordTaskRow
from tests.browser.navigation import follow_link, submit
from tests.browser.test_every_page import TABLET
from tests.browser.test_review import answers, press_for_another, task_of

IS_WHOLE = "value => value.scrollHeight <= value.clientHeight"


@pytest.fixture
def four(tiny):
    return tiny("ab cd ef gh", record_reviews=False)


def comment(page, text):
    page.keyboard.type(f"c{text}")
    page.keyboard.press("Enter")


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_a_comment_stays_with_its_pair_through_undo_reload_and_skip(visit, four):
    page = visit(four, path="/review")
    press_for_another(page, "m")
    comment(page, "twins?")
    press_for_another(page, "n")
    comment(page, "not sent yet")
    for key in "zzm":
        press_for_another(page, key)
    expect(page.locator("textarea")).to_have_value("twins?")
    expect(second_tab(page).locator("textarea")).to_have_value("twins?")
    press_for_another(page, "s")
    expect(page.locator("textarea")).to_have_value("not sent yet")
    assert four.history.own("kim", answer="skipped").items[0].comment == "twins?"
    press_for_another(page, "z")
    expect(page.locator("textarea")).to_have_value("twins?")


def test_an_unsaved_answer_stays_by_name_whatever_else_is_pressed(visit, four, server):
    page = visit(four, path="/review")
    left, right = page.locator(".pair .id").all_text_contents()
    server.stop()
    page.keyboard.press("m")
    expect(page.get_by_role("alert")).to_contain_text(f"not saved: Match for {left} and {right}")
    with page.expect_event("requestfailed", lambda request: request.method == "POST"):
        page.keyboard.press("o")
    server.start()
    page.get_by_role("button", name="Other candidates").click()
    expect(page.locator(".others")).to_have_count(2)
    expect(page.get_by_role("alert")).to_contain_text("not saved: Match")
    press_for_another(page, "r")
    assert answers(four) == ["match"]


def test_an_unsaved_record_review_stays_by_name_through_a_search(visit, four, server):
    page = visit(four, path="/records")
    page.keyboard.press("1")
    server.stop()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not saved: the review of")
    with page.expect_event("requestfailed", lambda request: request.method == "POST"):
        page.keyboard.type("/Name")
    server.start()
    page.keyboard.press("Enter")
    expect(page.locator("[name=picked]").first).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("not saved: the review of")
    press_for_another(page, "r")
    assert four.truth()["label"].sum() == 1


def test_unsaved_ticks_outlive_their_loan_and_their_tab(visit, four, server):
    page = visit(four, path="/records")
    page.keyboard.press("1")
    server.stop()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("the review of")
    with four._store.write() as tx:
        tx.connection.execute(update(RecordTaskRow).values(expires_at=datetime(2000, 1, 1)))
    server.start()
    tab = second_tab(page)
    page.close()
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("Send it or discard it")
    tab.keyboard.press("r")
    expect(tab.locator(".pace")).to_contain_text("Saved with 1 match")
    assert (four.truth()["label"].sum(), four.queue.answered()) == (1, 1)


def test_a_discarded_answer_is_gone(visit, four, server):
    page = visit(four, path="/review")
    server.stop()
    page.keyboard.press("m")
    page.get_by_role("button", name="Discard").click()
    server.start()
    page.reload()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert answers(four) == []


def test_undo_after_a_lost_reply_takes_back_that_answer(visit, four, app):
    page, answer = visit(four, path="/review"), app.wsgi_app
    press_for_another(page, "n")

    def lose_the_reply(environ, start_response):
        answer(environ, lambda *_: None)
        return BadGateway()(environ, start_response)

    app.wsgi_app, second = lose_the_reply, task_of(page)
    page.keyboard.press("m")
    expect(page.get_by_role("alert")).to_be_visible()
    app.wsgi_app = answer
    page.keyboard.press("z")
    expect(page.locator(".pace")).to_contain_text("Undone: match")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert (task_of(page), answers(four)) == (second, ["non-match"])


def test_a_stale_tab_replaces_an_answer_only_once_it_has_shown_it(visit, four):
    page = visit(four, path="/review")
    tab = second_tab(page)
    comment(tab, "first thought")
    press_for_another(tab, "m")
    comment(page, "second thought")
    page.keyboard.press("n")
    expect(page.locator(".notice.warning")).to_contain_text("match. Your comment was “first thought”")
    assert answers(four) == ["match"]
    press_for_another(page, "n")
    assert [(each.answer, each.comment) for each in four.history.own("kim").items] == [
        ("non-match", "second thought")
    ]


def test_a_stale_history_page_says_so_too(visit, four):
    four.judge(task := four.next_task("kim"), "match")
    page = visit(four, path=f"/history/{task.id}")
    four.judge(task, "unsure", "newer")
    for standing in ("unsure", "match"):
        submit(page, "Save answer")
        assert answers(four) == [standing]


def test_a_stale_record_review_does_not_overturn_a_match(visit, four):
    page = visit(four, path="/records")
    tab = second_tab(page)
    tab.keyboard.press("1")
    press_for_another(tab, "Enter")
    page.keyboard.press("2")
    page.keyboard.press("Enter")
    expect(page.locator(".notice.warning")).to_contain_text("Not saved")
    expect(page.locator("[name=picked]:checked")).to_have_count(2)
    press_for_another(page, "Enter")
    assert four.truth()["label"].sum() == 3


def test_a_change_from_history_has_no_undo_and_abandoned_ticks_stay_away(visit, four):
    for _ in range(2):
        four.record_reviews.judge("kim", four.record_reviews.next_task("kim").id, [])
    page = visit(four, path="/history/records")
    follow_link(page, "Open")
    page.keyboard.type("/Name")
    page.keyboard.press("Enter")
    expect(page.locator("[name=picked]").first).to_be_focused()
    page.keyboard.type("1z")
    page.reload()
    expect(page.locator("[name=picked]:checked")).to_have_count(1)
    follow_link(page, "Back to History")
    follow_link(page, "Open")
    expect(page.locator("#ticked")).to_have_text("None ticked")
    assert four.queue.answered() == 2


def test_an_unticked_record_is_labelled_only_where_the_page_says_so(visit, project, people):
    page = visit(project, path="/records")
    listed = set(page.locator("tbody .id").all_text_contents())
    anchor = page.locator(".anchor .id").inner_text()
    unlisted = next(id for id in people["id"] if id not in {anchor, *listed})
    page.keyboard.type(f"/{unlisted}")
    page.keyboard.press("Enter")
    expect(page.locator("tbody .id").first).to_have_text(unlisted)
    expect(page.locator("tr.heading")).to_contain_text(["unticked gets no label", "unticked is a non-match"])
    expect(page.locator("[name=picked]").first).to_be_focused()
    press_for_another(page, "Enter")
    truth = project.truth()
    assert {*truth["id_l"], *truth["id_r"]} == {anchor, *listed} and not truth["label"].any()


@pytest.fixture
def kettles(workspace):
    texts = [f"{'Stainless kettle with a long description ' * 15} model {n}" for n in range(3)]
    records = pd.DataFrame(
        {"id": list("abc"), "text": texts, **{f"field {n}": "Some value" for n in range(9)}}
    )
    pairs = pd.DataFrame({"id_l": list("aab"), "id_r": list("bcc")})
    return workspace.create_project("long", records=records, pairs=pairs, widen=False)


def test_in_portrait_a_pair_gets_the_width_and_other_candidates_open(visit, kettles):
    page = visit(kettles, path="/review", viewport=TABLET)
    assert page.locator(".pair .value").first.bounding_box()["width"] > TABLET["width"] * 0.35
    page.keyboard.press("o")
    value = page.locator(".others tbody .value.long").first
    assert not value.evaluate(IS_WHOLE)
    page.keyboard.press("a")
    assert value.evaluate(IS_WHOLE)


def test_long_values_of_a_record_review_open_and_nothing_lies_to_the_side(visit, kettles):
    page = visit(kettles, path="/records", viewport=TABLET)
    value = page.locator("tbody .value.long").first
    assert value.bounding_box()["width"] > 600 and not value.evaluate(IS_WHOLE)
    page.keyboard.press("a")
    assert value.evaluate(IS_WHOLE) and not page.locator("[name=picked]:checked").count()
    assert page.locator("#record-table .scroll").evaluate("list => list.scrollWidth <= list.clientWidth")
