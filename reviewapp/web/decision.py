"""Keeping a decision: which matcher is the main one, and its threshold."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import FloatField, SelectChoice, SelectField
from wtforms.validators import Optional
from wtforms.widgets import NumberInput

from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.web.access import coordinator

blueprint = Blueprint("decision", __name__, url_prefix="/projects/<name>/main-matcher")


class DecisionForm(FlaskForm):  # type: ignore[misc]
    matcher = SelectField("Main matcher")
    threshold = FloatField(
        "New threshold",
        [Optional()],
        description="Leave it empty to keep the one that the matcher has.",
        widget=NumberInput(step="any"),
    )


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    """A report's link fills the form through its address."""
    form, stored = DecisionForm(formdata=request.values or None), project.matchers
    form.matcher.choices = [SelectChoice(matcher.name) for matcher in stored]
    if form.validate_on_submit():
        try:
            project.configure(main=form.matcher.data, threshold=form.threshold.data)
        except InputError as error:
            form.form_errors.append(f"Nothing was saved. {error}")
        else:
            flash(f"The project now uses {project.matchers[0].described}.", "success")
            return redirect(url_for("projects.overview", name=project.name), 303)
    return render_template("decision.html", form=form, stored=stored), 400 if form.errors else 200
