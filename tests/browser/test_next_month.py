from playwright.sync_api import expect

from reviewapp.demo.matchers import MATCHERS
from tests.browser.navigation import follow_link, submit


def test_a_threshold_is_kept_from_the_chart(visit, project, people):
    project.answer_from(project.oracle(people[["id", "entity"]]), 100)
    page = visit(project, "ann", "coordinator", "/report")
    for _ in range(10):
        page.get_by_role("slider").press("ArrowLeft")
    follow_link(page, "Keep this threshold")
    submit(page, "Keep this decision")
    expect(page.get_by_text("now uses the matcher 'fuzzy' at threshold 0.4")).to_be_visible()
    assert project.score().threshold == 0.4


def test_an_update_is_shown_and_then_made(visit, project, people, tmp_path, check_accessible):
    project.answer_from(project.oracle(people[["id", "entity"]]), 100)
    later = people[10:].rename(columns={"id": "person"})
    later.to_parquet(records := tmp_path / "march.parquet", index=False)
    MATCHERS["fuzzy-text"](people[10:]).to_csv(pairs := tmp_path / "scored.csv", index=False)
    page = visit(project, "ann", "coordinator", "/settings")
    follow_link(page, "Update the records")
    page.get_by_label("Records", exact=True).set_input_files(records)
    page.get_by_label("new output").set_input_files(pairs)
    submit(page, "Upload and preview")
    expect(page.get_by_role("alert")).to_contain_text("set “Id”")
    page.get_by_label("Id", exact=True).first.fill("person")
    submit(page, "Show again")
    expect(page.get_by_text("0 new, 0 changed, 10 gone, 290 unchanged")).to_be_visible()
    check_accessible(page)
    assert not project.updates()
    submit(page, "Update the records")
    follow_link(page, "Open the project")
    expect(page.get_by_role("region", name="From update to update")).to_contain_text("10 gone")
    check_accessible(page)
