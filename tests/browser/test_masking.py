from playwright.sync_api import expect


def test_one_key_reveals_one_pair(project, visit, check_accessible):
    project.configure(mask=["last_name"], record_reviews=False, show_ids=False)
    page = visit(project, path="/review")
    expect(page.locator(".value.masked").first).to_be_visible()
    check_accessible(page)
    page.keyboard.press("v")
    expect(page.locator(".value.masked")).to_have_count(0)
    name = project.reveal(project.next_task("kim")).left.fields["last_name"]
    expect(page.locator(".pair")).to_contain_text(name)
    page.keyboard.press("n")
    expect(page.locator(".value.masked").first).to_be_visible()


def test_a_reveal_in_a_record_review_keeps_the_ticks_and_the_place(project, visit, check_accessible):
    project.configure(mask=["last_name"], search=False)
    page = visit(project, path="/records")
    page.wait_for_selector(".scripted")
    for key in ("ArrowDown", "Space", "ArrowDown", "v"):
        page.keyboard.press(key)
    expect(page.get_by_label("The revealed pair")).to_be_in_viewport()
    boxes = page.locator("[name=picked]")
    expect(boxes.nth(0)).to_be_checked()
    expect(boxes.nth(1)).to_be_focused()
    check_accessible(page)
    page.keyboard.press("Enter")
    expect(page.get_by_label("The revealed pair")).to_have_count(0)
    assert project.truth()["label"].sum() == 1
