"""The screen of one pair: its form, and what it shows."""

from typing import Any

from flask import session
from wtforms import RadioField, SelectChoice, SelectMultipleField, TextAreaField
from wtforms.validators import Length
from wtforms.widgets import CheckboxInput

from reviewapp.domain import Answer, Task
from reviewapp.project import Project
from reviewapp.review.judgements import COMMENT_LIMIT
from reviewapp.web.record_table import RecordTable, record_table
from reviewapp.web.task_screen import TaskForm

_SEPARATOR = "; "


class PairForm(TaskForm):
    answer = RadioField(choices=[SelectChoice(each) for each in (*Answer, "skip", "undo", "others")])
    # Any text passes, since a coordinator may reword the reasons while a pair is on screen.
    reasons = SelectMultipleField(option_widget=CheckboxInput(), validate_choice=False)
    comment = TextAreaField(validators=[Length(max=COMMENT_LIMIT)])

    @property
    def whole_comment(self) -> str:
        return _SEPARATOR.join(filter(None, [*(self.reasons.data or ()), (self.comment.data or "").strip()]))


def pair_screen(project: Project, task: Task, comment: str = "") -> dict[str, Any]:
    reasons, parts = project.settings.reasons, comment.split(_SEPARATOR)
    form = PairForm(
        formdata=None,
        task=task.id,
        reasons=[part for part in parts if part in reasons],
        comment=_SEPARATOR.join(part for part in parts if part not in reasons),
    )
    form.reasons.choices = [SelectChoice(reason) for reason in reasons]
    return {
        "screen": "review/pair_screen.html",
        "form": form,
        "task": task,
        "comparisons": project.records.compare(task.left, task.right),
        "others": _other_candidates(project, task) if session.get("others") else None,
    }


def _other_candidates(project: Project, task: Task) -> dict[str, RecordTable]:
    found = project.records.other_candidates(task.left, task.right)
    return {
        side: record_table(project.records, record, [("", other) for other in others])
        for side, record, others in [
            ("left", task.left, found.of_left),
            ("right", task.right, found.of_right),
        ]
    }
