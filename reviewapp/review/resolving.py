"""What one pair's judgements come to."""

from collections.abc import Sequence
from dataclasses import dataclass

from reviewapp.domain import Answer, Kind, Label, Status

RULINGS = (Kind.RULING, Kind.CORRECTION)
LABEL_OF = {Answer.MATCH: Label.MATCH, Answer.NON_MATCH: Label.NON_MATCH, Answer.UNSURE: Label.UNSURE}
ANSWER_OF = {label: answer for answer, label in LABEL_OF.items()}
# An unsure pair goes to someone else. After this many unsure answers it is left for adjudication.
UNSURE_LIMIT = 2
MOST_RECHECKS = 4


@dataclass(frozen=True)
class Outcome:
    label: int
    status: Status
    wanted: int
    split: bool = False
    known: bool = False
    agreeing: int = 0
    dissenting: int = 0
    recheck_due: int = 0


@dataclass(frozen=True)
class Rechecks:
    asked: int = 0
    done: int = 0  # Answered or skipped.


def resolve(
    judgements: Sequence[tuple[str, str]],
    *,
    reviews: int,
    skipped: bool = False,
    rechecks: Rechecks | None = None,
) -> Outcome:
    """From the (kind, answer) of each standing judgement, oldest first. `rechecks` is None if they are off.

    First answers that differ are a dispute. A recheck that differs leaves the label until it is outvoted.
    """
    votes = [answer for kind, answer in judgements if kind not in (*RULINGS, Kind.CHECK, Kind.RECHECK)]
    sure = [answer for answer in votes if answer != Answer.UNSURE]
    split = len(set(sure)) > 1
    for kind, answer in judgements:
        if kind in RULINGS:
            decided = answer != Answer.UNSURE
            status = Status.LABELLED if decided else Status.UNDECIDABLE
            return Outcome(LABEL_OF[Answer(answer)].value, status, 0, split, decided)
    wanted = 0 if len(votes) - len(sure) >= max(UNSURE_LIMIT, reviews) else max(0, reviews - len(sure))
    if not sure:
        status = Status.UNSURE if votes else Status.SKIPPED if skipped else Status.WAITING
        return Outcome((Label.UNSEEN if status is Status.WAITING else Label.UNSURE).value, status, wanted)
    imported = any(kind == Kind.IMPORT and answer != Answer.UNSURE for kind, answer in judgements)
    if split and (imported or reviews > 1):  # The coordinator has asked to settle these.
        return Outcome(Label.UNSURE.value, Status.DISPUTED, wanted, True)
    if imported:
        return Outcome(LABEL_OF[Answer(sure[0])].value, Status.LABELLED, wanted, known=True)
    again = [answer for kind, answer in judgements if kind == Kind.RECHECK and answer != Answer.UNSURE]
    answer = max(sure + again, key=(sure + again).count)  # The first, on a tie.
    agreeing = (sure + again).count(answer)
    dissenting = len(sure + again) - agreeing
    is_tied = agreeing == dissenting
    due = rechecks is not None and rechecks.done < (MOST_RECHECKS if is_tied else rechecks.asked)
    if (split and (is_tied or not again)) or (is_tied and not due):
        due = rechecks is not None and rechecks.done < MOST_RECHECKS
        return Outcome(Label.UNSURE.value, Status.DISPUTED, wanted, True, recheck_due=int(due))
    return Outcome(
        LABEL_OF[Answer(answer)].value, Status.LABELLED, wanted, False, False, agreeing, dissenting, int(due)
    )


def stale(outcome: Outcome) -> Outcome:
    """Once one of its records has changed or gone, all that counts of a pair is whether it was seen."""
    return Outcome(min(outcome.label, Label.UNSURE.value), Status.STALE, 0)
