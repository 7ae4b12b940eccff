"""Downloading a project's labels, history and records."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, send_file
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, RadioField, SelectChoice

from reviewapp.domain import Status
from reviewapp.errors import InputError
from reviewapp.exporting.catalogue import FORMATS, FormatGroup
from reviewapp.project import Project
from reviewapp.web.access import coordinator

blueprint = Blueprint("exports", __name__, url_prefix="/projects/<name>/export")


class ExportForm(FlaskForm):  # type: ignore[misc]
    format = RadioField(
        "Format",
        choices=[SelectChoice(name, format.title) for name, format in FORMATS.items()],
        default="csv",
    )
    values = BooleanField(
        "Add both records' fields to each pair",
        description="For the truth set as a table, the final links and the history. Hidden columns stay out.",
    )


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = ExportForm()
    if form.validate_on_submit():
        try:
            return download(
                project, form.format.data, values=form.values.data and FORMATS[form.format.data].takes_values
            )
        except InputError as error:
            form.form_errors.append(str(error))
    return render_template(
        "export.html",
        form=form,
        formats=FORMATS,
        groups=list(FormatGroup),
        labelled=project.history.counts()[Status.LABELLED],
        warnings=project.export_warnings(),
    )


def download(project: Project, format: str, *, values: bool = False) -> Response:
    suffix = FORMATS[format].suffix if format in FORMATS else ""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"export{suffix}")
        project.export(path, format=format, values=values)
        contents = BytesIO(path.read_bytes())
    what = "truth" if FORMATS[format].group is FormatGroup.TRUTH else format
    return send_file(contents, as_attachment=True, download_name=f"{project.name}-{what}{suffix}")
