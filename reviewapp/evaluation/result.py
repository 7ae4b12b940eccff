"""How one output does against a truth: measures, curves, errors and checks, as plain data."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from reviewapp.domain import Basis, Interval
from reviewapp.errors import InputError
from reviewapp.evaluation import listing
from reviewapp.evaluation.assessment import Assessment, Figures
from reviewapp.evaluation.breakdowns import (
    BY_MISSING,
    BY_RULE,
    BY_SOURCES,
    FIELD_PREFIX,
    KINDS,
    GroupResult,
    break_down,
    by_value,
)
from reviewapp.evaluation.entities import (
    RecordReview,
    WrongCluster,
    cluster_agreement,
    record_review,
    wrong_clusters,
)
from reviewapp.evaluation.glossary import CLUSTERS, LIMITED_BY_THE_POOL, MEASURES
from reviewapp.evaluation.requirements import Check, Requirement, Verdict
from reviewapp.evaluation.study import Linkage, LinkedGroup, Study
from reviewapp.evaluation.thresholds import Sweep, sweep
from reviewapp.keys.numbering import choose_threshold
from reviewapp.stats.clusters import ClusterAgreement
from reviewapp.stats.measures import FORMULAS, UNDEFINED, Formula, exactly, f_beta

if TYPE_CHECKING:
    import pandas as pd

    from reviewapp.stats.mistakes import ErrorRate

HEADLINE_MEASURES = ("precision", "recall", "f1")
CELLS: dict[str, Formula] = {
    "tp": lambda tp, fp, fn, tn: tp,
    "fp": lambda tp, fp, fn, tn: fp,
    "fn": lambda tp, fp, fn, tn: fn,
    "tn": lambda tp, fp, fn, tn: tn,
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How good one matcher's output is. Curves, errors and breakdowns are worked out when first asked for."""

    name: str
    assessment: Assessment
    beta: float = 1.0
    values: Callable[[], pa.Table] | None = None  # The visible fields, by record number.
    hidden: Callable[[], pa.Table] | None = None  # Likewise those that reviewers do not see.
    describe_study: Callable[[], Study] | None = None

    def __post_init__(self) -> None:
        if not 0 < self.beta < 1e6:
            raise InputError(f"Beta must be a number above 0, not {self.beta:g}.")

    @property
    def basis(self) -> Basis:
        return self.assessment.confusion.basis

    @property
    def threshold(self) -> float | None:
        return self.assessment.threshold

    @property
    def counts(self) -> dict[str, int | None]:
        """Plain counts against the labels."""
        return self.assessment.counts

    @property
    def precision(self) -> Interval:
        return self.measure("precision")

    @property
    def recall(self) -> Interval:
        return self.measure("recall")

    @property
    def f1(self) -> Interval:
        return self.measure("f1")

    @property
    def matches(self) -> Interval:
        """The number of true matches; undefined when the labels stand for nothing but themselves."""
        if self.basis is Basis.LABELLED_ONLY:
            return UNDEFINED
        return self.assessment.confusion.figures.measure(lambda tp, fp, fn, tn: tp + fn)

    def measure(self, key: str) -> Interval:
        """Any measure of the glossary."""
        assessment = self.assessment
        if key in FORMULAS or key == "f_beta":
            return assessment.figures.measure(FORMULAS.get(key) or f_beta(self.beta))
        if key in ("pairs_completeness", "pairs_quality"):
            if assessment.candidates.basis is not self.basis:
                return UNDEFINED
            return assessment.candidates.figures.measure(
                FORMULAS["precision" if "quality" in key else "recall"]
            )
        if key == "reduction_ratio":
            return exactly(assessment.reduction_ratio)
        if key in MEASURES:
            return self._cluster_measures.get(key, UNDEFINED)
        raise InputError(f"{key!r} is not a measure. Use one of: {', '.join(MEASURES)}.")

    @cached_property
    def clusters(self) -> ClusterAgreement | None:
        return cluster_agreement(self.assessment)

    @cached_property
    def record_review(self) -> RecordReview | None:
        return record_review(self.assessment)

    @property
    def _cluster_measures(self) -> dict[str, Interval]:
        if (found := self.clusters) and found.records:
            return {
                "b_cubed_precision": exactly(found.b_cubed_precision),
                "b_cubed_recall": exactly(found.b_cubed_recall),
                "cluster_precision": exactly(found.whole / found.predicted),
                "cluster_recall": exactly(found.whole / found.true),
            }
        if review := self.record_review:
            estimate = review.estimate
            return {
                "b_cubed_precision": estimate.b_cubed_precision,
                "b_cubed_recall": estimate.b_cubed_recall,
            }
        return {}

    @cached_property
    def disagreement(self) -> dict[str, Self]:
        """The score with every pair that reviewers split on taken as a match, and as a non-match."""
        project = self.assessment.truth.project
        if (
            project is None
            or not len(project.split)
            or self.assessment.trained_on
            or self.assessment.looks_trained
        ):
            return {}
        return {
            key: replace(self, assessment=replace(self.assessment, truth=truth))
            for key, truth in zip(("as_match", "as_non_match"), project.with_split_settled, strict=True)
        }

    @property
    def margin(self) -> float | None:
        """Half the width of the F1 interval, where it is an estimate."""
        estimate = self.assessment.confusion.estimate
        return estimate.margin if estimate else None

    @property
    def error_rate(self) -> ErrorRate | None:
        """What rechecks have shown of the reviewers' mistakes; None against a plain truth file."""
        project = self.assessment.truth.project
        return project.sample.error_rate if project else None

    def labels_needed(self, margin: float) -> int | None:
        """About how many more labels bring the F1 margin down to `margin`; None when there is no telling."""
        estimate = self.assessment.confusion.estimate
        return estimate.labels_needed(margin) if estimate else None

    def at(self, threshold: float) -> Self:
        """The same output at another threshold."""
        chosen = choose_threshold(self.assessment.output, threshold)
        return replace(self, assessment=replace(self.assessment, threshold=chosen, optimism=None))

    @cached_property
    def sweep(self) -> Sweep | None:
        """The figures at every threshold; None for an output with no scores."""
        return sweep(self.assessment)

    def recommend(self, *, precision: float | None = None) -> Self | None:
        """At the threshold with the best F-beta or, given a `precision`, the best recall that reaches it.

        Its estimates allow for the luck of being chosen on the same labels.
        """
        point = self.sweep.recommend(self.beta, precision) if self.sweep else None
        if point is None:
            return None
        return replace(
            self, assessment=replace(self.assessment, threshold=point.threshold, optimism=point.optimism)
        )

    def curves(self) -> dict[str, Any] | None:
        """The areas, the recommended threshold, and the figures at about a hundred thresholds."""
        if self.sweep is None:
            return None
        best = self.sweep.recommend(self.beta)
        formulas = FORMULAS | {"f_beta": f_beta(self.beta)}
        shown = {key: formulas[key] for key in (*HEADLINE_MEASURES, "f_beta", "false_positive_rate")}
        return {key: asdict(area) for key, area in self.sweep.areas.items()} | {
            "recommended_threshold": _plain(best.threshold) if best else None,
            "points": [
                {"threshold": _plain(point.threshold)} | _measured(point.figures, shown)
                for point in self.sweep.points
            ],
        }

    def error_table(self, *kinds: str, limit: int | None = None) -> pa.Table:
        """The pairs of each kind, highest score first; by default, all that the matcher got wrong."""
        tables = []
        for kind in kinds or ("fp", "scored-too-low", "never-proposed"):
            table = listing.pair_table(self.assessment, listing.pairs_of(self.assessment, kind), limit)
            tables.append(table.append_column("kind", pa.repeat(kind, len(table))))
        return pa.concat_tables(tables)

    def errors(self, *kinds: str, limit: int | None = None) -> pd.DataFrame:
        """`error_table` as a frame."""
        frame: pd.DataFrame = self.error_table(*kinds, limit=limit).to_pandas()
        return frame

    def wrong_clusters(self, limit: int = 10) -> tuple[list[WrongCluster], list[WrongCluster]]:
        """The largest wrong merges, and the largest wrong splits."""
        found, register = self.clusters, self.assessment.truth.register
        if found is None:
            return [], []
        return (
            wrong_clusters(found.clusters, found.merged, found.entities, register, limit=limit),
            wrong_clusters(found.entities, found.split, found.clusters, register, limit=limit),
        )

    @cached_property
    def fields(self) -> pa.Table | None:
        return self.values() if self.values else None

    @property
    def breakdowns(self) -> list[str]:
        """The breakdowns that show no record values, where they apply."""
        applies = {
            BY_SOURCES: len(self.assessment.truth.register.names) > 1,
            BY_RULE: self.assessment.output.rules is not None,
            BY_MISSING: self.values is not None,
        }
        return [by for by, possible in applies.items() if possible]

    def breakdown(self, by: str) -> list[GroupResult]:
        """By a field's name, hidden or not, or by "missing fields", "source pair" or "rule"."""
        if by in KINDS:
            return break_down(self.assessment, by, self.fields if by == BY_MISSING else None)
        return by_value(self.assessment, self._column(by))

    @cached_property
    def study(self) -> Study | None:
        """How the labels were made. Only a project knows."""
        return self.describe_study() if self.describe_study else None

    @cached_property
    def linkage(self) -> Linkage | None:
        """None unless all the records are known."""
        return Linkage(self.assessment) if self.assessment.truth.records_known else None

    def linked_by(self, field: str) -> list[LinkedGroup]:
        """Linked against unlinked records, by the values of a field."""
        column = self._column(field)
        return self.linkage.by_value(column) if self.linkage else []

    @cached_property
    def hidden_fields(self) -> pa.Table:
        return self.hidden() if self.hidden else pa.table({})

    def _column(self, by: str) -> pa.ChunkedArray:
        name = by.removeprefix(FIELD_PREFIX)
        if self.fields is None:
            raise InputError(f"A breakdown by {name!r} needs the records: give them with --records.")
        if name in self.fields.column_names:
            return self.fields[name]
        if name in self.hidden_fields.column_names:
            return self.hidden_fields[name]
        choices = ", ".join([*self.fields.column_names, *self.hidden_fields.column_names, *KINDS])
        raise InputError(f"There is no field {name!r} to break the figures down by. Use one of: {choices}.")

    def check(self, requirements: Iterable[str | Requirement]) -> list[Check]:
        parsed = [Requirement.parse(each) if isinstance(each, str) else each for each in requirements]
        return [self._check(requirement) for requirement in parsed]

    def _check(self, requirement: Requirement) -> Check:
        key = requirement.measure
        figure = self.measure(key)
        verdict = requirement.judge(figure)
        if self.basis is Basis.EXACT or key in CLUSTERS or key == "reduction_ratio":
            return Check(requirement, figure, verdict)
        unsampled, limited = (
            self.basis is Basis.LABELLED_ONLY,
            key in LIMITED_BY_THE_POOL and not self.assessment.sees_all_matches,
        )
        if unsampled and (self.assessment.trained_on or self.assessment.looks_trained):
            return Check(requirement, figure, Verdict.MORE_LABELS, "on labels that it may have learnt from")
        if unsampled and self.assessment.truth.project:
            return Check(requirement, figure, Verdict.MORE_LABELS, "on labels that are no random sample")
        if unsampled:
            return Check(requirement, figure, verdict, "on the labelled pairs only")
        project = self.assessment.truth.project
        is_target = project is not None and requirement in map(Requirement.parse, project.targets)
        if (
            is_target
            and verdict is Verdict.MET
            and requirement.judge(self._for_stopping(key)) is not Verdict.MET
        ):
            return Check(requirement, figure, Verdict.MORE_LABELS, "too close to the target to stop yet")
        bound = ", so an upper bound" if self.assessment.is_upper_bound else ""
        return Check(requirement, figure, verdict, f"within the pool{bound}" if limited else None)

    def _for_stopping(self, key: str) -> Interval:
        """People stop as soon as a target reads "met", so that takes more than one look's 95%."""
        as_blocking = {"pairs_completeness": "recall", "pairs_quality": "precision"}
        confusion = self.assessment.candidates if key in as_blocking else self.assessment.confusion
        formula = FORMULAS.get(as_blocking.get(key, key)) or f_beta(self.beta)
        return confusion.estimate.for_stopping.measure(formula) if confusion.estimate else self.measure(key)

    def to_dict(self) -> dict[str, Any]:
        assessment, estimate = self.assessment, self.assessment.confusion.estimate
        possible, part = assessment.truth.known_pairs, assessment.truth.register.sample
        result: dict[str, Any] = {
            "name": self.name,
            "basis": str(self.basis),
            "threshold": _plain(self.threshold),
            "link_type": str(assessment.truth.link_type),
            "beta": self.beta,
            "trained_on": assessment.trained_on,
            "looks_trained": assessment.looks_trained,
            "counts": self.counts,
            "predicted": assessment.confusion.predicted.count,
            "candidates": assessment.candidates.predicted.count,
            "possible_pairs": possible.count if possible and not part else None,
            "sample_records": part and part.fraction,
            "false_negatives": {
                "scored_too_low": assessment.scored_too_low.count,
                "never_proposed": assessment.never_proposed.count,
            },
            **{key: asdict(self.measure(key)) for key in MEASURES},
            "matches": asdict(self.matches),
        }
        if estimate:
            result |= {
                "estimated_counts": _measured(estimate, CELLS),
                "recall_at_least": estimate.recall_bound,
                "reviewer_error_rate": self.error_rate and self.error_rate.measured,
            }
        return result | self._further()

    def _further(self) -> dict[str, Any]:
        further: dict[str, Any] = {}
        if found := self.clusters:
            further["clusters"] = {
                "records": found.records,
                "predicted": found.predicted,
                "true": found.true,
                "whole": found.whole,
                "wrong_merges": found.wrong_merges,
                "wrong_splits": found.wrong_splits,
            }
        if self.record_review:
            review = asdict(self.record_review)
            further["record_reviews"] = review.pop("estimate") | review
        if self.disagreement and (project := self.assessment.truth.project):
            further["disagreement"] = {"pairs": len(project.split)} | {
                side: {key: asdict(score.measure(key)) for key in HEADLINE_MEASURES}
                for side, score in self.disagreement.items()
            }
        return further


def _measured(figures: Figures, formulas: dict[str, Formula]) -> dict[str, Any]:
    return {key: asdict(figures.measure(formula)) for key, formula in formulas.items()}


def _plain(threshold: float | None) -> float | str | None:
    """JSON has no infinity."""
    return threshold if threshold is None or math.isfinite(threshold) else str(threshold)
