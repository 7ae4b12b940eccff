"""The overview, history and settings pages, and what a reviewer's browser is sent."""

import math
import re
from html.parser import HTMLParser
from urllib.parse import unquote

import pandas as pd
import pytest
from werkzeug.datastructures import MultiDict

from reviewapp.domain import Field, Interval


class Controls(HTMLParser):
    """What a browser would send for the page's forms as they stand."""

    def __init__(self, html):
        super().__init__()
        self.values, self._open = MultiDict(), None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("select", "textarea"):
            self._open = given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._open] = given["value"]
        elif tag == "input" and (given["type"] not in ("checkbox", "radio") or "checked" in given):
            self.values[given["name"]] = given.get("value", "")

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open:
            self.values[self._open], self._open = data.removeprefix("\r\n"), None


def save(client, url, changes):
    values = Controls(client.get(url).text).values.to_dict() | changes
    return client.post(url, data={name: value for name, value in values.items() if value is not None})


@pytest.fixture
def shops(workspace):
    records = {
        "one": pd.DataFrame({"id": ["1"], "name": ["Kettle"], "cost": ["9"], "secret": ["sesame"]}),
        "two": pd.DataFrame({"id": ["1"], "name": ["Kettles"], "blurb": ["Boils"]}),
    }
    pairs = pd.DataFrame({"id_l": ["1"], "id_r": ["1"], "score": [0.9731]})
    project = workspace.create_project("shops", records=records, pairs=pairs, hide=["secret"], widen=False)
    fields = [Field("name", ("name", "name")), Field("cost", ("cost", None)), Field("blurb", (None, "blurb"))]
    project.configure(fields=fields)
    return project


def test_a_reviewer_is_sent_no_score_hidden_column_or_other_answer(shops, sign_in):
    shops.configure(reviews_per_pair=2)
    shops.judge(shops.next_task("kim"), "match", "Kim's own words")
    lee, task = sign_in(shops, "lee", "reviewer"), shops.next_task("lee")
    pages = [lee.get(f"/projects/shops{path}") for path in ("", "/review", "/records", "/history")]
    pages.append(lee.submit("/projects/shops/review", task=task.id, answer="others"))
    assert "Kettle" in pages[1].text
    for page in pages:
        assert page.status_code == 200
        assert not re.search(r"0\.97|sesame|\bsecret\b|own words|\bkim\b|Precision", page.text)


def test_a_reviewer_cannot_reach_the_task_of_another(shops, sign_in):
    task = shops.next_task("kim")
    shops.judge(task, "match")
    lee = sign_in(shops, "lee", "reviewer")
    assert lee.get(f"/projects/shops/history/{task.id}").status_code == 404
    for answer in ("non-match", "skip", "undo", "others"):
        assert (
            lee.submit("/projects/shops/review", task=task.id, last=task.id, answer=answer).status_code == 404
        )
    assert shops.truth()["label"].tolist() == [1]


@pytest.mark.parametrize("path", ["review", "records"])
@pytest.mark.parametrize(
    "sent",
    [
        {},
        {"task": "x", "answer": "skip"},
        {"task": "9" * 30, "answer": "skip"},
        {"task": "1", "answer": "maybe"},
        {"answer": "undo"},
    ],
)
def test_a_malformed_answer_is_refused(shops, sign_in, path, sent):
    assert sign_in(shops, "kim").submit(f"/projects/shops/{path}", **sent).status_code in (400, 404)


def test_an_undo_sent_twice_undoes_once(tiny, sign_in):
    project = tiny("ab cd ef")
    kim = sign_in(project, "kim")
    for _ in range(2):
        project.judge(task := project.next_task("kim"), "match")
    for _ in range(2):
        kim.submit("/projects/tiny/review", answer="undo", last=task.id)
    assert len(project.truth()) == 1


def test_an_answer_is_found_and_changed_in_the_history(tiny, sign_in):
    project = tiny("ab cd")
    kim = sign_in(project, "kim", "reviewer")
    while task := project.next_task("kim"):
        project.judge(task, "match", "look again" if task.left.id == "c" else None)
    for query in ("text=name+d", "text=LOOK"):
        [link] = re.findall(
            r'href="(/projects/tiny/history/\d+)', kim.get(f"/projects/tiny/history?{query}").text
        )
    assert "No answer fits" in kim.get("/projects/tiny/history?answer=unsure").text
    assert save(kim, link, {"answer": "non-match"}).status_code == 303
    assert dict(project.truth()[["id_l", "label"]].values) == {"a": 1, "c": 0}


def test_the_overview_gives_estimates_and_targets(project, people, sign_in):
    kim = sign_in(project, "kim")
    assert "No labels yet" in kim.get("/projects/people").text
    project.configure(targets=["precision>=0.1"], target_margin=0.001)
    entity = dict(people[["id", "entity"]].values)
    for _ in range(120):
        task = project.next_task("kim")
        project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
    text, [standing] = kim.get("/projects/people").text, project.status().matchers
    assert f"{standing.score.f1.value:.2f} <span" in text
    assert f"±{standing.margin:.3f}" in text
    assert f"About {standing.labels_needed:,} more answers" in text
    assert ">Met<" in text


def test_saving_the_settings_untouched_changes_nothing(shops, sign_in):
    shops.configure(overlap=0.07, guidelines="One\nTwo", band=(0.0, 0.5), targets=["f1>=0.9"])
    before = shops.settings
    assert save(sign_in(shops, "kim"), "/projects/shops/settings", {}).status_code == 303
    assert shops.settings == before


def test_fields_are_renamed_moved_joined_and_put_away(shops, sign_in):
    kim = sign_in(shops, "kim")
    changes = {
        "lines-0-visibility": "kept from reviewers",
        "lines-1-title": "Details",
        "lines-1-place": "1",
        "lines-1-columns-1": "blurb",
        "lines-2-columns-1": "",
        "overlap": "25",
    }
    assert save(kim, "/projects/shops/settings", changes).status_code == 303
    assert shops.settings.fields == (
        Field("Details", ("cost", "blurb")),
        Field("name", ("name", "name"), "kept from reviewers"),
    )
    assert shops.settings.overlap == 0.25
    page = kim.get("/projects/shops/review").text
    assert "Details" in page
    assert "Kettle" not in page


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order": "band"}, "needs a band"),
        ({"definition": "  "}, "Say what counts as a match"),
        ({"band_low": "0.2"}, "both ends"),
        ({"band_low": "nan", "band_high": "1"}, "lowest score first"),
        ({"reviews_per_pair": "many"}, "Not a valid integer"),
        ({"targets": "good enough"}, "good enough"),
        ({"lines-0-columns-0": "secret"}, "Give both fields one choice"),
        ({"lines-1-title": "name"}, "a name of its own"),
        ({f"lines-{line}-visibility": "hidden" for line in range(3)}, "at least one field"),
    ],
)
def test_bad_settings_are_explained_and_nothing_is_saved(shops, sign_in, changes, message):
    before = shops.settings
    page = save(
        sign_in(shops, "kim"), "/projects/shops/settings", {"guidelines": "Kept in the form", **changes}
    )
    assert page.status_code == 400
    assert message in page.text
    assert "Kept in the form" in page.text
    assert shops.settings == before


def test_progress_counts_down_the_band_and_gives_no_recheck_away(project, people, people_pairs, sign_in):
    project.configure(order="band", band=(0.1, 0.9))
    size, kim = people_pairs["score"].between(0.1, 0.9).sum(), sign_in(project, "kim", "reviewer")
    seen, rechecks, frames = set(), 0, set()
    while task := project.next_task("kim"):
        page = kim.get("/projects/people/review").text
        assert f"About {10 * math.ceil(max(size - len(seen), 1) / 10)} pairs left in the band" in page
        assert f"<strong>{len(seen) + rechecks}</strong> answered" in page
        frames.add(
            re.sub(r"\d+|csrf_token.*", "", page[page.index('<form class="dock"') :]).replace(
                ' disabled=""', ""
            )
        )
        rechecks += (task.left.id, task.right.id) in seen
        seen.add((task.left.id, task.right.id))
        project.judge(task, "match")
    assert (len(seen), rechecks > 0, len(frames)) == (size, True, 1)
    assert "the end of the band" in kim.get("/projects/people/review").text


def test_a_stale_settings_page_replaces_newer_settings_only_when_saved_again(shops, sign_in):
    client, url = sign_in(shops, "ann"), "/projects/shops/settings"
    stale = Controls(client.get(url).text).values
    shops.configure(reviews_per_pair=2)
    refused = client.post(url, data=stale)
    assert "changed elsewhere" in refused.text and shops.settings.reviews_per_pair == 2
    client.post(url, data=Controls(refused.text).values)
    assert shops.settings.reviews_per_pair == 1


def test_the_review_page_says_what_really_happened(shops, sign_in):
    kim, url = sign_in(shops, "kim", "reviewer"), "/projects/shops/review"
    task = shops.next_task("kim")
    shops.erase_record("one", "1")
    assert "may have been erased" in kim.submit(url, task=task.id, answer="others").text
    shops.judge(task, "match")
    skip = {"csrf_token": kim.csrf, "task": task.id, "answer": "skip"}
    assert "Already saved: match" in kim.post(url, data=skip, headers={"X-Fragment": "1"}).text
    shops.quality.set_aside("kim")
    assert all("is paused" in kim.get(page).text for page in (url, "/projects/shops/records"))


def test_a_matcher_is_removed_in_the_browser_and_reviewing_goes_on(shops, sign_in):
    client = sign_in(shops, "ann")
    assert "Remove a matcher" in client.get("/projects/shops/erase").text
    assert client.submit("/projects/shops/remove-matcher", matcher="absent").status_code == 404
    client.submit("/projects/shops/remove-matcher", matcher=shops.matchers[0].name)
    assert not shops.matchers
    assert "Kettle" in client.get("/projects/shops/review").text


def test_a_ruling_that_the_page_did_not_show_is_not_overwritten(shops, sign_in):
    shops.judge(shops.next_task("kim"), "unsure")
    client, url = sign_in(shops, "ann"), "/projects/shops/adjudication"
    stale = Controls(client.get(url).text).values.to_dict()
    shops.adjudication.rule("bo", 0, 1, "match")
    assert (
        "bo has just ruled"
        in client.post(url, data=stale | {"answer": "non-match"}, follow_redirects=True).text
    )
    assert shops.truth()["label"].tolist() == [1]


def test_a_comment_can_be_removed_but_not_by_a_second_tab(shops, sign_in):
    kim, task = sign_in(shops, "kim", "reviewer"), shops.next_task("kim")
    shops.judge(task, "match", "twins?")
    kim.submit("/projects/shops/review", task=task.id, answer="match", comment="")
    assert shops.history.own("kim").items[0].comment == "twins?"
    save(kim, f"/projects/shops/history/{task.id}", {"comment": ""})
    assert shops.history.own("kim").items[0].comment is None


def test_the_way_back_from_signing_in_keeps_an_odd_project_name(app, tiny, sign_in):
    url = "/projects/batch%20%232/review"
    assert f'href="{url}" target' in sign_in(tiny("ab", name="batch #2"), "kim").get(url).text
    assert unquote(app.test_client().get(url).location).endswith(f"next={url}")


def test_a_figure_short_of_one_is_never_shown_as_one(app):
    shown = app.jinja_env.get_template("macros.html").module.figure(Interval(0.9996, 0.99, 1.0))
    assert ("&gt;0.999" in shown, "0.990 to 1.000" in shown) == (True, True)


def test_agreement_leaves_out_those_set_aside_and_known_answers(tiny):
    project = tiny("ab cd", reviews_per_pair=3)
    for reviewer, answer in [("kim", "match"), ("lee", "match"), ("max", "non-match")]:
        for _ in range(2):
            project.judge(project.next_task(reviewer), answer)
    project.quality.set_aside("max")
    assert [each.agreement for each in project.quality.report().reviewers] == [1, 1, 0]

    checked = tiny("ab cd ef gh", name="checked", known_share=0.5)
    checked.import_labels(checked.pool().head(1).assign(label=1))
    checked.configure(reviews_per_pair=1)
    for reviewer in ("kim", "lee", "max"):
        while (task := checked.next_task(reviewer)) and task.left.id == "a":
            checked.judge(task, "match")
    report = checked.quality.report()
    assert (sum(each.known_answers for each in report.reviewers) > 1, report.agreement.pairs) == (True, 0)
