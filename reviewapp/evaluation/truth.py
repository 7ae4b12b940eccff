"""What an output is scored against: a project's labels, or a truth file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Label, LinkType, counted
from reviewapp.errors import InputError
from reviewapp.keys.presence import has_key
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.stats.clusters import Integers
from reviewapp.stats.pair_groups import NO_PAIRS, Inside, Listed
from reviewapp.stats.pairs import Codes

if TYPE_CHECKING:
    from reviewapp.stats.estimate import Estimator
    from reviewapp.stats.model_assisted import LabelledSample
    from reviewapp.stats.weighted import WeightedLabels


def _nothing() -> NDArray[np.int64]:
    return np.zeros(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class ProjectTruth:
    """A project's labels and how they were drawn, with no record values. Arrays run by pool position."""

    register: Register
    link_type: LinkType
    pool: Codes
    labels: NDArray[np.int8]
    sample: LabelledSample
    widened: bool
    proposed: NDArray[np.bool_]  # False for pairs that joined through a record review or an imported label.
    train: NDArray[np.bool_]
    split: NDArray[np.int64] = field(default_factory=_nothing)  # Positions on which reviewers disagreed.
    reviewed_records: NDArray[np.int64] = field(default_factory=_nothing)  # Drawn at random.
    can_search: bool = True  # Whether the settings let reviewers search for a record's matches.
    name: str = "the project"
    simulated: bool = False  # Some labels came from a simulation, and no person gave them.
    # The sample as it would be with every split pair a match, and a non-match.
    split_samples: tuple[LabelledSample, LabelledSample] | None = None
    targets: tuple[str, ...] = ()  # Those that a live project watches, round after round.
    checksum: str | None = None  # Of the frozen file that it was read from.

    @property
    def truth(self) -> Truth:
        # Not kept: it points here, and such a cycle would hold the arrays long after their last use.
        return replace(self._pair_sets, project=self)

    @cached_property
    def _pair_sets(self) -> Truth:
        kept = self.register.in_sample(self.pool) if self.register.sample else slice(None)
        truth = _of_labels(self.name, self.register, self.link_type, self.pool[kept], self.labels[kept])
        sample = Sample(self.pool, self.sample) if self.sample.sampled else None
        return replace(truth, records_known=True, sample=sample)

    @cached_property
    def with_split_settled(self) -> tuple[Truth, Truth]:
        """With every split pair a match, and a non-match."""
        return self._with_split_as(Label.MATCH).truth, self._with_split_as(Label.NON_MATCH).truth

    def _with_split_as(self, label: Label) -> ProjectTruth:
        labels = self.labels.copy()
        labels[self.split] = label
        sample = self.split_samples[label is Label.NON_MATCH] if self.split_samples else self.sample
        return replace(self, labels=labels, sample=sample, split=_nothing(), split_samples=None)


@dataclass(frozen=True, eq=False)
class Sample:
    """Labels that stand for a pool. The estimator's positions are those of `codes`."""

    codes: Codes
    estimator: Estimator
    weighted: WeightedLabels | None = None  # The estimator of a weighted file, which does not know its pool.

    def of_matcher(self, predicted: NDArray[np.bool_]) -> Sample:
        if self.weighted is None:
            return self
        labels = self.weighted.of_matcher(predicted)
        return Sample(self.codes, labels, labels)


@dataclass(frozen=True, eq=False)
class Truth:
    """Any truth, as sets of pairs."""

    name: str
    register: Register
    link_type: LinkType
    matches: Listed | Inside
    judged: (
        Listed | Inside | None
    )  # The matches and non-matches together; None for every pair but the unsure.
    unsure: Listed = NO_PAIRS
    complete: bool = False
    records_known: bool = False
    sample: Sample | None = None
    project: ProjectTruth | None = None
    notes: tuple[str, ...] = ()
    path: str | None = None  # Of a truth file.
    unlisted: Inside | None = None  # With whole entities, the pairs of two records that are in none of them.

    @property
    def left_open(self) -> Listed | Inside:
        """The pairs on which a truth that judges all others is silent."""
        return self.unsure if self.unlisted is None else self.unlisted

    def inside(self, clusters: Integers) -> Inside:
        return self.register.inside(clusters, self.link_type)

    @cached_property
    def known_pairs(self) -> Inside | None:
        """Every pair that the link type allows among the known records."""
        if self.records_known:
            return self.inside(has_key(self.register).astype(np.int8) - 1)
        return self.judged_pairs

    @cached_property
    def judged_pairs(self) -> Inside | None:
        """Every pair that the link type allows among the records that a complete truth speaks for."""
        if self.complete and isinstance(self.judged, Inside):
            return self.inside(self.judged.clusters)
        return self.known_pairs if self.complete and self.records_known else None

    def label(self, codes: Codes) -> NDArray[np.int8]:
        labels = np.full(len(codes), Label.NON_MATCH, dtype=np.int8)
        if self.judged is not None:
            labels[~self.judged.holds(codes)] = Label.UNSEEN
        if self.unlisted is not None:
            labels[self.unlisted.holds(codes)] = Label.UNSEEN
        labels[self.matches.holds(codes)] = Label.MATCH
        labels[self.unsure.holds(codes)] = Label.UNSURE
        return labels


def _of_labels(
    name: str, register: Register, link_type: LinkType, codes: Codes, labels: NDArray[np.int8]
) -> Truth:
    matches, judged, unsure = (
        Listed(np.sort(codes[among]))
        for among in (labels == Label.MATCH, labels >= 0, labels == Label.UNSURE)
    )
    return Truth(name, register, link_type, matches, judged, unsure)


def file_truth(
    links: PairSet | ClusterSet, register: Register, link_type: LinkType, complete: bool | None
) -> Truth:
    """Matches with no label column and cluster files are complete, and labels partial, unless told."""
    if isinstance(links, ClusterSet):
        return _cluster_truth(links, register, link_type, complete)
    if links.labels is None:
        matches = Listed(links.codes)
        truth = Truth(links.origin, register, link_type, matches, matches, notes=links.notes)
        complete = complete is not False
    else:
        truth = replace(
            _of_labels(links.origin, register, link_type, links.codes, links.labels), notes=links.notes
        )
    if complete:
        note = f"{links.origin} is taken as complete: every pair that it does not list is a non-match."
        return replace(
            truth, judged=None, unsure=_unsettled(links), complete=True, notes=(*truth.notes, note)
        )
    note = f"{links.origin} is taken as partial: a pair that it does not label is unjudged."
    return _weighted(replace(truth, notes=(*truth.notes, note)), links)


def _unsettled(links: PairSet) -> Listed:
    """A blank label is no more a non-match than an unsure one is."""
    return NO_PAIRS if links.labels is None else Listed(links.codes[links.labels < 0])


def _cluster_truth(
    links: ClusterSet, register: Register, link_type: LinkType, complete: bool | None
) -> Truth:
    matches = register.inside(links.clusters, link_type)
    listed = links.clusters >= 0
    judged: Inside | None
    unlisted = None
    if links.whole_entities and complete is False:
        raise InputError(f"{links.origin} cannot be both partial and made of whole entities.")
    if complete is False:
        judged, reading = matches, "partial: only the pairs inside its clusters are judged"
    elif complete:
        judged, reading = None, "complete: every pair outside its clusters is a non-match"
    elif links.whole_entities:
        judged, reading = None, "whole entities: a link from one of its records to any other record is false"
        unlisted = Inside(-listed.astype(np.int8))
    else:
        judged = Inside(listed.astype(np.int8) - 1)
        reading = f"complete over its {counted(int(listed.sum()), 'record')}"
    # Its matches within a source must not count as non-matches.
    if link_type is LinkType.LINK and unlisted is None and matches.count < Inside(links.clusters).count:
        scope = np.zeros(len(listed), dtype=np.int8) if judged is None else judged.clusters
        judged, reading = register.inside(scope, link_type), f"{reading}, across sources only"
    return Truth(
        links.origin,
        register,
        link_type,
        matches,
        judged,
        complete=complete is not False,
        unlisted=unlisted,
        notes=(*links.notes, f"{links.origin} is taken as {reading}."),
    )


def _weighted(truth: Truth, links: PairSet) -> Truth:
    if links.labels is None or links.weights is None:
        return truth
    seen, rows = links.labels != Label.UNSEEN, ~np.isnan(links.weights)
    blank = seen & ~rows
    design = links.design.filter(rows) if links.design else pa.table({})
    details = {name: np.asarray(design[name]) for name in design.column_names}
    has_unsure = any((details[name] > 0).any() for name in details if name.startswith("unsure"))
    if (links.weights[rows] == 1).all() and not has_unsure:
        return replace(
            truth, notes=(*truth.notes, "No weight is other than 1, so each label stands for itself.")
        )
    from reviewapp.stats.weighted import WeightedLabels

    notes = truth.notes
    if blank.any():
        notes += (f"The estimates leave out {counted(int(blank.sum()), 'label')} with no weight.",)
    if waiting := int(np.count_nonzero(rows & ~seen)):
        notes += (f"The intervals span both answers for {counted(waiting, 'weighted pair')} with no label.",)
    if (links.weights[rows] <= 1).all() and not has_unsure:
        notes += (
            "No weight is above 1, so they are taken as proportions. If they are probabilities of being "
            "drawn, these figures are wrong: give 1 divided by each.",
        )
    labels = np.where(seen, links.labels, np.int8(Label.UNSURE))
    estimator = WeightedLabels(labels[rows], links.weights[rows], details)
    return replace(truth, sample=Sample(links.codes[rows], estimator, estimator), notes=notes)
