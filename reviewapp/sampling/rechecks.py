"""Which labels to ask about again."""

import numpy as np

from reviewapp.stats import tuning
from reviewapp.stats.mistakes import Votes
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Mask, Positions


def choose_rechecks(sample: LabelledSample, votes: Votes, free: Mask, asked: int, seed: int) -> Positions:
    """A random share of the labels, then those with most at stake, as far as the budget goes.

    `free` says, by position, which may be rechecked now, and `asked` how many rechecks there have been.
    """
    mistakes = votes.dissenting.sum() / max(sample.error_rate.answers, 1)  # Those in lists too.
    share = tuning.RECHECK_SHARE + tuning.RECHECKS_A_MISTAKE * mistakes
    room = int(min(share, tuning.LARGEST_SHARE) * sample.answers) - asked
    positions, is_free = votes.positions, free[votes.positions]
    stakes = sample.wrong[positions] * (1 + sample.stands_for[positions].clip(min=0))
    # Each pair's lot is fixed, so its chance is the same in however many rounds it is considered.
    lots = np.random.default_rng([seed, 0, 1]).random(len(free), np.float32)[positions]
    at_random = (lots < tuning.RANDOM_RECHECKS) & votes.as_pair & (votes.agreeing + votes.dissenting == 1)
    stakes[at_random] = np.inf
    wanted = np.flatnonzero(is_free & (stakes > tuning.LEAST_STAKE))
    return positions[wanted[np.argsort(-stakes[wanted], kind="stable")][: max(room, 0)]]
