"""A matcher's report, the pairs behind its counts, breakdowns, the comparison, and scoring an upload."""

import io
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import (
    BooleanField,
    FloatField,
    Form,
    FormField,
    IntegerField,
    RadioField,
    SelectChoice,
    SelectField,
)
from wtforms.validators import InputRequired, NumberRange, Optional
from wtforms.widgets import HiddenInput, NumberInput

from reviewapp.domain import Answer
from reviewapp.errors import InputError
from reviewapp.evaluation import listing
from reviewapp.evaluation.breakdowns import FIELD_PREFIX
from reviewapp.evaluation.comparison import Contrast
from reviewapp.evaluation.glossary import PAIR_KINDS, Term
from reviewapp.project import Project
from reviewapp.report.matcher_report import NAMES, ListedPair, MatcherReport, listed
from reviewapp.report.numbers import cut
from reviewapp.report.results import Score
from reviewapp.stats.pair_groups import PairGroup
from reviewapp.tables.reading import Upload
from reviewapp.tables.writing import csv_bytes
from reviewapp.web.access import coordinator, user
from reviewapp.web.import_forms import UnseenLinksForm, in_form_words, trained_on_field
from reviewapp.web.paging import page_number

blueprint = Blueprint("reports", __name__, url_prefix="/projects/<name>/report")

PER_PAGE = 20
MOST_PAGED = 100_000
_LABELS = (Answer.MATCH, Answer.NON_MATCH)
_CARRIED = ("matcher", "threshold", "beta", "precision")  # From page to page.


class OptionsForm(Form):
    """Read from the address, so that a report can be bookmarked. It changes nothing."""

    threshold = FloatField("Threshold", [Optional()], widget=NumberInput())
    beta = FloatField(
        "Beta",
        [Optional(), NumberRange(0.01, 100)],
        description="Below 1 favours precision, above 1 recall.",
        widget=NumberInput(),
    )
    precision = FloatField(
        "Required precision",
        [Optional(), NumberRange(0, 1)],
        description="Such as 0.99, to be told the threshold for it.",
        widget=NumberInput(),
    )


class BreakdownForm(Form):
    by = SelectField("Break down by")


class CorrectionForm(FlaskForm):  # type: ignore[misc]
    left = IntegerField(validators=[InputRequired()], widget=HiddenInput())
    right = IntegerField(validators=[InputRequired()], widget=HiddenInput())
    answer = RadioField(choices=[SelectChoice(answer.value, answer.value) for answer in _LABELS])


class UploadForm(FlaskForm):  # type: ignore[misc]
    file = FileField("The matcher's output", [FileRequired()])
    threshold = FloatField(
        "Threshold",
        [Optional()],
        description="The lowest score of a predicted match. Scores from 0 to 1 are cut at 0.5 unless told.",
        widget=NumberInput(),
    )
    trained_on = trained_on_field()
    download = BooleanField("Download the report as a file")
    reading = FormField(UnseenLinksForm)


def _options() -> OptionsForm:
    options = OptionsForm(request.args)
    if not options.validate():
        wrong = next(field for field in options if field.errors)
        raise InputError(f"{wrong.label.text}: {wrong.errors[0]}")
    return options


def _beta() -> float:
    return _options().beta.data or 1.0


def _score(project: Project) -> Score:
    name = request.args.get("matcher")
    stored = project.matcher(name) if name else None
    return project.score(stored, threshold=_options().threshold.data, beta=_beta())


def _query() -> dict[str, Any]:
    return {key: value for key in _CARRIED if (value := request.args.get(key))}


def _link(page: str, /, **query: Any) -> str:
    return url_for(f"reports.{page}", **(request.view_args or {}) | _query() | query)


def _page(template: str, **context: Any) -> str:
    return render_template(f"report/{template}.html", **NAMES | {"link": _link} | context)


def _attachment(contents: bytes, name: str, mimetype: str) -> ResponseReturnValue:
    return send_file(io.BytesIO(contents), mimetype, as_attachment=True, download_name=name)


@blueprint.get("")
@coordinator
def matcher(project: Project) -> ResponseReturnValue:
    if not project.matchers:
        return redirect(_link("upload"))
    score, options = _score(project), _options()
    checks = score.check(project.settings.targets)
    report = MatcherReport(score, checks, options.precision.data)
    return _page("matcher", report=report, options=options, current=score.name)


@blueprint.get("/download")
@coordinator
def download(project: Project) -> ResponseReturnValue:
    values = bool(request.args.get("values"))
    result = project.compare(beta=_beta()) if request.args.get("all") else _score(project)
    html = result.report(values=values, requirements=project.settings.targets, by=request.args.getlist("by"))
    project.audit("exported", f"report{' with record values' if values else ''}")
    return _attachment(html.encode(), "report.html", "text/html")


@blueprint.get("/compare")
@coordinator
def compare(project: Project) -> ResponseReturnValue:
    if len(project.matchers) < 2:
        flash("A comparison needs two stored matchers. Import another here.", "info")
        return redirect(url_for("imports.page", name=project.name))
    comparison = project.compare(beta=_beta())
    checks = [score.check(project.settings.targets) for score in comparison.scores]
    return _page("compare", comparison=comparison, checks=checks)


@blueprint.get("/breakdown")
@coordinator
def breakdown(project: Project) -> ResponseReturnValue:
    score = _score(project)
    form = BreakdownForm(request.args)
    fields = [SelectChoice(FIELD_PREFIX + name, name) for name in project.records.table().column_names]
    fields += [
        SelectChoice(FIELD_PREFIX + name, f"{name} (hidden)") for name in score.hidden_fields.column_names
    ]
    form.by.choices = [*(SelectChoice(by, by.capitalize()) for by in score.breakdowns), *fields]
    form.by.data = form.by.data or score.breakdowns[-1]
    return _page("breakdown", score=score, form=form, query=_query(), current=score.name)


def _which() -> dict[str, Any]:
    return {key: value for key in ("kind", "against") if (value := request.args.get(key))}


def _chosen_pairs(project: Project, score: Score) -> tuple[PairGroup, Term]:
    if against := request.args.get("against"):
        other = project.score(project.matcher(against))
        term = Term(f"Only {score.name}", f"Pairs that {score.name} predicts and {other.name} does not.")
        return Contrast(score, other).only(score), term
    kind = request.args.get("kind", "fp")
    return listing.pairs_of(score.assessment, kind), PAIR_KINDS[kind]


@blueprint.get("/pairs")
@coordinator
def pairs(project: Project) -> ResponseReturnValue:
    score = _score(project)
    group, term = _chosen_pairs(project, score)
    last = max(-(-min(group.count, MOST_PAGED) // PER_PAGE), 1)
    page = min(page_number(), last)
    codes = listing.highest_first(score.assessment, group, page * PER_PAGE)[(page - 1) * PER_PAGE :]

    def correction(pair: ListedPair) -> CorrectionForm:
        return CorrectionForm(formdata=None, left=pair.left.number, right=pair.right.number)

    left, right = (request.args.get(side, type=int) for side in ("left", "right"))
    return _page(
        "pairs",
        changed=None if left is None or right is None else project.adjudication.case(left, right),
        pairs=listed(score, codes, values=True),
        term=term,
        total=group.count,
        most=MOST_PAGED,
        page=page,
        per_page=PER_PAGE,
        which=_which(),
        correction=correction,
        current=score.name,
    )


@blueprint.get("/pairs.csv")
@coordinator
def pairs_file(project: Project) -> ResponseReturnValue:
    score = _score(project)
    group, term = _chosen_pairs(project, score)
    table = listing.pair_table(score.assessment, group)
    project.audit("exported", f"{term.title}, of {score.name}")
    at = "" if score.threshold is None else f"-at-{cut(score.threshold)}"
    return _attachment(csv_bytes(table), f"pairs-of-{score.name}{at}.csv", "text/csv")


@blueprint.post("/correct")
@coordinator
def correct(project: Project) -> ResponseReturnValue:
    form = CorrectionForm()
    if not form.validate():
        abort(400, "That correction is not complete, so nothing was saved.")
    project.adjudication.rule(user().name, form.data["left"], form.data["right"], form.answer.data, seen=True)
    back = {"page": page_number(), "left": form.left.data, "right": form.right.data}
    return redirect(_link("pairs", **back, **_which()))


@blueprint.route("/upload", methods=["GET", "POST"])
@coordinator
def upload(project: Project) -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        try:
            return _use_upload(project, form)
        except InputError as error:
            form.form_errors.append(in_form_words(error, typed=True))
    return _page("upload", form=form), 400 if form.errors else 200


def _use_upload(project: Project, form: UploadForm) -> ResponseReturnValue:
    given = Upload(form.file.data.filename, form.file.data.read())
    score = project.score(
        given, threshold=form.threshold.data, trained_on=form.trained_on.data, **form.reading.form.options()
    )
    if form.download.data:
        project.audit("exported", "report")
        return _attachment(
            score.report(requirements=project.settings.targets).encode(), "report.html", "text/html"
        )
    report = MatcherReport(score, score.check(project.settings.targets))
    return _page("matcher", report=report, link=None, compare_records=project.records.compare)
