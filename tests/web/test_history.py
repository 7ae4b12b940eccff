"""Finding records, and one's own earlier answers."""

import pandas as pd
import pytest


@pytest.fixture
def names(workspace):
    records = pd.DataFrame(
        {
            "id": ["x-1", "x-2", "x-3", "x-4"],
            "first": ["Sofía", "Sofía", "Jan", "Jon"],
            "last": ["Granabury", "Grand", "Müller", None],
        }
    )
    pairs = pd.DataFrame({"id_l": ["x-1", "x-3"], "id_r": ["x-2", "x-4"]})
    return workspace.create_project("names", records=records, pairs=pairs, widen=False, seed=1)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Sofía Granabury", ["x-1"]),
        ("muller", ["x-3"]),
        ("x-4", ["x-3"]),
        ("sofia muller", []),
        ("?", ["x-3"]),
    ],
)
def test_history_finds_words_of_several_fields_without_their_accents(names, text, found):
    while task := names.next_task("kim"):
        names.judge(task, "match", "twins?" if task.left.id == "x-3" else None)
    assert [each.left.id for each in names.history.own("kim", text=text).items] == found


def test_record_reviews_are_searched_and_dated(names, sign_in):
    while task := names.record_reviews.next_task("kim"):
        names.judge_record(task, [])
    page = sign_in(names, "kim").get("/projects/names/history/records?text=jan+muller").text
    assert (page.count(">Open<"), page.count("<time"), "x-3" in page) == (1, 1, True)


def test_a_page_past_the_end_is_the_last(project, sign_in):
    for _ in range(26):
        project.judge(project.next_task("kim"), "match")
    page = sign_in(project, "kim").get("/projects/people/history?page=9").text
    assert "Page 2 of 2" in page and page.count(">Open<") == 1


def test_the_search_of_a_record_review_finds_an_id(names):
    assert names.records.search(" x-3 ", beside=names.records.get(0))[0].id == "x-3"
    assert "x-1" not in [each.id for each in names.records.search("x-1", beside=names.records.get(0))]


def test_the_exported_history_has_the_skips_and_they_label_nothing(names, tmp_path):
    names.queue.skip_and_next("kim", names.next_task("kim").id, "My neighbour")
    names.export(path := tmp_path / "history.csv", format="history")
    assert pd.read_csv(path)[["answer", "comment", "standing"]].values.tolist() == [
        ["skip", "My neighbour", False]
    ]
    names.import_labels(path)
    assert names.status().counts.unsure == names.status().counts.labels == 0
