"""From the stored draws to the number of pairs that each label stands for."""

from collections.abc import Sequence

import numpy as np

from reviewapp.domain import Label, Order
from reviewapp.sampling.rounds import Round, exposure
from reviewapp.stats.model import match_chances
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Labels, Pool


def weigh_labels(pool: Pool, rounds: Sequence[Round], labels: Labels) -> LabelledSample:
    """Weigh the current labels by the stored draws."""
    made = [round_.made(labels) for round_ in rounds]
    drawn = np.zeros(pool.size, dtype=bool)
    for round_, counted in zip(rounds, made, strict=True):
        drawn[round_.positions[counted]] = True
    inclusion = -np.expm1(-exposure(pool.size, rounds, made))
    stands_for = np.zeros(pool.size, dtype=np.float32)
    stands_for[drawn] = 1 / inclusion[drawn] - 1

    # The earlier draws already speak for a pair that was labelled some other way after them.
    facts = np.flatnonzero(~drawn & (labels >= 0) & (inclusion > 0))
    draws = sum(int(counted.sum()) for counted in made)
    for round_, counted in zip(rounds, made, strict=True):
        present = facts[facts < len(round_.design)]
        stands_for[present] -= (round_.grades[present] > 0) * np.float32(counted.sum() / max(draws, 1))

    sampled = (pool.size > 0 and not (labels == Label.UNSEEN).any()) or any(
        round_.order in (Order.HARD_FIRST, Order.UNIFORM) and counted.any()
        for round_, counted in zip(rounds, made, strict=True)
    )
    return LabelledSample(
        labels=labels.copy(),
        chance=match_chances(pool, labels, drawn),
        inclusion=inclusion,
        stands_for=stands_for,
        proposed=pool.matchers[0].predicted if pool.matchers else np.zeros(pool.size, dtype=bool),
        sampled=bool(sampled),
    )
