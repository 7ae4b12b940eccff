"""What a published report needs."""

import html

import pandas as pd
import pyarrow as pa
import pytest

from reviewapp import score
from reviewapp.evaluation.groups import grouped


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([f"{1950 + n}-02-03" for n in range(50)], ["1950 to 1959", "1990 to 1999"]),
        ([f"20/02/{1950 + n}" for n in range(50)], ["1950 to 1959", "1990 to 1999"]),
        ([f"{1950 + n}0203" for n in range(50)], ["1950 to 1959", "1990 to 1999"]),
        ([f"{n / 2}" for n in range(50)], ["0 to 4.5", "20 to 24.5"]),
    ],
)
def test_dates_and_numbers_are_banded(values, names):
    groups, found = grouped(pa.chunked_array([[*values, "unknown", None]]))
    assert [found[0], found[4]] == names and groups.tolist() == [*(n // 10 for n in range(50)), 5, 6]


def test_few_numbers_and_padded_codes_are_not():
    assert grouped(pa.chunked_array([["1", "2", "2"]]))[1][:2] == ["2", "1"]
    assert grouped(pa.chunked_array([[f"{n:05}" for n in range(50)]]))[1][0] == "00000"


def test_linked_and_unlinked_records_and_a_groups_difference_are_counted():
    records = pd.DataFrame({"id": list("abcdefgh"), "town": list("xxxxyyyy")})
    output = pd.DataFrame({"id_l": list("ace"), "id_r": list("bdf")})
    result = score(output, truth=pd.DataFrame({"id_l": list("aceg"), "id_r": list("bdfh")}), records=records)
    assert [(each.rate, each.of_linked, each.of_unlinked) for each in result.linked_by("town")] == [
        (1, 4 / 6, 0),
        (0.5, 2 / 6, 1),
    ]
    assert [part.differences["recall"].value for part in result.breakdown("town")] == [0.5, -0.5]
    assert "It linked 6 of 8 records (75.0%)" in result.methods


@pytest.fixture
def studied(workspace, people, people_pairs):
    """The matcher misses every match in the hidden group "ill-served"."""
    group = people["entity"].str[1:].astype(int).mod(3).map({0: "ill-served", 1: "north", 2: "south"})
    missed = people_pairs.id_l.isin(people["id"][group == "ill-served"])
    project = workspace.create_project(
        "p",
        records=people.assign(origin=group),
        pairs=people_pairs.assign(score=people_pairs.score.mask(missed, 0.1)),
        hide=["entity", "origin"],
        widen=False,
        seed=1,
    )
    project.configure(definition="The same patient.", overlap=0.3)
    entity = dict(people[["id", "entity"]].values)
    for turn in range(160):
        task = project.next_task(("kim", "lee")[turn % 2])
        project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
    return project


def test_the_report_says_how_the_labels_were_made_and_whom_the_matcher_fails(studied, sign_in):
    result = studied.score()
    for words in (
        "The same patient.",
        "unequal probabilities",
        "2 reviewers",
        "agreed in 100.0%",
        "error rate",
    ):
        assert words in result.methods
    gap = {part.name: part.differences["recall"] for part in result.breakdown("origin")}["ill-served"]
    assert gap.low < gap.value < gap.high < 0
    assert result.methods in html.unescape(page := result.report()) and "ill-served" not in page
    assert "ill-served" not in result.report(values=True) and "ill-served" in result.report(by=["origin"])
    client = sign_in(studied, "ann")
    for path in ("breakdown", "download"):
        assert "ill-served" in client.get(f"/projects/p/report/{path}?by=field:origin").text
