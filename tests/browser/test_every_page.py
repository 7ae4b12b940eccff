"""Accessibility and layout of every page. The `new_page` fixture watches for requests to other hosts."""

import re

import pytest
from flask import url_for
from playwright.sync_api import expect

from reviewapp.demo.matchers import MATCHERS

TABLET = {"width": 768, "height": 1024}
PHONE = {"width": 390, "height": 844}


@pytest.fixture
def busy(project, people):
    """A project with something to show on each page: labels, a dispute, a comment and two matchers."""
    project.add_matcher(MATCHERS["exact-rules"](people), name="exact-rules-of-the-second-attempt")
    project.configure(guidelines="Twins differ.", targets=["precision>=0.5", "recall>=0.999"], overlap=0.2)
    entity = dict(people[["id", "entity"]].values)
    for _ in range(40):
        task = project.next_task("kim")
        project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match", "Seen")
    for answer in ("match", "non-match", "match", "unsure"):
        project.judge(project.next_task("lee"), answer)
    return project


def scrolls_sideways(page, size):
    """The page, or any table's own region."""
    page.set_viewport_size(size)
    return page.locator("html, .scroll").evaluate_all(
        "all => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.ariaLabel ?? 'the page')"
    )


# A checksum, or an email longer than a phone is wide, has to break somewhere.
BROKEN_WORDS = """main => {
    const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    for (let text; (text = texts.nextNode()); ) {
        if (/\\S{36}/.test(text.parentElement.closest(".value, code")?.textContent)) continue;
        for (const word of text.data.matchAll(/[a-z]+/gi)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(text.data);
        }
    }
    return broken;
}"""


def test_every_page_is_accessible_and_fits_a_tablet_and_a_phone(app, busy, visit, check_accessible):
    page = visit(busy, role="coordinator")
    with app.test_request_context():
        paths = [
            url_for(rule.endpoint, **dict.fromkeys(rule.arguments, busy.name))
            for rule in app.url_map.iter_rules()
            if "GET" in rule.methods and rule.arguments <= {"name"}
        ]
    replies = {path: page.request.get(path) for path in paths}
    pages = [path for path, reply in replies.items() if reply.ok and "html" in reply.headers["content-type"]]
    pages = [path for path in pages if "content-disposition" not in replies[path].headers]
    assert len(pages) >= 15
    assert not [path for path, reply in replies.items() if reply.status >= 500]
    pages += [
        f"/projects/people/history/{busy.history.own('kim').items[0].task_id}",
        f"/sign-in/invitation/{busy.team.invite('new')}",
        "/projects/people/no-such-page",
        "/projects/people/report/pairs?kind=tp",
    ]
    for path in pages:
        page.goto(path)
        assert not re.search(r"\s--[a-z]", page.get_by_role("main").inner_text()), path
        for size in (TABLET, PHONE):
            assert not scrolls_sideways(page, size), (path, size)
        assert not page.get_by_role("main").evaluate(BROKEN_WORDS), path
        check_accessible(page)


def test_every_state_of_the_review_pages_is_accessible(tiny, visit, server, check_accessible):
    page = visit(tiny("ab ac"), path="/review")
    page.keyboard.type("1o")
    expect(page.locator(".others")).to_have_count(2)
    server.stop()
    page.keyboard.press("m")
    expect(page.get_by_role("alert")).to_be_visible()
    server.start()
    check_accessible(page)

    page.keyboard.press("?")
    check_accessible(page)
    page.keyboard.press("Escape")

    for key, answered in (("r", 1), ("n", 2)):
        page.keyboard.press(key)
        expect(page.locator(".pace")).to_contain_text(f"{answered} answered")
    check_accessible(page)

    page.goto("/projects/tiny/records")
    page.keyboard.press("t")
    check_accessible(page)
