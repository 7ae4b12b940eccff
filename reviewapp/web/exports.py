"""Downloading a project's labels, history and records."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template, send_file
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, RadioField, SelectChoice

from reviewapp.domain import Split, Status
from reviewapp.errors import InputError
from reviewapp.exporting.catalogue import FORMATS, NOT_FROM_A_SAMPLE, WHOLE, FormatGroup
from reviewapp.project import Project
from reviewapp.web.access import coordinator

blueprint = Blueprint("exports", __name__, url_prefix="/projects/<name>/export")


class ExportForm(FlaskForm):  # type: ignore[misc]
    format = RadioField(
        "Format",
        choices=[SelectChoice(name, format.title) for name, format in FORMATS.items()],
        default="csv",
    )
    split = RadioField(
        "Which labels",
        choices=[
            SelectChoice(
                "usual", "The train split for a format that is for training, and all labels otherwise"
            ),
            SelectChoice(Split.TRAIN.value, "The train split"),
            SelectChoice(Split.TEST.value, "The test split"),
            SelectChoice("all", "All labels"),
        ],
        default="usual",
        description="A matcher that learns from the train split can still be scored on the other labels. "
        "One that learns from all of them needs fresh answers first.",
    )
    values = BooleanField(
        "Add both records' fields to each pair",
        description="For the truth set as a table, the final links and the history.",
    )


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = ExportForm()
    if form.validate_on_submit():
        try:
            format = FORMATS[form.format.data]
            split = {"usual": Split.TRAIN if format.for_training else None, "all": None}.get(
                form.split.data, form.split.data
            )
            return download(
                project, form.format.data, split=split, values=form.values.data and format.takes_values
            )
        except InputError as error:
            form.form_errors.append(str(error))
    labelled = project.history.counts()[Status.LABELLED]
    return render_template(
        "export.html",
        form=form,
        formats=FORMATS,
        whole=WHOLE,
        unavailable=_unavailable(project, labelled),
        fields=project.fields,
        groups=list(FormatGroup),
        labelled=labelled,
        warnings=project.export_warnings(),
    )


def _unavailable(project: Project, labelled: int) -> dict[str, str]:
    """The formats that could only be refused, each with what it needs."""
    if project.record_sample:
        return dict.fromkeys(NOT_FROM_A_SAMPLE, "Needs all the records")
    needs, stored = {}, [matcher.name for matcher in project.matchers]
    if not stored:
        needs["links"] = "Needs a matcher"
    reviewed = any(project.record_reviews.answered(matcher=each) for each in (None, *stored))
    if project.adjudication.conflicts(limit=0).total:
        needs["clusters"] = "Needs the contradictions settled"
    elif not reviewed and labelled < min(source.size for source in project.sources) - 1:
        needs["clusters"] = "Needs record reviews"
    return needs


def download(project: Project, format: str, *, split: str | None = None, values: bool = False) -> Response:
    suffix = FORMATS[format].suffix if format in FORMATS else ""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"export{suffix}")
        project.export(path, format=format, split=split, values=values)
        contents = BytesIO(path.read_bytes())
    what = "truth" if FORMATS[format].group is FormatGroup.TRUTH else format
    if format in ("links", "entities"):  # A download has no notes to say what it came from.
        for main in project.matchers[:1]:
            what += f"-by-{main.name}" + ("" if main.threshold is None else f"-at-{main.threshold!r}")
    return send_file(
        contents,
        as_attachment=True,
        download_name="-".join(filter(None, [project.name, what, split])) + suffix,
    )
