"""Erasing records, removing a matcher, or deleting a whole project."""

import re
from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, SelectChoice, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from reviewapp.domain import counted
from reviewapp.errors import InputError, NotFoundError
from reviewapp.project import Project
from reviewapp.store.purging import UnfinishedError
from reviewapp.web.access import coordinator, workspace

blueprint = Blueprint("erasing", __name__, url_prefix="/projects/<name>")


class EraseForm(FlaskForm):  # type: ignore[misc]
    source = SelectField("Source", default="")
    record = TextAreaField(
        "Record ids",
        [InputRequired()],
        description="One a line.",
        render_kw={"autocomplete": "off", "rows": 3},
    )
    known_only = BooleanField("Pass over the ids that this project does not have")

    @property
    def keys(self) -> list[tuple[str | None, str]]:
        ids = re.split("\r?\n", self.data["record"])
        return [(self.source.data or None, id) for id in ids if id.strip()]


class RemoveForm(FlaskForm):  # type: ignore[misc]
    matcher = SelectField("Matcher", validate_choice=False)  # The project refuses one that it lacks.


class DeleteForm(FlaskForm):  # type: ignore[misc]
    confirmation = StringField(
        "Type the project's name to confirm", [InputRequired()], render_kw={"autocomplete": "off"}
    )


@blueprint.route("/erase", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = _erase_form(project)
    if form.validate_on_submit():
        known_only, reveal = form.data["known_only"], "reveal" in request.form
        try:
            if "confirm" not in request.form:
                erasure = project.preview_erasure(form.keys, known_only=known_only, reveal=reveal)
                return render_template("erasing_confirm.html", form=form, erasure=erasure, revealed=reveal)
            with suppress(UnfinishedError):  # The next page says so, for as long as it is true.
                count = project.erase(form.keys, known_only=known_only)
                flash(f"Erased {counted(count, 'record')}.", "success")
            return redirect(url_for("erasing.page", name=project.name))
        except (InputError, NotFoundError) as error:
            form.form_errors.append(str(error))
    return _render(project, form, DeleteForm(formdata=None))


@blueprint.post("/remove-matcher")
@coordinator
def remove_matcher(project: Project) -> ResponseReturnValue:
    project.remove_matcher(name := RemoveForm().matcher.data)
    flash(f"The matcher {name} is removed.", "success")
    return redirect(url_for("projects.overview", name=project.name))


@blueprint.post("/delete")
@coordinator
def delete(project: Project) -> ResponseReturnValue:
    form = DeleteForm()
    if form.validate_on_submit() and form.data["confirmation"].strip() == project.name:
        try:
            project.delete()
            flash(f"The project {project.name} is deleted.", "success")
        except UnfinishedError as error:
            flash(str(error), "warning")
        return redirect(url_for("projects.index"))
    form.form_errors.append("That is not this project's name, so nothing was deleted.")
    return _render(project, _erase_form(project, formdata=None), form), 400


def _render(project: Project, erase: EraseForm, delete: DeleteForm) -> str:
    remove = RemoveForm(formdata=None)
    remove.matcher.choices = [SelectChoice(each.name) for each in reversed(project.matchers)]
    return render_template(
        "erasing.html", erase=erase, remove=remove, delete=delete, unfinished=workspace().finish_erasing()
    )


def _erase_form(project: Project, **arguments: object) -> EraseForm:
    form = EraseForm(**arguments)
    form.source.choices = [
        SelectChoice("", "Whichever has the id"),
        *(SelectChoice(each.name) for each in project.sources),
    ]
    return form
