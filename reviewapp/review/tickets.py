"""One number for a task of either kind, so that an answer of the wrong kind can never reach another task."""

from reviewapp.domain import RecordTask, Task
from reviewapp.review.loans import LARGEST_ID

RECORDS = LARGEST_ID + 1
"""Added to a record task's id. A pair's ticket is its task's id."""


def ticket_of(task: Task | RecordTask) -> int:
    return task.id + RECORDS * (task.kind == "record")
