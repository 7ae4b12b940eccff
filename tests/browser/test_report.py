import re

import pytest
from playwright.sync_api import expect

from reviewapp.demo.matchers import MATCHERS
from tests.browser.navigation import follow, follow_link, submit


@pytest.fixture
def reviewed(project, people):
    project.add_matcher(MATCHERS["exact-rules"](people), name="rules")
    truth = people[["entity", "id"]].rename(columns={"entity": "cluster_id"})
    project.answer_from(project.oracle(truth), 150)
    project.configure(targets=("precision>=0.8",))
    return project


def test_the_slider_moves_the_matrix_and_a_count_leads_to_a_correction(visit, reviewed, check_accessible):
    page = visit(reviewed, "ann", "coordinator", "/report")
    check_accessible(page)
    for _ in range(10):
        page.get_by_role("slider").press("ArrowLeft")
    lower = reviewed.score(threshold=0.4)
    expect(page.locator("[data-reading=fp]")).to_have_text(
        f"{lower.to_dict()['estimated_counts']['fp']['value']:.0f}"
    )

    follow(page.locator(".matrix").get_by_role("link", name="False positives"))
    expect(page.get_by_role("heading", level=1)).to_have_text(f"False positives: {lower.counts['fp']}")
    check_accessible(page)
    first = page.get_by_role("region", name="Pair 1", exact=True)
    follow(first.get_by_role("button", name="Change to match"))
    expect(page.get_by_role("heading", level=1)).to_have_text(f"False positives: {lower.counts['fp'] - 1}")
    expect(page.get_by_text("ann: match, with the matcher's answer in view")).to_be_visible()


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def test_a_click_on_the_chart_moves_the_lists_and_the_downloads(visit, reviewed, check_accessible):
    page = visit(reviewed, "ann", "coordinator", "/report")
    expect(page.get_by_text("still at threshold 0.5")).to_be_hidden()
    page.locator(".decisions svg text[text-anchor=middle]", has_text="0.8").click()
    expect(page.get_by_text("still at threshold 0.5")).to_be_visible()
    expect(page.get_by_role("heading", name="What does it get wrong at threshold 0.8?")).to_be_visible()
    check_accessible(page)
    there = reviewed.score(threshold=0.8)
    name, text = downloaded(page, "Download the report at threshold 0.8")
    assert name == "people-report-of-fuzzy-at-0.8.html" and there.headline in text

    listed = f"Scored too low: {len(there.errors('scored-too-low'))}"
    follow_link(page, listed)
    expect(page.get_by_role("heading", level=1)).to_have_text(listed)
    assert downloaded(page, "Export as CSV")[0] == "people-scored-too-low-of-fuzzy-at-0.8.csv"
    page.goto("/projects/people/report/compare")
    assert downloaded(page, "Download")[0] == "people-report-of-fuzzy-at-0.5-and-rules-at-0.5.html"


def test_a_correction_keeps_the_place_and_is_undone(visit, reviewed, check_accessible):
    before = reviewed.score().to_dict()
    page = visit(reviewed, "ann", "coordinator", "/report/pairs?kind=unjudged&page=2")
    ninth, tenth = (page.get_by_role("region", name=f"Pair {n}", exact=True) for n in (9, 10))
    pair, following = (each.locator(".id").all_text_contents() for each in (ninth, tenth))
    follow(ninth.get_by_role("button", name="Label as non-match"))
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(page.locator("#changed + section .id")).to_have_text(following)
    check_accessible(page)
    submit(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("now have no label")
    expect(page.locator("#changed + section .id")).to_have_text(pair)
    assert reviewed.score().to_dict() == before


def test_an_upload_is_compared_downloaded_and_kept(visit, reviewed, people, tmp_path, check_accessible):
    worse = MATCHERS["fuzzy-text"](people)[::3].set_axis(["id_l", "id_r", "fit"], axis=1)
    worse.to_csv(path := tmp_path / "fuzzy.csv", index=False)
    page = visit(reviewed, "ann", "coordinator")
    follow_link(page, "Score another")
    page.get_by_label("The matcher's output").set_input_files(path)
    page.get_by_label("Threshold").fill("0.6")
    page.get_by_text("Say how to read it").click()
    page.get_by_label("Score", exact=True).fill("fit")
    submit(page, "Score")
    expect(page.get_by_text("fuzzy-2 is worse than fuzzy")).to_be_visible()
    check_accessible(page)
    assert downloaded(page, "Download the report")[0] == "people-report-of-fuzzy-2-at-0.6.html"
    follow_link(page, "Never proposed")
    follow_link(page, "Back to the report")
    assert len(reviewed.matchers) == 2
    follow_link(page, "Keep it as a matcher")
    submit(page, "Add the matcher")
    expect(page.get_by_text("Added the matcher 'fuzzy-2'")).to_be_visible()
    assert reviewed.matcher("fuzzy-2").threshold == 0.6


def test_a_withheld_verdict_says_why_and_what_to_do(visit, reviewed, people):
    reviewed.remove_matcher("rules")
    reviewed.add_matcher(MATCHERS["fuzzy-text"](people), name="twin", threshold=0.51)
    page = visit(reviewed, "ann", "coordinator", "/report?precision=0.999")
    expect(page.get_by_text("at 99.9% precision")).to_contain_text("Review more pairs to narrow the interval")
    assert not re.search(r"\d\.\d{2,}%", page.locator(".stats").inner_text())
    follow_link(page, "Compare")
    expect(page.locator(".headline")).to_contain_text("too close to call")
    expect(page.locator(".headline + p")).to_contain_text(re.compile("Review more|Choose by|Try another"))


def test_the_comparison_and_the_breakdowns(visit, reviewed, check_accessible):
    page = visit(reviewed, "ann", "coordinator", "/report/compare")
    check_accessible(page)
    follow(page.get_by_role("listitem").filter(has_text="Only fuzzy").get_by_role("link"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Only fuzzy")
    follow_link(page, "Back to the report")
    follow_link(page, "Results by group")
    page.get_by_label("Break down by").select_option(label="city")
    submit(page, "Show")
    expect(
        page.get_by_role("rowheader", name=reviewed.score().breakdown("city")[0].name).first
    ).to_be_visible()
    check_accessible(page)


def test_the_standalone_report_works_with_no_server(browser, reviewed, tmp_path, check_accessible):
    reviewed.compare().save_report(path := tmp_path / "report.html", values=True)
    page, heard = browser.new_page(), []
    page.on("request", lambda sent: heard.append(sent.url))
    page.on("console", lambda line: heard.append(line.text))
    page.goto(path.as_uri())
    page.get_by_role("slider").first.press("End")
    expect(page.locator("[data-reading=threshold]").first).to_have_text("1")
    expect(page.get_by_text("The rest of the report is at threshold 0.5").first).to_be_visible()
    expect(page.locator(".matrix").first).to_have_css("border-collapse", "separate")
    assert heard == [path.as_uri()]
    check_accessible(page)
    page.close()
