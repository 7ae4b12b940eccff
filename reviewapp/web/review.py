"""The review page: one pair, one key."""

from flask import Blueprint, redirect, session, url_for
from flask_wtf.csrf import generate_csrf
from werkzeug.wrappers import Response
from wtforms import RadioField, SelectChoice, SelectMultipleField, TextAreaField
from wtforms.validators import Length
from wtforms.widgets import CheckboxInput

from reviewapp.domain import Answer, RecordTask, Task
from reviewapp.project import Project
from reviewapp.review.judgements import COMMENT_LIMIT
from reviewapp.web.access import member, user
from reviewapp.web.record_table import RecordTable, record_table
from reviewapp.web.task_screen import TaskForm, render_screen, wants_fragment

blueprint = Blueprint("review", __name__, url_prefix="/projects/<name>/review")

_SEPARATOR = "; "


class PairForm(TaskForm):
    answer = RadioField(choices=[SelectChoice(each) for each in (*Answer, "skip", "undo", "others")])
    # Any text passes, since a coordinator may reword the reasons while a pair is on screen.
    reasons = SelectMultipleField(option_widget=CheckboxInput(), validate_choice=False)
    comment = TextAreaField(validators=[Length(max=COMMENT_LIMIT)])


@blueprint.get("")
@member
def page(project: Project) -> Response:
    return _show(project, project.next_task(user().name))


@blueprint.post("")
@member
def act(project: Project) -> Response:
    form = PairForm()
    form.check()
    reviewer, answer, task_id = user().name, form.answer.data, form.task.data or 0
    if answer == "others":
        session["others"] = not session.get("others")
        return _show(project, project.queue.task(reviewer, task_id), comment=_comment(form))
    comment = None
    task: Task | RecordTask | None
    if answer == "undo":
        before = project.history.own_answer(reviewer, form.last.data or 0)
        task = project.queue.undo(reviewer, form.last.data or 0)
        said, comment = (f"Undone: {before.answer or 'skip'}.", before.comment) if before else ("", None)
        if before and before.from_record_review:
            said = "Your record review of this pair stands until you answer again."
    elif answer == "skip":
        before = project.history.own_answer(reviewer, task_id)
        task = project.queue.skip_and_next(reviewer, task_id)
        said = f"Already saved: {before.answer}." if before and before.answer else "Skipped."
    else:
        task = project.queue.judge_and_next(reviewer, task_id, answer, _comment(form) or None)
        said = f"Saved: {answer}."
    if wants_fragment() or comment:  # A redirect would drop the comment of an undone answer.
        return _show(project, task if isinstance(task, Task) else None, said=said, comment=comment or "")
    return redirect(url_for(".page", name=project.name), 303)


@blueprint.get("/token")
@member
def token(project: Project) -> Response:
    """Lets a page that was opened before the present sign-in send its unsaved answer."""
    return Response(generate_csrf(), mimetype="text/plain")


def _show(project: Project, task: Task | None, *, said: str = "", comment: str = "") -> Response:
    reviewer, settings = user().name, project.settings
    position, parts = project.queue.position(reviewer), comment.split(_SEPARATOR)
    form = PairForm(
        formdata=None,
        task=task and task.id,
        last=position.undoable,
        reasons=[part for part in parts if part in settings.reasons],
        comment=_SEPARATOR.join(part for part in parts if part not in settings.reasons),
    )
    form.reasons.choices = [SelectChoice(reason) for reason in settings.reasons]
    return render_screen(
        "review/page.html",
        "review/pair_screen.html",
        form=form,
        task=task,
        said=said,
        settings=settings,
        pace=position.pace,
        comparisons=task and project.records.compare(task.left, task.right),
        others=_other_candidates(project, task) if task and session.get("others") else None,
        left=position.left,
        set_aside=not task and project.queue.is_set_aside(reviewer),
        held=0 if task else project.queue.held(reviewer),
    )


def _comment(form: PairForm) -> str:
    return _SEPARATOR.join(filter(None, [*(form.reasons.data or ()), (form.comment.data or "").strip()]))


def _other_candidates(project: Project, task: Task) -> dict[str, RecordTable]:
    found = project.records.other_candidates(task.left, task.right)
    return {
        side: record_table(project.records, record, [("", other) for other in others])
        for side, record, others in [
            ("left", task.left, found.of_left),
            ("right", task.right, found.of_right),
        ]
    }
