"""A task as a notebook shows it."""

from dataclasses import dataclass
from typing import Any

from reviewapp.domain import RecordTask, Task
from reviewapp.report.standalone import notebook_task
from reviewapp.review.records import RecordLookup


def displayable[Lent: Task | RecordTask | None](task: Lent, records: RecordLookup) -> Lent:
    """Its table needs the project, so the task gets it as an attribute, and its fields stay plain data."""
    if task is not None:
        vars(task)["_repr_html_"] = _Table(task, records)
    return task


@dataclass(frozen=True)
class _Table:
    task: Task | RecordTask
    records: RecordLookup

    def __call__(self) -> str:
        task = self.task
        if task.kind == "pair":
            return notebook_task(task=task, comparisons=self.records.compare(task.left, task.right))
        return notebook_task(task=task, rows=self.records.beside_first([task.record, *task.candidates]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # A pickled task leaves its project behind.
