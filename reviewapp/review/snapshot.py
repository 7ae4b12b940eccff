"""A project's labels and their sampling design, in the form that scoring takes."""

import numpy as np
import pyarrow as pa

from reviewapp.domain import Label, TrainedOn
from reviewapp.evaluation.training import Training
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.review.labels import pool_labels
from reviewapp.review.record_reviews import record_draws, reviewed_records
from reviewapp.review.rounds import sampling_pool, served_rounds
from reviewapp.sampling.weights import Design, weigh_labels
from reviewapp.stats.mistakes import Votes
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.store.matchers import Matcher
from reviewapp.store.pool import pool_codes, proposed
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction

_INPUTS = ["labels", "pool", "features", "matchers", "records", "settings"]


def project_truth(tx: Transaction) -> ProjectTruth:
    return tx.cached("truth", _INPUTS, lambda: _build(tx))


def labelled_sample(tx: Transaction) -> LabelledSample:
    return tx.cached("sample", _INPUTS, lambda: weigh_labels(_design(tx), pool_labels(tx).labels, votes(tx)))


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


def _design(tx: Transaction) -> Design:
    hand_picked = pool_labels(tx).hand_picked
    return Design(
        sampling_pool(tx), served_rounds(tx), proposed(tx), hand_picked, record_draws(tx), tx.project.widened
    )


def _build(tx: Transaction) -> ProjectTruth:
    state = pool_labels(tx)

    def with_split_as(label: Label) -> LabelledSample:
        labels = state.labels.copy()
        labels[state.split] = label
        return weigh_labels(_design(tx), labels, votes(tx))

    return ProjectTruth(
        register=register(tx),
        link_type=tx.link_type,
        pool=pool_codes(tx),
        labels=state.labels,
        sample=labelled_sample(tx),
        widened=tx.project.widened,
        proposed=proposed(tx),
        train=state.train,
        split=state.split,
        reviewed_records=reviewed_records(tx),
        name=tx.project.name,
        simulated=tx.project.simulated,
        split_samples=(with_split_as(Label.MATCH), with_split_as(Label.NON_MATCH))
        if len(state.split)
        else None,
    )
