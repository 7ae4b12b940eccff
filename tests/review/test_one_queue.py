"""Pairs and record reviews in one queue, and in one estimate."""

from itertools import groupby

import pytest

from reviewapp import InputError, score

pytestmark = pytest.mark.storage


def work(project, people, count, *, searches=True):
    entity, kinds = dict(zip(people["id"], people["entity"], strict=True)), []
    for _ in range(count):
        task = project.next_task("kim", records=True)
        kinds.append(task.kind)
        if task.kind == "pair":
            project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
        else:
            ids = entity if searches else [each.id for each in task.candidates]
            project.judge_record(
                task, [(task.record.source, id) for id in ids if entity[id] == entity[task.record.id]]
            )
    return kinds


@pytest.fixture
def narrow(workspace, people, people_pairs):
    """Its pool misses many matches."""
    pairs = people_pairs[people_pairs.score >= 0.7]
    return workspace.create_project(
        "narrow", records={"people": people}, pairs=pairs, hide=["entity"], widen=False, seed=1
    )


def test_records_come_in_runs_after_the_opening(project, people):
    runs = [(kind, len(list(run))) for kind, run in groupby(work(project, people, 60))]
    assert runs == [("pair", 20), ("record", 8), ("pair", 20), ("record", 8), ("pair", 4)]
    assert project.status().counts.record_reviews == 16


@pytest.mark.parametrize("settings", [{"record_reviews": False}, {"order": "band", "band": (0, 1)}])
def test_some_settings_give_pairs_alone(project, people, settings):
    project.configure(**settings)
    assert set(work(project, people, 40)) == {"pair"}


def test_a_script_that_asks_for_pairs_never_gets_the_record_in_hand(project, people):
    work(project, people, 20)
    record = project.next_task("kim", records=True)
    assert (record.kind, project.next_task("kim").kind) == ("record", "pair")
    with pytest.raises(InputError, match="judge_record"):
        project.judge(record, "match")


def test_undo_goes_back_through_both_kinds(project, people):
    work(project, people, 21)
    on_screen = project.next_task("kim", records=True)
    record, pair = project.undo("kim"), project.undo("kim")
    assert (record.kind, pair.kind, len(project.truth())) == ("record", "pair", 19)
    assert project.next_task("kim", records=True) == pair
    work(project, people, 2)
    assert project.next_task("kim", records=True).id == on_screen.id


def test_recall_is_of_all_matches_also_when_frozen(narrow, people, people_pairs, tmp_path):
    output = people_pairs[people_pairs.score >= 0.7]
    true = score(output, truth=people[["id", "entity"]]).recall.value
    work(narrow, people, 140)
    result = narrow.score()
    assert result.recall.low <= true <= result.recall.high < 0.95
    narrow.export(frozen := tmp_path / "narrow.truth")
    assert score(output, truth=frozen).recall == result.recall
    weighted = score(output, truth=narrow.truth())
    assert weighted.recall.value == pytest.approx(result.recall.value) and weighted.recall.low <= true


def test_a_reviewer_who_never_searches_labels_only_what_was_shown(narrow, people):
    work(narrow, people, 60, searches=False)
    entity, truth = people.set_index("id")["entity"], narrow.truth()
    assert ((entity[truth.id_l].to_numpy() == entity[truth.id_r].to_numpy()) == truth.label).all()


def test_http_gives_records_on_request_and_keeps_the_kinds_apart(app, workspace, project, people):
    work(project, people, 20)
    project.team.invite("kim")
    headers = {"Authorization": f"Bearer {workspace.accounts.new_api_token('kim')}"}

    def post(path, **body):
        return app.test_client().post(f"/api/projects/people/{path}", json=body, headers=headers)

    task = post("next", records=True).json["task"]
    match = {key: task["candidates"][0][key] for key in ("source", "id")}
    assert (task["kind"], set(task["record"])) == ("record", {"source", "id", "fields"})
    assert post("judgements", task=task["id"], answer="match").status_code == 400
    assert (
        post("judgements", task=task["id"], matches=[{"source": "people", "id": "nobody"}]).status_code == 404
    )
    assert post("judgements", task=task["id"], matches=[match], records=True).json["task"]["kind"] == "record"
    truth = project.truth().query("label == 1")
    assert {task["record"]["id"], match["id"]} in [
        set(each) for each in zip(truth.id_l, truth.id_r, strict=True)
    ]
    assert post("next").json["task"]["kind"] == "pair"
