"""Record reviews outside the queue: a matcher's clusters, more random records, and changes from History."""

from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.wrappers import Response

from reviewapp.project import Project
from reviewapp.review.loans import StaleAnswerError
from reviewapp.review.tickets import RECORDS
from reviewapp.web.access import member, user
from reviewapp.web.record_screen import RecordForm, record_screen, search_screen, stale_record_screen
from reviewapp.web.task_screen import TaskForm, leave_for, render_screen, wants_fragment

blueprint = Blueprint("record_review", __name__, url_prefix="/projects/<name>/records")


@blueprint.get("")
@member
def page(project: Project) -> Response:
    return _show(project, _next_screen(project))


@blueprint.post("")
@member
def act(project: Project) -> Response:
    form = RecordForm()
    form.check()
    reviews, reviewer = project.record_reviews, user().name
    match form.answer.data:
        case "search":
            return _show(project, search_screen(project, form))
        case "undo":
            task = reviews.undo(reviewer, (form.last.data or 0) - RECORDS)
            return _show(project, record_screen(project, task), "Undone.")
        case "skip":
            reviews.skip(reviewer, form.task_id)
            said = "Skipped."
        case _:
            if stale := _save(project, form):
                return _show(project, stale)
            said = form.saved
    if wants_fragment():
        return _show(project, _next_screen(project), said)
    return redirect(url_for(".page", name=project.name, matcher=_matcher(project)), 303)


@blueprint.route("/<int:task_id>", methods=["GET", "POST"])
@member
def earlier(project: Project, task_id: int) -> Response:
    """A saved review, to change. It stands until it is saved again."""
    form, back = (
        RecordForm(),
        url_for(
            "history.records", name=project.name, page=request.args.get("page"), text=request.args.get("text")
        ),
    )
    if not form.is_submitted():
        screen = record_screen(project, project.record_reviews.task(user().name, task_id))
    else:
        form.check()
        screen = _save(project, form) if form.answer.data == "save" else search_screen(project, form)
        if not screen:
            flash(form.saved, "success")
            return leave_for(back)
    return render_screen(project, screen, action=request.url, back=back)


def _save(project: Project, form: RecordForm) -> dict[str, Any]:
    """Nothing, or the screen that says why it was not saved."""
    try:
        project.record_reviews.judge(user().name, form.task_id, form.picks, seen=form.seen.data or [])
    except StaleAnswerError as error:
        return stale_record_screen(project, form, error)
    return {}


def _matcher(project: Project) -> str | None:
    """Whose clusters are under review; None for random records, also once that matcher is removed."""
    return next((each.name for each in project.matchers if each.name == request.args.get("matcher")), None)


def _next_screen(project: Project) -> dict[str, Any]:
    if task := project.record_reviews.next_task(user().name, matcher=_matcher(project)):
        return record_screen(project, task)
    return {
        "screen": "review/end_screen.html",
        "form": TaskForm(formdata=None),
        "set_aside": project.queue.is_set_aside(user().name),
    }


def _show(project: Project, screen: dict[str, Any], said: str = "") -> Response:
    reviews, matcher = project.record_reviews, _matcher(project)
    last = reviews.undoable(user().name, matcher=matcher)
    return render_screen(
        project,
        screen,
        action=url_for(".page", name=project.name, matcher=matcher),
        last=last and RECORDS + last,
        said=said,
        matcher=matcher,
        clusterings=[each.name for each in project.matchers if each.clustered],
        reviewed=reviews.answered(matcher=matcher),
    )
