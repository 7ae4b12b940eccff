"""Importing labels in batches, and withdrawing an import."""

import pandas as pd
import pytest
from click.testing import CliRunner

from reviewapp import InputError, NotFoundError, StorageError
from reviewapp.cli import main
from reviewapp.review import imports

pytestmark = pytest.mark.storage


def labels(**given):
    return pd.DataFrame([(*pair, label) for pair, label in given.items()], columns=["id_l", "id_r", "label"])


def truth(project):
    return {row.id_l + row.id_r: row.label for row in project.truth().itertuples()}


@pytest.fixture
def between_batches(monkeypatch):
    """Has an import or a withdrawal do one pair, and then call something, once."""

    def arrange(action):
        def pause(seconds):
            monkeypatch.setattr(imports, "sleep", lambda seconds: None)
            action()

        monkeypatch.setattr(imports, "BATCH", 1)
        monkeypatch.setattr(imports, "sleep", pause)

    return arrange


def interrupt():
    raise KeyboardInterrupt


def test_a_reviewer_answers_in_the_middle_of_an_import(tiny, between_batches):
    project = tiny("ab")
    task = project.next_task("kim")
    between_batches(lambda: project.judge(task, "match"))
    assert project.import_labels(labels(cd=1, ef=0, ab=0))[-1] == "Imported 3 judgements."
    assert (truth(project), project.status().counts.disputed) == ({"cd": 1, "ef": 0}, 1)


@pytest.mark.parametrize(
    "count", [lambda p: len(p.truth()), lambda p: p.status().counts.labels, lambda p: p.score().counts["fn"]]
)
def test_nobody_sees_half_of_an_import_or_of_its_withdrawal(tiny, between_batches, count):
    project = tiny("ab")
    between_batches(interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.import_labels(labels(cd=1, ef=1, gh=1))
    assert count(project) == 3
    between_batches(interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.withdraw_import(project.label_imports()[0].id)
    assert count(project) == 0


def test_an_import_that_the_database_stops_does_not_claim_that_nothing_was_saved(tiny, monkeypatch):
    def fail(*_):
        raise StorageError("Nothing was saved.")

    project = tiny("ab")
    with monkeypatch.context() as failing, pytest.raises(StorageError, match="is stored but"):
        failing.setattr(imports, "_save_batch", fail)
        project.import_labels(labels(cd=1))
    assert truth(project) == {"cd": 1}


def test_a_history_with_a_bad_row_is_refused_before_any_of_it_is_saved(tiny):
    project = tiny("ab")
    history = labels(ab="match", cd="match").rename(columns={"label": "answer"})
    history = history.assign(source_l="records", source_r="records")
    with pytest.raises(InputError, match="at most"):
        project.import_labels(
            history.assign(
                reviewer="kim",
                kind="review",
                made_at="2026-03-01 14:30:00Z",
                comment=["", "x" * 3000],
                standing=True,
            )
        )
    assert (truth(project), len(project.pool())) == ({}, 1)


def test_withdrawing_restores_what_was_there_and_the_file_can_come_again(tiny):
    project = tiny("ab")
    project.judge(project.next_task("kim"), "match")
    project.import_labels(labels(cd=1, ef=1))
    project.import_labels(wrong := labels(ab=0, cd=0, gh=0))
    assert truth(project) == {"cd": 0, "ef": 1, "gh": 0}
    _, second = project.label_imports()
    assert second.standing == {"non-match": 3}
    project.withdraw_import(second.id)
    assert truth(project) == {"ab": 1, "cd": 1, "ef": 1}
    with pytest.raises(NotFoundError, match="withdrawn already"):
        project.withdraw_import(second.id)
    assert project.import_labels(wrong)[-1] == "Imported 3 judgements."


def test_a_withdrawn_import_does_not_come_back_with_a_later_withdrawal(tiny):
    project = tiny("ab")
    project.import_labels(labels(ab=1))
    project.import_labels(labels(ab=0))
    for each in project.label_imports():
        project.withdraw_import(each.id)
    assert truth(project) == {}
    assert project.next_task("kim").left.id == "a"


def test_another_projects_import_cannot_be_withdrawn(tiny):
    ours, theirs = tiny("ab"), tiny("ab", name="theirs")
    theirs.import_labels(labels(ab=1))
    with pytest.raises(NotFoundError, match="no import"):
        ours.withdraw_import(theirs.label_imports()[0].id)


def test_the_command_shows_the_import_and_asks(workspace, tiny, monkeypatch):
    project = tiny("ab")
    project.import_labels(labels(ab=1, cd=0))
    monkeypatch.setattr("reviewapp.cli.projects.open_workspace", lambda **_: workspace)

    def run(*arguments, typed=""):
        return CliRunner().invoke(main, ["withdraw-import", "tiny", *arguments], input=typed)

    assert "1 match, 1 non-match" in run().output
    refused = run("1", typed="n\n")
    assert ("1 match, 1 non-match" in refused.output, refused.exit_code, len(truth(project))) == (True, 2, 2)
    assert (run("1", typed="y\n").exit_code, truth(project)) == (0, {})
