"""Measures of whole entities: against complete truth, and from records drawn at random and reviewed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Interval, Label
from reviewapp.evaluation.assessment import Assessment
from reviewapp.keys.presence import has_key
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet
from reviewapp.stats.clusters import ClusterAgreement, Integers, agreement, connect, with_singles
from reviewapp.stats.pair_groups import Inside, Listed, common
from reviewapp.stats.record_sample import RecordEstimate, estimate_from_records


def cluster_agreement(assessment: Assessment) -> ClusterAgreement | None:
    """Only for clusters against complete truth: pairs are scored as listed, with no closure."""
    truth, output = assessment.truth, assessment.output
    if not isinstance(output, ClusterSet) or not truth.complete or truth.unsure.count:
        return None
    if isinstance(truth.matches, Listed):
        return agreement(output.clusters, connect(truth.matches.codes, len(truth.register)).astype(np.int32))
    entities = truth.matches.clusters
    if truth.unlisted is not None:  # These measures need the entity of every record in a scored cluster.
        touched = np.isin(output.clusters, output.clusters[(entities >= 0) & (output.clusters >= 0)])
        return None if (touched & (entities < 0)).any() else agreement(output.clusters, entities)
    return agreement(output.clusters, with_singles(entities) if truth.judged is None else entities)


@dataclass(frozen=True)
class WrongCluster:
    """A predicted cluster in its true parts, or an entity in its predicted parts, cut short if long."""

    records: int
    pieces: int
    parts: tuple[tuple[str, ...], ...]


def wrong_clusters(
    wholes: Integers,
    wrong: NDArray[np.bool_],
    parts: Integers,
    register: Register,
    *,
    limit: int,
    shown: int = 8,
) -> list[WrongCluster]:
    """The largest `wrong` clusters of `wholes`, each divided by `parts`."""
    members = np.flatnonzero(wrong[wholes])
    sizes = np.bincount(wholes[members])
    found = []
    for cluster in np.argsort(-sizes, kind="stable")[: min(limit, np.count_nonzero(sizes))]:
        records = members[wholes[members] == cluster]
        pieces, piece_sizes = np.unique(parts[records], return_counts=True)
        described = []
        for piece in pieces[np.argsort(-piece_sizes, kind="stable")[:shown]]:
            numbers = records[parts[records] == piece]
            more = [f"and {len(numbers) - shown:,} more"] if len(numbers) > shown else []
            described.append((*map(register.describe, numbers[:shown]), *more))
        found.append(WrongCluster(len(records), len(pieces), tuple(described)))
    return found


@dataclass(frozen=True)
class RecordReview:
    """Figures that do not depend on the pool. They need a search of all the records, so a sample has none."""

    estimate: RecordEstimate
    pairs_completeness: Interval  # Of everything that the output lists.
    pool_completeness: Interval
    missed: int  # Matches of the reviewed records that the pool did not hold.


def record_review(assessment: Assessment) -> RecordReview | None:
    truth, project = assessment.truth, assessment.truth.project
    if (
        project is None
        or not len(project.reviewed_records)
        or truth.known_pairs is None
        or truth.register.sample
    ):
        return None
    records = project.reviewed_records
    matches = common(truth.matches, truth.known_pairs)
    true, population = matches.partners_of(records), int(has_key(truth.register).sum())

    def estimate(pairs: Listed | Inside) -> RecordEstimate:
        shared = common(pairs, matches).partners_of(records)
        return estimate_from_records(true, pairs.partners_of(records), shared, population=population)

    in_pool = Listed(np.sort(project.pool[project.proposed & (project.labels == Label.MATCH)]))
    missed = int((true - common(in_pool, matches).partners_of(records)).sum())
    return RecordReview(
        estimate(assessment.confusion.predicted),
        estimate(assessment.candidates.predicted).recall,
        estimate(in_pool).recall,
        missed,
    )
