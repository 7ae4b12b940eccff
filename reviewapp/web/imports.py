"""Adding a matcher or labels by upload, and the progress of any import.

Uploads and jobs are kept in the database, so any server process can take the next request.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileRequired, MultipleFileField
from wtforms import RadioField, SelectChoice
from wtforms.validators import InputRequired

from reviewapp.domain import Progress
from reviewapp.errors import InputError
from reviewapp.formats.labels import Use
from reviewapp.project import Project
from reviewapp.web.access import coordinator, signed_in, user, workspace
from reviewapp.web.import_forms import PreviewForm, in_form_words

blueprint = Blueprint("imports", __name__)

Files = dict[str, list[Path]]
KINDS_OF_FILE = "CSV, Excel, Parquet, JSON, Stata, SPSS or SAS"


class UploadForm(FlaskForm):  # type: ignore[misc]
    kind = RadioField(
        "What is it?",
        [InputRequired("Say which it is.")],
        choices=[
            SelectChoice(
                "matcher", "A matcher's output. Its new pairs join the pool, and all labels are kept."
            ),
            SelectChoice("labels", "Labels made elsewhere, or another project's history."),
        ],
    )
    links = MultipleFileField(
        "File",
        [FileRequired("Choose a file.")],
        description=f"{KINDS_OF_FILE}. If it comes in parts, choose them all.",
    )


@blueprint.route("/projects/<name>/import", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        return redirect(
            url_for(".preview", name=project.name, kind=form.kind.data, token=stage([form.links]))
        )
    return render_template("imports/upload.html", form=form, title="Import")


@blueprint.route("/projects/<name>/import/<any(matcher, labels):kind>/<token>", methods=["GET", "POST"])
@coordinator
def preview(project: Project, kind: str, token: str) -> ResponseReturnValue:
    form = PreviewForm()
    if form.is_confirmed():
        options = form.links.form.options()
        about = {
            "name": form.matcher.data or None,
            "threshold": form.threshold.data,
            "trained_on": form.trained_on.data,
        }

        def add(files: Files, progress: Progress) -> list[str]:
            given = as_one(files.get("links", []))
            if kind == "labels":
                return project.import_labels(given, progress=progress, **options)
            return project.add_matcher(given, progress=progress, **about, **options)

        return start(token, project.name, add)
    with workspace().uploads.fetch(user().id, token) as files:
        path = as_one(files.get("links", []))
        use = Use.TRUTH if kind == "labels" else Use.OUTPUT
        seen = form.links.form.offer(project.preview(path, use, **form.links.form.options()))
    form.record_shown([seen])
    return render_preview(form=form, kind=kind, records=[], links=(path.name, seen))


def render_preview(**context: Any) -> str:
    return render_template("imports/preview.html", in_form_words=in_form_words, **context)


@blueprint.get("/imports/<token>")
@signed_in
def progress(token: str) -> ResponseReturnValue:
    job = workspace().jobs.get(user().id, token)
    page = render_template("imports/progress.html", job=job, result=job.result or {})
    return page, {"Refresh": "1"} if job.state == "running" else {}


def stage(fields: Iterable[MultipleFileField]) -> str:
    files = [(field.name, file.filename, file.stream) for field in fields for file in field.data or []]
    return workspace().uploads.stage(user().id, files, g.get("project_id"))


def as_one(paths: list[Path]) -> Path:
    """The file or, if several were uploaded, a folder with them as its parts."""
    if not paths:
        raise InputError("No file was uploaded. Go back and choose one.")
    if len(paths) == 1:
        return paths[0]
    folder = paths[0].parents[1] / "parts"
    folder.mkdir()
    for path in paths:
        path.parent.rename(folder / path.parent.name)
    return folder


def start(token: str, project_name: str, work: Callable[[Files, Progress], list[str]]) -> ResponseReturnValue:
    """Run an import in the background. If its input is at fault, the files stay for another try."""
    uploads, user_id = workspace().uploads, user().id
    choices = [(key, value) for key, value in request.form.items(multi=True) if key != "csrf_token"]
    back = f"{url_for(str(request.endpoint), **(request.view_args or {}))}?{urlencode(choices)}"

    def run(progress: Progress) -> dict[str, Any]:
        try:
            with uploads.fetch(user_id, token) as files:
                notes = work(files, progress)
        except InputError as error:
            return {"problem": in_form_words(error), "back": back}
        uploads.discard(user_id, token)
        return {"project": project_name, "notes": notes}

    return redirect(
        url_for("imports.progress", token=workspace().jobs.start(user_id, run, g.get("project_id")))
    )
