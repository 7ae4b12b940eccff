"""What the figures mean and what they cover, in words that a reader cannot take for more than they are."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from reviewapp.domain import OUTDATED, Basis, Interval, Label, LinkType, TrainedOn, counted
from reviewapp.evaluation.assessment import Assessment, Confusion
from reviewapp.evaluation.comparison import PairedEvaluation
from reviewapp.evaluation.glossary import LIMITED_BY_THE_POOL, MEASURES
from reviewapp.evaluation.result import Evaluation
from reviewapp.keys.sets import ClusterSet
from reviewapp.report import scope
from reviewapp.report.numbers import briefly, cut, decimal, percent, spread
from reviewapp.stats.clusters import connect, together
from reviewapp.stats.measures import FORMULAS
from reviewapp.stats.pair_groups import Inside, Listed, common
from reviewapp.stats.pairs import decode, encode

if TYPE_CHECKING:
    from reviewapp.stats.mistakes import ErrorRate

LABELLED_ONLY = (
    "This is not the matcher's true accuracy. These figures are counted on the labelled pairs only, which "
    "stand for no others: hard or hand-picked pairs can put them far too low or too high. The intervals "
    "show only how few the labels are."
)
LINK_TYPES = {
    LinkType.DEDUPE: "one source, in which (a, b) is the same pair as (b, a)",
    LinkType.LINK: "pairs across sources",
    LinkType.LINK_AND_DEDUPE: "pairs across sources and within them",
}
ONLY_A_RANGE = "only a range: many predictions are outside the pool"
SPLIT_AS = {"as_match": "as matches", "as_non_match": "as non-matches"}


def title(measure: str, beta: float) -> str:
    return f"F{beta:g}" if measure == "f_beta" else MEASURES[measure].title


def limit(assessment: Assessment, measure: str) -> str:
    """What to put after a measure's title."""
    return ", at most" if measure in LIMITED_BY_THE_POOL and assessment.is_upper_bound else ""


def headline(score: Evaluation) -> str:
    return _findings(score.assessment)


def _option(text: str, flags: bool) -> str:
    """The command line's way to do what a sentence says. Pages leave it out."""
    return f" ({text})" if flags else ""


def notes(score: Evaluation, *, flags: bool = False) -> list[str]:
    assessment = score.assessment
    said = [*cautions(score, flags=flags), *sample_notes([score])]
    said += [scope.recall_covers(assessment), *_about_the_estimate(score)]
    said += [*assessment.output.notes, *assessment.truth.notes, *reading(assessment)]
    return list(dict.fromkeys([*said, scope.true_negatives(assessment, flags=flags)]))


def sample_notes(scores: Sequence[Evaluation]) -> list[str]:
    """Shown beside the cautions."""
    return [note] if (note := scope.sample_note(scores[0].assessment.truth.register)) else []


def _about_the_estimate(score: Evaluation) -> Iterator[str]:
    assessment, estimate = score.assessment, score.assessment.confusion.estimate
    if estimate is None or score.error_rate is None:
        return
    yield mistakes(score.error_rate)
    yield from _obstacles(assessment.confusion)
    if estimate.least_margin:
        yield _least_margin(estimate.least_margin)
    if assessment.trained_on:
        which = (
            "the train split" if assessment.trained_on is TrainedOn.TRAIN else "all the labels of its time"
        )
        yield f"It was trained on {which}. Those labels count for their own pairs only."
    if assessment.optimism:
        yield "This threshold was chosen on the labels that score it, and the figures are corrected for that."
    if (bound := estimate.recall_bound) is not None and bound < (estimate.recall.low or 0) - 0.01:
        where = "" if assessment.sees_all_matches else " within the pool"
        yield (
            "Few of the many unlikely pairs were drawn, so the interval for recall assumes that true matches "
            "whose records look nothing alike are rare. Without that assumption, the labels show only "
            f"that recall{where} is at least {math.floor(bound * 100) / 100:.2f}."
        )


def _least_margin(margin: float) -> str:
    return f"Even with every pair of the sample labelled, the F1 margin would be about ±{decimal(margin)}."


def _obstacles(confusion: Confusion) -> Iterator[str]:
    """What widens the intervals, beyond the size of the sample."""
    if (estimate := confusion.estimate) is None:
        return
    if unknown := scope.outside_the_pool(confusion):
        withheld = ", and no single value is given" if estimate.f1.value is None else ""
        yield (
            f"Predicted matches outside the pool: {unknown:,}. No label speaks for them, so the intervals "
            f"span all that they could be{withheld}. "
            "Add this matcher to the project and review some more."
        )
    if estimate.late:
        yield (
            f"New pairs that have had no chance to be drawn yet: {estimate.late:,}. The intervals span all "
            "that they could be. Review some more in the hard-first or uniform order."
        )
    if estimate.unsure:
        yield (
            f"Unsure, disputed or skipped pairs: {estimate.unsure:,}. The intervals span both answers for "
            "them and for the pairs that they stand for. Settle them to narrow the intervals."
        )


def advice(score: Evaluation, target: float) -> str:
    """What it takes to bring the F1 margin down to `target`."""
    needed, estimate = score.labels_needed(target), score.assessment.confusion.estimate
    if needed is not None:
        return f"The target of ±{target:g} {f'needs about {needed:,} more answers' if needed else 'is met'}."
    if estimate and (least := estimate.least_margin) and least >= target:
        return (
            f"No amount of labelling can reach the target of ±{target:g}. {_least_margin(least)} "
            "Set a wider target, or make a project from a larger sample of the records."
        )
    obstacles = " ".join(_obstacles(score.assessment.confusion))
    return f"How many more answers the target of ±{target:g} needs cannot be told yet. {obstacles}".strip()


def mistakes(rate: ErrorRate) -> str:
    shared = "A mistake that every reviewer shares cannot be seen."
    if rate.measured is None:
        return f"No label has been rechecked, so the reviewers' error rate is not known. {shared}"
    outvoted, checked = counted(round(rate.mistakes), "answer"), counted(rate.rechecked, "label")
    return (
        f"Reviewers' error rate: {percent(rate.measured)} ({outvoted} outvoted, {checked} checked again). "
        f"The estimates allow for it. {shared}"
    )


def comparison_notes(comparison: PairedEvaluation[Any], *, flags: bool = False) -> list[str]:
    """A note that does not hold for every matcher starts with the name of its own."""
    each = [(score.name, notes(score, flags=flags)) for score in comparison.scores]
    return list(
        dict.fromkeys(
            note if name in note or all(note in others for _, others in each) else f"{name}: {note}"
            for name, own in each
            for note in own
        )
    )


def _findings(assessment: Assessment) -> str:
    confusion = assessment.confusion
    precision, recall = (assessment.figures.measure(FORMULAS[key]) for key in ("precision", "recall"))
    tp, fp, fn = confusion.tp.count, confusion.fp.count, confusion.fn.count
    if confusion.basis is Basis.LABELLED_ONLY:
        judged = assessment.truth.judged
        if judged is None or not judged.count:
            return "There are no labels yet, so nothing is known of this matcher's accuracy."
        return (
            f"On the {counted(judged.count, 'labelled pair')} only, {tp:,} of {tp + fp:,} predicted matches "
            f"are right, and {tp:,} of {tp + fn:,} matches are found. This is not its true accuracy."
        )
    if precision.low is not None:
        size = tp + fp if confusion.basis is Basis.EXACT else confusion.predicted.count
        judged_only = " that the truth covers" if size < confusion.predicted.count else ""
        right = f"{_roughly(precision)} are right"
        first = f"Of the {size:,} matches that it predicts{judged_only}, {right}."
        if assessment.truth.register.sample:  # `size` is of the sample, and the share is not.
            first = f"Of the matches that it predicts in the whole linkage, {right}."
    else:
        first = (
            "No match that it predicts has a label."
            if confusion.predicted.count
            else "It predicts no matches."
        )
    if confusion.only_predicted:
        return f"{first} The labels do not show how many matches it misses."
    if recall.low is None:
        return f"{first} No true matches are known."
    if assessment.is_upper_bound:
        return f"{first} It finds at most {_roughly(recall)} of the true matches."
    return f"{first} It finds {_roughly(recall)} of the true matches{scope.true_matches(assessment)}."


def _roughly(figure: Interval) -> str:
    """For a sentence that is read without its interval: the range, wherever one figure would mislead."""
    value, ends = briefly(figure, percent), spread(figure, percent)
    if figure.low is None or figure.high is None or not ends:
        return value
    is_extreme = figure.value in (0, 1) or value.startswith(("<", ">"))
    return ends if figure.value is None or is_extreme or figure.high - figure.low > 0.2 else f"about {value}"


def method(assessment: Assessment) -> str:
    truth, basis = assessment.truth, assessment.confusion.basis
    if basis is Basis.EXACT:
        return f"Counted against the complete truth in {truth.name}."
    labels = counted(truth.judged.count if truth.judged else 0, "label")
    if basis is Basis.LABELLED_ONLY:
        return f"Labelled-only: counted on {labels} of {truth.name}, with no estimate for other pairs."
    if truth.project is None:
        return f"Estimated from {labels} of {truth.name} and their weights. Ranges are 95% intervals."
    if truth.register.sample:
        return f"Estimated for the whole linkage, from {labels} in a sample of it. Ranges are 95% intervals."
    pool = counted(len(truth.project.pool), "candidate pair")
    if not (truth.project.labels == Label.UNSEEN).any():
        return f"All {pool} of the pool have been reviewed."
    return f"Estimated from {labels}, which stand for a pool of {pool}. Ranges are 95% intervals."


def cautions(score: Evaluation, *, flags: bool = False) -> list[str]:
    """What a reader must know before trusting the figures."""
    assessment = score.assessment
    confusion, project = assessment.confusion, assessment.truth.project
    said = []
    if project and project.simulated:
        said.append("Some or all of these labels are simulated: no person gave them.")
    if confusion.basis is Basis.LABELLED_ONLY:
        said.append(LABELLED_ONLY)
    if OUTDATED in assessment.output.notes:
        said.append(OUTDATED)
    if confusion.shortfall:
        said.append(confusion.shortfall)
    if assessment.is_upper_bound or confusion.only_predicted:
        said.append(scope.recall_covers(assessment))
    if assessment.looks_trained:
        said.append(
            "It fits the labels so well that it seems to have been trained on them, so they cannot estimate "
            "its accuracy. If it was not, or saw only the train split, say so when you score or add it"
            f"{_option('--trained-on none, or --trained-on train', flags)}. "
            f"Otherwise add it to the project{_option('add-matcher', flags)} and review some more: "
            "only answers given after that count toward its estimate."
        )
    elif assessment.trained_on and confusion.basis is Basis.LABELLED_ONLY:
        said.append(
            "It was trained on these labels, so they cannot estimate its accuracy. With it added to the "
            f"project{_option('add-matcher', flags)}, review some more: the queue draws fresh pairs for it."
        )
    if project and scope.outside_the_pool(confusion):
        said.append(next(_obstacles(confusion)))
    if confusion.basis is Basis.EXACT and confusion.unjudged.count:
        said.append(
            f"{confusion.unjudged.count:,} of the {confusion.predicted.count:,} predicted matches are "
            f"unjudged, and count neither way: {assessment.truth.name} does not speak for them."
        )
    scores = getattr(assessment.output, "scores", None)
    if scores is not None and not confusion.predicted.count and len(given := scores[~np.isnan(scores)]):
        is_distance = getattr(assessment.output, "lower_is_better", False)
        end, best = ("lowest", given.min()) if is_distance else ("highest", given.max())
        said.append(f"No score reaches the threshold: the {end} is {cut(float(best))}.")
    if implied := _implied(assessment):
        said.append(
            f"{assessment.truth.name} leaves out pairs that its matches imply (a with b and b with c, but "
            f"not a with c). They are {implied:,} of the false positives. If its chains of "
            f"matches are whole entities, say so when you score it{_option('--whole-entities', flags)}."
        )
    if _strangers(assessment):
        said.append("The output lists none of the truth's pairs. Check that both files use the same ids.")
    return said


def all_cautions(scores: Iterable[Evaluation], *, flags: bool = False) -> list[str]:
    return list(dict.fromkeys(caution for score in scores for caution in cautions(score, flags=flags)))


def _implied(assessment: Assessment) -> int:
    """How many false positives a chain of the truth's own matches joins."""
    truth, confusion = assessment.truth, assessment.confusion
    if not truth.complete or not isinstance(truth.matches, Listed) or not confusion.fp.count:
        return 0
    # Chains are followed among the truth's own records, which can be few beside the output's.
    left, right = decode(truth.matches.codes)
    is_matched = np.zeros(len(truth.register), dtype=bool)
    is_matched[left] = is_matched[right] = True
    numbers = is_matched.cumsum(dtype=np.int32) - 1
    chains = connect(encode(numbers[left], numbers[right]), int(numbers[-1]) + 1)
    if Inside(chains).count == truth.matches.count:
        return 0
    joined = common(confusion.predicted, Inside(np.where(is_matched, chains[numbers], -1)))
    return joined.count - confusion.tp.count - common(joined, truth.unsure).count


def _strangers(assessment: Assessment) -> bool:
    truth, listed = assessment.truth, assessment.candidates
    if truth.records_known or not truth.matches.count or not listed.predicted.count:
        return False
    return not listed.tp.count and (truth.judged is None or not listed.fp.count)


def reading(assessment: Assessment) -> list[str]:
    """How the output was read."""
    output, link_type = assessment.output, assessment.truth.link_type
    said = [f"Link type {link_type}: {LINK_TYPES[link_type]}."]
    if isinstance(output, ClusterSet):
        across = " that lie across sources" if link_type is LinkType.LINK else ""
        return [*said, f"Clusters are scored on all the pairs inside them{across}."]
    if assessment.threshold is not None and output.scores is not None:
        side = "less" if output.lower_is_better else "more"
        said.append(f"A pair is predicted to match when its score is {cut(assessment.threshold)} or {side}.")
        if blank := int(np.isnan(output.scores).sum()):
            said.append(
                f"{output.origin} has {counted(blank, 'pair')} with no score, taken as not predicted."
            )
    else:
        said.append(f"{output.origin} has no scores: every pair that it lists is predicted to match.")
    if link_type is LinkType.LINK:
        source = assessment.truth.register.source
        predicted = assessment.confusion.predicted
        if isinstance(predicted, Listed) and (within := int(together(source, predicted.codes).sum())):
            said.append(f"Predicted pairs within one source ({within:,}) are scored as listed.")
    return said
