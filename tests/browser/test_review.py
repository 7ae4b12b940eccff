import pandas as pd
import pytest
from playwright.sync_api import expect
from werkzeug.exceptions import BadGateway

from tests.browser.navigation import follow_link, submit


def task_of(page):
    return page.locator("[data-task]").get_attribute("data-task")


def press_for_another(page, key):
    before = task_of(page)
    page.keyboard.press(key)
    expect(page.locator(f"[data-task='{before}']")).to_have_count(0)


def answers(project):
    return [each.answer for each in reversed(project.history.own("kim").items)]


@pytest.fixture
def four(tiny):
    return tiny("ab cd ef gh", record_reviews=False)


@pytest.fixture
def page(visit, four):
    return visit(four, path="/review")


def test_a_whole_review_by_keyboard(page, four):
    seen = []
    for key in "mnu":
        seen.append(task_of(page))
        press_for_another(page, key)
    assert answers(four) == ["match", "non-match", "unsure"]

    for earlier in reversed(seen):
        press_for_another(page, "z")
        assert task_of(page) == earlier
    assert answers(four) == []
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    for key in ["n", "Shift+M", "s", "m"]:
        press_for_another(page, key)
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()
    assert answers(four) == ["non-match", "match", None, "match"]
    page.keyboard.press("z")
    expect(page.locator("[data-task]")).to_be_visible()


def test_typing_a_comment_answers_nothing_and_undo_brings_it_back(page, four):
    page.keyboard.type("2cmum's unsure, no?")
    page.keyboard.press("Enter")
    assert answers(four) == []
    press_for_another(page, "u")
    assert four.history.own("kim").items[0].comment == f"{four.settings.reasons[1]}; mum's unsure, no?"
    expect(page.locator("textarea")).to_have_value("")

    press_for_another(page, "z")
    expect(page.locator("textarea")).to_have_value("mum's unsure, no?")
    expect(page.get_by_label(four.settings.reasons[1])).to_be_checked()


def test_a_held_key_answers_once(page, four):
    page.keyboard.down("m")
    expect(page.locator(".pace")).to_contain_text("1 answered")
    for _ in range(5):
        page.keyboard.down("m")
    page.keyboard.up("m")
    press_for_another(page, "n")
    assert answers(four) == ["match", "non-match"]


def test_a_double_click_answers_once(page, four):
    page.get_by_role("button", name="Match", exact=True).hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".pace")).to_contain_text("1 answered")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press_for_another(page, "n")
    assert answers(four) == ["match", "non-match"]


def test_keys_answer_nothing_with_a_modifier_under_the_help_or_when_turned_off(page, four):
    page.keyboard.press("Control+m")
    page.keyboard.press("?")
    page.keyboard.press("m")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.keyboard.press("m")
    page.get_by_role("button", name="Unsure").click()
    expect(page.locator(".pace")).to_contain_text("1 answered")
    assert answers(four) == ["unsure"]


def test_an_answer_survives_a_stopped_server(page, four, server):
    for key in "mnm":
        press_for_another(page, key)
    fourth = task_of(page)
    server.stop()
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("Your answer is not saved")
    expect(page.get_by_text("could not be reached")).to_be_visible()
    assert task_of(page) == fourth
    assert len(answers(four)) == 3

    server.start()
    press_for_another(page, "r")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert answers(four) == ["match", "non-match", "match", "non-match"]


def test_an_answer_whose_reply_was_lost_counts_once(page, four, app):
    answer = app.wsgi_app

    def lose_one_reply(environ, start_response):
        if environ["REQUEST_METHOD"] != "POST":
            return answer(environ, start_response)
        app.wsgi_app = answer
        answer(environ, lambda *_: None)
        return BadGateway()(environ, start_response)

    app.wsgi_app = lose_one_reply
    page.keyboard.press("m")
    expect(page.get_by_role("alert")).to_be_visible()
    assert answers(four) == ["match"]
    press_for_another(page, "r")
    assert answers(four) == ["match"]


def test_an_unsaved_answer_and_its_comment_outlive_a_reload(page, four, server):
    page.keyboard.type("ctwins")
    page.keyboard.press("Escape")
    server.stop()
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_be_visible()
    server.start()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    press_for_another(page, "r")
    assert [(each.answer, each.comment) for each in four.history.own("kim").items] == [("non-match", "twins")]


def test_an_answer_survives_a_lapsed_sign_in(page, four, enter_password):
    page.context.clear_cookies()
    page.keyboard.press("m")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    assert answers(four) == []
    enter_password(opened.value, "kim")
    press_for_another(page, "r")
    assert answers(four) == ["match"]


def test_reload_back_and_a_second_tab_lose_and_double_nothing(page, four):
    press_for_another(page, "m")
    second = task_of(page)
    page.reload()
    follow_link(page, "History")
    page.go_back()
    tab = page.context.new_page()
    tab.goto(page.url)
    assert task_of(page) == task_of(tab) == second

    press_for_another(tab, "n")
    press_for_another(page, "n")
    assert task_of(page) == task_of(tab)
    assert answers(four) == ["match", "non-match"]


def test_the_buttons_work_with_scripts_off(visit, four):
    page = visit(four, path="/review", java_script_enabled=False)
    first = task_of(page)
    page.locator("summary", has_text="Comment").click()
    page.get_by_label(four.settings.reasons[0]).check()
    page.keyboard.press("Enter")
    submit(page, "Other candidates")
    expect(page.get_by_text("Other candidates of the left record")).to_be_visible()
    submit(page, "Non-match")
    expect(page.locator(".pace")).to_contain_text("1 answered")
    page.reload()
    [only] = four.history.own("kim").items
    assert (only.answer, only.comment) == ("non-match", four.settings.reasons[0])
    submit(page, "Undo")
    expect(page.locator(f"[data-task='{first}']")).to_be_visible()
    expect(page.get_by_label(four.settings.reasons[0])).to_be_checked()


def test_pairs_held_by_others_are_not_the_end_of_the_queue(visit, tiny):
    project = tiny("ab", record_reviews=False)
    held = project.next_task("lee")
    page = visit(project, path="/review")
    expect(page.get_by_text("The last pair is held by others")).to_be_visible()
    project.judge(held, "match")
    follow_link(page, "Check again")
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()


def test_other_candidates_stay_open_from_pair_to_pair(visit, tiny):
    page = visit(tiny("ab ac bc"), path="/review")
    page.keyboard.press("o")
    expect(page.locator(".others tbody tr")).to_have_count(2)
    press_for_another(page, "m")
    expect(page.locator(".others tbody tr")).to_have_count(2)
    page.keyboard.press("o")
    expect(page.locator(".others")).to_have_count(0)


@pytest.fixture
def one_pair(workspace):
    def make(**columns):
        records = pd.DataFrame({"id": ["9007199254740992", "9007199254740993"], **columns})
        pairs = pd.DataFrame([records["id"].tolist()], columns=["id_l", "id_r"])
        return workspace.create_project("one", records=records, pairs=pairs, widen=False)

    return make


def test_each_side_shows_its_own_value_with_only_the_difference_marked(visit, one_pair):
    project = one_pair(last=["MacDonald", "McDonald"], first=["Jonathan", "Jon"], born=["1980-02-03", None])
    page = visit(project, path="/review")
    expect(page.locator(".pair mark")).to_have_text(["a", "athan"])
    expect(page.locator(".pair .value")).to_have_text(
        ["MacDonald", "McDonald", "Jonathan", "Jon", "1980-02-03"]
    )
    expect(page.locator(".pair .gap")).to_have_text("missing")
    expect(page.locator(".pair .id")).to_have_text(["9007199254740992", "9007199254740993"])


def test_markup_in_values_stays_text(visit, one_pair):
    values = ["<img src=x onerror=alert(1)>", "</td><b>bold</b> &amp; {{ 7 * 7 }}"]
    project = one_pair(**{"<i>name</i>": values})
    project.configure(definition="<u>same</u>", reasons=['"><b>why</b>'])
    page = visit(project, path="/review")
    markup = page.locator("main :is(img, b, i, u)")
    expect(page.locator(".pair .value")).to_have_text(values)
    page.keyboard.type("1o")
    expect(page.locator(".others")).to_have_count(2)
    expect(markup).to_have_count(0)
    press_for_another(page, "m")
    for path in ("history", "records"):
        page.goto(f"/projects/one/{path}")
        expect(page.locator("main")).to_contain_text(values[0])
        expect(markup).to_have_count(0)


def test_long_text_folds_and_unfolds(visit, one_pair):
    page = visit(one_pair(text=["word " * 400, "word " * 399 + "other"]), path="/review")
    value = page.locator(".pair .value").first
    folded = value.bounding_box()["height"]
    page.keyboard.press("a")
    assert folded < 150 < value.bounding_box()["height"]


def test_ten_fields_and_the_answers_fit_a_laptop_screen(visit, one_pair):
    project = one_pair(**{f"field {n}": [f"Value number {n}", f"Value numbre {n}"] for n in range(10)})
    page = visit(project, role="coordinator", path="/review", viewport={"width": 1366, "height": 650})
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_clicked_button_is_not_pressed_again_by_space_or_enter(page, four):
    page.get_by_role("button", name="Match", exact=True).click()
    expect(page.locator(".pace")).to_contain_text("1 answered")
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    expect(page.locator("#main")).to_be_focused()
    press_for_another(page, "n")
    assert answers(four) == ["match", "non-match"]
