import html
import re
import sys
import time
from dataclasses import replace

import pytest
import requests
from click.testing import CliRunner

from reviewapp import InputError
from reviewapp.cli import main
from reviewapp.web.app import create_app
from reviewapp.web.single_sign_on import Provider
from tests.accounts.test_access import OPEN, admitted
from tests.accounts.test_accounts import post_form
from tests.accounts.test_audit_log import lines
from tests.conftest import PASSWORD
from tests.provider import running_provider
from tests.serving import reserved_port

pytestmark = pytest.mark.storage


@pytest.fixture(scope="module")
def provider():
    with running_provider("http://localhost/sign-in/callback") as settings:
        yield Provider(*settings)


@pytest.fixture
def set_claims(provider):
    """They go in the ID tokens of `k-17`, in place of the provider's own."""

    def put(**claims):
        requests.put(f"{provider.issuer}/users/k-17", json=claims).raise_for_status()

    yield put
    put()


@pytest.fixture
def app(workspace, provider):
    return create_app(workspace, provider=provider)


@pytest.fixture
def team(app, tiny):
    """Kim has accepted her invitation, as the provider's `k-17`."""
    team = tiny("ab").team
    assert accept(app.test_client(), team.invite("kim"), "k-17").location == "/"
    return team


def at_the_provider(url, **form):
    """Gives the address that it sends the browser back to."""
    return requests.post(url, data=form, allow_redirects=False, timeout=60).headers["Location"]


def sign_on(client, subject, query="", **form):
    return client.get(at_the_provider(client.get(f"/sign-in/provider{query}").location, sub=subject, **form))


def press(client, page, subject, **fields):
    """The page's button for single sign-on."""
    text = client.get(page).text
    token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', text)[1]
    leaving = client.post(
        re.search(r'action="([^"]+/provider)"', text)[1], data={"csrf_token": token, **fields}
    )
    return client.get(at_the_provider(leaving.headers["Refresh"].partition("url=")[2], sub=subject))


def accept(client, invitation, subject, **fields):
    return press(client, f"/sign-in/invitation/{invitation}", subject, **fields)


def signed_in_as(client):
    found = re.search(r'title="Your account"><bdi>(.*?)<', client.get("/account").text)
    return found and html.unescape(found[1])


def test_an_invited_person_signs_in_with_the_role_that_they_have_here(app, team, set_claims):
    set_claims(email="kim@example.org", roles=["coordinator"])
    kim = app.test_client()
    assert sign_on(kim, "k-17", "?next=/projects/tiny/review").location == "/projects/tiny/review"
    assert (signed_in_as(kim), kim.get("/projects/tiny/team").status_code) == ("kim", 403)
    assert lines(team.log())[-1] == ("kim", "signed in", "as kim@example.org, from 127.0.0.1")
    assert sign_on(kim, "k-17", "?next=//elsewhere.example").location == "/"


def test_an_uninvited_person_is_refused_even_with_a_members_name(app, workspace, team):
    team.invite("lee")
    for subject in ("kim", "lee"):
        page = sign_on(client := app.test_client(), subject)
        assert (page.status_code, signed_in_as(client)) == (403, None) and "invitation" in page.text
    assert lines(workspace.accounts.log())[-1] == ("(unknown)", "sign-in refused", "as lee, from 127.0.0.1")
    assert [each.name for each in workspace.accounts.listed()] == ["kim", "lee"]


def test_a_refusal_at_the_provider_signs_nobody_in(app, team, caplog):
    page = sign_on(client := app.test_client(), "k-17", action="deny")
    assert (page.status_code, signed_in_as(client)) == (403, None)
    assert "did not confirm who you are" in page.text and "access_denied" in caplog.text


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"exp": int(time.time()) - 600}, "expired"),
        ({"aud": "another-application"}, "'aud'"),
        ({"iss": "https://elsewhere.example"}, "'iss'"),
        ({"nonce": "of another sign-in"}, "'nonce'"),
    ],
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(app, team, set_claims, caplog, claims, reason):
    set_claims(**claims)
    page = sign_on(client := app.test_client(), "k-17")
    assert (page.status_code, signed_in_as(client)) == (403, None) and reason in caplog.text


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(app, team):
    kim, other = app.test_client(), app.test_client()
    back = at_the_provider(kim.get("/sign-in/provider").location, sub="k-17")
    assert [client.get(back).status_code for client in (other, kim, kim)] == [403, 302, 403]
    assert signed_in_as(other) is None


@pytest.mark.parametrize("change", ["deactivate", "reset"])
def test_a_deactivated_or_reset_account_is_refused(app, team, change):
    getattr(team, change)("kim")
    assert sign_on(app.test_client(), "k-17").status_code == 403


def test_one_identity_has_one_account_and_the_invitation_stays_unused(app, team):
    invitation, client = team.invite("lee"), app.test_client()
    assert "already signs in here as kim" in accept(client, invitation, "k-17").text
    accept(client, invitation, "l-4")
    assert signed_in_as(client) == "lee"
    assert client.get(f"/sign-in/invitation/{invitation}").status_code == 404


def test_the_first_coordinator_chooses_a_name(app, workspace):
    client, link = app.test_client(), workspace.accounts.first_link()
    page = client.get(f"/sign-in/invitation/{link}").text
    assert re.findall(r'name="(\w+)"[^>]* required', page) == ["name"] and "novalidate" not in page
    accept(client, link, "a-1", name="ann")
    assert (signed_in_as(client), workspace.accounts.first_link()) == ("ann", None)


def test_an_account_is_connected_and_then_passwords_are_turned_off(workspace, provider, tiny, sign_in):
    project = tiny("ab")
    assert press(sign_in(project, "ann"), "/account", "a-1").location == "/account"
    strict = create_app(workspace, provider=replace(provider, passwords=False))
    client, invitation = strict.test_client(), f"/sign-in/invitation/{project.team.invite('kim')}"
    token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', client.get(invitation).text)[1]
    sent = {"csrf_token": token, "name": "ann", "old": PASSWORD, "password": PASSWORD, "again": PASSWORD}
    for url in ("/sign-in", invitation):
        assert 'type="password"' not in client.get(url).text
        assert (client.post(url, data=sent).status_code, signed_in_as(client)) == (403, None)
    sign_on(client, "a-1")
    assert (signed_in_as(client), client.post("/account", data=sent).status_code) == ("ann", 403)


def test_it_opens_no_other_route(app, project):
    ways_in = {f"single_sign_on.{view}" for view in ("start", "accept", "callback")}
    assert admitted(app, app.test_client()) == OPEN | ways_in


def test_passwords_go_on_working_while_the_provider_is_down(workspace, tiny):
    workspace.accounts.accept(tiny("ab").team.invite("kim"), PASSWORD)
    with reserved_port() as port:
        client = create_app(workspace, provider=Provider(f"http://127.0.0.1:{port}", "id")).test_client()
        assert "cannot be reached" in client.get("/sign-in/provider").text
    assert post_form(client, "/sign-in", name="kim", password=PASSWORD).location == "/"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--no-passwords", "needs both"),
        ("--oidc-issuer https://login.example", "needs both"),
        ("--oidc-issuer http://login.example --oidc-client-id id", "must look like https://"),
    ],
)
def test_settings_that_could_not_work_are_refused(tmp_path, options, message):
    result = CliRunner().invoke(main, ["--instance", str(tmp_path), "serve", "--port", "0", *options.split()])
    assert result.exit_code == 2 and message in result.output


def test_without_authlib_it_says_what_to_install(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "authlib.integrations.flask_client", None)
    with pytest.raises(InputError, match=r"pip install \S+\[oidc\]"):
        create_app(workspace, provider=Provider("https://login.example", "id"))
