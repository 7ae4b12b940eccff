"""The pairs behind each count."""

import numpy as np
import pyarrow as pa

from reviewapp.domain import Answer, Label
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.glossary import PAIR_KINDS
from reviewapp.evaluation.outputs import scores_of
from reviewapp.keys.sets import PairSet
from reviewapp.stats.pair_groups import NO_PAIRS, Listed, PairGroup, first_pairs
from reviewapp.stats.pairs import Codes, decode

MOST_LISTED = 5_000_000
ANSWERS = {Label.MATCH: Answer.MATCH, Label.NON_MATCH: Answer.NON_MATCH, Label.UNSURE: Answer.UNSURE}


def pairs_of(assessment: Assessment, kind: str) -> PairGroup:
    confusion = assessment.confusion
    match kind:
        case "tp" | "fp" | "fn" | "unjudged":
            group: PairGroup = getattr(confusion, kind)
            return group
        case "scored-too-low":
            return assessment.scored_too_low
        case "never-proposed":
            return assessment.never_proposed
        case "tn":
            return _true_negatives(assessment)
        case "unsure":
            return assessment.truth.unsure
    raise InputError(f"{kind!r} is not one of: {', '.join(PAIR_KINDS)}.")


def _true_negatives(assessment: Assessment) -> Listed:
    """Under complete truth nearly every pair is one, so only those that the output lists are given."""
    truth = assessment.truth
    among = assessment.candidates.predicted if truth.complete else truth.judged
    if not isinstance(among, Listed):
        return NO_PAIRS
    kept = (truth.label(among.codes) == Label.NON_MATCH) & ~assessment.confusion.predicted.holds(among.codes)
    return Listed(among.codes[kept])


def highest_first(assessment: Assessment, group: PairGroup, limit: int) -> Codes:
    """The first `limit` pairs from the best score down, with those that have none last."""
    output = assessment.output
    if not isinstance(output, PairSet) or output.scores is None:
        return first_pairs(group, limit)
    codes = first_pairs(group, max(limit, MOST_LISTED))
    return codes[np.argsort(-output.signed(np.asarray(scores_of(output, codes))), kind="stable")[:limit]]


def pair_table(assessment: Assessment, group: PairGroup, limit: int | None = None) -> pa.Table:
    """Keys, score and label (1, 0 or blank), with no record values. Only a `limit` shortens it."""
    if limit is None and group.count > MOST_LISTED:
        raise InputError(
            f"That is {group.count:,} pairs, more than the {MOST_LISTED:,} that can be listed. "
            "Look at the wrong merges and splits in the report, or ask for the first few with a limit."
        )
    codes = highest_first(assessment, group, group.count if limit is None else limit)
    (source_l, id_l), (source_r, id_r) = map(assessment.truth.register.keys, decode(codes))
    scores, labels = scores_of(assessment.output, codes), assessment.truth.label(codes)
    return pa.table(
        {
            "source_l": source_l,
            "id_l": id_l,
            "source_r": source_r,
            "id_r": id_r,
            "score": pa.nulls(len(codes), pa.float64())
            if scores is None
            else pa.array(scores, from_pandas=True),
            "label": pa.array(labels, mask=labels < 0),
        }
    )
