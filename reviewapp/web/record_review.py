"""Record review: one record, and every other record of its entity."""

from collections.abc import Sequence

from flask import Blueprint, redirect, request, url_for
from werkzeug.wrappers import Response
from wtforms import RadioField, SearchField, SelectChoice, SelectMultipleField
from wtforms.validators import Length

from reviewapp.domain import Record, RecordTask
from reviewapp.project import Project
from reviewapp.review.record_reviews import PICK_LIMIT
from reviewapp.web.access import member, user
from reviewapp.web.record_table import record_table
from reviewapp.web.task_screen import TaskForm, render_screen, wants_fragment

blueprint = Blueprint("record_review", __name__, url_prefix="/projects/<name>/records")

_FOUND_SHOWN = 9  # As many as there are number keys.


class RecordForm(TaskForm):
    answer = RadioField(choices=[SelectChoice(each) for each in ("save", "skip", "undo", "search")])
    picked = SelectMultipleField(coerce=int, validate_choice=False, validators=[Length(max=PICK_LIMIT)])
    search = SearchField(validators=[Length(max=200)])


@blueprint.get("")
@member
def page(project: Project) -> Response:
    return _show_next(project)


@blueprint.get("/<int:task_id>")
@member
def earlier(project: Project, task_id: int) -> Response:
    """A saved review, to change. It stands until it is saved again."""
    task = project.record_reviews.task(user().name, task_id)
    return _show(project, task, task.picked, is_earlier=True)


@blueprint.post("")
@member
def act(project: Project) -> Response:
    form = RecordForm()
    form.check()
    reviews, reviewer = project.record_reviews, user().name
    task_id, picked = form.task.data or 0, form.picked.data or []
    match form.answer.data:
        case "search":
            return _show(project, reviews.task(reviewer, task_id), picked, text=form.search.data or "")
        case "undo":
            reviews.undo(reviewer, form.last.data or 0)
            said = "Undone."
        case "skip":
            reviews.skip(reviewer, task_id)
            said = "Skipped."
        case _:
            reviews.judge(reviewer, task_id, picked)
            said = f"Saved with {len(picked) or 'no'} {'match' if len(picked) == 1 else 'matches'}."
    if wants_fragment():
        return _show_next(project, said)
    return redirect(url_for(".page", name=project.name, matcher=_matcher(project)), 303)


def _matcher(project: Project) -> str | None:
    """Whose clusters are under review; None for random records, also once that matcher is removed."""
    return next((each.name for each in project.matchers if each.name == request.args.get("matcher")), None)


def _show_next(project: Project, said: str = "") -> Response:
    task = project.record_reviews.next_task(user().name, matcher=_matcher(project))
    return _show(project, task, task.picked if task else [], said=said)


def _show(
    project: Project,
    task: RecordTask | None,
    picked: Sequence[int],
    *,
    text: str = "",
    said: str = "",
    is_earlier: bool = False,
) -> Response:
    reviews, matcher = project.record_reviews, _matcher(project)
    found, table = None, None
    if task:
        if text.strip():
            found = project.records.search(text, beside=task.record, limit=_FOUND_SHOWN)
        table = record_table(project.records, task.record, _grouped(project, task, picked, found or []))
    last = reviews.undoable(user().name, matcher=matcher)
    return render_screen(
        "review/record_page.html",
        "review/record_screen.html",
        form=RecordForm(formdata=None, task=task and task.id, last=last, picked=picked, search=text),
        task=task,
        table=table,
        found=found,
        is_earlier=is_earlier,
        said=said,
        settings=project.settings,
        set_aside=not task and project.queue.is_set_aside(user().name),
        matcher=matcher,
        clusterings=[each.name for each in project.matchers if each.clustered],
        answered=reviews.answered(matcher=matcher),
    )


def _grouped(
    project: Project, task: RecordTask, picked: Sequence[int], found: list[Record]
) -> list[tuple[str, Record]]:
    """Each record once, under the first heading that it fits. A ticked record always stays listed."""
    listed = {record.number for record in task.candidates}
    groups = {
        "Found": found,
        "Ticked in an earlier search": [project.records.get(n) for n in picked if n not in listed],
        "The rest of its cluster" if task.matcher else "Likely matches": task.candidates,
    }
    rows: dict[int, tuple[str, Record]] = {}
    for heading, records in groups.items():
        for record in records:
            rows.setdefault(record.number, (heading, record))
    return list(rows.values())
