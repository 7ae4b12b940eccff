"""A project's labels and their sampling design, in the form that scoring takes."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from reviewapp.domain import Label, TrainedOn
from reviewapp.evaluation.training import Training
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.review.labels import pool_labels
from reviewapp.review.record_reviews import cohorts, random_reviews, record_draws
from reviewapp.review.rounds import sampling_pool, served_rounds
from reviewapp.sampling.weights import Design, weigh_labels
from reviewapp.stats.first_stage import brought_by
from reviewapp.stats.mistakes import Votes
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Labels, Positions
from reviewapp.store.matchers import Matcher
from reviewapp.store.pool import pool_codes, proposed
from reviewapp.store.records import record_sample, register, sampled
from reviewapp.store.transaction import Transaction
from reviewapp.store.updates import present_pairs

_INPUTS = ["labels", "pool", "features", "matchers", "records", "settings"]


def project_truth(tx: Transaction) -> ProjectTruth:
    return tx.cached("truth", _INPUTS, lambda: _build(tx))


def labelled_sample(tx: Transaction) -> LabelledSample:
    """By position, for the queue. Estimates need `project_truth`, which leaves out what is gone."""
    return tx.cached("sample", _INPUTS, lambda: _weigh(tx, pool_labels(tx).labels))


def current_reviews(tx: Transaction) -> Positions:
    """The records that were reviewed since the last update, and so against all the present ones."""
    records, pool_sizes = random_reviews(tx)
    current: Positions = records[pool_sizes >= cohorts(tx).starts[-1]]
    return current


def uniform_reviews(tx: Transaction) -> Positions:
    """Of the `current_reviews`, the same share of each cohort: new records get more than that."""
    records, sizes = current_reviews(tx), cohorts(tx).sizes
    own = [records[cohorts(tx).of[records] == cohort] for cohort in range(len(sizes))]
    share = len(own[sizes.argmax()]) / int(sizes.max(initial=1))
    return np.sort(np.concatenate([each[: round(share * n)] for each, n in zip(own, sizes, strict=True)]))


def votes(tx: Transaction) -> Votes | None:
    """None without rechecks: nothing then shows how far a label can be believed."""
    return pool_labels(tx).votes if tx.settings.rechecks else None


def training_table(tx: Transaction, name: str) -> dict[str, pa.Table]:
    """What a matcher that is added now can have learnt from. Nothing, if there is no label yet."""
    if not (seen := pool_labels(tx).labels >= 0).any():
        return {}
    return {f"training/{name}": pa.table({"seen": seen, "inclusion": labelled_sample(tx).inclusion})}


def training_of(tx: Transaction, matcher: Matcher | None, declared: TrainedOn | None = None) -> Training:
    """Of a stored matcher or, with None, of an output that may have seen every label so far."""
    state = pool_labels(tx)
    if matcher:
        declared = declared or matcher.trained_on or (None if matcher.after_labels else TrainedOn.NONE)
        if (name := f"training/{matcher.name}") in tx.stamps:
            stored = (np.asarray(column) for column in tx.table(name).columns)
            seen, inclusion = (np.pad(column, (0, len(state.labels) - len(column))) for column in stored)
            return Training(declared, state.train, seen, inclusion)
    return Training(declared, state.train, state.labels >= 0, labelled_sample(tx).inclusion)


def _weigh(tx: Transaction, labels: Labels) -> LabelledSample:
    state, records = pool_labels(tx), record_draws(tx)
    if len(state.lapsed):  # Their draws were made, and gave every other pair its chance.
        labels = labels.copy()
        labels[state.lapsed] = Label.UNSURE
    design = Design(
        sampling_pool(tx),
        served_rounds(tx),
        proposed(tx),
        state.hand_picked,
        records,
        tx.project.widened,
        tx.settings.search,
    )
    sample, part = weigh_labels(design, labels, votes(tx)), record_sample(tx)
    if part is None:
        return sample
    return replace(sample, fraction=part.fraction, brought_by=brought_by(pool_codes(tx), sampled(tx)))


def _build(tx: Transaction) -> ProjectTruth:
    state, is_present = pool_labels(tx), present_pairs(tx)
    kept = slice(None) if is_present.all() else is_present

    def of_present(sample: LabelledSample) -> LabelledSample:
        parts = {field.name: getattr(sample, field.name) for field in fields(sample)}
        arrays: dict[str, Any] = {n: part[kept] for n, part in parts.items() if isinstance(part, np.ndarray)}
        return sample if is_present.all() else replace(sample, **arrays)

    def with_split_as(label: Label) -> LabelledSample:
        labels = state.labels.copy()
        labels[state.split] = label
        return of_present(_weigh(tx, labels))

    return ProjectTruth(
        register=register(tx),
        link_type=tx.link_type,
        pool=pool_codes(tx)[kept],
        labels=state.labels[kept],
        sample=of_present(labelled_sample(tx)),
        widened=tx.project.widened,
        proposed=proposed(tx)[kept],
        train=state.train[kept],
        split=state.split - np.searchsorted(np.flatnonzero(~is_present), state.split),
        reviewed_records=uniform_reviews(tx),
        can_search=tx.settings.search,
        name=tx.project.name,
        targets=tx.settings.targets,
        simulated=tx.project.simulated,
        split_samples=(with_split_as(Label.MATCH), with_split_as(Label.NON_MATCH))
        if len(state.split)
        else None,
    )
