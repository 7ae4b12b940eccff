"""Who is asked to recheck a label: someone else if there is anyone, or else the same person, well after."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, DateTime, bindparam, case, exists, func, literal_column, select
from sqlalchemy.orm import aliased

from reviewapp.domain import Kind, Role, TaskState
from reviewapp.review.loans import PROJECT, REVIEWER, SET_ASIDE, Loan, Loans, live
from reviewapp.store.models import JudgementRow, MemberRow, PairRow, SetAsideRow, TaskRow, UserRow, now

# How many answers, or how long, before a reviewer gets a pair again: alone, and if a colleague could take it.
WAITS = {"alone": (20, timedelta(hours=1)), "in_team": (200, timedelta(days=7))}


def _has_seen(user: ColumnElement[int], since: ColumnElement[datetime] | None = None) -> ColumnElement[bool]:
    judged = [JudgementRow.pair_id == PairRow.id, JudgementRow.reviewer_id + 0 == user]
    lent = [TaskRow.pair_id == PairRow.id, TaskRow.reviewer_id + 0 == user, TaskRow.state != TaskState.OPEN]
    if since is not None:
        judged.append(JudgementRow.made_at >= since)
        lent.append(TaskRow.changed_at >= since)
    return exists().where(*judged).correlate_except(JudgementRow) | exists().where(*lent).correlate_except(
        TaskRow
    )


_work = aliased(TaskRow)
_COLLEAGUE_COULD = exists().where(
    UserRow.active,
    exists().where(_work.project_id == PROJECT, _work.reviewer_id == UserRow.id)
    | exists().where(
        MemberRow.project_id == PROJECT, MemberRow.user_id == UserRow.id, MemberRow.role == Role.REVIEWER
    ),
    ~exists().where(SetAsideRow.project_id == PROJECT, SetAsideRow.user_id == UserRow.id),
    ~_has_seen(UserRow.id.expression),
)
_LAPSED = select(func.max(TaskRow.id)).where(
    TaskRow.pair_id == PairRow.id,
    TaskRow.reviewer_id + 0 == REVIEWER,
    TaskRow.kind == Kind.RECHECK,
    TaskRow.state == TaskState.OPEN,
)
_DUE = select(PairRow.id, _LAPSED.scalar_subquery().label("lapsed")).where(
    PairRow.project_id == PROJECT,
    PairRow.recheck_due > literal_column("0"),
    ~SET_ASIDE,
    ~exists().where(TaskRow.pair_id == PairRow.id, live(TaskRow)),
)
_ANY_DUE = _DUE.limit(1)
_SINCE = case(
    (_COLLEAGUE_COULD, bindparam("in_team", type_=DateTime())), else_=bindparam("alone", type_=DateTime())
)
_DUE_TO_ME = _DUE.where(~_has_seen(REVIEWER, _SINCE)).order_by(PairRow.id)
_FIRST_DUE_TO_ME = _DUE_TO_ME.limit(1)
_ANSWERED_AT = (
    select(TaskRow.changed_at)
    .filter_by(project_id=PROJECT, reviewer_id=REVIEWER, state=TaskState.ANSWERED)
    .order_by(TaskRow.changed_at.desc())
    .offset(bindparam("back"))
    .limit(1)
)


def next_recheck(loans: Loans) -> Loan | None:
    """A pair's `id`, with any task of this reviewer's for it that has `lapsed`."""
    return loans.first(_FIRST_DUE_TO_ME, **_forgotten_before(loans)) if any_pending(loans) else None


def any_pending(loans: Loans) -> bool:
    return loans.first(_ANY_DUE) is not None


def due_rechecks(loans: Loans) -> list[int]:
    """The ids of all the pairs that this reviewer could recheck now."""
    return list(loans.tx.run(_DUE_TO_ME, reviewer=loans.id, now=now(), **_forgotten_before(loans)).scalars())


def _forgotten_before(loans: Loans) -> dict[str, datetime]:
    moments = {}
    for name, (answers, time) in WAITS.items():
        earlier = loans.first(_ANSWERED_AT, back=answers - 1) or ()
        moments[name] = max([now() - time, *earlier])
    return moments
