"""The screen of one pair: its form, and what it shows."""

from typing import Any

from flask import session
from wtforms import IntegerField, RadioField, SelectChoice, SelectMultipleField, TextAreaField
from wtforms.validators import Length, Optional
from wtforms.widgets import CheckboxInput, HiddenInput

from reviewapp.domain import Answer, Task
from reviewapp.project import Project
from reviewapp.review.history import OwnAnswer
from reviewapp.review.judgements import COMMENT_LIMIT
from reviewapp.review.loans import StaleAnswerError
from reviewapp.web.access import user
from reviewapp.web.record_table import RecordTable, record_table
from reviewapp.web.task_screen import TaskForm

_SEPARATOR = "; "


class PairForm(TaskForm):
    answer = RadioField(
        choices=[SelectChoice(each) for each in (*Answer, "skip", "undo", "others", "reveal")]
    )
    # Any text passes, since a coordinator may reword the reasons while a pair is on screen.
    reasons = SelectMultipleField(option_widget=CheckboxInput(), validate_choice=False)
    comment = TextAreaField(validators=[Length(max=COMMENT_LIMIT)])
    seen = IntegerField(widget=HiddenInput(), validators=[Optional()])  # The judgement that it may replace.

    @property
    def whole_comment(self) -> str:
        return _SEPARATOR.join(filter(None, [*(self.reasons.data or ()), (self.comment.data or "").strip()]))


def pair_screen(project: Project, task: Task, sent: PairForm | None = None) -> dict[str, Any]:
    """With the comment that was `sent`, or else with the one that the task has kept."""
    comment = sent.whole_comment if sent else project.queue.draft(task.reviewer, task.id) or ""
    reasons, parts = project.settings.reasons, comment.split(_SEPARATOR)
    form = PairForm(
        formdata=None,
        task=task.id,
        seen=sent and sent.seen.data,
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


def revealed_screen(project: Project, sent: PairForm) -> dict[str, Any]:
    """Only this reply has the values. The pair is masked again whenever it is next sent."""
    task = project.queue.task(user().name, sent.ticket)
    revealed = project.records.reveal(task.left.number, task.right.number)
    return pair_screen(project, task, sent) | {"comparisons": revealed.comparisons, "revealed": revealed}


def stale_pair_screen(project: Project, sent: PairForm, error: StaleAnswerError) -> dict[str, Any]:
    """Shows the answer that stands, and lets the next one replace it."""
    standing = project.history.own_answer(user().name, sent.ticket)
    sent.seen.data = standing.judgement if standing else 0
    screen = pair_screen(project, project.queue.task(user().name, sent.ticket), sent)
    return screen | {"stale": stale_words(error, standing)}


def stale_words(error: StaleAnswerError, standing: OwnAnswer | None) -> str:
    comment = f" Your comment was “{standing.comment}”." if standing and standing.comment else ""
    return f"Not saved. {error}{comment} Answer again to replace that."


def _other_candidates(project: Project, task: Task) -> dict[str, RecordTable]:
    found = project.records.other_candidates(task.left, task.right)
    return {
        side: record_table(project.records, record, [("", other) for other in others])
        for side, record, others in [
            ("left", task.left, found.of_left),
            ("right", task.right, found.of_right),
        ]
    }
