"""A real browser against a real server on loopback."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from tests.browser.navigation import submit
from tests.conftest import PASSWORD
from tests.serving import required

# The themes differ in nothing but colour, so the dark one needs only the rules on colour.
AXE_RULES = {
    "dark": {"type": "rule", "values": ["color-contrast", "link-in-text-block"]},
    "light": {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]},
}

expect.set_options(timeout=15_000)


class LiveServer:
    def __init__(self, app):
        self._app, self._port = app, 0
        self.start()
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        self._server = make_server("127.0.0.1", self._port, self._app, threaded=True)
        self._port = self._server.port
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()


@pytest.fixture(scope="session")
def browser():
    chromium = required("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def server(app):
    live = LiveServer(app)
    yield live
    live.stop()


@pytest.fixture
def new_page(browser, server):
    """Opens a browser of its own, not signed in. `page.goto` takes a path.

    The test fails if any page asks another host for anything, breaks the content security policy, or
    raises an error in a script.
    """
    contexts, faults = [], []

    def open_page(**options):
        options = {"viewport": {"width": 1366, "height": 768}, **options}
        context = browser.new_context(base_url=server.url, **options)
        context.on("request", lambda sent: sent.url.startswith(f"{server.url}/") or faults.append(sent.url))
        context.on("weberror", lambda raised: faults.append(raised.error))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def visit(new_page, sign_in, app, server):
    """Gives a page signed in as a member: `visit(project, "kim", "reviewer", "/review")`."""

    def page_of(project, name="kim", role="reviewer", path="", **options):
        cookie = sign_in(project, name, role).get_cookie(app.config["SESSION_COOKIE_NAME"])
        page = new_page(**options)
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server.url}])
        page.goto(f"/projects/{project.name}{path}")
        return page

    return page_of


@pytest.fixture
def enter_password():
    """Fills in the sign-in page that is on screen."""

    def enter(page, name):
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        submit(page, "Sign in")
        assert "/sign-in" not in page.url

    return enter


@pytest.fixture(scope="session")
def check_accessible():
    """Fails on any WCAG 2.1 AA violation that axe-core finds on the page, in either theme."""
    axe = Axe()

    def check(page):
        for theme, rules in AXE_RULES.items():
            page.emulate_media(color_scheme=theme)
            results = axe.run(page, options={"runOnly": rules, "resultTypes": ["violations"]})
            assert not results.violations_count, f"{page.url} ({theme})\n{results.generate_report()}"

    return check
