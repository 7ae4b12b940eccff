"""A project's stored matchers. The first is the main one."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import delete, insert, select, update

from reviewapp.domain import TrainedOn
from reviewapp.errors import NotFoundError
from reviewapp.keys.presence import among
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.store.models import MatcherRow, RecordTaskRow
from reviewapp.store.records import present
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class Matcher:
    name: str
    threshold: float | None  # None where it has no scores.
    clustered: bool
    digest: str
    notes: list[str]
    trained_on: TrainedOn | None = None  # As declared.
    after_labels: bool = False  # Labels had been made when it was added.

    def __post_init__(self) -> None:
        object.__setattr__(self, "trained_on", self.trained_on and TrainedOn(self.trained_on))

    @property
    def described(self) -> str:
        at = "" if self.threshold is None else f" at threshold {self.threshold!r}"
        return f"the matcher {self.name!r}{at}"

    @property
    def untrained(self) -> bool:
        return self.trained_on is TrainedOn.NONE or not self.after_labels


def matchers(tx: Transaction) -> list[Matcher]:
    columns = (getattr(MatcherRow, name) for name in Matcher.__dataclass_fields__)
    query = select(*columns).filter_by(project_id=tx.project_id).order_by(~MatcherRow.main, MatcherRow.id)
    return tx.cached(
        "matchers", ["matchers"], lambda: [Matcher(*row) for row in tx.connection.execute(query)]
    )


def find_matcher(tx: Transaction, name: str) -> Matcher:
    stored = {matcher.name: matcher for matcher in matchers(tx)}
    if name not in stored:
        raise NotFoundError(f"There is no matcher {name!r}. This project has: {', '.join(stored) or 'none'}.")
    return stored[name]


def output_table(matcher: Matcher, output: PairSet | ClusterSet) -> dict[str, pa.Table]:
    columns = {name: getattr(output, name, None) for name in ("codes", "scores", "clusters", "rules")}
    if isinstance(output, PairSet) and output.lower_is_better:
        columns["distances"] = columns.pop("scores")
    return {f"matcher/{matcher.name}": pa.table({name: c for name, c in columns.items() if c is not None})}


def list_matcher(tx: Transaction, matcher: Matcher) -> None:
    """The same transaction must `put` its `output_table`."""
    tx.connection.execute(insert(MatcherRow).values(project_id=tx.project_id, **vars(matcher)))
    tx.stamp("matchers")


def change_matcher(tx: Transaction, name: str, /, **columns: Any) -> None:
    tx.connection.execute(update(MatcherRow).filter_by(project_id=tx.project_id, name=name).values(columns))
    tx.stamp("matchers")


def make_main(tx: Transaction, name: str) -> None:
    ours = update(MatcherRow).filter_by(project_id=tx.project_id)
    tx.connection.execute(ours.values(main=MatcherRow.name == name))
    tx.stamp("matchers")


def digest_of(output: PairSet | ClusterSet, threshold: float | None) -> str:
    digest = hashlib.sha256(repr(threshold).encode() + b"<" * getattr(output, "lower_is_better", False))
    for array in [output.clusters] if isinstance(output, ClusterSet) else [output.codes, output.scores]:
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()


def drop_matcher(tx: Transaction, name: str) -> None:
    tx.connection.execute(delete(MatcherRow).filter_by(project_id=tx.project_id, name=name))
    # Its cluster reviews stand, but not for the next matcher of that name. No matcher has an empty one.
    its_reviews = update(RecordTaskRow).filter_by(project_id=tx.project_id, matcher=name)
    tx.connection.execute(its_reviews.values(matcher=""))
    for kind in ("matcher", "training", "probes"):
        tx.drop(f"{kind}/{name}")
    tx.stamp("matchers")


def matcher_output(tx: Transaction, matcher: Matcher) -> PairSet | ClusterSet:
    """What it says of the present records."""
    name = f"matcher/{matcher.name}"
    return tx.cached(name, [name, "records"], lambda: among(stored_output(tx, matcher), present(tx)))


def stored_output(tx: Transaction, matcher: Matcher) -> PairSet | ClusterSet:
    table = tx.load(f"matcher/{matcher.name}")
    columns: dict[str, Any] = {
        n: table[n] if n == "rules" else np.asarray(table[n]) for n in table.column_names
    }
    if "distances" in columns:
        columns |= {"scores": columns.pop("distances"), "lower_is_better": True}
    return (ClusterSet if matcher.clustered else PairSet)(matcher.name, notes=tuple(matcher.notes), **columns)
