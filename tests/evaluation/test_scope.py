"""Every account of a project says what its figures are of."""

import html
import re

import pandas as pd
import pytest

from reviewapp import score
from reviewapp.demo.matchers import MATCHERS
from tests.review.test_one_queue import work

SAMPLE = "a random 20% of the linkage's 300 records"
ADVICE = "Record reviews can find those"


@pytest.fixture
def accounts(sign_in, run):
    """The text of each place that gives a project's figures."""

    def texts_of(project):
        client, result = sign_in(project, "ann"), project.score()
        pages = {page: client.get(f"/projects/{project.name}{page}").text for page in ("", "/report")}
        pages["standalone"] = result.report()
        texts = {name: html.unescape(re.sub(r"<[^>]+>", "", page)) for name, page in pages.items()}
        texts |= {"status": run("status", project.name).stdout, "score": repr(result)}
        return texts | {"methods": result.methods}

    return texts_of


def lacking(words, texts):
    return [name for name, text in texts.items() if words not in text]


@pytest.fixture
def part(workspace, people, people_pairs, entities):
    made = workspace.create_project(
        "part", records=people, pairs=people_pairs, hide=["entity"], seed=3, sample_records=0.2
    )
    made.answer_from(made.oracle(entities, known_only=True), 100)
    return made


def test_a_sample_of_the_records_is_named_wherever_figures_are_given(part, accounts):
    texts = accounts(part)
    for words in (SAMPLE, "the whole linkage", "can search only the records that the project holds"):
        assert lacking(words, texts) == []
    assert lacking("All other counts are of the sample", texts) == ["methods"]
    assert lacking(ADVICE, texts) == list(texts)
    assert part.status().to_dict()["sample_records"] == 0.2


def test_an_estimate_for_the_whole_is_not_joined_to_a_count_of_the_sample(part, people):
    result = part.score()
    assert re.match(r"Of the matches that it predicts in the whole linkage, ", result.headline)
    assert f"Candidates listed in the sample: {result.to_dict()['candidates']}\n" in repr(result)
    assert "True matches among the whole linkage's candidate pairs: " in repr(result)
    assert f"of {result.linkage.whole.records} sampled records" in result.methods
    part.add_matcher(MATCHERS["exact-rules"](people), name="rules", trained_on="none", known_only=True)
    assert "Predicted matches in the sample" in part.compare().report()


def test_predictions_outside_a_samples_pool_are_counted_in_the_sample(part):
    records = part.score().assessment.truth.register
    pool = {frozenset(pair) for pair in part.pool()[["id_l", "id_r"]].to_numpy()}
    ids = [records.key(number).id for number in records.sampled.nonzero()[0]]
    others = [(ids[0], id) for id in ids[1:] if frozenset((ids[0], id)) not in pool][:9]
    result = part.score(pd.DataFrame(others, columns=["id_l", "id_r"]), trained_on="none")
    assert any("Predicted matches outside the pool: 9." in caution for caution in result.cautions)


def test_a_target_that_the_sample_is_too_small_for_is_called_out_of_reach(part, accounts):
    least = part.score().assessment.confusion.estimate.least_margin
    part.configure(target_margin=round(least / 2, 3))
    texts = accounts(part)
    assert lacking(f"the F1 margin would be about ±{least:.3f}", texts) == ["methods"]
    assert {"", "status"}.isdisjoint(lacking("No amount of labelling can reach the target", texts))
    part.configure(target_margin=(least + part.score().margin) / 2)
    assert "more answers" in part.status().matchers[0].advice


@pytest.fixture
def narrow(workspace, people, people_pairs):
    pairs = people_pairs[people_pairs.score >= 0.7]
    return workspace.create_project(
        "narrow", records=people, pairs=pairs, hide=["entity"], widen=False, seed=1
    )


def test_record_reviews_are_advised_only_until_there_are_some(narrow, people, accounts):
    work(narrow, people, 20)
    assert lacking(ADVICE, accounts(narrow)) == []
    work(narrow, people, 8)
    assert "Recall covers all true matches" in narrow.status().recall_covers


def test_with_search_off_that_is_the_reason_also_when_frozen(narrow, people, accounts, tmp_path):
    narrow.configure(search=False)
    work(narrow, people, 30, searches=False)
    texts = accounts(narrow)
    narrow.export(frozen := tmp_path / "narrow.truth")
    texts["frozen"] = repr(score(narrow.pool()[["id_l", "id_r"]], truth=frozen))
    assert lacking("searching is turned off", texts) == [] and lacking(ADVICE, texts) == list(texts)


def test_reviewers_who_do_not_search_are_the_reason(workspace, accounts):
    """Each entity has 100 records, so a review's list leaves out most of the matches."""
    people = pd.DataFrame({"id": [f"r{n}" for n in range(400)], "entity": [n % 4 for n in range(400)]})
    names = ["Maria Quintero", "John Ashworth", "Wei Zhang", "Olu Adeyemi"]
    people["name"] = [f"{names[n % 4]} {n}" for n in range(400)]
    project = workspace.create_project("crowds", records=people, hide=["entity"], budget=50, seed=1)
    project.add_matcher(people.rename(columns={"entity": "cluster_id"})[["id", "cluster_id"]], name="all")
    work(project, people, 56, searches=False)
    texts = accounts(project)
    assert not project.score().assessment.sees_all_matches
    assert lacking("seem not to be searching", texts) == [] and lacking(ADVICE, texts) == list(texts)
