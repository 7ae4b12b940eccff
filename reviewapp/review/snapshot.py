"""A project's labels and their sampling design, in the form that scoring takes."""

from reviewapp.domain import Label
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.review.labels import pool_labels
from reviewapp.review.record_reviews import reviewed_records
from reviewapp.review.rounds import sampling_pool, served_rounds
from reviewapp.sampling.weights import weigh_labels
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.store.pool import pool_codes, proposed
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction


def project_truth(tx: Transaction) -> ProjectTruth:
    return tx.cached("truth", ["labels", "pool", "features", "matchers", "records"], lambda: _build(tx))


def _build(tx: Transaction) -> ProjectTruth:
    state, pool, rounds = pool_labels(tx), sampling_pool(tx), served_rounds(tx)

    def with_split_as(label: Label) -> LabelledSample:
        labels = state.labels.copy()
        labels[state.split] = label
        return weigh_labels(pool, rounds, labels)

    return ProjectTruth(
        register=register(tx),
        link_type=tx.link_type,
        pool=pool_codes(tx),
        labels=state.labels,
        sample=weigh_labels(pool, rounds, state.labels),
        widened=tx.project.widened,
        proposed=proposed(tx),
        split=state.split,
        reviewed_records=reviewed_records(tx),
        name=tx.project.name,
        simulated=tx.project.simulated,
        split_samples=(with_split_as(Label.MATCH), with_split_as(Label.NON_MATCH))
        if len(state.split)
        else None,
    )
