"""Erasing records, removing a matcher, or deleting a whole project."""

import re
from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import SelectChoice, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from reviewapp.domain import counted
from reviewapp.errors import NotFoundError
from reviewapp.project import Project
from reviewapp.store.purging import UnfinishedError
from reviewapp.web.access import coordinator, workspace

blueprint = Blueprint("erasing", __name__, url_prefix="/projects/<name>")


class EraseForm(FlaskForm):  # type: ignore[misc]
    source = SelectField("Source")
    record = TextAreaField(
        "Record ids",
        [InputRequired()],
        description="One a line.",
        render_kw={"autocomplete": "off", "rows": 3},
    )

    @property
    def keys(self) -> list[tuple[str, str]]:
        return [(self.source.data, id) for id in re.split("\r?\n", self.data["record"]) if id.strip()]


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
        try:
            if "confirm" not in request.form:
                return render_template(
                    "erasing_confirm.html", form=form, erasure=project.preview_erasure(form.keys)
                )
            with suppress(UnfinishedError):  # The next page says so, for as long as it is true.
                flash(f"Erased {counted(project.erase(form.keys), 'record')}.", "success")
            return redirect(url_for("erasing.page", name=project.name))
        except NotFoundError as error:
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
    form.source.choices = [SelectChoice(source.name) for source in project.sources]
    return form
