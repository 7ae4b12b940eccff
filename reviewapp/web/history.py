"""A reviewer's own answers, to find and to change."""

from functools import partial

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import Form, IntegerField, RadioField, SearchField, SelectChoice, SelectField, TextAreaField
from wtforms.validators import InputRequired, Length, Optional
from wtforms.widgets import HiddenInput

from reviewapp.domain import Answer, TaskState
from reviewapp.errors import NotFoundError
from reviewapp.keys.erased import ERASED_ID
from reviewapp.project import Project
from reviewapp.review.judgements import COMMENT_LIMIT
from reviewapp.review.loans import StaleAnswerError
from reviewapp.web.access import member, user
from reviewapp.web.paging import paged
from reviewapp.web.pair_screen import stale_words

blueprint = Blueprint("history", __name__, url_prefix="/projects/<name>/history")

PER_PAGE = 25
_ANSWERS = [SelectChoice(answer.value, answer.capitalize()) for answer in Answer]


class Filters(Form):
    text = SearchField()
    answer = SelectField(
        choices=[SelectChoice("", "Any answer"), *_ANSWERS, SelectChoice(TaskState.SKIPPED.value, "Skipped")]
    )


class ChangeForm(FlaskForm):  # type: ignore[misc]
    answer = RadioField("Your answer", [InputRequired("Choose an answer.")], choices=_ANSWERS)
    comment = TextAreaField("Comment", [Length(max=COMMENT_LIMIT)], render_kw={"dir": "auto"})
    judgement = IntegerField(widget=HiddenInput(), validators=[Optional()])  # The one that the page showed.


@blueprint.get("")
@member
def page(project: Project) -> str:
    filters = Filters(request.args)
    own = partial(project.history.own, user().name, answer=filters.answer.data, text=filters.text.data or "")
    answers, number = paged(own, PER_PAGE)
    return render_template(
        "history/pairs.html", answers=answers, filters=filters, page=number, per_page=PER_PAGE
    )


@blueprint.get("/records")
@member
def records(project: Project) -> str:
    filters = Filters(request.args)
    reviews, number = paged(
        partial(project.record_reviews.own, user().name, text=filters.text.data or ""), PER_PAGE
    )
    return render_template(
        "history/records.html", reviews=reviews, filters=filters, page=number, per_page=PER_PAGE
    )


@blueprint.route("/<int:task_id>", methods=["GET", "POST"])
@member
def answer(project: Project, task_id: int) -> ResponseReturnValue:
    own = project.history.own_answer(user().name, task_id)
    if own is None:
        raise NotFoundError("You have not answered this pair, or have undone your answer.")
    back = url_for(".page", name=project.name, page=request.args.get("page"), **Filters(request.args).data)
    form, comparisons = ChangeForm(obj=own), project.records.compare(own.left, own.right)
    if "reveal" in request.form:
        comparisons = project.records.reveal(own.left.number, own.right.number).comparisons
    elif form.validate_on_submit():
        try:
            project.queue.judge(
                user().name, task_id, form.answer.data, form.comment.data, seen=form.judgement.data
            )
        except StaleAnswerError as error:
            form.form_errors.append(stale_words(error, own))
            form.judgement.raw_data = [own.judgement]
        else:
            flash(f"Your answer is now: {form.answer.data}.", "success")
            if form.comment.data and ERASED_ID in (own.left.id, own.right.id):
                flash("A record has been erased, so your comment is not kept.", "warning")
            return redirect(back, 303)
    return render_template("history/answer.html", own=own, comparisons=comparisons, form=form, back=back)
