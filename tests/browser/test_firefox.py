"""The main job in Firefox. Playwright needs a build of its own, so this drives it by Marionette."""

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import MarionetteException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.browser.answering import check_truth, true_matches
from tests.conftest import PASSWORD
from tests.serving import required, reserved_port, running_server

PATIENCE_SECONDS = 60
# Marionette turns off updates, telemetry and the like. Without names, nothing else finds a host either.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


class Firefox(Marionette):
    def until(self, condition):
        return Wait(self, PATIENCE_SECONDS, ignored_exceptions=MarionetteException).until(
            lambda _: condition()
        )

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.until(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def control(self, text):
        path = f'//main//*[self::a or self::button][starts-with(normalize-space(), "{text}")]'
        return self.until(lambda: self.find_element(By.XPATH, path))

    def fill(self, label, text):
        field = self.find_element(By.XPATH, f'//*[@id = //label[starts-with(., "{label}")]/@for]')
        if field.get_attribute("type") != "file":
            field.clear()
        field.send_keys(str(text))

    def follow(self, text):
        control = self.control(text)
        self.execute_script("document.body.dataset.left = ''")
        control.click()
        loaded = "return document.readyState === 'complete' && !('left' in document.body.dataset)"
        self.until(lambda: self.execute_script(loaded))

    def press(self, key):
        self.actions.sequence("key", "keyboard").send_keys(key).perform()

    def download(self, text, path):
        self.control(text).click()
        self.until(lambda: path.exists() and path.stat().st_size and not list(path.parent.glob("*.part")))
        return path


@pytest.fixture
def firefox(tmp_path):
    downloads = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
    }
    with reserved_port() as port:
        browser = Firefox(
            app="fxdesktop",
            bin=required("firefox-esr", "firefox"),
            port=port,
            headless=True,
            prefs=OFFLINE | downloads,
            gecko_log=str(tmp_path / "firefox.log"),
        )
    try:
        browser.start_session()
        browser.set_window_rect(width=1366, height=900)
        yield browser
    finally:
        browser.cleanup()


def answer_task(firefox, matches):
    task = firefox.one(".scripted [data-task]").get_attribute("data-task")
    first, *others = (each.get_property("textContent") for each in firefox.all("[data-task] .id"))
    pairs = [frozenset([first, other]) for other in others]
    if firefox.all(".pair"):
        firefox.press("m" if pairs[0] in matches else "n")
    else:
        for box, pair in zip(firefox.all("[name=picked]"), pairs, strict=True):
            if box.is_selected() != (pair in matches):
                box.click()
        firefox.press(Keys.ENTER)
    firefox.until(lambda: not firefox.all(f'[data-task="{task}"]'))
    return pairs


def test_the_main_job_and_the_standalone_report(firefox, people, people_pairs, tmp_path):
    people.drop(columns="entity").to_csv(tmp_path / "people.csv", index=False)
    people_pairs.to_csv(tmp_path / "scored.csv", index=False)
    with running_server(tmp_path / "instance") as (_, link):
        firefox.navigate(link)
        for label, text in [("Your name", "ann"), ("New password", PASSWORD), ("The same again", PASSWORD)]:
            firefox.fill(label, text)
        firefox.follow("Save and sign in")
        project = f"{firefox.get_url()}projects/people"
        firefox.follow("New project")
        firefox.fill("Records", tmp_path / "people.csv")
        firefox.fill("A matcher's output", tmp_path / "scored.csv")
        firefox.follow("Upload and preview")
        firefox.fill("Project name", "people")
        firefox.follow("Create the project")
        firefox.follow("Open the project")

        matches, asked = true_matches(people), []
        for page, tasks in (("records", 2), ("review", 20)):
            firefox.navigate(f"{project}/{page}")
            for _ in range(tasks):
                asked += answer_task(firefox, matches)
        task = firefox.one("[data-task]").get_attribute("data-task")
        last = answer_task(firefox, matches)
        firefox.press("z")
        firefox.one(f'[data-task="{task}"]')
        asked += last + answer_task(firefox, matches)

        firefox.navigate(f"{project}/export")
        check_truth(firefox.download("Download", tmp_path / "people-truth.csv"), asked, matches)
        firefox.navigate(f"{project}/report")
        headline = firefox.one(".headline").text
        report = firefox.download("Download the report", tmp_path / "people-report-of-scored-at-0.5.html")

    firefox.navigate(report.as_uri())
    assert firefox.one(".headline").text == headline
    assert firefox.one(".matrix").value_of_css_property("border-collapse") == "separate"
    firefox.one("input[type=range]").send_keys(Keys.END)
    firefox.until(lambda: firefox.one("[data-reading=threshold]").text == "1")
    assert "The rest of the report is at threshold 0.5" in firefox.one("body").text
