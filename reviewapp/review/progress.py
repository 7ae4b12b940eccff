"""How far a project's reviewing has come, in terms that a reviewer may see."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import groupby, pairwise
from statistics import fmean

import pyarrow as pa
from sqlalchemy import func, select

from reviewapp.domain import Order, TaskState
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.outputs import as_output
from reviewapp.evaluation.training import allow_for_training
from reviewapp.keys.numbering import choose_threshold
from reviewapp.review.loans import PROJECT
from reviewapp.review.pair_loans import PairLoans
from reviewapp.review.rounds import round_count, undrawn
from reviewapp.review.snapshot import project_truth, training_of
from reviewapp.store.matchers import Matcher, matcher_output, matchers
from reviewapp.store.models import RecordTaskRow, TaskRow
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import present_pairs

FEWEST_TO_TELL = 50  # From fewer answers, the number still needed can come out several times too large.
PACE_WINDOW = 200  # The latest tasks of each kind that the team's pace is taken over.
SHORTEST_TASK, LONGEST_TASK = 0.2, 300  # Seconds between two answers. Less is a program, and more a break.

_TASKS = (TaskRow, RecordTaskRow)
_ANSWERED = select(
    *(
        select(func.count())
        .where(table.project_id == PROJECT, table.state == TaskState.ANSWERED)
        .scalar_subquery()
        for table in _TASKS
    )
)


class Goal(StrEnum):
    TARGET = "target"
    BAND = "band"
    NO_MATCHER = "no matcher"
    TRAINING_SET = "training set"


@dataclass(frozen=True)
class TeamProgress:
    goal: Goal
    done: int  # Answers by the whole team, to pairs and to records.
    # Answers to the target, or pairs in the band; None when there is no telling. It is rounded, since an
    # exact count would stand still for a recheck or a known-answer pair, and so give it away.
    left: int | None


def progress(loans: PairLoans) -> TeamProgress:
    """Quick, as it goes by the stored outlook."""
    tx = loans.tx
    goal, done, left = _goal(tx), answered(tx), None
    if goal == Goal.BAND:
        left = max(undrawn(tx) + loans.waiting(), 1)
    elif goal == Goal.TARGET and "outlook" in tx.stamps:
        [stored] = tx.table("outlook").to_pylist()
        # Only an estimate can say that the target is reached, never a count that has run down.
        left = stored["needed"] and max(stored["done"] + stored["needed"] - done, 1)
    step = 50 if tx.settings.known_share else 10
    return TeamProgress(goal, done, left and left + -left % step)


def outlook(tx: Transaction, rounds: int) -> dict[str, pa.Table]:
    """Slow. The answers that the slowest matcher needs for the target margin, as a table to store."""
    if _goal(tx) != Goal.TARGET:
        return {}
    each = [_answers_needed(tx, matcher) for matcher in matchers(tx)]
    needed = None if None in each else max(filter(None, each), default=0)
    return {
        "outlook": pa.Table.from_pylist(
            [{"basis": _basis(tx, rounds), "done": answered(tx), "needed": needed}]
        )
    }


def update_outlook(store: ProjectStore) -> None:
    """For when something other than the server's own planning has changed what is needed."""
    with store.read() as tx:
        rounds = round_count(tx)
        if "outlook" in tx.stamps and tx.table("outlook")["basis"][0].as_py() == _basis(tx, rounds):
            return
        table = outlook(tx, rounds)
    if table:
        with store.write() as tx:
            tx.put(table)


def answered(tx: Transaction) -> int:
    return int(sum(tx.run(_ANSWERED).one()))


def seconds_an_answer(tx: Transaction) -> float | None:
    """The mean of the team's latest answers, to pairs and records alike, without breaks."""
    latest = (
        select(table.reviewer_id, table.changed_at)
        .filter_by(project_id=tx.project_id, state=TaskState.ANSWERED)
        .order_by(table.id.desc())
        .limit(PACE_WINDOW)
        for table in _TASKS
    )
    answers: list[tuple[int, datetime]] = sorted(
        (row[0], row[1]) for query in latest for row in tx.connection.execute(query)
    )
    gaps = [
        (later - earlier).total_seconds()
        for _, theirs in groupby(answers, key=lambda answer: answer[0])
        for (_, earlier), (_, later) in pairwise(theirs)
    ]
    working = [gap for gap in gaps if SHORTEST_TASK <= gap <= LONGEST_TASK]
    return fmean(working) if len(working) >= 10 else None


def _goal(tx: Transaction) -> Goal:
    by_order = {Order.BAND: Goal.BAND, Order.HARDEST_ONLY: Goal.TRAINING_SET}
    return by_order.get(tx.settings.order, Goal.TARGET) if matchers(tx) else Goal.NO_MATCHER


def _basis(tx: Transaction, rounds: int) -> str:
    return str((rounds, tx.version("settings", "matchers", "imports", "records")))


def _answers_needed(tx: Transaction, matcher: Matcher) -> int | None:
    output = as_output(matcher_output(tx, matcher))
    assessment = Assessment(output, project_truth(tx).truth, choose_threshold(output, matcher.threshold))
    training = training_of(tx, matcher).among(present_pairs(tx))
    estimate = allow_for_training(assessment, training).confusion.estimate
    needed = estimate.labels_needed(tx.settings.target_margin) if estimate else None
    return None if needed and answered(tx) < FEWEST_TO_TELL else needed
