"""The updates that a project's records have had, and which pairs are left in its pool."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import insert, select

from reviewapp.domain import Basis, Interval
from reviewapp.keys.presence import Mask, both
from reviewapp.store.models import UpdateRow
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import is_updated, present
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class MatcherFigures:
    name: str
    threshold: float | None
    basis: Basis
    precision: Interval
    recall: Interval
    f1: Interval

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> MatcherFigures:
        figures = (Interval(**plain[key]) for key in ("precision", "recall", "f1"))
        threshold = None if plain["threshold"] is None else float(plain["threshold"])
        return cls(plain["name"], threshold, Basis(plain["basis"]), *figures)

    def to_dict(self) -> dict[str, Any]:
        """The threshold is text, since JSON has no infinity."""
        return asdict(self) | {"threshold": None if self.threshold is None else repr(self.threshold)}


@dataclass(frozen=True)
class Update:
    made_at: datetime
    new: int
    changed: int
    gone: int
    # The rest are as they stood just before it.
    numbered: int  # Records, with those that were gone.
    pool_size: int
    figures: list[MatcherFigures]

    def to_dict(self) -> dict[str, Any]:
        return {
            "made_at": self.made_at.isoformat(timespec="seconds"),
            **{key: getattr(self, key) for key in ("new", "changed", "gone")},
            "figures_before": [each.to_dict() for each in self.figures],
        }


def updates(tx: Transaction) -> list[Update]:
    """Oldest first."""

    def load() -> list[Update]:
        columns = (getattr(UpdateRow, name) for name in Update.__dataclass_fields__)
        rows = tx.connection.execute(
            select(*columns).filter_by(project_id=tx.project_id).order_by(UpdateRow.id)
        )
        return [replace(Update(*row), figures=[*map(MatcherFigures.from_plain, row.figures)]) for row in rows]

    return tx.cached("updates", ["records"], load) if is_updated(tx) else []


def list_update(tx: Transaction, update: Update) -> None:
    row = vars(update) | {"figures": [each.to_dict() for each in update.figures]}
    tx.connection.execute(insert(UpdateRow).values(project_id=tx.project_id, **row))


def present_pairs(tx: Transaction) -> Mask:
    """By position: False for the pairs of records that have changed or gone."""
    if not is_updated(tx):
        return np.ones(len(pool_codes(tx)), dtype=bool)
    return tx.cached("present pairs", ["pool", "records"], lambda: both(present(tx), pool_codes(tx)))
