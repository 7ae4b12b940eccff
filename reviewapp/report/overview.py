"""Where a project stands, and whether to go on labelling."""

from dataclasses import asdict, dataclass
from typing import Any

from reviewapp.domain import Basis, Label, LinkType, Order, Status
from reviewapp.evaluation.requirements import Check
from reviewapp.report import scope, wording
from reviewapp.report.results import Score
from reviewapp.review.adjudication import contradictions
from reviewapp.review.band import Band, describe_band
from reviewapp.review.history import status_counts
from reviewapp.review.labels import pool_labels
from reviewapp.review.progress import answered, seconds_an_answer
from reviewapp.review.record_reviews import reviewed_records
from reviewapp.review.snapshot import labelled_sample
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction
from reviewapp.store.updates import Update, present_pairs, updates


@dataclass(frozen=True)
class MatcherStatus:
    name: str
    score: Score
    margin: float | None  # Half the width of the F1 interval.
    labels_needed: int | None  # About how many more, to reach the target margin.
    seconds_needed: float | None  # Of one person's work, for those answers at the team's pace.
    advice: str  # That in words, or what stands in the way.
    checks: list[Check]

    def to_dict(self) -> dict[str, Any]:
        targets = [check.to_dict() for check in self.checks]
        needs = {
            "margin": self.margin,
            "labels_needed": self.labels_needed,
            "seconds_needed": self.seconds_needed,
            "advice": self.advice,
            "targets": targets,
        }
        return {"name": self.name, **needs, "score": self.score.to_dict()}


@dataclass(frozen=True)
class Counts:
    pairs: int  # In the pool.
    labels: int
    matches: int
    non_matches: int
    unsure: int
    disputed: int
    skipped: int
    contradictions: int
    record_reviews: int


@dataclass(frozen=True)
class Overview:
    name: str
    link_type: LinkType
    order: Order
    widened: bool
    simulated: bool
    records: dict[str, int]  # By source.
    sample_records: float | None  # The share of a large linkage's records that was sampled.
    sample: str | None  # What that means for the counts and the estimates.
    recall_covers: str | None  # None until there is an estimate.
    counts: Counts
    target_margin: float
    answers: int  # To pairs and to records, rechecks included.
    seconds_an_answer: float | None  # The team's recent pace.
    error_rate: float | None  # Of the reviewers' answers to pairs, as rechecks have measured it.
    mistakes: str  # That in words.
    matchers: list[MatcherStatus]
    band: Band | None  # Under review.
    updates: list[Update]

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "counts"}
        plain |= {
            "band": self.band and asdict(self.band),
            "updates": [each.to_dict() for each in self.updates],
        }
        return {**plain, **asdict(self.counts), "matchers": [matcher.to_dict() for matcher in self.matchers]}


def overview(tx: Transaction, scores: list[Score]) -> Overview:
    settings, by_status, labels = tx.settings, status_counts(tx), pool_labels(tx).labels
    pace, records = seconds_an_answer(tx), register(tx)
    estimated = (score.assessment for score in scores if score.basis is Basis.ESTIMATED)
    counts = Counts(
        pairs=int(present_pairs(tx).sum()),
        labels=by_status[Status.LABELLED],
        matches=int((labels == Label.MATCH).sum()),
        non_matches=int((labels == Label.NON_MATCH).sum()),
        unsure=by_status[Status.UNSURE] + by_status[Status.UNDECIDABLE],
        disputed=by_status[Status.DISPUTED],
        skipped=by_status[Status.SKIPPED],
        contradictions=len(contradictions(tx)),
        record_reviews=len(reviewed_records(tx)),
    )
    return Overview(
        name=tx.project.name,
        link_type=tx.link_type,
        order=settings.order,
        widened=tx.project.widened,
        simulated=tx.project.simulated,
        records={source["name"]: source["size"] for source in tx.project.sources},
        sample_records=records.sample.fraction if records.sample else None,
        sample=scope.sample_note(records),
        recall_covers=next(map(scope.recall_covers, estimated), None),
        counts=counts,
        target_margin=settings.target_margin,
        answers=answered(tx),
        seconds_an_answer=pace,
        error_rate=(rate := labelled_sample(tx).error_rate).measured,
        mistakes=wording.mistakes(rate),
        band=describe_band(tx, band) if (band := settings.active_band) else None,
        updates=updates(tx),
        matchers=[
            MatcherStatus(
                s.name,
                s,
                s.margin,
                needed := s.labels_needed(settings.target_margin),
                None if needed is None or pace is None else needed * pace,
                wording.advice(s, settings.target_margin),
                s.check(settings.targets),
            )
            for s in scores
        ],
    )
