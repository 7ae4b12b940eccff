"""The forms in which a coordinator says how uploaded files are read. Each field is one reading option."""

import hashlib
from typing import Any, cast

from flask import request
from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
    FloatField,
    Form,
    FormField,
    HiddenField,
    SelectChoice,
    SelectField,
    StringField,
)
from wtforms.validators import Length, Optional
from wtforms.widgets import NumberInput

from reviewapp.domain import TrainedOn
from reviewapp.errors import InputError, Remedy
from reviewapp.importing.preview import Preview
from reviewapp.tables.options import NO_COLUMN, ReadOptions

LABELS = {
    "id_column": "Id",
    "source_column": "Source column",
    "cluster_column": "Cluster",
    "left_column": "Left id",
    "right_column": "Right id",
    "left_source_column": "Left source",
    "right_source_column": "Right source",
    "score_column": "Score",
    "label_column": "Label",
    "weight_column": "Sampling weight",
    "reviewer_column": "Reviewer",
    "lower_is_better": "Lower scores are better",
    "whole_entities": "It holds whole entities",
    "known_only": "Leave out unknown ids",
    "label_words": "Label words",
    "ids_are": "Ids are",
    "missing": "Missing values",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "sheet": "Sheet",
    "headers": "Column names",
    "threshold": "Threshold",
    "matcher": "Matcher name",
}
ROW_NUMBERS = "Row numbers, from 0"
_ID_KINDS = {
    "text": "Text, exactly as written",
    "numbers": "Whole numbers",
    "rows-from-0": ROW_NUMBERS,
    "rows-from-1": "Row numbers, from 1",
}
_PLACEHOLDERS = ("COLUMN", "NAME", "NUMBER", "CHARACTER", "MATCH")  # Where only the user knows the value.


def _column(option: str) -> SelectField:
    # The choices come from the file, and the reader itself checks them.
    return SelectField(LABELS[option], validate_choice=False)


def _text(option: str, description: str) -> StringField:
    return StringField(LABELS[option], description=description)


class FileForm(Form):
    """A field that is left alone tells the reader nothing, so it asks what it would on the command line."""

    id_column = _column("id_column")
    source_column = _column("source_column")
    encoding = _text("encoding", "Such as Windows-1250.")
    delimiter = _text("delimiter", "One character, or tab or space.")
    sheet = _text("sheet", "In a workbook with several.")
    headers = _text("headers", "If the file has no header row. In order, with commas.")
    missing = _text("missing", "Values that mean missing or none, with commas.")
    ids_are = SelectField(
        LABELS["ids_are"],
        choices=[SelectChoice("", "As recognised"), *(SelectChoice(*kind) for kind in _ID_KINDS.items())],
        validate_choice=False,
    )

    def options(self) -> ReadOptions:
        return cast(
            ReadOptions, {name: value for name, value in self.data.items() if value and name in LABELS}
        )

    def offer(self, preview: Preview) -> Preview:
        """Lists the file's columns for each role."""
        columns = [SelectChoice(name, name) for name in preview.columns]
        for field in (field for field in self if field.short_name.endswith("_column")):
            found = None if field.data else preview.roles.get(field.short_name.removesuffix("_column"))
            none = ROW_NUMBERS if field.short_name == "id_column" else "None"
            first = SelectChoice("", f"{found} (recognised)" if found else "Not set")
            cast(SelectField, field).choices = [first, SelectChoice(NO_COLUMN, none), *columns]
        return preview


class RecordsForm(FileForm):
    source = StringField("Source name", [Length(max=100)], description="Its file's name, if left empty.")


class LinksForm(FileForm):
    cluster_column = _column("cluster_column")
    left_column = _column("left_column")
    right_column = _column("right_column")
    left_source_column = _column("left_source_column")
    right_source_column = _column("right_source_column")
    score_column = _column("score_column")
    label_column = _column("label_column")
    weight_column = _column("weight_column")
    reviewer_column = _column("reviewer_column")
    label_words = _text("label_words", "For a match, a non-match and unsure, with commas.")
    lower_is_better = BooleanField(LABELS["lower_is_better"], description="As for distances.")
    known_only = BooleanField(LABELS["known_only"], description="Their rows are counted, and not read.")
    whole_entities = BooleanField(LABELS["whole_entities"], description="Its records match no others.")


class UnseenLinksForm(LinksForm):
    """For a file that gets no preview, so its columns are typed."""


for _option in (option for option in LABELS if option.endswith("_column")):
    setattr(UnseenLinksForm, _option, StringField(LABELS[_option]))


def trained_on_field() -> SelectField:
    words = ("None of this project's labels", "The train half of the labels", "All the labels")
    return SelectField(
        "Trained on",
        choices=[SelectChoice(*choice) for choice in zip(TrainedOn, words, strict=True)],
        default=TrainedOn.NONE,
        description="Labels that it has learnt from cannot speak for other pairs.",
    )


class PreviewForm(FlaskForm):  # type: ignore[misc]
    """After a failed import, the way back carries the choices in its address."""

    links = FormField(LinksForm)
    matcher = StringField(LABELS["matcher"], [Length(max=100)], description="Its file's name, if left empty.")
    threshold = FloatField(
        LABELS["threshold"],
        [Optional()],
        description="The score at which a pair is a match. For scores from 0 to 1 it is 0.5, if left empty.",
        widget=NumberInput(step="any"),
    )
    trained_on = trained_on_field()
    seen = HiddenField()  # The reading whose outcome the page showed.

    def __init__(self) -> None:
        super().__init__(formdata=request.values or None)
        self.is_changed = False

    def readings(self) -> list[Any]:
        return [self.links.form.options()]

    def is_confirmed(self) -> bool:
        """Only what the page showed is stored. Any change to how a file is read is shown first."""
        is_sent = self.is_submitted() and "refresh" not in request.form
        self.is_changed = is_sent and self.seen.data != self._digest()
        return is_sent and not self.is_changed and bool(self.validate())

    def record_shown(self, previews: list[Preview]) -> None:
        self.seen.data = "" if any(preview.problem for preview in previews) else self._digest()

    def _digest(self) -> str:
        return hashlib.sha256(repr(self.readings()).encode()).hexdigest()


def in_form_words(error: InputError, *, typed: bool = False) -> str:
    """`typed` is for a form whose columns are typed, not chosen."""
    return error.worded(lambda remedy: _as_fields(remedy, typed))


def _as_fields(remedy: Remedy, typed: bool) -> str | None:
    options = dict(remedy.options)
    if options.get("records") == "SOURCE=FILE":
        return "fill in its “Source name”."
    if options.pop("row_ids", None):
        options["id_column"] = NO_COLUMN
    if "distance_column" in options:
        options = {"score_column": options["distance_column"], "lower_is_better": True}
    if not options.keys() <= LABELS.keys():
        return None
    return " and ".join(_step(name, value, typed) for name, value in options.items()) + "."


def _step(option: str, value: str | bool, typed: bool) -> str:
    if isinstance(value, bool):
        return f"tick “{LABELS[option]}”"
    if value.split(",")[0] in _PLACEHOLDERS:
        return f"set “{LABELS[option]}”"
    shown = {"ids_are": _ID_KINDS, "id_column": {NO_COLUMN: ROW_NUMBERS}}.get(option, {NO_COLUMN: "None"})
    return f"set “{LABELS[option]}” to “{value if typed and value == NO_COLUMN else shown.get(value, value)}”"
