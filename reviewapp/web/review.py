"""The Review page: the queue's pairs and record reviews, one after another."""

from typing import Any

from flask import Blueprint, redirect, request, session, url_for
from flask_wtf.csrf import generate_csrf
from werkzeug.wrappers import Response

from reviewapp.domain import RecordTask, Task
from reviewapp.keys.erased import ERASED_ID
from reviewapp.project import Project
from reviewapp.review.loans import StaleAnswerError
from reviewapp.review.tickets import RECORDS
from reviewapp.web.access import member, user
from reviewapp.web.pair_screen import PairForm, pair_screen, revealed_screen, stale_pair_screen
from reviewapp.web.record_screen import RecordForm, record_screen, search_screen, stale_record_screen
from reviewapp.web.task_screen import TaskForm, render_screen, wants_fragment

blueprint = Blueprint("review", __name__, url_prefix="/projects/<name>/review")

# Progress moves once in so many answers. Moving as a round is planned would announce its rechecks.
PROGRESS_BEAT = 5


@blueprint.get("")
@member
def page(project: Project) -> Response:
    return _show(project, _screen(project, project.next_task(user().name, records=True)))


@blueprint.post("")
@member
def act(project: Project) -> Response:
    form = RecordForm() if request.form.get("task", 0, type=int) >= RECORDS else PairForm()
    form.check()
    if form.answer.data == "undo":
        return _undo(project, form.last.data or 0)
    if isinstance(form, RecordForm) and form.answer.data == "search":
        return _show(project, search_screen(project, form))
    if isinstance(form, PairForm) and form.answer.data == "reveal":
        return _show(project, revealed_screen(project, form), "Revealed, and logged.")
    if isinstance(form, PairForm) and form.answer.data == "others":
        session["others"] = not session.get("others")
        return _show(project, pair_screen(project, project.queue.task(user().name, form.ticket), form))
    try:
        task, said = _answer(project, form)
    except StaleAnswerError as error:
        if isinstance(form, RecordForm):
            return _show(project, stale_record_screen(project, form, error))
        return _show(project, stale_pair_screen(project, form, error))
    if wants_fragment():
        return _show(project, _screen(project, task), said)
    return redirect(url_for(".page", name=project.name), 303)


@blueprint.get("/token")
@member
def token(project: Project) -> Response:
    """Lets a page that was opened before the present sign-in send its unsaved answer."""
    return Response(generate_csrf(), mimetype="text/plain")


@blueprint.get("/prepare")
@member
def prepare(project: Project) -> Response:
    """The page asks for this while its reviewer reads, so that no key press waits for a search."""
    if project.settings.mixes_records:
        project.record_reviews.prepare(user().name)
    return Response(status=204, mimetype="text/plain")


def _answer(project: Project, form: PairForm | RecordForm) -> tuple[Task | RecordTask | None, str]:
    """The next task, and what to say of this one."""
    queue, reviewer, answer = project.queue, user().name, form.answer.data
    comment = form.whole_comment or None if isinstance(form, PairForm) else None
    is_lost = comment and ERASED_ID in ((pair := queue.task(reviewer, form.ticket)).left.id, pair.right.id)
    lost = " A record has been erased, so your comment is not kept." if is_lost else ""
    if answer == "skip":
        before = project.history.own_answer(reviewer, form.ticket)
        said = f"Already saved: {before.answer}." if before and before.answer else f"Skipped.{lost}"
        return queue.skip_and_next(reviewer, form.ticket, comment, records=True), said
    if isinstance(form, RecordForm):
        return queue.judge_record_and_next(
            reviewer, form.task_id, form.picks, seen=form.seen.data or []
        ), form.saved
    task = queue.judge_and_next(
        reviewer, form.ticket, answer, comment, records=True, seen=form.seen.data or 0
    )
    return task, f"Saved: {answer}.{lost}"


def _undo(project: Project, ticket: int) -> Response:
    before = project.history.own_answer(user().name, ticket)
    task = project.queue.undo(user().name, ticket)
    said = f"Undone: {before.answer or 'skip'}." if before else "Undone."
    if before and before.from_record_review:
        said = "Your record review of this pair stands until you answer again."
    return _show(project, _screen(project, task), said)


def _screen(project: Project, task: Task | RecordTask | None) -> dict[str, Any]:
    if task is None:
        return {
            "screen": "review/end_screen.html",
            "form": TaskForm(formdata=None),
            "set_aside": project.queue.is_set_aside(user().name),
            "held": project.queue.held(user().name),
        }
    return record_screen(project, task) if isinstance(task, RecordTask) else pair_screen(project, task)


def _show(project: Project, screen: dict[str, Any], said: str = "") -> Response:
    position, progress = project.queue.position(user().name), None
    if not wants_fragment() or position.pace.answered % PROGRESS_BEAT == 0:
        progress = project.queue.progress(user().name, update=not wants_fragment())
    return render_screen(
        project,
        screen,
        action=url_for(".page", name=project.name),
        last=position.undoable,
        said=said,
        pace=position.pace,
        progress=progress,
    )
