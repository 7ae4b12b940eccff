"""A project's matchers after an update: the main one's new output, and the others' carried over."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reviewapp.domain import OUTDATED, Label, TrainedOn
from reviewapp.errors import InputError, Remedy
from reviewapp.evaluation.outputs import Output, predicts
from reviewapp.importing.matchers import describe_matcher
from reviewapp.importing.revising import Revision
from reviewapp.keys.presence import among, both, carried_over
from reviewapp.review.labels import pool_labels
from reviewapp.review.snapshot import training_table
from reviewapp.store.matchers import Matcher, digest_of, matcher_output, matchers, output_table, stored_output
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class Successor:
    matcher: Matcher
    tables: dict[str, pa.Table]


def carried(tx: Transaction, matcher: Matcher, revision: Revision, *, outdated: bool) -> Successor:
    output = carried_over(stored_output(tx, matcher), revision.successors, len(revision.rows))
    notes = list(dict.fromkeys([*matcher.notes, *[OUTDATED] * outdated]))
    digest = digest_of(among(output, revision.present), matcher.threshold)
    return Successor(replace(matcher, notes=notes, digest=digest), output_table(matcher, output))


def renewed(
    tx: Transaction,
    output: Output,
    revision: Revision,
    name: str,
    threshold: float | None,
    trained_on: TrainedOn | None,
) -> Successor:
    """The main matcher with a new output. `name` is for a project that has none."""
    main = next(iter(matchers(tx)), None)
    if main and main.threshold is not None and threshold is None:
        if _scale(output) != (had := _scale(matcher_output(tx, main))):
            raise InputError(
                f"{output.origin} has {_scale(output)}, and {main.name!r} had {had}.",
                Remedy("If its scores are distances", lower_is_better=True),
                Remedy("If it is to replace that output all the same", threshold="NUMBER"),
            )
        threshold = main.threshold
    matcher = describe_matcher(main.name if main else name, output, threshold)
    if matcher.threshold is None and tx.settings.active_band:
        raise InputError(
            f"The band order needs scores, and {output.origin} has none. Choose another order first."
        )
    tables = output_table(matcher, output)
    if main and trained_on is None and not _has_learnt(tx, main, matcher, output, revision):
        return Successor(replace(matcher, trained_on=main.trained_on, after_labels=main.after_labels), tables)
    if main and trained_on is None and main.trained_on is not TrainedOn.NONE:
        trained_on = main.trained_on
    training = training_table(tx, matcher.name)
    return Successor(replace(matcher, trained_on=trained_on, after_labels=bool(training)), tables | training)


def _scale(output: Output) -> str:
    if (scores := getattr(output, "scores", None)) is None:
        return "no scores"
    if getattr(output, "lower_is_better", False):
        return "distances"
    return f"scores {'outside' if ((scores < 0) | (scores > 1)).any() else 'from'} 0 to 1"


def _has_learnt(tx: Transaction, old: Matcher, new: Matcher, output: Output, revision: Revision) -> bool:
    """Whether it agrees with more of the labels than it did, beyond chance (McNemar's test)."""
    labels = pool_labels(tx).labels
    judged = (labels >= 0) & both(revision.present, pool_codes(tx))
    codes, is_match = pool_codes(tx)[judged], labels[judged] == Label.MATCH
    was_right = (
        predicts(matcher_output(tx, old), codes, old.threshold, register(tx), tx.link_type) == is_match
    )
    is_right = predicts(output, codes, new.threshold, revision.register, tx.link_type) == is_match
    return bool(is_right.sum() - was_right.sum() > 2 * np.sqrt((is_right != was_right).sum()))
