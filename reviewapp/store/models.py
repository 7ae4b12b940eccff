"""The schema. Times are UTC. What people make is rows; bulk data is Arrow tables in `parts`."""

from datetime import UTC, datetime
from typing import Annotated, Any

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Id = Annotated[int, mapped_column(primary_key=True)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))]
UserId = Annotated[int, mapped_column(ForeignKey("users.id"))]
Count = Annotated[int, mapped_column(server_default="0")]
PairId = Annotated[int, mapped_column(ForeignKey("pairs.id", ondelete="CASCADE"))]

# An id that reached a browser must never come to mean another row.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _index_where(name: str, *columns: str, condition: str, unique: bool = False) -> Index:
    where = text(condition)
    return Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )


class ServerValueRow(Base):
    """What every server process must share: the secret key, and the address that links point to."""

    __tablename__ = "server_values"
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class UserRow(Base):
    __tablename__ = "users"
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    identity: Mapped[str | None] = mapped_column(index=True, unique=True)  # At a sign-on provider.
    active: Mapped[bool] = mapped_column(default=True)
    # The first coordinator, who is given every project that is made outside the browser.
    owner: Mapped[bool] = mapped_column(default=False)


class TokenRow(Base):
    """A session, link or API token. Only its digest is kept."""

    __tablename__ = "tokens"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    user_id: Mapped[UserId] = mapped_column(index=True)
    purpose: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    made_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]


class AttemptRow(Base):
    """A recent sign-in that has not succeeded."""

    __tablename__ = "attempts"
    id: Mapped[Id]
    name_digest: Mapped[str]
    address: Mapped[str]
    made_at: Mapped[datetime] = mapped_column(default=now)


class ProjectRow(Base):
    __tablename__ = "projects"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    link_type: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    widened: Mapped[bool]
    recipe: Mapped[str | None]  # A digest of how it was created: see `importing/repeating.py`.
    simulated: Mapped[bool] = mapped_column(default=False)
    made_at: Mapped[datetime] = mapped_column(default=now)
    sources: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    # The records that came after the project was made, in order, as [source's index, how many].
    growth: Mapped[list[list[int]]] = mapped_column(JSON, server_default="[]")
    # The fields of a `RecordSample`, if the project holds only a sample of its linkage.
    record_sample: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    # A fresh random stamp for each change to a bulk table or to the labels, which keys the caches.
    stamps: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    labels_stamp: Mapped[str] = mapped_column(default="")


class MemberRow(Base):
    __tablename__ = "members"
    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    user_id: Mapped[UserId] = mapped_column(primary_key=True, index=True)
    role: Mapped[str]


class SetAsideRow(Base):
    """A reviewer whose judgements are kept but do not count."""

    __tablename__ = "set_aside"
    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    user_id: Mapped[UserId] = mapped_column(primary_key=True)


class PartRow(Base):
    """A slice of a bulk table. It is loose, with no project, on its way in or out."""

    __tablename__ = "parts"
    __table_args__ = (Index(None, "project_id", "name"), NEVER_REUSE_IDS)
    id: Mapped[Id]
    project_id: Mapped[ProjectId] = mapped_column(nullable=True)
    name: Mapped[str]
    loose_since: Mapped[datetime | None]


class PartDataRow(Base):
    """A part as an Arrow stream. A row of its own, since SQLite rewrites a whole row to change any of it."""

    __tablename__ = "part_data"
    part_id: Mapped[int] = mapped_column(ForeignKey("parts.id", ondelete="CASCADE"), primary_key=True)
    checksum: Mapped[int] = mapped_column(BigInteger)  # Arrow trusts its input, and SQLite checks no values.
    data: Mapped[bytes]


class MatcherRow(Base):
    __tablename__ = "matchers"
    __table_args__ = (UniqueConstraint("project_id", "name"),)
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    threshold: Mapped[float | None]
    clustered: Mapped[bool]
    digest: Mapped[str]
    notes: Mapped[list[str]] = mapped_column(JSON)
    trained_on: Mapped[str | None]  # As declared.
    after_labels: Mapped[bool] = mapped_column(server_default=false())  # There were some when it was added.
    main: Mapped[bool] = mapped_column(server_default=false())  # Where none is chosen, the oldest is.


class RoundRow(Base):
    """Its design and draws are the bulk tables `round/NUMBER` and `draws/NUMBER`."""

    __tablename__ = "rounds"
    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    size: Mapped[int]  # How many of its draws stand: fewer, once it is cut short.


class UpdateRow(Base):
    """An update of the records. `store/updates.py` says what its columns mean."""

    __tablename__ = "updates"
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    made_at: Mapped[datetime]
    new: Mapped[int]
    changed: Mapped[int]
    gone: Mapped[int]
    numbered: Mapped[int]
    pool_size: Mapped[int]
    figures: Mapped[list[dict[str, Any]]] = mapped_column(JSON)


class ImportRow(Base):
    """An import of labels. Its rows wait in the bulk table `import/ID` until they are all judgements."""

    __tablename__ = "imports"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    origin: Mapped[str]
    actor: Mapped[str]
    made_at: Mapped[datetime] = mapped_column(default=now)
    state: Mapped[str]
    batches_done: Mapped[int] = mapped_column(default=0)
    added: Mapped[int] = mapped_column(default=0)
    retired: Mapped[int] = mapped_column(default=0)  # Earlier imported judgements that it took back.


class PairRow(Base):
    """A pair of the pool that has been drawn or judged. From `label` on, its columns are derived."""

    __tablename__ = "pairs"
    __table_args__ = (
        UniqueConstraint("project_id", "position"),
        CheckConstraint("left_record < right_record", name="order"),
        Index(None, "project_id", "status"),
        # The record comes first, or SQLite would take these for any query of a project, and read every pair.
        Index(None, "left_record", "project_id"),
        Index(None, "right_record", "project_id"),
        _index_where("ix_pairs_queue", "project_id", "rank", condition="wanted > 0"),
        _index_where("ix_pairs_rechecks", "project_id", "id", condition="recheck_due > 0"),
    )
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    position: Mapped[int]
    left_record: Mapped[int]
    right_record: Mapped[int]
    rank: Mapped[int | None] = mapped_column(BigInteger)  # Its place in the queue; None if never drawn.
    train: Mapped[bool] = mapped_column(server_default=false())  # Which half of the split it is in.
    hand_picked: Mapped[bool] = mapped_column(server_default=false())  # Its first label was no draw's.
    rechecks: Mapped[Count]  # Asked for.
    label: Mapped[int]
    status: Mapped[str]
    wanted: Mapped[int]  # Reviews still to come.
    split: Mapped[bool]  # Reviewers disagreed, whether or not it has been ruled on.
    served: Mapped[bool] = mapped_column(server_default=false())  # Answered or skipped in the queue.
    known: Mapped[bool]  # Ruled on or imported, so fit to check a reviewer by.
    agreeing: Mapped[Count]  # Reviewers' answers for and against the label, unless it is known.
    dissenting: Mapped[Count]
    recheck_due: Mapped[Count]  # 1 or 0: a number, which both databases' partial indexes can test.


class LoanRow(Base):
    """What `review/loans.py` needs of any task."""

    __abstract__ = True
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    reviewer_id: Mapped[UserId]
    state: Mapped[str]
    changed_at: Mapped[datetime]  # When it was last shown, if open; else when it was closed.
    expires_at: Mapped[datetime]


class TaskRow(LoanRow):
    __tablename__ = "tasks"
    __table_args__ = (
        Index(None, "pair_id", "reviewer_id"),
        _index_where(
            "ix_tasks_one_each", "pair_id", "reviewer_id", condition="kind != 'recheck'", unique=True
        ),
        Index(None, "project_id", "reviewer_id", "state", "changed_at"),
        NEVER_REUSE_IDS,
    )
    pair_id: Mapped[PairId]
    kind: Mapped[str]
    draft: Mapped[str | None]  # The comment that came with a skip, or with an answer that was undone.


class RecordTaskRow(LoanRow):
    """A record on loan to one reviewer: drawn at random or, given a matcher, from one of its clusters."""

    __tablename__ = "record_tasks"
    __table_args__ = (Index(None, "project_id", "reviewer_id", "state", "changed_at"), NEVER_REUSE_IDS)
    matcher: Mapped[str | None]
    record: Mapped[int]
    pool_size: Mapped[int | None]  # When it was lent: later pairs could not be listed.
    shown: Mapped[list[int]] = mapped_column(JSON)
    picked: Mapped[list[int]] = mapped_column(JSON, default=list)


class JudgementRow(Base):
    """Appended and kept. One that is superseded or undone only stops `standing`."""

    __tablename__ = "judgements"
    __table_args__ = (
        CheckConstraint("answer IN ('match', 'non-match', 'unsure')", name="answer"),
        Index(None, "project_id", "reviewer_id"),
        _index_where("ix_judgements_record_task", "record_task_id", condition="record_task_id IS NOT NULL"),
        _index_where("ix_judgements_import", "import_id", "standing", condition="import_id IS NOT NULL"),
        _index_where(
            "ix_judgements_one_vote",
            "pair_id",
            "reviewer_id",
            condition="standing AND kind NOT IN ('ruling', 'correction', 'recheck')",
            unique=True,
        ),
        _index_where(
            "ix_judgements_one_ruling",
            "pair_id",
            condition="standing AND kind IN ('ruling', 'correction')",
            unique=True,
        ),
    )
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    pair_id: Mapped[PairId] = mapped_column(index=True)
    reviewer_id: Mapped[UserId]
    kind: Mapped[str]
    answer: Mapped[str]
    comment: Mapped[str | None]
    made_at: Mapped[datetime]
    seconds: Mapped[float | None]
    standing: Mapped[bool]
    record_task_id: Mapped[int | None]
    recheck_task_id: Mapped[int | None]  # A reviewer has one vote on a pair, and one for each recheck.
    import_id: Mapped[int | None]
    replaced_id: Mapped[int | None]  # What stands again if its record review or import is taken back.


class EventRow(Base):
    """A line of the audit log. It outlives a deleted project, and holds no record values."""

    __tablename__ = "events"
    id: Mapped[Id]
    project_id: Mapped[int | None] = mapped_column(index=True)
    made_at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]


class UploadRow(Base):
    """A slice of a file that waits between its preview and its import."""

    __tablename__ = "uploads"
    id: Mapped[Id]
    token: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[UserId]
    project_id: Mapped[ProjectId] = mapped_column(nullable=True)  # None for a new project's.
    field: Mapped[str]
    number: Mapped[int]
    name: Mapped[str]
    made_at: Mapped[datetime] = mapped_column(default=now)
    data: Mapped[bytes]


class JobRow(Base):
    __tablename__ = "jobs"
    token: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[UserId]
    project_id: Mapped[ProjectId] = mapped_column(nullable=True)  # None for a new project's.
    state: Mapped[str]
    step: Mapped[str]
    result: Mapped[Any] = mapped_column(JSON, nullable=True)
    changed_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)
