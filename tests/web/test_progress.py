"""An end in sight, the reviewers' mistakes, and the split."""

import re
from datetime import timedelta
from io import BytesIO

import pandas as pd
import pytest

from reviewapp import Workspace
from reviewapp.review import loans, progress
from reviewapp.review.snapshot import labelled_sample
from reviewapp.store.models import now
from tests.review.test_one_queue import work
from tests.web.test_pages import Controls, save

URL = "/projects/people"


def test_reviewers_see_the_way_to_the_target_and_are_told_when_it_is_reached(project, people, sign_in):
    kim = sign_in(project, "kim", "reviewer")
    assert "cannot be told yet" in kim.get(f"{URL}/review").text
    work(project, people, 60)
    project.configure(target_margin=0.002)
    [standing] = project.status().matchers
    shown = f"About {standing.labels_needed + -standing.labels_needed % 10} answers to the team's target"
    assert all(shown in kim.get(page).text for page in (URL, f"{URL}/review"))
    project.configure(target_margin=0.4)
    assert all("Target reached" in kim.get(page).text for page in (URL, f"{URL}/review"))


def test_without_a_matcher_no_target_is_promised(project, sign_in):
    project.remove_matcher("fuzzy")
    assert "No matcher yet, so no target" in sign_in(project, "kim").get(f"{URL}/review").text


def test_a_key_press_makes_no_estimate_and_progress_keeps_its_beat(project, people, sign_in, monkeypatch):
    kim, has_progress = sign_in(project, "kim", "reviewer"), []
    kim.get(f"{URL}/review")
    project.configure(target_margin=0.01)
    monkeypatch.delattr(progress, "outlook")
    for _ in range(10):
        sent = {"csrf_token": kim.csrf, "task": project.next_task("kim").id, "answer": "match"}
        reply = kim.post(f"{URL}/review", data=sent, headers={"X-Fragment": "1"})
        assert reply.status_code == 200
        has_progress.append('<span id="progress"></span>' not in reply.text)
    assert has_progress == [False, False, False, False, True] * 2


def test_a_server_works_out_the_way_to_the_target_as_it_plans(project, people, tmp_path):
    project.configure(target_margin=0.4)
    work(project, people, 33)
    with Workspace(tmp_path / "instance", plan_ahead=True) as server:
        assert project.queue.progress("kim").left is None
        server.project("people").next_task("kim")
    assert project.queue.progress("kim").left == 0


def test_the_overview_gives_the_time_needed_at_the_pace_of_the_team(project, people, sign_in, monkeypatch):
    project.configure(target_margin=0.002)
    clock = now()
    monkeypatch.setattr(loans, "now", lambda: clock)
    for count in range(60):
        clock += timedelta(seconds=3600 if count == 30 else 6)
        work(project, people, 1)
    status, page = project.status(), sign_in(project, "ann").get(URL).text
    [standing] = status.matchers
    assert (status.answers, standing.seconds_needed) == (60, 6 * standing.labels_needed)
    assert f"about {round(standing.labels_needed / 10)} minutes of reviewing" in page
    assert standing.advice in page and "A mistake that every reviewer shares" in page


def test_team_shows_who_was_outvoted_and_counts_rechecks(project, people, sign_in):
    entity, given = dict(people[["id", "entity"]].values), {"kim": 0, "lee": 0, "max": 0}
    for turn in range(150):
        reviewer = "kim" if turn < 25 else ["lee", "max"][turn % 2]
        task = project.next_task(reviewer)
        is_match = (entity[task.left.id] == entity[task.right.id]) != (reviewer == "kim" and turn % 4 == 0)
        project.judge(task, "match" if is_match else "non-match")
        given[reviewer] += 1
    report = project.quality.report()
    kim, *others = report.reviewers
    assert {each.name: each.answers for each in report.reviewers} == given
    assert kim.outvoted == report.error_rate.mistakes > 0 and not any(each.outvoted for each in others)
    page = sign_in(project, "ann").get(f"{URL}/team").text
    assert f"{kim.outvoted} ({100 * kim.outvoted / 25:.1f}%)" in page
    assert f"{kim.outvoted} answer" in page and "/adjudication/weightiest" in page


def test_the_labels_that_matter_most_come_first_until_they_are_ruled_on(project, people, sign_in):
    work(project, people, 60)
    with project._store.read() as tx:
        sample = labelled_sample(tx)
    weight = (1 + sample.stands_for) * abs(sample.labels - sample.chance) * (sample.labels >= 0)
    heaviest = project.pool().iloc[weight.argmax()]
    ann, url = sign_in(project, "ann"), f"{URL}/adjudication/weightiest"

    def ids():
        return re.findall(r'class="id">(.*?)<', ann.get(url).text)

    assert ids() == [heaviest.id_l, heaviest.id_r]
    ann.post(url, data=Controls(ann.get(url).text).values.to_dict() | {"answer": "match"})
    assert project.adjudication.ruled().total == 1
    assert ids() != [heaviest.id_l, heaviest.id_r]


def test_rechecks_and_record_reviews_are_switched_in_settings(project, sign_in):
    save(sign_in(project, "ann"), f"{URL}/settings", {"rechecks": None, "record_reviews": None})
    assert (project.settings.rechecks, project.settings.record_reviews) == (False, False)


@pytest.mark.parametrize(
    ("format", "chosen", "split"),
    [("magellan", None, "train"), ("magellan", "all", None), ("csv", None, None), ("csv", "test", "test")],
)
def test_a_training_format_gets_the_train_split_unless_told(project, people, sign_in, format, chosen, split):
    work(project, people, 20)
    file = save(
        sign_in(project, "ann"), f"{URL}/export", {"format": format} | ({"split": chosen} if chosen else {})
    )
    assert len(pd.read_csv(BytesIO(file.data))) == len(project.truth(split))
    assert (f"-{split}.csv" in file.headers["Content-Disposition"]) == bool(split)


def test_http_takes_the_split_and_what_a_matcher_was_trained_on(app, workspace, project, people):
    work(project, people, 20)
    project.team.invite("ann", "coordinator")
    headers = {"Authorization": f"Bearer {workspace.accounts.new_api_token('ann')}"}

    def get(path):
        return app.test_client().get(f"/api{URL}/{path}", headers=headers)

    assert len(pd.read_csv(BytesIO(get("export?split=train").data))) == len(project.truth("train")) < 20
    assert get("score?trained_on=all").json["trained_on"] == "all"
    assert get("export?split=half").status_code == get("score?trained_on=some").status_code == 400
