"""No page leaves a coordinator stuck, or acts on what they did not mean."""

import re

import pytest

from reviewapp.errors import InputError
from tests.web.test_pages import Controls

TEAM = "/projects/tiny/team"


def roles(project):
    return {each.name: each.role for each in project.team.members() if each.active}


def test_someone_who_was_deactivated_and_removed_can_be_added_back(workspace, tiny, sign_in):
    project = tiny("ab")
    ann, _ = sign_in(project, "ann"), sign_in(project, "kim", "reviewer")
    for change in ("deactivate", "remove"):
        ann.submit(f"{TEAM}/change", person="kim", change=change, confirmed="yes")
    assert "confirm that you mean them" in ann.submit(TEAM, person="kim", role="reviewer").text
    ann.submit(TEAM, person="kim", role="reviewer", existing="y")
    assert workspace.accounts.accept(
        re.search(r"invitation/([\w-]+)", ann.get(TEAM).text)[1], "a new password"
    )
    assert "kim" in roles(project)


def test_an_account_that_another_project_deactivated_stays_so(workspace, tiny, sign_in):
    theirs, ann = tiny("ab", name="theirs"), sign_in(tiny("ab"), "ann")
    sign_in(theirs, "kim", "reviewer")
    theirs.team.deactivate("kim")
    assert "is deactivated" in ann.submit(TEAM, person="kim", role="reviewer", existing="y").text
    with pytest.raises(InputError):
        workspace.accounts.new_api_token("kim")


def test_removing_someone_and_demoting_oneself_are_confirmed_first(tiny, sign_in):
    project = tiny("ab")
    ann, *_ = (sign_in(project, name) for name in ("ann", "bo", "kim"))
    for url, sent in [
        (f"{TEAM}/change", {"person": "kim", "change": "remove"}),
        (TEAM, {"person": "ann", "role": "reviewer"}),
    ]:
        asked = ann.submit(url, **sent)
        assert roles(project)[sent["person"]] == "coordinator"
        assert ann.post(url, data=Controls(asked.text).values, follow_redirects=True).status_code == 200
    assert roles(project) == {"ann": "reviewer", "bo": "coordinator"}


def test_deleting_ones_only_project_leaves_new_project(tiny, sign_in):
    project = tiny("ab")
    ann, kim = sign_in(project, "ann"), sign_in(project, "kim", "reviewer")
    ann.submit("/projects/tiny/delete", confirmation="tiny")
    assert ("New project" in ann.get("/").text, "New project" in kim.get("/").text) == (True, False)


def test_a_page_of_a_deleted_project_changes_no_new_one_of_its_name(tiny, sign_in):
    old, url = tiny("ab"), "/projects/tiny/adjudication"
    old.judge(old.next_task("kim"), "unsure")
    ann = sign_in(old, "ann")
    stale = Controls(ann.get(url).text).values.to_dict() | {"answer": "match"}
    old.delete()
    new = tiny("ab")
    new.team.invite("ann", "coordinator")
    assert (ann.post(url, data=stale).status_code, len(new.truth())) == (409, 0)


def test_a_new_token_is_shown_once_and_a_reload_makes_no_other(workspace, tiny, sign_in):
    ann = sign_in(tiny("ab"), "ann")
    assert ann.submit("/account/tokens").status_code == 303
    assert ["Copy this token" in ann.get("/account").text for _ in range(2)] == [True, False]
    assert len(workspace.accounts.api_tokens("ann")) == 1


@pytest.mark.parametrize(
    ("site", "is_shown"), [("http://localhost", True), ("http://elsewhere.example", False)]
)
def test_a_lapsed_sign_in_gives_back_what_was_typed_here(app, tiny, site, is_shown):
    url = f"/projects/{tiny('ab').name}/adjudication"
    page = app.test_client().post(url, data={"comment": "Twins, <I> think"}, headers={"Referer": site + url})
    assert (page.status_code, "Twins, &lt;I&gt; think" in page.text) == (401, is_shown)
    assert 'href="/sign-in' in page.text and (f"next={url}" in page.text) == is_shown
