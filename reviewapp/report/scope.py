"""What the figures are of: the pool or all the records, and a sample of a linkage or the whole of it."""

from reviewapp.domain import Basis, counted
from reviewapp.evaluation.assessment import Assessment, Confusion
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.keys.register import Register


def sample_of(register: Register) -> str | None:
    """None for a project that holds all its linkage's records."""
    if (part := register.sample) is None:
        return None
    return f"a random {part.fraction * 100:.3g}% of the linkage's {sum(part.totals):,} records"


def sample_note(register: Register) -> str | None:
    return (sample := sample_of(register)) and (
        f"The project holds {sample}, with their candidate pairs and the other records of those pairs. "
        "Estimates stand for the whole linkage, and so does any count that has an interval. "
        "All other counts are of the sample."
    )


def in_the_sample(assessment: Assessment) -> str:
    """What to put after a plain count."""
    return " in the sample" if assessment.truth.register.sample else ""


def true_matches(assessment: Assessment) -> str:
    """Where the true matches that recall counts are, unless that is anywhere."""
    if assessment.confusion.basis is not Basis.ESTIMATED or assessment.sees_all_matches:
        return ""
    return (
        " among the whole linkage's candidate pairs" if assessment.truth.register.sample else " in the pool"
    )


def outside_the_pool(confusion: Confusion) -> int:
    """The predicted matches that no label speaks for, as a plain count."""
    part, unknown = (
        confusion.truth.register.sample,
        confusion.estimate and confusion.estimate.predicted.unknown,
    )
    return round((unknown or 0) * (part.pair_chance if part else 1))


def recall_covers(assessment: Assessment) -> str:
    truth, basis = assessment.truth, assessment.confusion.basis
    if basis is Basis.EXACT:
        return f"Recall covers all the matches in {truth.name}, whether or not the output lists them."
    if basis is Basis.LABELLED_ONLY:
        return "Recall covers only the labelled matches."
    if assessment.confusion.only_predicted:
        return (
            "Recall, F1 and all else that needs the predicted non-matches are undefined: no weighted label "
            "is of one. Add a sample of them to the pool that the weights came from."
        )
    if (project := truth.project) is None:
        unlisted = " Pairs completeness is undefined: no weighted label is of a pair that is not listed."
        return (
            "Recall covers the pool that the weights came from. If that held only a matcher's own output, "
            f"the figure is an upper bound.{unlisted if assessment.candidates.only_predicted else ''}"
        )
    if assessment.sees_all_matches:
        reviews = len(project.reviewed_records)
        which = (
            "record reviews" if project.register.growth or not reviews else counted(reviews, "record review")
        )
        return (
            "Recall covers all true matches, also those outside the pool, as far as reviewers found them in "
            f"{which}."
        )
    if project.widened:
        covers = (
            f"Recall covers the true matches{true_matches(assessment)}. A match that no matcher "
            "proposed, and that is not among the built-in candidates, is not counted."
        )
    else:
        covers = (
            "Recall is an upper bound, as are F1 and pairs completeness: the pool under review holds only "
            "what matchers proposed, so matches that they never listed are not counted."
        )
    return f"{covers} {_why_none_are_found(project)}"


def _why_none_are_found(project: ProjectTruth) -> str:
    if project.register.sample:
        return "Reviewers can search only the records that the project holds, so they miss most of those."
    if not project.can_search:
        return "Reviewers cannot find those, since searching is turned off in the project's settings."
    if len(project.reviewed_records) or (project.sample.review >= 0).any():
        return (
            "Record reviews should find those, but reviewers seem not to be searching: most reviews that "
            "left a likely match off their list came back without it. Ask reviewers to use the search box."
        )
    return "Record reviews can find those."


def true_negatives(assessment: Assessment, *, flags: bool = False) -> str:
    truth = assessment.truth
    if assessment.confusion.basis is Basis.ESTIMATED:
        pool = "the whole linkage's candidate pairs" if truth.register.sample else "the pool"
        return f"True negatives are estimated over {pool} only, not over all possible pairs."
    if not truth.complete:
        return "True negatives are counted over the labelled pairs only."
    if truth.judged_pairs is None:
        how = " (--records)" if flags else ""
        return f"True negatives, and the measures that need them, are undefined without the records{how}."
    return f"True negatives are counted over all {truth.judged_pairs.count:,} possible pairs."
