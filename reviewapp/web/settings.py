"""A project's settings, for its coordinators."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
    FieldList,
    FloatField,
    Form,
    FormField,
    HiddenField,
    IntegerField,
    RadioField,
    SelectChoice,
    SelectField,
    StringField,
    TextAreaField,
)
from wtforms.validators import DataRequired, InputRequired, Length, NumberRange, Optional
from wtforms.widgets import NumberInput

from reviewapp.domain import Field, Order, Visibility
from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.store.settings import Settings
from reviewapp.web.access import coordinator

blueprint = Blueprint("settings", __name__, url_prefix="/projects/<name>/settings")

ORDERS = {
    Order.HARD_FIRST: "Hard cases first, and still an estimate for the whole pool",
    Order.HARDEST_ONLY: "Hardest only, for a training set",
    Order.UNIFORM: "Uniform: every pair equally likely",
    Order.BAND: "Every pair in a score band, for classic clerical review",
}


class NumberField(FloatField):
    widget = NumberInput(step="any")


class PercentField(NumberField):
    """Holds a share, and shows it as a percentage."""

    def process_data(self, value: float | None) -> None:
        self.data = None if value is None else float(f"{100 * value:.10g}")

    @property
    def share(self) -> float:
        return float(f"{(self.data or 0) / 100:.10g}")


class LinesField(TextAreaField):
    """Holds several texts, one a line."""

    def process_data(self, value: tuple[str, ...] | None) -> None:
        self.data = "\n".join(value or ())

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(str.strip, (self.data or "").splitlines()))))


class FieldLine(Form):
    visibility = SelectField(choices=[SelectChoice(each.value, each.capitalize()) for each in Visibility])
    place = IntegerField(validators=[Optional()])
    title = StringField()
    columns = FieldList(SelectField(validate_choice=False))  # The project refuses a column that it lacks.


class SettingsForm(FlaskForm):  # type: ignore[misc]
    definition = TextAreaField(
        "What counts as a match",
        [DataRequired("Say what counts as a match."), Length(max=500)],
        description="The same person, the same household, the same product?",
    )
    guidelines = TextAreaField("Guidelines", [Length(max=20_000)])
    reasons = LinesField("Preset reasons", description="One a line. The first nine get a number key.")
    lines = FieldList(FormField(FieldLine))
    reveal = BooleanField(
        "Let masked values be revealed",
        description="For one pair at a time. Each reveal is in the audit log.",
    )
    search = BooleanField(
        "Let reviewers search all records",
        description="Without it, a record review cannot find a match that is not on its list.",
    )
    show_ids = BooleanField(
        "Show the records' ids", description="Untick it if they are personal, or give the answer away."
    )
    order = RadioField("Order", choices=[SelectChoice(order.value, text) for order, text in ORDERS.items()])
    band_low = NumberField("Lowest score of the band", [Optional()])
    band_high = NumberField("Highest score of the band", [Optional()])
    record_reviews = BooleanField(
        "Mix record reviews into the queue",
        description="With hard cases first. They narrow the margin, and find matches outside the pool.",
    )
    rechecks = BooleanField(
        "Recheck answers",
        description="Some pairs are asked again, unannounced. Otherwise every answer is taken to be right.",
    )
    reviews_per_pair = IntegerField("Reviews per pair", [InputRequired(), NumberRange(1, 10)])
    overlap = PercentField(
        "Overlap (%)", [InputRequired(), NumberRange(0, 100)], description="Pairs that get a second review."
    )
    known_share = PercentField(
        "Known-answer pairs (%)",
        [InputRequired(), NumberRange(0, 50)],
        description="Imported or ruled pairs, mixed in unannounced.",
    )
    loan_minutes = NumberField(
        "Minutes that a pair is held", [InputRequired()], description="Then it can go to someone else."
    )
    one_to_one = BooleanField(
        "One-to-one: a record has at most one match in each other source",
        description="A second match is then queued as a contradiction.",
    )
    target_margin = NumberField(
        "Target margin",
        [InputRequired()],
        description="How closely F1 should be known: 0.02 means give or take 0.02.",
    )
    targets = LinesField("Targets for a matcher", description="One a line, such as precision>=0.99.")
    seen = HiddenField()  # Of the settings that the page was filled from.


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    sources, settings = project.sources, project.settings
    form = SettingsForm(data=None if request.form else _form_data(settings, project.fields))
    for line in form.lines:
        for column, source in zip(line.form.columns, sources, strict=False):
            column.choices = [SelectChoice("", "–"), *map(SelectChoice, [*source.columns, *source.hidden])]
    seen, form.seen.data = form.seen.data, settings.version
    if form.validate_on_submit():
        try:
            project.configure(if_version=seen, **_changes(form))
        except InputError as error:
            form.form_errors.append(f"Nothing was saved. {error}")
        else:
            flash("The settings are saved.", "success")
            return redirect(url_for(".page", name=project.name), 303)
    return render_template("settings.html", form=form, sources=sources), 400 if form.errors else 200


def _form_data(settings: Settings, fields: list[Field]) -> dict[str, Any]:
    lines = [
        {
            "visibility": field.visibility.value,
            "place": place,
            "title": field.name,
            "columns": [column or "" for column in field.columns],
        }
        for place, field in enumerate([*fields, Field("", (None,) * len(fields[0].columns))], start=1)
    ]
    low, high = settings.band or (None, None)
    return {**vars(settings), "lines": lines, "band_low": low, "band_high": high}


def _changes(form: SettingsForm) -> dict[str, Any]:
    band = (form.band_low.data, form.band_high.data)
    if band.count(None) == 1:
        raise InputError("Give both ends of the band, or neither.")
    as_given = (
        "reveal",
        "search",
        "show_ids",
        "order",
        "record_reviews",
        "rechecks",
        "reviews_per_pair",
        "loan_minutes",
        "one_to_one",
        "target_margin",
    )
    return {
        **{name: form[name].data for name in as_given},
        **{
            name: "\n".join((form[name].data or "").strip().splitlines())
            for name in ("definition", "guidelines")
        },
        "reasons": form.reasons.lines,
        "targets": form.targets.lines,
        "overlap": form.overlap.share,
        "known_share": form.known_share.share,
        "band": None if None in band else band,
        "fields": _fields(form.lines.data),
    }


def _fields(lines: list[dict[str, Any]]) -> tuple[Field, ...]:
    """A line without columns is dropped. Of two lines with one place, the one that was moved gets it."""
    placed = []
    for was, line in enumerate(lines, start=1):
        if columns := [column for column in line["columns"] if column]:
            name = (line["title"] or "").strip() or columns[0]
            field = Field(
                name, tuple(column or None for column in line["columns"]), Visibility(line["visibility"])
            )
            place = was if line["place"] is None else line["place"]
            placed.append((place, place - was, field))
    return tuple(field for *_, field in sorted(placed, key=lambda each: each[:2]))
