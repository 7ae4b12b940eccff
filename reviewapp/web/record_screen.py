"""The screen of one record and its candidates: its form, and what it shows."""

from collections.abc import Sequence
from typing import Any

from wtforms import IntegerField, RadioField, SearchField, SelectChoice, SelectMultipleField
from wtforms.validators import Length, Optional

from reviewapp.domain import Record, RecordTask
from reviewapp.project import Project
from reviewapp.review.loans import StaleAnswerError
from reviewapp.review.record_reviews import PICK_LIMIT, check_listed
from reviewapp.review.tickets import RECORDS, ticket_of
from reviewapp.web.access import user
from reviewapp.web.record_table import record_table
from reviewapp.web.task_screen import TaskForm

_FOUND_SHOWN = 9  # As many as there are number keys.


class RecordForm(TaskForm):
    answer = RadioField(
        choices=[SelectChoice(each) for each in ("save", "skip", "undo", "search")], default="search"
    )
    picked = SelectMultipleField(coerce=int, validate_choice=False, validators=[Length(max=PICK_LIMIT)])
    seen = SelectMultipleField(coerce=int, validate_choice=False)  # The picks that the screen began with.
    search = SearchField(validators=[Length(max=200)])
    reveal = IntegerField(validators=[Optional()])  # The record to unmask. Its button sends no answer.

    @property
    def task_id(self) -> int:
        return self.ticket - RECORDS

    @property
    def picks(self) -> list[int]:
        return self.picked.data or []

    @property
    def saved(self) -> str:
        return f"Saved with {len(self.picks) or 'no'} {'match' if len(self.picks) == 1 else 'matches'}."


def record_screen(project: Project, task: RecordTask) -> dict[str, Any]:
    return _screen(project, task, task.picked, task.picked, "")


def search_screen(project: Project, sent: RecordForm) -> dict[str, Any]:
    task = project.record_reviews.task(user().name, sent.task_id)
    other, listed = sent.reveal.data, [record.number for record in task.candidates]
    check_listed(project.settings, sent.picks if other is None else [*sent.picks, other], listed)
    screen = _screen(project, task, sent.picks, sent.seen.data or [], sent.search.data or "")
    return (
        screen if other is None else screen | {"revealed": project.records.reveal(task.record.number, other)}
    )


def stale_record_screen(project: Project, sent: RecordForm, error: StaleAnswerError) -> dict[str, Any]:
    task = project.record_reviews.task(user().name, sent.task_id)
    picked = sorted({*sent.picks, *(set(task.picked) - set(sent.seen.data or []))})
    stale = f"Not saved. {error} It is now ticked here too. Check the ticks, and save again."
    return _screen(project, task, picked, task.picked, "") | {"stale": stale}


def _screen(
    project: Project, task: RecordTask, picked: Sequence[int], seen: Sequence[int], text: str
) -> dict[str, Any]:
    found = project.records.search(text, beside=task.record, limit=_FOUND_SHOWN) if text.strip() else None
    return {
        "screen": "review/record_screen.html",
        "form": RecordForm(formdata=None, task=ticket_of(task), picked=picked, seen=seen, search=text),
        "task": task,
        "table": record_table(project.records, task.record, _grouped(project, task, picked, found or [])),
        "found": found,
    }


def _grouped(
    project: Project, task: RecordTask, picked: Sequence[int], found: list[Record]
) -> list[tuple[str, Record]]:
    """Each record once, under the first heading that it fits. A ticked record always stays listed."""
    listed = {record.number for record in task.candidates}
    candidates = "The rest of its cluster" if task.matcher else "Likely matches"
    groups = {
        "Found. One that is unticked gets no label, unless it is marked as listed.": found,
        "Ticked in an earlier search": [project.records.get(n) for n in picked if n not in listed],
        f"{candidates}. One that is unticked is a non-match.": task.candidates,
    }
    rows: dict[int, tuple[str, Record]] = {}
    for heading, records in groups.items():
        for record in records:
            rows.setdefault(record.number, (heading, record))
    return list(rows.values())
