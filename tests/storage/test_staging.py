"""Large tables are written ahead of the transaction that adds them, while others go on working."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

from reviewapp import InputError
from reviewapp.store import parts
from reviewapp.store.models import PartDataRow, PartRow, now
from reviewapp.store.pool import features, stored_features

pytestmark = pytest.mark.storage

NEW_PAIRS = pd.DataFrame({"id_l": ["a", "e"], "id_r": ["c", "f"], "score": [0.9, 0.1]})


@pytest.fixture
def meanwhile(monkeypatch):
    """Has the next import stop after its first part, to let something else happen."""

    def arrange(action):
        def split(table):
            monkeypatch.setattr(parts, "split", real)
            yield from real(table)
            action()

        real = parts.split
        monkeypatch.setattr(parts, "split", split)

    return arrange


def unused_parts(workspace):
    with workspace._database.read() as connection:
        used = connection.scalar(select(func.count(PartRow.project_id)))
        return connection.scalar(select(func.count(PartDataRow.part_id))) - used


def pool(project):
    return [row.id_l + row.id_r for row in project.pool().itertuples()]


def test_a_table_of_many_parts_comes_back_whole(workspace, people, people_pairs, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 4096)
    project = workspace.create_project("p", records=people, pairs=people_pairs, widen=False)
    assert len(project.pool()) == len(people_pairs)
    assert project.records.table()["entity"].to_pylist() == people["entity"].tolist()


def test_a_reviewer_answers_in_the_middle_of_an_import(workspace, tiny, meanwhile):
    project = tiny("ab")
    meanwhile(lambda: project.judge(project.next_task("kim"), "match"))
    project.add_matcher(NEW_PAIRS)
    assert (pool(project), project.truth().label.tolist()) == (["ab", "ac", "ef"], [1])
    assert unused_parts(workspace) == 0


def test_pairs_that_join_in_the_middle_of_an_import_keep_their_labels(workspace, tiny, meanwhile):
    project, undisturbed = tiny("ab"), tiny("ab", name="undisturbed")
    undisturbed.add_matcher(NEW_PAIRS)
    labels = pd.DataFrame({"id_l": ["e", "g"], "id_r": ["f", "h"], "label": [0, 1]})
    meanwhile(lambda: project.import_labels(labels))
    assert "1 new pair joined" in project.add_matcher(NEW_PAIRS)[-1]
    assert pool(project) == ["ab", "ef", "gh", "ac"]
    assert {row.id_l + row.id_r: row.label for row in project.truth().itertuples()} == {"ef": 0, "gh": 1}
    with project._store.read() as tx, undisturbed._store.read() as other:
        assert (features(tx)[[0, 3, 1]] == features(other)).all()
    assert unused_parts(workspace) == 0


def test_a_refused_import_leaves_no_parts(workspace, tiny, meanwhile):
    project = tiny("ab")
    meanwhile(lambda: project.add_matcher(NEW_PAIRS.head(1), name="taken"))
    with pytest.raises(InputError, match="Another matcher"):
        project.add_matcher(NEW_PAIRS, name="taken")
    assert (pool(project), unused_parts(workspace)) == (["ab", "ac"], 0)


def test_erasing_clears_what_a_killed_import_held_of_the_record_and_stops_no_other(
    workspace, tiny, meanwhile
):
    project = tiny("ab")
    with workspace._database.write() as connection:
        for data in (b"aName aName b", b"its other part"):
            parts.write_part(connection, memoryview(data), name="killed", loose_since=now())
    meanwhile(lambda: project.erase_record("records", "a"))
    assert pool(tiny("cd", name="second")) == ["cd"]
    assert (pool(project), unused_parts(workspace)) == ([], 0)


def test_the_next_import_clears_what_a_killed_one_left_but_not_one_under_way(workspace, tiny):
    with workspace._database.write() as connection:
        for age in (timedelta(minutes=1), timedelta(hours=2)):
            parts.write_part(connection, memoryview(b"x"), name="other", loose_since=now() - age)
    tiny("ab")
    assert unused_parts(workspace) == 1


@pytest.mark.parametrize("first", ["configure", "add_matcher"])
def test_a_matcher_added_during_a_change_of_fields_has_features_for_every_pair(
    workspace, people, people_pairs, meanwhile, first
):
    def steps(name):
        project = workspace.create_project(name, records=people, pairs=people_pairs.head(200), widen=False)
        return project, {
            "configure": lambda: project.configure(fields=project.settings.fields[:2]),
            "add_matcher": lambda: project.add_matcher(people_pairs, name="more"),
        }

    (project, racing), (undisturbed, in_turn) = steps("racing"), steps("undisturbed")
    for step in in_turn.values():
        step()
    outer = racing.pop(first)
    meanwhile(*racing.values())
    outer()
    with project._store.read() as tx, undisturbed._store.read() as other:
        assert len(stored_features(tx)) == len(people_pairs)
        assert np.array_equal(stored_features(tx), stored_features(other))
    assert unused_parts(workspace) == 0


def test_settings_that_change_while_a_page_saves_are_not_replaced(project, meanwhile):
    seen = project.settings
    meanwhile(lambda: project.configure(guidelines="Theirs"))
    with pytest.raises(InputError, match="changed elsewhere"):
        project.configure(if_version=seen.version, guidelines="Ours", fields=seen.fields[:2])
    assert project.settings.guidelines == "Theirs"
