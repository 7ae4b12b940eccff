"""From the stored draws and votes to what each label stands for, and how far it can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label, Order
from reviewapp.sampling.records import RecordDraws
from reviewapp.sampling.rounds import Round, exposure
from reviewapp.stats import tuning
from reviewapp.stats.mistakes import ErrorRate, Votes, weigh_votes
from reviewapp.stats.model import Model
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Floats, Labels, Mask, Pool


@dataclass(frozen=True, eq=False)
class Design:
    """How the labels came about. Arrays run by position."""

    pool: Pool
    rounds: Sequence[Round]
    candidate: Mask  # False for pairs that joined the pool only by being labelled.
    hand_picked: Mask  # First labelled by an import, a ruling or a cluster review.
    records: RecordDraws | None = None
    widened: bool = True
    can_search: bool = True


def weigh_labels(design: Design, labels: Labels, votes: Votes | None = None) -> LabelledSample:
    """Without `votes`, every label is taken to be right."""
    pool, rounds, records = design.pool, design.rounds, design.records
    made = [round_.made(labels) for round_ in rounds]
    drawn, review = np.zeros(pool.size, dtype=bool), np.full(pool.size, -1, dtype=np.int32)
    for round_, counted in zip(rounds, made, strict=True):
        drawn[round_.positions[counted]] = True
    pair_draws = int(np.count_nonzero(drawn))
    as_pairs = hazard = exposure(pool.size, rounds, made)
    stands_for, reached = np.zeros(pool.size, dtype=np.float32), np.ones(pool.size, dtype=bool)
    if records:
        hazard = as_pairs + records.hazard
        seen = np.flatnonzero(labels != Label.UNSEEN)
        either, listing = records.reviews_of(seen)
        review[seen] = np.where(design.hand_picked[seen], -1, listing)
        drawn |= review >= 0
    chance, wrong, rate = _believe(design, labels, votes, drawn, review)
    is_searched = records and design.can_search and records.are_searched(chance, labels, drawn)
    record_weight = records.weight if records and is_searched else 0
    if records and record_weight:
        reached = drawn | (hazard * record_weight > tuning.LEAST_REACH)
        found = ~reached[seen] & (labels[seen] == Label.MATCH)
        review[seen[found]] = either[found]
        stands_for[seen[found]] = (either[found] >= 0) * records.weights(seen[found]) - 1
    inclusion = -np.expm1(-hazard)
    stands_for[drawn] = 1 / inclusion[drawn] - 1

    # The draws so far already speak for a pair that was labelled some other way after them.
    facts = np.flatnonzero(~drawn & (labels >= 0) & (inclusion > 0) & reached)
    was_free = np.zeros(len(facts), dtype=np.float32)
    for round_, counted in zip(rounds, made, strict=True):
        present = facts < len(round_.design)
        was_free[present] += (round_.grades[facts[present]] > 0) * counted.sum() / max(pair_draws, 1)
    # One that a record review implied can still be listed by another, so only pair draws have stopped.
    missed = as_pairs[facts] * (1 / np.where(was_free > 0, was_free, 1) - 1)
    stands_for[facts] = -np.where(
        design.hand_picked[facts], was_free, hazard[facts] / (hazard[facts] + missed)
    )

    at_random = (
        r.order in (Order.HARD_FIRST, Order.UNIFORM) and m.any() for r, m in zip(rounds, made, strict=True)
    )
    rechecks = int((votes.agreeing + votes.dissenting - 1).sum()) if votes else 0
    return LabelledSample(
        labels=labels,
        chance=chance,
        inclusion=inclusion,
        stands_for=stands_for,
        proposed=pool.matchers[0].predicted if pool.matchers else np.zeros(pool.size, dtype=bool),
        reached=reached,
        review=review,
        wrong=wrong,
        represents=pool.represents,
        sampled=bool(pool.size and (records or any(at_random) or not (labels == Label.UNSEEN).any())),
        answers=pair_draws + rechecks + (len(records.records) if records else 0),
        record_weight=record_weight,
        unalike=pool.unalike(chance),
        widened=design.widened,
        error_rate=rate,
    )


def _believe(
    design: Design, labels: Labels, votes: Votes | None, drawn: Mask, review: NDArray[np.int32]
) -> tuple[Floats, Floats, ErrorRate]:
    """The model's chances, each label's probability of being wrong, and the error rate."""
    lessons = np.flatnonzero(drawn & (labels >= 0))
    model = Model(design.pool, lessons, review[lessons])
    joined = np.flatnonzero(~design.candidate & (labels >= 0))
    wrong, rate = np.zeros(len(labels), dtype=np.float32), ErrorRate()
    for _ in range(3):  # The model is fitted again, so that it does not learn the mistakes.
        beliefs = np.abs(labels - wrong)
        chance = model.chances(beliefs)
        # These have no features, so each is expected to be like the others of them.
        chance[joined] = (beliefs[joined].sum() - beliefs[joined] + 0.5) / (len(joined) or 1)
        if votes:
            rate, wrong[votes.positions] = weigh_votes(votes, labels, chance)
        if not votes or not votes.dissenting.any():
            break
    chance[joined] = 0  # They stand for pairs outside the pool, of which the model expects nothing.
    return chance, wrong, rate
