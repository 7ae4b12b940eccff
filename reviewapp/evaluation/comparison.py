"""Several matchers against the same truth."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass
from enum import StrEnum
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from reviewapp.domain import Basis, Interval
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Confusion
from reviewapp.evaluation.result import HEADLINE_MEASURES, Evaluation
from reviewapp.stats.measures import FORMULAS, UNDEFINED, Formula, counted_difference, f_beta
from reviewapp.stats.pair_groups import PairGroup, Without, common


class ComparisonVerdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TOO_CLOSE = "too close to call"


@dataclass(frozen=True, eq=False)
class Contrast:
    """One matcher's measures less a baseline's, from the same labels."""

    matcher: Evaluation
    baseline: Evaluation

    @cached_property
    def _shared(self) -> Confusion:
        one, other = self.matcher.assessment.confusion, self.baseline.assessment.confusion
        return Confusion(common(one.predicted, other.predicted), one.truth)

    def only(self, score: Evaluation) -> PairGroup:
        """The pairs that this one of the two predicts and the other does not."""
        return Without(score.assessment.confusion.predicted, (self._shared.predicted,))

    def only_counts(self, score: Evaluation) -> dict[str, int]:
        own, shared = score.assessment.confusion, self._shared
        matches, non_matches = own.tp.count - shared.tp.count, own.fp.count - shared.fp.count
        return {"pairs": self.only(score).count, "matches": matches, "non_matches": non_matches}

    @property
    def basis(self) -> Basis:
        return self.matcher.basis if self.matcher.basis is self.baseline.basis else Basis.LABELLED_ONLY

    @cached_property
    def _gap(self) -> Callable[[Formula], Interval]:
        one, other, shared = (
            self.matcher.assessment.confusion,
            self.baseline.assessment.confusion,
            self._shared,
        )
        if one.sample and other.sample:
            outside = (shared.outside, one.outside - shared.outside, other.outside - shared.outside)
            # Only the draws that neither matcher was trained on can tell them apart.
            fresher = min((one, other), key=lambda each: each.estimate.draws if each.estimate else 0)
            sample = fresher.sample or one.sample
            return sample.estimator.difference(one.in_sample, other.in_sample, outside).measure
        both, first, second = (np.array([each.tp.count, each.fp.count]) for each in (shared, one, other))
        missed = one.fn.count - (second - both)[0]
        cells = np.array([both, first - both, second - both, [missed, 0]], dtype=np.float64)
        return lambda formula: counted_difference(cells, formula, exact=self.basis is Basis.EXACT)

    @cached_property
    def differences(self) -> dict[str, Interval]:
        formulas = {key: FORMULAS[key] for key in HEADLINE_MEASURES} | {"f_beta": f_beta(self.matcher.beta)}
        return {key: self._gap(formula) for key, formula in formulas.items()}

    @property
    def verdict(self) -> ComparisonVerdict:
        """By F-beta: better or worse only when the whole interval of the difference says so."""
        gap = self.differences["f_beta"]
        if gap.low is not None and gap.low > 0:
            return ComparisonVerdict.BETTER
        return (
            ComparisonVerdict.WORSE if gap.high is not None and gap.high < 0 else ComparisonVerdict.TOO_CLOSE
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "matcher": self.matcher.name,
            "baseline": self.baseline.name,
            "basis": str(self.basis),
            "verdict": str(self.verdict),
            **{key: asdict(gap) for key, gap in self.differences.items()},
            "only_matcher": self.only_counts(self.matcher),
            "only_baseline": self.only_counts(self.baseline),
        }


def recalls_at(score: Evaluation, counts: Sequence[int]) -> list[Interval]:
    """Recall when the matcher predicts just so many matches; undefined where it cannot.

    Pairs that tie at the cut count in proportion, as they would on average if chosen at random.
    """
    recalls = {}
    if score.sweep and score.recall.value is not None:
        scores = np.sort(score.sweep.scores[~np.isnan(score.sweep.scores)])
        reachable = [count for count in counts if count <= len(scores)]
        cuts = scores[[-count for count in reachable]]
        points = score.sweep.at(np.column_stack([cuts, np.nextafter(cuts, np.inf)]).ravel())
        ends = np.array([astuple(point.figures.measure(FORMULAS["recall"])) for point in points], dtype=float)
        for count, cut, with_ties, without in zip(reachable, cuts, ends[::2], ends[1::2], strict=True):
            taken = (count - np.count_nonzero(scores > cut)) / np.count_nonzero(scores == cut)
            recalls[count] = Interval(*(taken * with_ties + (1 - taken) * without * (cut < np.inf)).tolist())
    recalls[score.assessment.confusion.predicted.count] = score.recall
    return [recalls.get(count, UNDEFINED) for count in counts]


@dataclass(frozen=True, eq=False, repr=False)
class PairedEvaluation[E: Evaluation]:
    """Each matcher is set against each one before it."""

    scores: Sequence[E]

    def __post_init__(self) -> None:
        if len(self.scores) < 2:
            raise InputError("A comparison needs at least two matchers.")

    @cached_property
    def contrasts(self) -> list[Contrast]:
        return [Contrast(later, earlier) for earlier, later in combinations(self.scores, 2)]

    def leaders(self, count: int) -> Self:
        """The comparison of just the best few by F-beta, in their order here."""
        best = sorted(self.scores, key=lambda score: -(score.measure("f_beta").value or 0))[:count]
        return type(self)([score for score in self.scores if score in best])

    @property
    def best(self) -> E | None:
        """The matcher that is better than each of the others, if there is one."""
        leader = max(self.scores, key=lambda score: score.measure("f_beta").value or 0)
        others = (Contrast(leader, score) for score in self.scores if score is not leader)
        return leader if all(each.verdict is ComparisonVerdict.BETTER for each in others) else None

    @cached_property
    def at_equal_counts(self) -> dict[int, list[Interval]]:
        """Each matcher's recall at each one's number of predicted matches.

        F1 weighs precision and recall by how many matches are predicted (Hand and Christen, 2018). At equal
        numbers, all three put the matchers in the same order.
        """
        counts = sorted({score.assessment.confusion.predicted.count for score in self.scores} - {0})
        columns = [recalls_at(score, counts) for score in self.scores]
        return {count: recalls for count, *recalls in zip(counts, *columns, strict=True)}

    def to_dict(self) -> dict[str, Any]:
        return {
            "matchers": [score.to_dict() for score in self.scores],
            "differences": [contrast.to_dict() for contrast in self.contrasts],
            "at_equal_counts": [
                {"predicted": count, "recall": list(map(asdict, recalls))}
                for count, recalls in self.at_equal_counts.items()
            ],
        }
