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


def test_the_comparison_and_the_breakdowns(visit, reviewed, check_accessible):
    page = visit(reviewed, "ann", "coordinator", "/report/compare")
    check_accessible(page)
    follow(page.get_by_role("listitem").filter(has_text="Only fuzzy").get_by_role("link"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Only fuzzy")
    follow_link(page, "Back to the report")
    follow_link(page, "Whom does it fail?")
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
    expect(page.locator(".matrix").first).to_have_css("border-collapse", "separate")
    assert heard == [path.as_uri()]
    check_accessible(page)
    page.close()
