import re

import pytest

from reviewapp import InputError, NotAllowedError, NotFoundError
from reviewapp.accounts.tokens import Purpose
from tests.conftest import PASSWORD

pytestmark = pytest.mark.storage


def post_form(client, url, **fields):
    token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', client.get(url).text)[1]
    return client.post(url, data={"csrf_token": token, **fields})


def test_the_first_link_works_once_and_its_coordinator_gets_the_projects_made_outside(app, workspace, tiny):
    tiny("ab", name="before")
    link, client = f"/sign-in/invitation/{workspace.accounts.first_link()}", app.test_client()
    assert post_form(client, link, name="ann", password=PASSWORD, again=PASSWORD).location == "/"
    tiny("ab", name="after")
    assert [client.get(f"/projects/{name}/team").status_code for name in ("before", "after")] == [200, 200]
    assert app.test_client().get(link).status_code == 404
    assert workspace.accounts.first_link() is None


@pytest.mark.parametrize(
    ("onward", "lands"),
    [("/account", "/account"), ("//elsewhere.example", "/"), ("/%5Celsewhere.example", "/")],
)
def test_signing_in_leads_only_to_this_site(app, tiny, sign_in, onward, lands):
    sign_in(tiny("ab"), "ann")
    assert (
        post_form(app.test_client(), f"/sign-in?next={onward}", name="ann", password=PASSWORD).location
        == lands
    )


def test_guessing_is_throttled_without_locking_out_another_address(workspace, tiny, sign_in):
    sign_in(tiny("ab"), "ann")
    for _ in range(5):
        with pytest.raises(InputError, match="wrong"):
            workspace.accounts.sign_in("ann", "a guess", "there")
    with pytest.raises(NotAllowedError, match="Too many"):
        workspace.accounts.sign_in("ann", PASSWORD, "there")
    assert workspace.accounts.sign_in("ann", PASSWORD, "here")


def test_a_name_without_a_password_cannot_sign_in(workspace, tiny):
    tiny("ab").next_task("kim")
    for password in ("", "no account"):
        with pytest.raises(InputError):
            workspace.accounts.sign_in("kim", password, "here")


def test_signing_out_ends_the_session_even_for_a_copied_cookie(app, tiny, sign_in):
    client, copy = sign_in(tiny("ab"), "ann"), app.test_client()
    name = app.config["SESSION_COOKIE_NAME"]
    copy.set_cookie(name, client.get_cookie(name).value)
    assert copy.get("/account").status_code == 200
    client.submit("/sign-out")
    assert copy.get("/account").status_code == 302


@pytest.mark.parametrize("change", ["reset", "deactivate"])
def test_a_reset_or_deactivated_account_loses_every_way_in(workspace, tiny, sign_in, change):
    project = tiny("ab")
    ann, kim = sign_in(project, "ann"), sign_in(project, "kim", "reviewer")
    token = workspace.accounts.new_api_token("kim")
    assert "kim?" in ann.submit("/projects/tiny/team/change", person="kim", change=change).text
    assert kim.get("/").status_code == 200
    ann.submit("/projects/tiny/team/change", person="kim", change=change, confirmed="yes")
    assert kim.get("/").status_code == 302
    assert workspace.accounts.holder(token, Purpose.API) is None
    with pytest.raises(InputError):
        workspace.accounts.sign_in("kim", PASSWORD, "here")
    workspace.accounts.accept(workspace.accounts.recovery_link("kim"), "a new password")
    assert workspace.accounts.sign_in("kim", "a new password", "here")


def test_a_coordinator_cannot_take_over_an_account_that_reaches_another_project(workspace, tiny, sign_in):
    sign_in(tiny("ab", name="mine"), "ann")
    theirs = tiny("ab", name="theirs")
    sign_in(theirs, "lee")
    theirs.team.invite("not yet joined")
    team = workspace.project("mine", actor="ann").team
    with pytest.raises(InputError, match="yet to accept"):
        team.invite("not yet joined")
    with pytest.raises(InputError, match="already has the name"):
        team.invite("lee", existing=False)
    assert team.invite("lee") is None
    for act in (team.reset, team.deactivate):
        with pytest.raises(NotAllowedError):
            act("lee")


def test_a_link_made_by_one_coordinator_does_not_open_another_ones_project(workspace, tiny, sign_in):
    sign_in(tiny("ab", name="mine"), "ann")
    sign_in(tiny("ab", name="theirs"), "lee")
    kept_by_ann = workspace.project("mine", actor="ann").team.invite("kim")
    workspace.project("theirs").team.invite("kim")
    with pytest.raises(NotFoundError):
        workspace.accounts.accept(kept_by_ann, PASSWORD)


def test_a_project_keeps_its_last_coordinator(tiny, sign_in):
    project = tiny("ab")
    sign_in(project, "ann")
    with pytest.raises(InputError, match="needs a coordinator"):
        project.team.remove("ann")


def test_the_audit_log_shows_this_projects_events_only(workspace, tiny, sign_in, tmp_path):
    tiny("ab", name="unrelated")
    workspace.project("unrelated", actor="ann").delete()
    sign_in(tiny("ab", name="other"), "lee")
    project = tiny("ab", overlap=0.1)
    ann = sign_in(project, "ann")
    project.export(tmp_path / "truth.csv")
    workspace.accounts.new_api_token("ann")
    page = ann.get("/projects/tiny/team/log").text
    assert "token made" in page and "unrelated" not in page
    assert all(words in page for words in ("Project created", "Settings changed", "Signed in", "Exported"))
    assert ">lee<" not in page


def test_letter_case_neither_stops_a_sign_in_nor_makes_a_second_account(workspace, tiny):
    team = tiny("ab").team
    workspace.accounts.accept(team.invite("kim"), PASSWORD)
    session = workspace.accounts.sign_in("Kim", PASSWORD, "test")
    assert workspace.accounts.holder(session, Purpose.SESSION).name == "kim"
    with pytest.raises(InputError, match="Someone is called 'kim'"):
        team.invite("Kim")


def test_an_invitation_is_shown_once_on_a_page_that_can_be_reloaded(workspace, tiny, sign_in):
    client = sign_in(tiny("ab"), "ann")
    page = client.submit("/projects/tiny/team", person="kim", role="reviewer").location
    token = re.search(r"/invitation/(\w+)", client.get(page).text)[1]
    assert token not in client.get(page).text
    assert workspace.accounts.holder(token, Purpose.INVITATION).name == "kim"
