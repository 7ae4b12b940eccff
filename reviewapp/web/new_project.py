"""Making a project in the browser: upload, check the columns, import."""

from dataclasses import dataclass
from typing import Any

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import MultipleFileField
from wtforms import (
    BooleanField,
    FieldList,
    FormField,
    SelectChoice,
    SelectField,
    SelectMultipleField,
    StringField,
)
from wtforms.validators import InputRequired, Length

from reviewapp.domain import LinkType, Progress
from reviewapp.formats.columns import NAMES
from reviewapp.formats.labels import Use
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.importing.creating import answer_columns
from reviewapp.importing.preview import Preview, preview_links, preview_records
from reviewapp.tables.table import plain
from reviewapp.web.access import any_coordinator, user, workspace
from reviewapp.web.import_forms import PreviewForm, RecordsForm
from reviewapp.web.imports import KINDS_OF_FILE, Files, as_one, render_preview, stage, start

blueprint = Blueprint("new_project", __name__, url_prefix="/new-project")


class UploadForm(FlaskForm):  # type: ignore[misc]
    records = MultipleFileField(
        "Records", description=f"One file to deduplicate, or one for each source to link. {KINDS_OF_FILE}."
    )
    links = MultipleFileField(
        "A matcher's output (optional)",
        description="Pairs or clusters; if it comes in parts, choose them all. Those that hold the "
        "records' fields need no file of records.",
    )


@dataclass(frozen=True)
class Tick:
    """One field of one file, on the page."""

    column: str
    key: str  # The file's place among the uploads, then the column.
    is_answer: bool  # A matcher wrote it, so it is hidden in any case.

    @property
    def may_tell(self) -> bool:
        return plain(self.column) in NAMES["cluster"].split()


class ProjectForm(PreviewForm):
    name = StringField("Project name", [InputRequired(), Length(max=100)])
    records = FieldList(FormField(RecordsForm))
    shown = SelectMultipleField("Fields that reviewers see", validate_choice=False)
    offered = SelectMultipleField(validate_choice=False)  # Tells a field that was unticked from a new one.
    link_type = SelectField(
        "Link type",
        choices=[
            SelectChoice("", "From the files"),
            SelectChoice(LinkType.DEDUPE, "Deduplicate one source"),
            SelectChoice(LinkType.LINK, "Link across sources"),
            SelectChoice(LinkType.LINK_AND_DEDUPE, "Link across sources, and deduplicate each"),
        ],
        default="",
    )
    widen = BooleanField(
        "Also look for likely pairs that the matcher did not list",
        default=True,
        description="Without them, the matches that it never proposed cannot be found, and recall looks "
        "too high.",
    )

    def readings(self) -> list[Any]:
        return [
            *super().readings(),
            self.link_type.data,
            *((entry.form.source.data or None, entry.form.options()) for entry in self.records),
        ]

    @property
    def unticked(self) -> set[str]:
        return set(self.offered.data or []) - set(self.shown.data or [])


@blueprint.route("", methods=["GET", "POST"])
@any_coordinator
def page() -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        if form.records.data or form.links.data:
            return redirect(url_for(".preview", token=stage([form.records, form.links])))
        form.records.errors.append("Choose at least one file.")
    return render_template("imports/upload.html", form=form, title="New project")


@blueprint.route("/<token>", methods=["GET", "POST"])
@any_coordinator
def preview(token: str) -> ResponseReturnValue:
    form = ProjectForm()
    if form.is_confirmed():
        return _create(form, token)
    with workspace().uploads.fetch(user().id, token) as files:
        paths, links = files.get("records", []), None
        while len(form.records) < len(paths):
            form.records.append_entry()
        records = [
            (
                path.name,
                entry.form.offer(preview_records(path, entry.form.source.data or None, entry.form.options())),
            )
            for path, entry in zip(paths, form.records, strict=False)
        ]
        if "links" in files:
            path, link_type = (
                as_one(files["links"]),
                LinkType(form.link_type.data) if form.link_type.data else None,
            )
            is_read = not any(seen.problem for _, seen in records)
            known = [source for _, seen in records for source in seen.sources if is_read]
            seen = preview_links(path, form.links.form.options(), Use.EITHER, known, link_type)
            links = (path.name, form.links.form.offer(seen))
    form.record_shown([seen for _, seen in filter(None, [*records, links])])
    ticks = [
        (name, _ticks(place, seen, links and links[1]))
        for place, (name, seen) in enumerate(records or filter(None, [links]))
    ]
    return render_preview(form=form, kind="project", records=records, links=links, ticks=ticks)


def _ticks(place: int, file: Preview, links: Preview | None) -> list[Tick]:
    columns = {
        column: column in answer_columns(source, links.links if links else None)
        for source in file.sources
        for column in source.fields.column_names
    }
    return [Tick(column, f"{place}:{column}", is_answer) for column, is_answer in columns.items()]


def _create(form: ProjectForm, token: str) -> ResponseReturnValue:
    create, actor, name = workspace().create_project, user().name, (form.name.data or "").strip()
    readings = [(entry.form.source.data or None, entry.form.options()) for entry in form.records]
    options, unticked = form.links.form.options(), form.unticked

    def work(files: Files, progress: Progress) -> list[str]:
        progress("Reading the records")
        read = [
            read_records([(source, path)], own_options)
            for path, (source, own_options) in zip(files.get("records", []), readings, strict=False)
        ]
        sources = [source for found, _ in read for source in found]
        pairs = as_one(files["links"]) if "links" in files else None
        by_file = [found for found, _ in read] or [list(read_links(as_one(files["links"]), options).records)]
        hide = {
            source.name: [column for column in source.fields.column_names if f"{place}:{column}" in unticked]
            for place, found in enumerate(by_file)
            for source in found
        }
        project = create(
            name,
            records=sources,
            pairs=pairs,
            matcher=form.matcher.data or None,
            threshold=form.threshold.data,
            hide=hide,
            link_type=form.link_type.data or None,
            widen=form.widen.data,
            actor=actor,
            progress=progress,
            **options,
        )
        return [note for _, notes in read for note in notes] + project.notes

    return start(token, name, work)
