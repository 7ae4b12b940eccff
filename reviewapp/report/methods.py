"""A methods paragraph, with what the GUILD guidance asks a report of a linkage to say."""

from collections.abc import Iterator
from importlib.metadata import version

from reviewapp.domain import Basis, Interval, Order, counted
from reviewapp.evaluation.result import Evaluation
from reviewapp.evaluation.study import Study
from reviewapp.report import scope, wording
from reviewapp.report.numbers import briefly, cut, decimal, percent, spread

_DRAWN = {
    Order.HARD_FIRST: "drawn at random with known, unequal probabilities that favoured hard cases",
    Order.UNIFORM: "drawn at random with equal probabilities",
    Order.HARDEST_ONLY: "chosen as the hardest cases",
    Order.BAND: "taken from a set that was to be reviewed whole",
}


def paragraph(score: Evaluation) -> str:
    at = "" if score.threshold is None else f" at a threshold of {cut(score.threshold)}"
    sample = scope.sample_of(score.assessment.truth.register)
    on = f", on {sample} and all their candidate pairs" if sample else ""
    said = [f"The output of {score.name}{at} was evaluated with reviewapp {version('reviewapp')}{on}."]
    if linkage := score.linkage:
        whole, noun = linkage.whole, "sampled record" if sample else "record"
        said.append(f"It linked {whole.linked:,} of {counted(whole.records, noun)} ({percent(whole.rate)}).")
    if score.study:
        said += _labelling(score, score.study)
    else:
        said.append(wording.method(score.assessment))
    if score.study and score.basis is Basis.ESTIMATED:
        said.append(
            "Accuracy was estimated by a model-assisted estimator, weighted by the chances of being drawn."
        )
    if sample and score.basis is Basis.ESTIMATED:
        said.append(
            "The estimates are of the whole linkage, and their intervals allow for the sampling of records."
        )
    figures = (_figure(each, score.basis) for each in (score.precision, score.recall, score.f1))
    said.append("Pairwise precision was {}, recall {} and F1 {}.".format(*figures))
    return " ".join(dict.fromkeys([*said, scope.recall_covers(score.assessment), *wording.cautions(score)]))


def sampling(study: Study) -> str:
    parts = [f"{counted(count, 'pair')} {_DRAWN[order]}" for order, count in study.draws.items()]
    if study.record_reviews:
        parts.append(f"the matches of {counted(study.record_reviews, 'record')} drawn at random")
    if study.hand_picked:
        parts.append(
            f"{counted(study.hand_picked, 'pair')} imported or picked by hand, which stand for no others"
        )
    band = (
        " The band of scores was {} to {}.".format(*map(cut, study.band))
        if study.band and Order.BAND in study.draws
        else ""
    )
    return f"The labels are of {'; '.join(parts) or 'no pair yet'}.{band}"


def agreement(study: Study) -> str:
    found = study.agreement
    if not found.pairs:
        return "No pair had first answers from two reviewers, so their agreement was not measured."
    return (
        f"On the {counted(found.pairs, 'pair')} that several reviewers judged, they agreed in "
        f"{percent(found.share)} of comparisons (Krippendorff's alpha {decimal(found.alpha, 2)})."
    )


def _labelling(score: Evaluation, study: Study) -> Iterator[str]:
    project = score.assessment.truth.project
    yield f"A match was defined as: “{study.definition}”"
    if project:
        proposers = "the matchers and a similarity search" if project.widened else "the matchers"
        pool = "The sample" if project.register.sample else "The pool"
        yield f"{pool} held {counted(len(project.pool), 'candidate pair')}, proposed by {proposers}."
    yield sampling(study)
    if study.reviewers and not (project and project.simulated):
        yield f"They came from {counted(study.reviewers, 'reviewer')}, who saw no scores in the queue."
        yield agreement(study)
    if score.error_rate:
        yield wording.mistakes(score.error_rate)


def _figure(figure: Interval, basis: Basis) -> str:
    ends = spread(figure)
    if figure.value is None:
        return f"known only to lie from {ends}" if ends else "undefined"
    return briefly(figure) + (f" (95% interval {ends})" if ends and basis is Basis.ESTIMATED else "")
