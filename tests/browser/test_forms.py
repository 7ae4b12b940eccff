"""What every form and the tabs do."""

from playwright.sync_api import expect

from tests.browser.navigation import follow_link, submit


def test_a_form_is_sent_once_however_often_enter_is_pressed(visit, tiny):
    page = visit(tiny("ab"), role="coordinator", path="/team")
    page.get_by_label("Name", exact=True).fill("lee")
    # It listens after the page's own script, and holds the form back as a slow server would.
    page.evaluate(
        "sends = 0; addEventListener('submit', (e) => (sends += !e.defaultPrevented, e.preventDefault()))"
    )
    for _ in range(2):
        page.keyboard.press("Enter")
    assert page.evaluate("sends") == 1


def test_export_offers_what_can_be_written_and_drops_an_old_error(visit, tiny):
    project = tiny("ab")
    project.judge(project.next_task("kim"), "match")
    project.remove_matcher(project.matchers[0].name)
    page = visit(project, role="coordinator", path="/export")
    for format in ("links", "clusters"):
        expect(page.locator(f"[value={format}]")).to_be_disabled()
    page.locator("[value=frozen]").check()
    page.get_by_label("The test split").check()
    submit(page, "Download")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("All labels", exact=True).check()
    for _ in range(2):
        with page.expect_download():
            page.get_by_role("button", name="Download").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_coordinator_reaches_every_page_through_three_jobs(visit, tiny):
    page, reached = visit(tiny("ab"), role="coordinator"), {}
    for job in ("Reviewing", "Results", "Manage"):
        follow_link(page, job)
        reached[job] = page.locator(".masthead nav > a").all_text_contents()
    assert reached == {
        "Reviewing": ["Review", "Review records", "History", "Adjudicate"],
        "Results": ["Overview", "Report", "Export"],
        "Manage": ["Team", "Import", "Settings"],
    }
