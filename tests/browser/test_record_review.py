import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.navigation import follow_link, submit

NAMES = ["Ada", "Bruno", "Chidi", "Dagny", "Emil", "Farah", "Goro", "Hilda", "Ivo", "Juno", "Kofi", "Lumi"]


def labels(project):
    return {"".join(sorted(row.id_l + row.id_r)): row.label for row in project.truth().itertuples()}


def anchor_of(page):
    return page.locator(".anchor .id").inner_text()


@pytest.fixture
def strangers(workspace):
    """Records with nothing in common, so that only a search brings two together."""
    records = pd.DataFrame({"id": [name[0] for name in NAMES], "name": NAMES})
    pairs = pd.DataFrame({"id_l": ["A"], "id_r": ["B"]})
    return workspace.create_project("strangers", records=records, pairs=pairs, widen=False, seed=1)


def two_others(page):
    listed = page.locator(".records .id").all_inner_texts()
    return [name for name in NAMES if name[0] not in listed][:2]


def test_search_and_pick_by_keyboard(visit, strangers):
    page = visit(strangers, path="/records")
    anchor, (one, other) = anchor_of(page), two_others(page)
    page.keyboard.type(f"/{one}")
    expect(page.locator(".records")).to_contain_text(one)
    page.keyboard.press("ArrowDown")
    expect(page.locator("[name=picked]").first).to_be_focused()
    page.keyboard.press("Space")

    page.keyboard.press("/")
    page.keyboard.press("Control+a")
    page.keyboard.type(other)
    page.keyboard.press("Enter")
    expect(page.locator("tr:has(:focus)")).to_contain_text(other)
    page.keyboard.press("1")
    expect(page.locator("#ticked")).to_have_text("2 ticked")
    page.keyboard.press("Enter")
    expect(page.locator(".pace")).to_contain_text("Saved with 2 matches")
    matches = {pair for pair, label in labels(strangers).items() if label}
    assert matches == {
        "".join(sorted(pair)) for pair in (anchor + one[0], anchor + other[0], one[0] + other[0])
    }

    page.keyboard.press("z")
    expect(page.locator("[name=picked]:checked")).to_have_count(2)
    assert anchor_of(page) == anchor
    assert labels(strangers) == {}


def test_a_tick_on_a_record_from_a_search_outlives_a_reload(visit, strangers):
    page = visit(strangers, path="/records")
    anchor, (one, _) = anchor_of(page), two_others(page)
    page.get_by_role("searchbox").fill(one)
    page.locator("tr", has_text=one).get_by_role("checkbox").check()
    page.reload()
    expect(page.locator("tr", has_text=one).get_by_role("checkbox")).to_be_checked()
    page.keyboard.press("Enter")
    expect(page.locator(".pace")).to_contain_text("Saved with 1 match")
    assert labels(strangers)["".join(sorted(anchor + one[0]))] == 1


def test_search_and_pick_with_scripts_off(visit, strangers):
    page = visit(strangers, path="/records", java_script_enabled=False)
    anchor, (one, _) = anchor_of(page), two_others(page)
    page.get_by_role("searchbox").fill(one)
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    page.locator("tr", has_text=one).get_by_role("checkbox").check()
    submit(page, "Save")
    expect(page.locator(".pace")).to_contain_text("1 reviewed")
    assert labels(strangers)["".join(sorted(anchor + one[0]))] == 1


def test_a_wrong_merge_is_split(visit, strangers):
    strangers.add_matcher(pd.DataFrame({"id": list("CDEF"), "cluster_id": ["x"] * 4}), name="merger")
    page = visit(strangers, path="/records")
    follow_link(page, "Clusters of merger")
    expect(page.locator("[name=picked]")).to_have_count(3)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    first = anchor_of(page) + page.locator("tr:has(:checked) .id").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("[name=picked]")).to_have_count(1)
    page.keyboard.press("t")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()
    matches = {pair for pair, label in labels(strangers).items() if label}
    assert matches == {"".join(sorted(first)), "".join(sorted(set("CDEF") - set(first)))}
    assert 0 in labels(strangers).values()


def test_enter_saves_after_a_click_and_the_review_can_be_changed_later(visit, strangers, check_accessible):
    strangers.add_matcher(pd.DataFrame({"id": list("CDE"), "cluster_id": ["x"] * 3}), name="merger")
    page = visit(strangers, path="/records?matcher=merger")
    page.get_by_role("button", name="Tick all").click()
    page.keyboard.press("Enter")
    expect(page.locator(".pace")).to_contain_text("Saved with 2 matches")
    follow_link(page, "History")
    follow_link(page, "Record reviews")
    check_accessible(page)
    follow_link(page, "Open")
    assert sum(labels(strangers).values()) == 3
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved with 1 match")
    assert sorted(labels(strangers).values()) == [0, 0, 1]
    assert "/history/records" in page.url


def test_candidates_below_the_fold_are_counted(visit, project):
    page = visit(project, path="/records")
    expect(page.locator("#unseen")).to_contain_text("more below")
    page.locator("#record-table .scroll").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    expect(page.locator("#unseen")).to_be_empty()
