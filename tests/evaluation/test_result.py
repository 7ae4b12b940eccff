"""Entities and final links, and the decision that they follow."""

import numpy as np
import pandas as pd
import pytest

from reviewapp import InputError, NotFoundError, score
from reviewapp.exporting.closure import close, lasting_ids, spanning
from reviewapp.stats.clusters import connect, together
from reviewapp.stats.pairs import encode


@pytest.fixture
def exported(tmp_path):
    def read(project, format):
        read.notes = " ".join(project.export(path := tmp_path / f"{format}.csv", format=format))
        return pd.read_csv(path, dtype=str)

    return read


@pytest.fixture
def chain(workspace):
    records = pd.DataFrame({"id": list("abcdef"), "name": list("abcdef")})
    scored = pd.DataFrame({"id_l": list("abcde"), "id_r": list("bcdef"), "score": [0.9, 0.7, 0.8, 0.55, 0.1]})
    return workspace.create_project("p", records=records, pairs=scored, matcher="m", widen=False)


def groups(entities):
    return sorted(entities.groupby("entity_id").id.sum())


def closed(links, ids):
    number = {id: at for at, id in enumerate(ids)}
    return connect(encode(links.id_l.map(number).to_numpy(), links.id_r.map(number).to_numpy()), len(ids))


def same_parts(one, other):
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other)[0])


@pytest.mark.parametrize("seed", range(200))
def test_labels_without_contradictions_are_never_overruled_and_no_link_is_dropped_needlessly(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 30)
    truth, pairs = rng.integers(0, rng.integers(1, 8), size), encode(*np.triu_indices(size, 1))
    labelled, links = (rng.permutation(pairs[rng.random(len(pairs)) < rng.random() / 3]) for _ in range(2))
    matches, others = labelled[together(truth, labelled)], labelled[~together(truth, labelled)]
    entities = close(matches, others, links, size)
    assert together(entities, matches).all() and not together(entities, others).any()
    kept = matches
    for link in links:
        if not together(connect(np.append(kept, link), size), others).any():
            kept = np.append(kept, link)
    assert same_parts(entities, connect(kept, size))


@pytest.mark.parametrize("clustered", [False, True])
def test_closing_the_links_gives_the_entities(
    workspace, people, people_pairs, exported, monkeypatch, clustered
):
    monkeypatch.setattr("reviewapp.importing.matchers.CLUSTER_PAIRS_AT_LEAST", 10)
    monkeypatch.setattr("reviewapp.importing.matchers.CLUSTER_PAIRS_A_RECORD", 1)
    clusters = pd.DataFrame(
        {"id": people["id"], "cluster_id": people["entity"].where(people.index > 150, "x")}
    )
    project = workspace.create_project(
        "p",
        records=people,
        pairs=clusters if clustered else people_pairs,
        hide=["entity"],
        widen=False,
        seed=1,
    )
    project.answer_from(project.oracle(people[["id", "entity"]]), 150)
    entities, truth = exported(project, "entities"), project.truth()
    assert list(entities.columns) == ["source", "id", "entity_id"] and list(entities.id) == list(people["id"])
    assert same_parts(entities.entity_id, closed(exported(project, "links"), entities.id))
    entity = entities.set_index("id").entity_id
    assert list(truth.id_l.map(entity) == truth.id_r.map(entity)) == list(truth.label == 1)


def test_a_cluster_is_spanned_across_sources():
    clusters, source = np.array([0, 0, 1, 1, 0, 0, -1]), np.array([0, 0, 0, 0, 1, 1, 1])
    assert not together(source, links := spanning(clusters, source)).any()
    assert same_parts(connect(links, 7), np.array([0, 0, 1, 2, 0, 0, 3]))


def test_the_weakest_link_gives_way_and_the_larger_part_keeps_the_id(chain, exported):
    before = exported(chain, "entities")
    assert groups(before) == ["abcde", "f"]
    chain.adjudication.rule("ann", 0, 3, "non-match")
    after = exported(chain, "entities")
    assert groups(after) == ["ab", "cde", "f"]
    assert list(after.entity_id == before.entity_id) == [False, False, True, True, True, True]
    assert after.equals(exported(chain, "entities"))


def test_an_id_that_was_given_up_is_not_given_again():
    assert lasting_ids(np.array([0, 0, 0, 1]), np.array([1, 1, 2, 0]), 7).tolist() == [1, 1, 1, 8]


def test_contradictions_are_named(chain, exported):
    for left, right, answer in ((0, 1, "match"), (1, 2, "match"), (0, 2, "non-match")):
        chain.adjudication.rule("ann", left, right, answer)
    exported(chain, "entities")
    assert "a matches b matches c" in exported.notes and "Adjudicate" in exported.notes


def test_below_the_band_nothing_is_linked(chain, exported):
    chain.configure(order="band", band=(0.6, 0.8))
    assert list(exported(chain, "links").id_l) == ["a"]
    chain.judge(chain.next_task("kim"), "match")
    assert str(chain.band()) == "0.6 to 0.8: 1 of 2 pairs labelled"
    assert (chain.band().lowest_score, chain.band((0, 0.6)).pairs) == (0.1, 2)


def test_everything_follows_the_main_matcher_and_its_threshold(chain, exported):
    other = pd.DataFrame({"id_l": list("ae"), "id_r": list("bf"), "score": [0.6, 0.9]})
    chain.add_matcher(other, name="other")
    chain.configure(threshold=0.8)
    assert groups(exported(chain, "entities")) == ["ab", "cd", "e", "f"]
    chain.configure(main="other", threshold=0.7)
    assert groups(exported(chain, "entities")) == ["a", "b", "c", "d", "ef"]
    assert "'other' at threshold 0.7" in exported.notes
    assert [(each.name, each.score.threshold) for each in chain.status().matchers] == [
        ("other", 0.7),
        ("m", 0.8),
    ]
    assert "already stored" in chain.add_matcher(other, threshold=0.7)[0]
    for error, wrong in ((NotFoundError, {"main": "x"}), (InputError, {"threshold": "high"})):
        with pytest.raises(error):
            chain.configure(overlap=0.5, **wrong)
    assert chain.settings.overlap == 0


def test_chicagos_band_is_honoured(workspace, shared_data, exported):
    folder = shared_data / "chicago"
    project = workspace.create_project(
        "p",
        records=folder / "csv_example_messy_input.csv",
        pairs=folder / "splink_predictions.csv",
        widen=False,
    )
    project.configure(order="band", band=(0.5, 0.99), rechecks=False)
    project.answer_from(project.oracle(folder / "truth.csv"), 10_000)
    entities, truth = exported(project, "entities"), project.truth()
    entity = entities.set_index("id").entity_id
    assert list(truth.id_l.map(entity) == truth.id_r.map(entity)) == list(truth.label == 1)
    result = score(entities[["id", "entity_id"]], truth=folder / "truth.csv")
    print(len(truth), truth.label.sum(), result.precision, result.recall)
    assert result.precision.value >= 0.98 and result.recall.value >= 0.925
