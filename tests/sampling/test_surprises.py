"""Matches that look like non-matches: whether reviewers find them, and whether their ticks are believed."""

import numpy as np
import pandas as pd
import pytest

from reviewapp.stats.mistakes import Votes, weigh_votes
from tests.review.test_one_queue import work


@pytest.mark.parametrize(("confirmed", "low", "high"), [(True, 0.0, 0.25), (False, 0.9, 1.0)])
def test_rechecked_surprises_show_how_far_to_believe_the_others(confirmed, low, high):
    """Twenty ticks of unlikely pairs were rechecked, all with one outcome, and one more was not."""
    labels = np.array([int(confirmed)] * 20 + [1], dtype=np.int8)
    agreeing, dissenting = np.array([2] * 20 + [1]), np.array([int(not confirmed)] * 20 + [0])
    votes = Votes(np.arange(21), agreeing, dissenting, np.zeros(21, dtype=bool))
    assert low < weigh_votes(votes, labels, np.full(21, 0.02))[1][-1] < high


@pytest.mark.parametrize("searches", [True, False])
def test_recall_is_of_the_pool_once_reviewers_are_seen_not_to_search(workspace, searches):
    """The records say nothing, so a review lists few of the matches that the matcher knows."""
    rng = np.random.default_rng(0)
    ids = np.arange(4000).astype(str)
    people = pd.DataFrame(
        {"id": ids, "token": rng.integers(10**8, 10**9, 4000), "entity": np.arange(4000) // 2}
    )
    pairs = pd.DataFrame({"id_l": ids[::2], "id_r": ids[1::2], "score": 1.0 * (rng.random(2000) < 0.8)})
    project = workspace.create_project("p", records=people, pairs=pairs, hide=["entity"], seed=0)
    work(project, people, 120, searches=searches)
    result = project.score()
    assert result.assessment.sees_all_matches == searches
    assert result.recall.low <= pairs.score.mean() <= result.recall.high
