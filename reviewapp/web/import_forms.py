"""The forms in which a coordinator corrects how uploaded files are read."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from flask import request
from flask_wtf import FlaskForm
from wtforms import FloatField, Form, FormField, RadioField, SelectChoice, SelectField, StringField
from wtforms.validators import Length, Optional
from wtforms.widgets import NumberInput

from reviewapp.formats.columns import NO_COLUMN
from reviewapp.formats.preview import Preview, preview_links, preview_records
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import ANY_FILE

ROW_NUMBERS = " "  # Headers are trimmed, so no column has this name.
PAIR_ROLES = ("left", "right", "left source", "right source", "score", "label")
CLUSTER_ROLES = ("id", "source", "cluster")


def column_field(label: str) -> SelectField:
    # The choices come from the file, and the reader itself ignores a column that is not there.
    return SelectField(label, validate_choice=False)


class FileForm(Form):
    id_column = column_field("Id")
    source_column = column_field("Source column")
    encoding = StringField("Encoding", description="If not UTF-8, UTF-16 or Windows-1252.")
    delimiter = StringField("Separator", description="If not a comma, semicolon, tab or pipe.")
    sheet = StringField("Sheet", description="In a workbook with several.")
    header = StringField("Column names", description="If the file has no header row. In order, with commas.")

    def column(self, role: str) -> SelectField:
        return cast(SelectField, self[f"{role.replace(' ', '_')}_column"])

    def roles(self) -> Iterable[str]:
        return ("id", "source")

    def options(self) -> ReadOptions:
        fields = [*map(self.column, self.roles()), self.encoding, self.delimiter, self.sheet]
        given: dict[str, Any] = {field.short_name: field.data for field in fields if field.data}
        if given.get("id_column") == ROW_NUMBERS:
            given |= {"id_column": None, "row_ids": True}
        if self.header.data:
            given["headers"] = {ANY_FILE: self.header.data}
        return cast(ReadOptions, given)

    def show(self, preview: Preview, roles: Iterable[str]) -> Preview:
        """Offer the file's columns, with those that would be used selected."""
        columns = [SelectChoice(name, name) for name in preview.columns]
        for role in roles:
            field = self.column(role)
            none = (ROW_NUMBERS, "Row numbers, from 0") if role == "id" else (NO_COLUMN, "None")
            # While the file is not understood, "None" would still bar its labels once it is.
            is_open = role == "id" or bool(preview.problem)
            field.choices = [*[SelectChoice("", "Choose…")] * is_open, SelectChoice(*none), *columns]
            if field.data != ROW_NUMBERS and not (preview.problem and field.data):
                field.data = preview.roles.get(role, "" if is_open else NO_COLUMN)
        preview.problem = preview.problem and in_form_words(preview.problem)
        preview.notes = list(map(in_form_words, preview.notes))
        return preview


class RecordsForm(FileForm):
    source = StringField("Source name", [Length(max=100)])

    def look_at(self, path: Path) -> Preview:
        preview = self.show(preview_records(path, self.options()), self.roles())
        if "source" not in preview.roles:
            self.source.data = self.source.data or preview.stem
        return preview


class LinksForm(FileForm):
    shape = RadioField(
        "Each row is",
        choices=[SelectChoice("pairs", "A pair"), SelectChoice("clusters", "A record with its cluster")],
        validate_choice=False,
    )
    left_column = column_field("Left id")
    right_column = column_field("Right id")
    left_source_column = column_field("Left source")
    right_source_column = column_field("Right source")
    score_column = column_field("Score")
    label_column = column_field("Label")
    cluster_column = column_field("Cluster")

    def roles(self) -> Iterable[str]:
        return CLUSTER_ROLES if self.shape.data == "clusters" else PAIR_ROLES

    def look_at(self, path: Path) -> Preview:
        preview = preview_links(path, self.options())
        if not preview.problem or not self.shape.data:
            self.shape.data = "clusters" if "cluster" in preview.roles else "pairs"
        return self.show(preview, (*PAIR_ROLES, *CLUSTER_ROLES))


class UnseenLinksForm(LinksForm):
    """For a file that gets no preview, so its columns are typed."""

    def roles(self) -> Iterable[str]:
        return (*PAIR_ROLES, *CLUSTER_ROLES)


for _name, _field in LinksForm()._fields.items():
    if _name.endswith("_column"):
        setattr(UnseenLinksForm, _name, StringField(_field.label.text))


class PreviewForm(FlaskForm):  # type: ignore[misc]
    """After a failed import, the way back carries the choices in its address."""

    links = FormField(LinksForm)
    matcher = StringField("Matcher name", [Length(max=100)], description="Its file's name, if left empty.")
    threshold = FloatField(
        "Threshold",
        [Optional()],
        description="The lowest score that is a match. For scores from 0 to 1 it is 0.5, if left empty.",
        widget=NumberInput(step="any"),
    )

    def __init__(self) -> None:
        super().__init__(formdata=request.values or None)

    def is_confirmed(self) -> bool:
        return "refresh" not in request.form and bool(self.validate_on_submit())


def in_form_words(message: str) -> str:
    """Readers name their remedies as command-line options; here those are the form's fields."""
    labels = {f"--{name.replace('_', '-')}": field.label.text for name, field in LinksForm()._fields.items()}
    labels |= {
        "--id": "Id",
        "--row-ids": "Id: Row numbers",
        "--threshold": "Threshold",
        "--link-type": "Link type",
        "--as": "Matcher name",
        "--records SOURCE=FILE": "Source name",
    }
    message = re.sub(r"--header .*?=NAME,NAME", "--header", message)
    flags = r"--records SOURCE=FILE|--[a-z-]+"
    return re.sub(flags, lambda flag: f"“{labels[flag[0]]}”" if flag[0] in labels else flag[0], message)
