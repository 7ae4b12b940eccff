"""Where a coordinator rules on disputed and unsure pairs, and on labels that contradict each other."""

from collections.abc import Callable

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import IntegerField, SelectChoice, SelectField, StringField
from wtforms.validators import NumberRange, Optional

from reviewapp.domain import Answer
from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.review.adjudication import AlreadyRuledError, Case
from reviewapp.review.history import Page
from reviewapp.web.access import coordinator, user
from reviewapp.web.paging import page_number, paged

blueprint = Blueprint("adjudication", __name__, url_prefix="/projects/<name>/adjudication")


class RulingForm(FlaskForm):  # type: ignore[misc]
    left = IntegerField(validators=[NumberRange(min=0)])
    right = IntegerField(validators=[NumberRange(min=0)])
    answer = SelectField(choices=[SelectChoice(answer.value) for answer in Answer])
    comment = StringField()
    seen = IntegerField(validators=[Optional()])  # How many of the pair's judgements the page showed.


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    if _rule(project):
        return redirect(url_for("adjudication.page", name=project.name, page=page_number()))
    return _one_of(project, project.adjudication.queue)


@blueprint.route("/ruled", methods=["GET", "POST"])
@coordinator
def ruled(project: Project) -> ResponseReturnValue:
    if _rule(project):
        return redirect(url_for("adjudication.ruled", name=project.name))
    return _one_of(project, project.adjudication.ruled)


@blueprint.route("/weightiest", methods=["GET", "POST"])
@coordinator
def weightiest(project: Project) -> ResponseReturnValue:
    if _rule(project):
        return redirect(url_for("adjudication.weightiest", name=project.name, page=page_number()))
    return _one_of(project, project.adjudication.weightiest)


@blueprint.route("/contradictions", methods=["GET", "POST"])
@coordinator
def contradictions(project: Project) -> ResponseReturnValue:
    if _rule(project):
        return redirect(url_for("adjudication.contradictions", name=project.name, page=page_number()))
    found, number = paged(project.adjudication.conflicts, 1)
    conflict = found.items[0] if found.items else None
    cases = conflict.cases if conflict else []
    return _render(project, cases=cases, conflict=conflict, total=found.total, page=number)


def _one_of(project: Project, cases: Callable[..., Page[Case]]) -> str:
    found, number = paged(cases, 1)
    return _render(project, cases=found.items, total=found.total, page=number)


def _rule(project: Project) -> bool:
    form = RulingForm()
    if not form.is_submitted():
        return False
    if "reveal" in request.form and form.left.validate(form) and form.right.validate(form):
        g.revealed = project.records.reveal(form.data["left"], form.data["right"])
        return False
    if not form.validate():
        raise InputError("A ruling needs a pair and an answer. Reload the page and try again.")
    ruling = form.data["left"], form.data["right"], form.answer.data, form.comment.data
    try:
        project.adjudication.rule(user().name, *ruling, shown=form.seen.data)
    except AlreadyRuledError as error:
        flash(f"Not saved: {error} You can change it under Ruled.", "warning")
        return True
    said = "cannot be decided" if form.answer.data == Answer.UNSURE else form.answer.data
    flash(f"Your ruling is saved: {said}. You can change it under Ruled.", "success")
    return True


def _render(project: Project, **context: object) -> str:
    adjudication = project.adjudication
    lists = [
        ("adjudication.page", f"Disputed and unsure ({adjudication.queue(limit=0).total:,})"),
        ("adjudication.contradictions", f"Contradictions ({adjudication.conflicts(limit=0).total:,})"),
        ("adjudication.weightiest", "Labels that matter most"),
        ("adjudication.ruled", f"Ruled ({adjudication.ruled(limit=0).total:,})"),
    ]
    return render_template("adjudication.html", lists=lists, **context)
