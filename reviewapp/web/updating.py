"""Updating a project's records by upload: what will change is shown, and then confirmed."""

import hashlib
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileRequired, MultipleFileField
from wtforms import FieldList, FloatField, FormField, HiddenField, SelectChoice, SelectField, StringField
from wtforms.validators import Optional
from wtforms.widgets import NumberInput

from reviewapp.domain import Progress, TrainedOn
from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.web.access import coordinator, user, workspace
from reviewapp.web.import_forms import LABELS, FileForm, UnseenLinksForm, in_form_words
from reviewapp.web.imports import KINDS_OF_FILE, Files, as_one, stage, start

blueprint = Blueprint("updating", __name__, url_prefix="/projects/<name>/update")


class UploadForm(FlaskForm):  # type: ignore[misc]
    records = MultipleFileField(
        "Records",
        [FileRequired("Choose a file.")],
        description=f"{KINDS_OF_FILE}. One file for each source to replace or add, with all its records.",
    )
    links = MultipleFileField(
        "The main matcher's new output",
        description="Optional. Without it, the matcher has said nothing of the new records.",
    )


class RecordsForm(FileForm):
    source = StringField("Source name", description="The source that it replaces, or a name for a new one.")


# The files' columns are not listed here, so they are typed.
for _option in ("id_column", "source_column"):
    setattr(RecordsForm, _option, StringField(LABELS[_option]))


class ReadingForm(FlaskForm):  # type: ignore[misc]
    records = FieldList(FormField(RecordsForm))
    links = FormField(UnseenLinksForm)
    hide = StringField("Columns of a new source to hide", description="With commas.")
    threshold = FloatField(
        "Threshold",
        [Optional()],
        description="The main matcher's, if left empty.",
        widget=NumberInput(step="any"),
    )
    trained_on = SelectField(
        "Trained on",
        choices=[SelectChoice("", "As before"), *(SelectChoice(each.value) for each in TrainedOn)],
        default="",
        description="Which of this project's labels the new output has learnt from.",
    )
    seen = HiddenField()  # The choices whose outcome the page showed.


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        return redirect(url_for(".preview", name=project.name, token=stage([form.records, form.links])))
    return render_template("imports/upload.html", form=form, title="Update the records")


@blueprint.route("/<token>", methods=["GET", "POST"])
@coordinator
def preview(project: Project, token: str) -> ResponseReturnValue:
    form = ReadingForm(formdata=request.values or None)
    choices = _choices(form)
    if "confirm" in request.form and form.validate() and form.seen.data == _digest(choices):

        def update(files: Files, progress: Progress) -> list[str]:
            return project.update(progress=progress, **_arguments(files, choices))

        return start(token, project.name, update)
    notes, problem = [], None
    with workspace().uploads.fetch(user().id, token) as files:
        while len(form.records) < len(files["records"]):
            form.records.append_entry()
        form.seen.data = _digest(_choices(form))
        try:
            notes = project.update(dry_run=True, **_arguments(files, _choices(form)))
        except InputError as error:
            problem = in_form_words(error)
    return render_template("updating.html", form=form, files=files, notes=notes, problem=problem)


def _choices(form: ReadingForm) -> dict[str, Any]:
    """With nothing of what was left empty, so that two equal choices are equal however they were sent."""
    return {
        "sources": [entry.form.source.data or None for entry in form.records],
        "readings": [*(entry.form.options() for entry in form.records), form.links.form.options()],
        "hide": [name.strip() for name in (form.hide.data or "").split(",") if name.strip()],
        "threshold": form.threshold.data,
        "trained_on": form.trained_on.data or None,
    }


def _digest(choices: dict[str, Any]) -> str:
    return hashlib.sha256(repr(choices).encode()).hexdigest()


def _arguments(files: Files, choices: dict[str, Any]) -> dict[str, Any]:
    links = as_one(files["links"]) if "links" in files else None
    options: dict[str, Any] = {}
    for path, reading in zip([*files["records"], links], choices["readings"], strict=False):
        for option, value in reading.items() if path else ():
            options.setdefault(option, {})[str(path)] = value
    records = list(zip(choices["sources"], files["records"], strict=False))
    as_given = {key: choices[key] for key in ("hide", "threshold", "trained_on")}
    return {"records": records, "pairs": links, **as_given, **options}
