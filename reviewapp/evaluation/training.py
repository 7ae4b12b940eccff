"""Scoring a matcher that may have learnt from the labels. Those that it saw stand for no other pairs."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import TrainedOn
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment
from reviewapp.stats import tuning

if TYPE_CHECKING:
    from reviewapp.stats.model_assisted import LabelledSample

TRAIN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Training:
    """Arrays by position: the train half, the labels when the matcher was made, and their chances then."""

    declared: TrainedOn | None
    train: NDArray[np.bool_]
    seen: NDArray[np.bool_]
    inclusion: NDArray[np.floating]

    def among(self, kept: NDArray[np.bool_]) -> Training:
        return Training(self.declared, self.train[kept], self.seen[kept], self.inclusion[kept])


def allow_for_training(assessment: Assessment, training: Training) -> Assessment:
    """Against a project's labels."""
    project = assessment.truth.project
    if project is None or not project.sample.sampled:
        return assessment
    fresh = fresh_sample(project.sample, training, assessment.confusion.in_sample)
    if fresh is None:
        return assessment
    truth = replace(project, sample=fresh, split=project.split[:0], split_samples=None).truth
    truth = replace(truth, project=project, notes=assessment.truth.notes)
    return replace(assessment, truth=truth, trained_on=training.declared, looks_trained=not training.declared)


def allow_for_declared(assessment: Assessment, declared: str | None) -> Assessment:
    """Against a truth file, frozen or plain, all of whose labels the matcher may have seen."""
    trained_on, truth = TrainedOn(declared) if declared else None, assessment.truth
    if project := truth.project:
        training = Training(trained_on, project.train, project.labels >= 0, project.sample.inclusion)
        return allow_for_training(assessment, training)
    if trained_on in (None, TrainedOn.NONE) or truth.complete:
        return assessment
    if trained_on is TrainedOn.TRAIN:
        raise InputError(
            f"{truth.name} does not say which labels are the train split. Score against the frozen truth "
            "set, or against an export of the test split, which the matcher has not seen."
        )
    return replace(assessment, truth=replace(truth, sample=None), trained_on=trained_on)


def fresh_sample(
    sample: LabelledSample, training: Training, predicted: NDArray[np.bool_]
) -> LabelledSample | None:
    """The sample less the labels that the matcher learnt from; None if it learnt from none."""
    if training.declared is TrainedOn.TRAIN:
        return sample.without(training.seen & training.train, training.inclusion * TRAIN_SHARE)
    if training.declared is TrainedOn.ALL or (
        training.declared is None and too_good(sample, training, predicted) > tuning.TOO_GOOD
    ):
        return sample.without(training.seen, training.inclusion)
    return None


def too_good(sample: LabelledSample, training: Training, predicted: NDArray[np.bool_]) -> float:
    """By how many standard errors the matcher errs less on the draws than the model expects of a draw."""
    drawn = sample.drawn & training.seen
    could_be_drawn = drawn | ~training.seen
    expected = training.inclusion * np.abs(predicted - sample.chance) * could_be_drawn
    seen = np.abs(predicted[drawn] - sample.beliefs[drawn]).sum()
    return float((expected.sum() - seen) / np.sqrt(expected @ (1 - expected) + 1))
