"""The real server, sent what proxies send."""

import html
import mimetypes
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urljoin, urlsplit

import pytest
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from reviewapp import InputError
from reviewapp.web.app import create_app
from reviewapp.web.server import Server
from tests.conftest import PASSWORD
from tests.serving import environment, reserved_port, running_server

URL = "https://review.example:8443/linkage/review"
ROOT = urlsplit(URL).path


class Visitor:
    def __init__(self, port, address="192.0.2.1", host="review.example"):
        self.port = port
        self.headers = {"Host": host, "X-Forwarded-For": address, "Referer": f"{URL}/sign-in"}

    def send(self, path, form=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            headers = self.headers | {"Content-Type": "application/x-www-form-urlencoded"}
            connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
            response = connection.getresponse()
            response.text = response.read().decode(errors="replace")
        if cookie := response.headers["Set-Cookie"]:
            self.headers["Cookie"] = cookie.partition(";")[0]
        return response

    def submit(self, path, **form):
        token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', self.send(path).text)[1]
        return self.send(path, {"csrf_token": token, **form})

    def sign_in(self, name="ann", password=PASSWORD):
        return self.submit(f"{ROOT}/sign-in", name=name, password=password)


@pytest.fixture
def serve(project, sign_in, tmp_path):
    sign_in(project, "ann")

    @contextmanager
    def start(*options):
        with (
            reserved_port() as port,
            running_server(tmp_path / "instance", "serve", "--port", str(port), "--url", URL, *options),
        ):
            yield port

    return start


def test_forms_and_links_work_whichever_host_the_proxy_sends(serve):
    with serve() as port:
        for number, host in enumerate(["review.example", "review.example:8443", f"127.0.0.1:{port}"]):
            ann = Visitor(port, host=host)
            entered = ann.sign_in()
            assert entered.headers["Location"] == f"{ROOT}/"
            assert {f"Path={ROOT}", "Secure"} <= set(entered.headers["Set-Cookie"].split("; "))
            ann.submit(f"{ROOT}/projects/people/team", person=f"kim {number}", role="reviewer")
            # Some proxies take the sub-path off.
            assert f"{URL}/sign-in/invitation/" in ann.send("/projects/people/team").text
        assert ann.send(ROOT).headers["Location"] == f"{URL}/"
        ann.headers["Referer"] = "https://review.example/"
        assert "out of date" in ann.sign_in().text
        assert Visitor(port, host="elsewhere.example").send(f"{ROOT}/health").status == 400


def test_no_page_leads_out_of_the_sub_path(serve, project):
    for answer in ["match", "non-match", "unsure"] * 4:
        project.judge(project.next_task("ann"), answer)
    with serve() as port:
        ann = Visitor(port)
        onward = ann.send(f"{ROOT}/account").headers["Location"]
        assert ann.submit(onward, name="ann", password=PASSWORD).headers["Location"] == f"{ROOT}/account"
        waiting, seen = [f"{ROOT}/"], set()
        while waiting:
            page = ann.send(path := waiting.pop())
            assert page.status < 500, path
            for name, link in re.findall(r'([\w-]+)="((?:/|http)[^"]+)"', page.text):
                target = urljoin(URL, html.unescape(link)).removeprefix(URL.removesuffix(ROOT))
                assert target.startswith(f"{ROOT}/"), (path, link)
                if name == "href" and (kind := re.split("[?#]", target)[0]) not in seen:
                    seen.add(kind)
                    waiting += [] if "/static/" in target else [target]
    assert {f"{ROOT}/projects/people/{page}" for page in ("review", "team/log", "settings")} <= seen


@pytest.mark.parametrize(("proxy", "status"), [("127.0.0.1", 302), ("192.0.2.9", 429)])
def test_only_a_trusted_proxy_tells_visitors_apart(serve, workspace, monkeypatch, proxy, status):
    monkeypatch.setattr("reviewapp.accounts.passwords.is_right", lambda *_: False)  # Hashing is slow.
    for address in ("192.0.2.66", "127.0.0.1"):
        for number in range(50):
            with pytest.raises(InputError):
                workspace.accounts.sign_in(f"guess {number}", "a guess", address)
    with serve("--trusted-proxy", proxy) as port:
        # The proxy adds the true address after any that the visitor claims.
        assert Visitor(port, "192.0.2.1, 192.0.2.66").sign_in().status == 429
        assert Visitor(port, "192.0.2.1").sign_in().status == status


@pytest.mark.parametrize(
    "options",
    [{"url": "review.example"}, {"url": "https://review.example/a?b"}, {"trusted_proxy": "localhost"}],
)
def test_an_address_that_could_not_work_is_refused(workspace, options):
    with pytest.raises(InputError, match="must"):
        Server(workspace, "127.0.0.1", 0, **options)


def test_answers_that_wait_for_a_locked_database_hold_up_no_reader(serve, workspace, tmp_path):
    headers = {"Authorization": f"Bearer {workspace.accounts.new_api_token('ann')}"}
    with serve() as port, closing(sqlite3.connect(tmp_path / "instance" / "reviewapp.sqlite")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        waiting = [HTTPConnection("127.0.0.1", port, timeout=60) for _ in range(40)]
        for each in waiting:
            each.request("POST", "/api/projects/people/next", headers=headers)
        assert Visitor(port).send("/health").status == 200
        lock.rollback()
        assert {each.getresponse().status for each in waiting} == {200}


def test_only_the_log_says_where_the_database_is(app, tiny, sign_in, monkeypatch, caplog, tmp_path):
    def refuse(_):
        raise OperationalError(None, None, Exception('connection to "db.example" failed for user "linker"'))

    kim = sign_in(tiny("ab"), "kim", "reviewer")
    monkeypatch.setattr(Engine, "connect", refuse)
    for page in (kim.get("/projects/tiny/review"), app.test_client().get("/health")):
        assert page.status_code == 503
        for secret in ("db.example", "linker", str(tmp_path)):
            assert secret in caplog.text and secret not in page.text


def test_scripts_keep_their_type_whatever_the_windows_registry_says(workspace):
    mimetypes.add_type("text/plain", ".js")
    with create_app(workspace).test_client().get("/static/screen.js") as script:
        assert script.mimetype == "text/javascript"


def test_output_in_a_windows_code_page_escapes_what_that_lacks(tiny, tmp_path):
    tiny("ab", name="Łódź")
    printed = subprocess.check_output(
        [sys.executable, "-m", "reviewapp", "status", "Łódź"],
        env=environment(tmp_path / "instance") | {"PYTHONIOENCODING": "cp1252"},
    )
    assert r"\u0141ód\u017a" in printed.decode("cp1252")
