"""Walks every route, including those added later. A route is for coordinators unless it is listed here."""

import re

import pytest
from flask import url_for

from reviewapp.web.access import Access
from reviewapp.web.app import create_app
from tests.conftest import PASSWORD

OPEN = {"static", "auth.health", "auth.sign_in", "auth.invitation", "auth.demo"}
FOR_ANY_ACCOUNT = {
    "imports.progress",
    "projects.index",
    "auth.account",
    "auth.sign_out",
    "auth.new_token",
    "auth.revoke_token",
}
FOR_REVIEWERS = re.compile(
    r"(review|history|record_review)\.\w+|projects\.overview|api\.(next_task|judge|reveal)"
)
REFUSED_BY_THE_GATE = {401: "token|lapsed", 403: "coordinators? only", 404: "not a member"}


def requests(app):
    for rule in app.url_map.iter_rules():
        choices = {name: min(getattr(c, "items", ["1"])) for name, c in rule._converters.items()}
        with app.test_request_context():
            url = url_for(rule.endpoint, **(choices | ({"name": "people"} if "name" in choices else {})))
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield rule.endpoint, method, url


def lets_in(client, method, url, token=""):
    headers = {"Authorization": f"Bearer {token}", "X-CSRFToken": getattr(client, "csrf", "")}
    response = client.open(url, method=method, headers=headers)
    assert response.status_code < 500, url
    if response.status_code == 302 and response.location.startswith("/sign-in?"):
        return False
    return not re.search(REFUSED_BY_THE_GATE.get(response.status_code, "(?!)"), response.text)


def admitted(app, client, token=""):
    last = sorted(requests(app), key=lambda request: request[0] == "auth.sign_out")
    return {endpoint for endpoint, method, url in last if lets_in(client, method, url, token)}


def test_a_stranger_reaches_only_the_way_in(app, project):
    assert admitted(app, app.test_client()) == OPEN


def test_a_reviewer_reaches_only_their_own_work(app, workspace, project, sign_in):
    client = sign_in(project, "kim", "reviewer")
    theirs = {endpoint for endpoint in app.view_functions if FOR_REVIEWERS.fullmatch(endpoint)}
    assert admitted(app, client, workspace.accounts.new_api_token("kim")) == OPEN | FOR_ANY_ACCOUNT | theirs


def test_another_projects_coordinator_reaches_nothing_of_this_one(app, workspace, project, tiny, sign_in):
    client = sign_in(tiny("ab"), "lee")
    wizard = {rule.endpoint for rule in app.url_map.iter_rules() if rule.rule.startswith("/new-project")}
    assert admitted(app, client, workspace.accounts.new_api_token("lee")) == OPEN | FOR_ANY_ACCOUNT | wizard


def test_the_projects_coordinator_reaches_all_but_the_owners_pages(app, workspace, project, sign_in):
    workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="owner")
    owners = {endpoint for endpoint in app.view_functions if endpoint.startswith("owner.")}
    for name, closed in (("ann", owners), ("owner", set())):
        reached = admitted(app, sign_in(project, name), workspace.accounts.new_api_token(name))
        assert reached == set(app.view_functions) - closed


def test_a_route_that_does_not_say_who_may_use_it_is_closed(app, project, sign_in):
    assert all(
        isinstance(view.access, Access) for name, view in app.view_functions.items() if name != "static"
    )
    app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert sign_in(project, "ann").get("/forgotten").status_code == 403


def test_no_form_is_taken_without_its_csrf_token(app, workspace, project, sign_in):
    workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="ann")
    client = sign_in(project, "ann")
    for endpoint, method, url in requests(app):
        if method != "GET" and not endpoint.startswith("api."):
            assert "out of date" in client.open(url, method=method).text, url


def test_the_api_takes_no_cookie_and_pages_take_no_api_token(app, workspace, project, sign_in):
    assert sign_in(project, "ann").post("/api/projects/people/next").status_code == 401
    headers = {"Authorization": f"Bearer {workspace.accounts.new_api_token('ann')}"}
    assert app.test_client().get("/projects/people/review", headers=headers).status_code == 302


@pytest.mark.parametrize(
    ("host", "options", "status"),
    [
        ("localhost:5000", {}, 200),
        ("[::1]:5000", {}, 200),
        ("elsewhere.example", {}, 400),
        ("localhost.elsewhere.example", {}, 400),
        ("192.0.2.7:5000", {}, 400),
        ("192.0.2.7:5000", {"any_address": True}, 200),
        ("elsewhere.example", {"any_address": True}, 400),
        ("Review.example", {"hosts": ["review.example"]}, 200),
    ],
)
def test_the_host_header_is_checked(workspace, host, options, status):
    client = create_app(workspace, **options).test_client()
    assert client.get("/health", headers={"Host": host}).status_code == status


def test_pages_are_not_cached_framed_or_open_to_scripts(app, project, sign_in):
    cookie = app.test_client().get("/sign-in").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    headers = sign_in(project, "kim", "reviewer").get("/projects/people/review").headers
    assert headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_fault_puts_no_record_value_in_the_log_or_the_page(project, sign_in, monkeypatch, caplog):
    def fail(self, left, right):
        raise KeyError(left.fields)

    monkeypatch.setattr("reviewapp.review.records.RecordLookup.compare", fail)
    response = sign_in(project, "kim", "reviewer").get("/projects/people/review")
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "first_name" not in caplog.text + response.text
