"""Next month's records."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from reviewapp import InputError, NotFoundError, score
from reviewapp.cli import main
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people
from reviewapp.importing import updating
from reviewapp.store.pool import stored_features

pytestmark = pytest.mark.storage


def records(ids="abcdefgh", **names):
    return pd.DataFrame({"id": list(ids), "name": [names.get(id, f"Name {id}") for id in ids]})


def scored(pairs):
    return pd.DataFrame([(*pair, 0.9) for pair in pairs.split()], columns=["id_l", "id_r", "score"])


def pairs_of(frame):
    return sorted("".join(sorted(pair)) for pair in zip(frame.id_l, frame.id_r, strict=True))


def review(project):
    asked = []
    while task := project.next_task("kim"):
        project.judge(task, "match")
        asked.append("".join(sorted(task.left.id + task.right.id)))
    return asked


@pytest.fixture
def judged(tiny):
    project = tiny("ab cd ef", rechecks=False)
    review(project)
    return project


@pytest.fixture
def read(tmp_path):
    def exported(project, format, **options):
        project.export(path := tmp_path / "out.csv", format=format, **options)
        return pd.read_csv(path)

    return exported


NEXT_MONTH = {"records": records("zhgfdcba", c="Another"), "pairs": scored("ab cd gz")}


def test_a_threshold_is_not_kept_for_scores_of_another_scale(judged):
    weights = scored("ab cd ef").assign(score=[-3, 0.7, 12])
    with pytest.raises(InputError, match=r"has scores outside 0 to 1, .* had scores from 0 to 1"):
        judged.update(records(), pairs=weights)
    judged.update(records(), pairs=weights, threshold=5)
    judged.update(records(), pairs=weights.assign(score=[-2, 4, 9]))
    assert judged.matchers[0].threshold == 5
    with pytest.raises(InputError, match="--threshold"):
        judged.update(records(), pairs=scored("ab cd ef"))


def test_the_preview_says_that_records_come_back(judged):
    assert "Back" not in " ".join(judged.update(records("abcdgh", c="Another")))
    assert "Back as before, with any labels from then: 3 records." in judged.update(records(), dry_run=True)


def test_labels_stay_or_are_asked_again_or_go(judged, read):
    before = read(judged, "entities").set_index("id").entity_id
    notes = " ".join(judged.update(**NEXT_MONTH))
    assert "1 new, 1 changed, 1 gone, 6 unchanged" in notes and "1 stay. 1 are on changed" in notes
    assert (pairs_of(judged.truth()), pairs_of(judged.pool())) == (["ab"], ["ab", "cd", "gz"])
    assert (judged.status().records, judged.status().counts.labels) == ({"records": 8}, 1)
    assert read(judged, "records").equals(NEXT_MONTH["records"])
    history = read(judged, "history", values=True)
    assert (pairs_of(history), pairs_of(history[history.standing])) == (["ab", "cd", "ef"], ["ab"])
    assert "Name c" in set(history.name_l)
    after = read(judged, "entities").set_index("id").entity_id
    assert list(after.index) == list("zhgfdcba") and after.drop(["g", "z"]).eq(before).sum() == 6
    assert sorted(review(judged)) == ["cd", "gz"]
    assert judged.score().counts == {"tp": 3, "fp": 0, "fn": 0, "tn": 0, "unsure": 0, "unjudged": 0}
    with pytest.raises(NotFoundError):
        judged.records.find("records", "e")
    (update,) = judged.updates()
    assert (update.new, update.changed, update.gone, update.figures[0].f1.value) == (1, 1, 1, 1)


def test_the_earlier_file_brings_back_the_earlier_labels(judged):
    before = judged.truth()
    judged.update(records("az", a="Wrong"))
    assert judged.truth().empty and judged.pool().empty and judged.next_task("kim") is None
    judged.update(records())
    assert judged.truth().equals(before) and judged.score().f1.value == 1


def test_a_dry_run_a_refusal_and_a_repeat_change_nothing(judged):
    assert "1 gone" in " ".join(judged.update(**NEXT_MONTH, dry_run=True))
    for wrong in (
        {"pairs": scored("ef")},
        {"records": records().rename(columns={"name": "n"})},
        {"hide": ["x"]},
    ):
        with pytest.raises(InputError):
            judged.update(**NEXT_MONTH | wrong)
    assert len(judged.truth()) == 3 and not judged.updates()
    judged.update(**NEXT_MONTH)
    assert "Nothing was changed" in judged.update(**NEXT_MONTH)[-1] and len(judged.updates()) == 1


def test_an_answer_to_a_task_from_before_the_update_does_not_count(tiny):
    project = tiny("cd")
    task = project.next_task("kim")
    project.update(records(c="Another"))
    assert project.next_task("kim").id != task.id
    project.judge(task, "match")
    assert project.truth().empty


def test_an_output_that_is_not_replaced_is_carried_over_with_a_caution(judged):
    judged.add_matcher(pd.DataFrame({"id": list("cde"), "cluster_id": 1}), name="clusters")
    judged.update(**NEXT_MONTH)
    review(judged)
    old = judged.score("clusters")
    assert (old.counts["tp"], old.counts["unjudged"]) == (1, 0) and "last updated" in " ".join(old.cautions)
    assert "last updated" not in " ".join(judged.score().cautions)


def test_hidden_values_change_freely_and_erasure_reaches_every_version(workspace, read):
    project = workspace.create_project(
        "p", records=records().assign(group="x"), pairs=scored("ab cd"), hide=["group"], widen=False
    )
    review(project)
    notes = project.update(records(c="Another").assign(group="y", answer="1"))
    assert "Hidden from reviewers in records: answer." in notes and pairs_of(project.truth()) == ["ab"]
    assert project.sources[0].hidden == ["group", "answer"]
    project.erase_record("records", "c")
    assert not {"Name c", "Another"} & set(project.records.table()["name"].to_pylist())


def test_a_source_is_added_only_by_name(judged, tmp_path):
    records("ax").rename(columns={"name": "Name"}).assign(secret="s").to_csv(
        path := tmp_path / "shop.csv", index=False
    )
    judged.update({"shop": path}, hide=["secret"])
    assert (judged.link_type, judged.status().records) == ("link-and-dedupe", {"records": 8, "shop": 2})
    assert [field.columns for field in judged.settings.fields] == [("name", "Name")]
    assert judged.records.find("shop", "x").fields == {"Name": "Name x"} and len(judged.truth()) == 3
    with pytest.raises(InputError, match="SOURCE=FILE"):
        judged.update(path.rename(tmp_path / "march.csv"))


def test_people_review_while_it_is_prepared(judged, monkeypatch):
    staging, rulings = updating.staging, [(0, 7), (1, 7)]

    def meanwhile(*arguments):
        judged.adjudication.rule("ann", *rulings.pop(), "non-match")
        return staging(*arguments)

    monkeypatch.setattr(updating, "staging", meanwhile)
    judged.update(**NEXT_MONTH)
    assert pairs_of(judged.truth()) == ["ab", "ah", "bh"] and sorted(review(judged)) == ["cd", "gz"]


def test_the_command_shows_the_changes(judged, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("reviewapp.cli.updating.open_workspace", lambda: workspace)
    NEXT_MONTH["records"].to_csv(path := tmp_path / "march.csv", index=False)
    line = ["update", "tiny", "--records", str(path)]
    for more, labels in ((["--dry-run"], 3), ([], 1)):
        assert CliRunner().invoke(main, line + more).stdout.count("1 new, 1 changed, 1 gone") == 1
        assert len(judged.truth()) == labels


@pytest.fixture(scope="module")
def months():
    """Two months of records: the second lacks some, has others, and has changed a few."""
    people = invent_people(1600, seed=4, flat=True)
    later = people[60:].copy()
    later.loc[100:140, people.columns[-1]] = "Changed"
    return people[:1500], later


@pytest.mark.parametrize("few", [100_000, 100])
def test_estimates_and_frozen_truth_follow_the_records(workspace, months, tmp_path, monkeypatch, few):
    monkeypatch.setattr("reviewapp.similarity.growing.FEW_RECORDS", few)
    monkeypatch.setattr("reviewapp.similarity.growing._ANCHORS", 500)
    (first, later), match = months, MATCHERS["fuzzy-text"]
    project = workspace.create_project("p", records=first, pairs=match(first), hide=["entity"], seed=1)
    project.answer_from(project.oracle(first[["id", "entity"]]), 300)
    project.update(later, pairs=(output := match(later)))
    assert project.matchers[0].untrained
    project.answer_from(project.oracle(entities := later[["id", "entity"]]), 150)
    true, ours = score(output, truth=entities).f1.value, project.score()
    assert ours.f1.low <= true <= ours.f1.high and ours.margin < 0.06
    project.export(frozen := tmp_path / "p.truth")
    assert score(output, truth=frozen).f1 == ours.f1
    assert ours.to_dict()["possible_pairs"] == len(later) * (len(later) - 1) // 2
    assert project.truth().weight.sum() == pytest.approx(len(project.pool()))
    with project._store.read() as tx:
        kept = stored_features(tx)[-500:, 0]
        afresh = updating.features_among(*_whole(tx))[-500:, 0]
    assert np.abs(kept - afresh).mean() < 0.02


def _whole(tx):
    revision = updating.Revision.of(tx)
    return revision.table, revision.register.source, updating.pool_codes(tx), revision.present


def test_a_new_output_that_has_learnt_the_labels_is_not_scored_by_them(workspace, months):
    (first, later), match = months, MATCHERS["fuzzy-text"]
    project = workspace.create_project(
        "p", records=first, pairs=match(first), hide=["entity"], widen=False, seed=1
    )
    project.answer_from(project.oracle(first[["id", "entity"]]), 300)
    said = {frozenset(row[:2]): row[2] for row in project.truth()[["id_l", "id_r", "label"]].to_numpy()}
    output = match(later)[["id_l", "id_r", "score"]]
    project.update(
        later, pairs=output.assign(score=[said.get(frozenset(row[:2]), row[2]) for row in output.to_numpy()])
    )
    assert project.score().basis == "labelled-only"


def test_two_sources_with_colliding_ids_and_row_numbers_follow_the_new_files(workspace, read):
    def across(pairs):
        return scored(pairs).assign(source_l="n", source_r="s")

    project = workspace.create_project(
        "p", records={"n": records("abc"), "s": records("abc")}, pairs=across("aa bb"), widen=False
    )
    project.configure(rechecks=False)
    review(project)
    rows = pd.DataFrame({"id_l": [0, 2, 3], "id_r": [2, 1, 0], "score": 0.9})
    project.update({"n": records("xcba", b="Another")}, pairs=rows, ids_are={"output": "rows-from-0"})
    assert sorted(review(project)) == ["bb", "cx"]
    assert set(project.truth().source_l) == set(read(project, "links").source_l) == {"n"}
    entities = read(project, "entities")
    assert sorted((entities.source + entities.id).groupby(entities.entity_id).sum()) == [
        "nasa",
        "nbsb",
        "nc",
        "nxsc",
    ]
