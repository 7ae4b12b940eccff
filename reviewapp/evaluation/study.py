"""For a published report: how the labels were made, and which records are linked."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Order
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.groups import grouped, is_missing
from reviewapp.keys.presence import has_key
from reviewapp.stats.agreement import ReviewerAgreement


@dataclass(frozen=True)
class Study:
    definition: str
    draws: dict[Order, int]  # The labelled pairs that each order drew.
    band: tuple[float, float] | None
    record_reviews: int
    hand_picked: int  # Labels that were imported or chosen by hand.
    reviewers: int
    agreement: ReviewerAgreement


@dataclass(frozen=True)
class LinkedGroup:
    """The records of one group, and the group's share of all the linked records and of all the others."""

    name: str
    records: int
    linked: int
    of_linked: float | None
    of_unlinked: float | None

    @property
    def rate(self) -> float:
        return self.linked / max(self.records, 1)

    @property
    def standardised_difference(self) -> float | None:
        if (one := self.of_linked) is None or (other := self.of_unlinked) is None:
            return None
        spread = ((one * (1 - one) + other * (1 - other)) / 2) ** 0.5
        return (one - other) / spread if spread else None


class Linkage:
    """Which records are in at least one predicted match."""

    def __init__(self, assessment: Assessment) -> None:
        self._register = assessment.truth.register
        self._present = np.flatnonzero(has_key(self._register) & self._register.sampled)
        self._linked = assessment.confusion.predicted.partners_of(self._present) > 0

    @property
    def whole(self) -> LinkedGroup:
        return self._group("all", np.ones(len(self._register), dtype=bool))

    def by_source(self) -> list[LinkedGroup]:
        return [
            self._group(name, self._register.source == at) for at, name in enumerate(self._register.names)
        ]

    def by_missing(self, values: pa.Table) -> list[LinkedGroup]:
        groups = (self._group(f"{name} missing", is_missing(values[name])) for name in values.column_names)
        return [group for group in groups if group.records]

    def by_value(self, column: pa.ChunkedArray) -> list[LinkedGroup]:
        numbers, names = grouped(column)
        groups = (self._group(name, numbers == at) for at, name in enumerate(names))
        return [group for group in groups if group.records]

    def _group(self, name: str, members: NDArray[np.bool_]) -> LinkedGroup:
        inside = members[self._present]
        shares = (
            float(inside[part].mean()) if part.any() else None for part in (self._linked, ~self._linked)
        )
        return LinkedGroup(name, int(inside.sum()), int((inside & self._linked).sum()), *shares)
