from playwright.sync_api import expect

from tests.browser.navigation import follow_link, submit
from tests.files.test_tables import workbook


def file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


SHOP = file(
    "shop.csv", "Stock list\n\nsku;title;cost;cluster\n1;<b>Red kettle</b>;9,50;a\n2;Blue mug;2,00;b\n"
)
WEB = file("web.csv", "title,cost\nRed kettle 1.7l,15\nGreen mug,4\n")
SCORED = file("scored.csv", "ours,theirs,odds,note\n1,0,4.5,x\n2,1,-1,y\n")


def wait_until_imported(page):
    """The progress page reloads itself until the import ends."""
    expect(page.get_by_role("heading", name="Imported", exact=True)).to_be_visible()
    page.wait_for_load_state()


def test_a_coordinator_corrects_the_columns_and_makes_a_project(project, workspace, visit, check_accessible):
    page = visit(project, "ada", "coordinator")
    page.goto("/new-project")
    page.get_by_label("Records", exact=True).set_input_files([SHOP, WEB])
    page.get_by_label("A matcher's output").set_input_files(SCORED)
    check_accessible(page)
    submit(page, "Upload and preview")

    shop, web, scored = page.locator("section.file").all()
    expect(shop.get_by_role("cell", name="<b>Red kettle</b>")).to_be_visible()
    expect(scored.get_by_role("alert")).to_contain_text("“Left id”")
    shop.get_by_label("Id", exact=True).select_option("sku")
    web.get_by_label("Id", exact=True).select_option(label="Row numbers, from 0")
    web.get_by_label("Source name").fill("site")
    for label, column in (("Left id", "ours"), ("Right id", "theirs"), ("Score", "odds")):
        scored.get_by_label(label, exact=True).select_option(column)
    submit(page, "Update the preview")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_text("2 records of site; a matcher with 2 pairs, with scores")).to_be_visible()
    page.get_by_role("checkbox", name="cluster may give the answer away").uncheck()
    page.get_by_role("group", name="shop.csv").get_by_role("checkbox", name="cost").uncheck()
    check_accessible(page)
    page.get_by_label("Project name").fill("kettles & mugs?")
    page.get_by_label("Also look for likely pairs").uncheck()
    submit(page, "Create the project")

    expect(page.get_by_role("alert")).to_contain_text("“Threshold”")
    assert workspace.project_names() == ["people"]
    follow_link(page, "Back to the preview")
    page.get_by_label("Threshold").fill("0")
    submit(page, "Create the project")
    wait_until_imported(page)
    check_accessible(page)
    follow_link(page, "Open the project")
    expect(page.get_by_role("link", name="Settings")).to_be_visible()

    made = workspace.project("kettles & mugs?")
    assert made.pool().values.tolist() == [["shop", "1", "site", "0"], ["shop", "2", "site", "1"]]
    assert [(source.columns, source.hidden) for source in made.sources] == [
        (["title"], ["cost", "cluster"]),
        (["title", "cost"], []),
    ]
    assert made.matchers[0].threshold == 0


def test_labels_are_asked_about_and_counted_before_they_are_stored(tiny, visit, check_accessible):
    project = tiny("ab")
    page = visit(project, "ada", "coordinator", "/import")
    page.get_by_label("Labels made elsewhere").check()
    page.get_by_label("File").set_input_files(file("old.csv", "id_l,id_r,verdict\na,b,yes\na,c,no\na,d,no\n"))
    submit(page, "Upload and preview")
    expect(page.get_by_role("alert")).to_contain_text("set “Label” to “verdict”")
    expect(page.get_by_role("button", name="Import the labels")).to_have_count(0)
    check_accessible(page)
    page.get_by_label("Label", exact=True).select_option(label="None")
    submit(page, "Update the preview")
    expect(page.get_by_text("3 matches, 0 non-matches")).to_be_visible()
    page.get_by_label("Label", exact=True).select_option("verdict")
    submit(page, "Import the labels")
    expect(page.get_by_text("1 match, 2 non-matches")).to_be_visible()
    assert project.truth().empty
    submit(page, "Import the labels")
    wait_until_imported(page)
    assert project.truth().label.tolist() == [1, 0, 0]


def test_scores_of_another_name_are_asked_about_and_the_threshold_is_kept(tiny, visit):
    project = tiny("ab")
    page = visit(project, "ada", "coordinator", "/import")
    page.get_by_label("A matcher's output").check()
    page.get_by_label("File").set_input_files(file("new.csv", "id_l,id_r,jaccard\na,b,0.9\na,c,0.6\n"))
    submit(page, "Upload and preview")
    expect(page.get_by_role("alert")).to_contain_text("set “Score” to “jaccard”")
    page.get_by_label("Threshold").fill("0.8")
    page.get_by_label("Trained on").select_option("all")
    page.get_by_label("Score", exact=True).select_option("jaccard")
    submit(page, "Update the preview")
    submit(page, "Add the matcher")
    wait_until_imported(page)
    assert (project.matcher("new").threshold, project.matcher("new").trained_on) == (0.8, "all")


def test_naming_a_sheet_hides_none_of_its_columns(project, workspace, visit, tmp_path):
    book = workbook(
        tmp_path / "b.xlsx", old={"A1": ["id", "x"], "A2": [1, "a"]}, new={"A1": ["id", "y"], "A2": [2, "b"]}
    )
    page = visit(project, "ada", "coordinator")
    page.goto("/new-project")
    page.get_by_label("Records", exact=True).set_input_files(book)
    submit(page, "Upload and preview")
    page.get_by_label("Project name").fill("sheets")
    page.get_by_label("Sheet", exact=True).fill("new")
    page.keyboard.press("Enter")
    expect(page.get_by_role("checkbox", name="y", exact=True)).to_be_checked()
    expect(page.get_by_text("This is permanent")).to_be_visible()
    submit(page, "Create the project")
    wait_until_imported(page)
    assert [(each.columns, each.hidden) for each in workspace.project("sheets").sources] == [(["y"], [])]


def test_wide_pairs_need_no_records(project, workspace, visit):
    page = visit(project, "ada", "coordinator")
    page.goto("/new-project")
    wide = "id,left_name,right_name,left_ssn,right_ssn,label\n0,Ada,Ava,1,2,1\n"
    page.get_by_label("A matcher's output").set_input_files(file("wide.csv", wide))
    submit(page, "Upload and preview")
    page.get_by_role("checkbox", name="ssn").uncheck()
    page.get_by_label("Project name").fill("wide")
    submit(page, "Create the project")
    wait_until_imported(page)
    made = workspace.project("wide")
    assert (made.sources[0].hidden, made.truth().label.tolist()) == (["ssn"], [1])


def test_a_matcher_in_parts_and_labels_go_in_and_the_truth_set_comes_out(tiny, visit, check_accessible):
    project = tiny("ab")
    page = visit(project, "ada", "coordinator", "/import")
    parts = [file("part-0", "RecordId,MatchID\nc,x\n"), file("part-1", "RecordId,MatchID\nd,x\n")]
    page.get_by_label("A matcher's output").check()
    page.get_by_label("File").set_input_files(parts)
    submit(page, "Upload and preview")
    expect(page.get_by_text("Read as AWS Entity Resolution output")).to_be_visible()
    page.get_by_label("Matcher name").fill("aws")
    submit(page, "Add the matcher")
    wait_until_imported(page)
    expect(page.get_by_text("'aws': 1 new pair joined")).to_be_visible()

    page.goto("/projects/tiny/import")
    page.get_by_label("Labels made elsewhere").check()
    page.get_by_label("File").set_input_files(file("old.csv", "id_l,id_r,match\nd,c,yes\n"))
    submit(page, "Upload and preview")
    submit(page, "Import the labels")
    wait_until_imported(page)
    expect(page.get_by_text("Imported 1 judgement")).to_be_visible()

    page.goto("/projects/tiny/export")
    check_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "tiny-truth.csv"
    assert download.value.path().read_text().splitlines()[1:] == ["records,c,records,d,1,,,,"]
    expect(page.get_by_label("Clusters")).to_be_disabled()
