"""Random small cases against counting every pair one by one."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from reviewapp import score
from reviewapp.stats.clusters import pairs_inside
from reviewapp.stats.pairs import decode

COLUMNS = ["source_dataset_l", "id_l", "source_dataset_r", "id_r"]
KEYS = [(source, str(number)) for source in "abc" for number in range(4)]
TOWN = dict(zip(KEYS, "xyzx-yxx-zyx", strict=True))
RECORDS = {
    name: pd.DataFrame(
        [(key[1], TOWN[key].strip("-")) for key in KEYS if key[0] == name], columns=["id", "town"]
    )
    for name in "abc"
}


def some_pairs(rng, possible):
    chosen = [pair for pair in possible if rng.random() < 0.3]
    return chosen, pd.DataFrame([(*one, *other) for one, other in chosen], columns=COLUMNS)


def some_clusters(rng, possible):
    cluster = {key: rng.integers(4) for key in KEYS if rng.random() < 0.8}
    frame = pd.DataFrame(
        [(n, *key) for key, n in cluster.items()], columns=["cluster_id", "source_dataset", "id"]
    )
    return {pair for pair in possible if cluster.get(pair[0], -1) == cluster.get(pair[1])}, cluster, frame


def an_output(rng, possible, kind):
    if kind == "clusters":
        predicted, _, frame = some_clusters(rng, possible)
        return predicted, frame
    listed, frame = some_pairs(rng, possible)
    scores = rng.integers(5, size=len(listed)) / 4
    return {pair for pair, own in zip(listed, scores, strict=True) if own >= 0.5}, frame.assign(score=scores)


def a_truth(rng, possible, kind):
    """The matches, the non-matches, and the file."""
    if kind == "clusters":
        matches, cluster, frame = some_clusters(rng, possible)
        return matches, {pair for pair in possible if set(pair) <= cluster.keys()} - matches, frame
    listed, frame = some_pairs(rng, possible)
    if kind == "matches":
        return set(listed), set(possible) - set(listed), frame
    labels = rng.choice(["match", "non-match", "unsure"], len(listed))
    matches, others = (
        {p for p, own in zip(listed, labels, strict=True) if own == k} for k in ("match", "non-match")
    )
    return matches, others, frame.assign(label=labels)


def scrambled(rng, frame):
    frame = frame.sample(frac=1, random_state=rng)
    if "id_l" in frame:
        turned = rng.random(len(frame)) < 0.5
        frame.loc[turned, COLUMNS] = frame.loc[turned, COLUMNS[2:] + COLUMNS[:2]].to_numpy()
    return frame


@pytest.mark.parametrize("link_type", ["link", "link-and-dedupe"])
@pytest.mark.parametrize("truth_kind", ["matches", "labels", "clusters"])
@pytest.mark.parametrize("output_kind", ["pairs", "clusters"])
def test_counts_lists_and_breakdowns_in_any_order(output_kind, truth_kind, link_type):
    possible = [pair for pair in combinations(KEYS, 2) if link_type != "link" or pair[0][0] != pair[1][0]]
    for rng in map(np.random.default_rng, range(6)):
        predicted, output = an_output(rng, possible, output_kind)
        matches, others, truth = a_truth(rng, possible, truth_kind)
        expected = {"tp": predicted & matches, "fp": predicted & others, "fn": matches - predicted}
        expected["unjudged"] = predicted - matches - others
        result, shuffled, bare = (
            score(one, truth=other, records=records, link_type=link_type)
            for one, other, records in (
                (output, truth, RECORDS),
                (scrambled(rng, output), scrambled(rng, truth), RECORDS),
                (scrambled(rng, output), scrambled(rng, truth), None),
            )
        )
        assert result.to_dict() == shuffled.to_dict()
        assert result.counts["tn"] == len(others - predicted)
        for kind, wanted in expected.items():
            assert result.counts[kind] == bare.counts[kind] == len(wanted)
            assert {(row[:2], row[2:4]) for row in result.errors(kind).itertuples(index=False)} == wanted
        for part in result.breakdown("town"):
            town = part.name.replace("(missing)", "-")
            for kind in ("tp", "fp", "fn"):
                assert getattr(part, kind) == sum(town in (TOWN[a], TOWN[b]) for a, b in expected[kind])
        assert sum(part.fp for part in result.breakdown("source pair")) == len(expected["fp"])


def test_a_folder_of_parts_scores_as_one_file(tmp_path):
    rng, possible = np.random.default_rng(1), list(combinations(KEYS, 2))
    output = scrambled(rng, pd.concat([an_output(rng, possible, "pairs")[1] for _ in range(3)]))
    output["match_key"] = rng.integers(3, size=len(output))
    truth = a_truth(rng, possible, "matches")[2]
    whole = score(output, truth=truth)
    for at in range(0, len(output), 7):
        output.iloc[at : at + 7].to_parquet(tmp_path / f"part-{at:03}.parquet", index=False)
    streamed = score(tmp_path, truth=truth)
    assert (streamed.counts, streamed.curves()) == (whole.counts, whole.curves())


def test_the_largest_clusters_are_left_out_of_a_limited_list():
    clusters, source = np.array([0, 1, 0, 1, 1, -1, 1]), np.array([0, 0, 1, 1, 1, 1, 1])

    def listed(across_only, limit):
        return list(zip(*decode(pairs_inside(clusters, source, across_only, limit)), strict=True))

    assert listed(True, 4) == [(0, 2), (1, 3), (1, 4), (1, 6)]
    assert (listed(False, 6), len(listed(False, 7))) == ([(0, 2)], 7)
