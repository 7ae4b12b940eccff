"""A matcher's report, the pairs behind its counts, breakdowns, the comparison, and scoring an upload."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import (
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
from reviewapp.importing.matchers import default_name
from reviewapp.project import Project
from reviewapp.report.matcher_report import NAMES, ListedPair, MatcherReport, listed
from reviewapp.report.numbers import cut
from reviewapp.report.results import Score
from reviewapp.review.adjudication import Case
from reviewapp.stats.pair_groups import PairGroup
from reviewapp.tables.reading import Upload
from reviewapp.tables.writing import csv_bytes
from reviewapp.web.access import coordinator, user, workspace
from reviewapp.web.import_forms import UnseenLinksForm, in_form_words, trained_on_field
from reviewapp.web.imports import as_one
from reviewapp.web.paging import page_number

blueprint = Blueprint("reports", __name__, url_prefix="/projects/<name>/report")

PER_PAGE = 20
MOST_PAGED = 100_000
_LABELS = (Answer.MATCH, Answer.NON_MATCH)
_CARRIED = ("matcher", "upload", "trained_on", "threshold", "beta", "precision")  # From page to page.
_READING = "links-"  # Starts the name of each option that says how to read an upload, as on the Import page.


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


class PairForm(FlaskForm):  # type: ignore[misc]
    left = IntegerField(validators=[InputRequired()], widget=HiddenInput())
    right = IntegerField(validators=[InputRequired()], widget=HiddenInput())
    place = IntegerField(default=0, widget=HiddenInput())  # How many pairs come before it in the list.


class CorrectionForm(PairForm):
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
    links = FormField(UnseenLinksForm)


def _options() -> OptionsForm:
    options = OptionsForm(request.args)
    if not options.validate():
        wrong = next(field for field in options if field.errors)
        raise InputError(f"{wrong.label.text}: {wrong.errors[0]}")
    return options


def _beta() -> float:
    return _options().beta.data or 1.0


def _score(project: Project) -> Score:
    """Of the stored matcher or the upload that the address names."""
    threshold, name = _options().threshold.data, request.args.get("matcher")
    if token := request.args.get("upload"):
        with workspace().uploads.fetch(user().id, token) as files:
            path = as_one(files.get("links", []))
            given = Upload(path.name, path.read_bytes())
        return _score_upload(project, given, UploadForm(request.args), beta=_beta())
    return project.score(project.matcher(name) if name else None, threshold=threshold, beta=_beta())


def _score_upload(project: Project, given: Upload, form: UploadForm, beta: float = 1.0) -> Score:
    score = project.score(
        given,
        threshold=form.threshold.data,
        beta=beta,
        trained_on=form.trained_on.data,
        **form.links.form.options(),
    )
    # The name that keeping it would give, which no stored matcher has.
    return replace(score, name=default_name(given, {matcher.name for matcher in project.matchers}))


def _carried(values: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: value for key, value in values.items() if value and (key in _CARRIED or key.startswith(_READING))
    }


def _link(page: str, /, **query: Any) -> str:
    return url_for(f"reports.{page}", **(request.view_args or {}) | _carried(request.args) | query)


def _page(template: str, **context: Any) -> str:
    shared = {"link": _link, "query": _carried(request.args), "is_upload": bool(request.args.get("upload"))}
    return render_template(f"report/{template}.html", **NAMES | shared | context)


def _file_name(project: Project, what: str, scores: Sequence[Score]) -> str:
    """Once downloaded, a file has only its name to say what it is of."""
    names = [s.name + ("" if s.threshold is None else f"-at-{cut(s.threshold)}") for s in scores]
    return f"{project.name}-{what}-of-{'-and-'.join(names) if len(names) <= 2 else f'{len(names)}-matchers'}"


def _attachment(contents: bytes, name: str, mimetype: str) -> ResponseReturnValue:
    return send_file(io.BytesIO(contents), mimetype, as_attachment=True, download_name=name)


def _keep_link(project: Project, score: Score) -> str:
    """To the page that stores an upload, or that makes a stored matcher and its threshold the main one."""
    query = _carried(request.args)
    query["matcher"] = score.name
    query["threshold"] = None if score.threshold is None else cut(score.threshold)
    if token := query.pop("upload", None):
        return url_for("imports.preview", name=project.name, kind="matcher", token=token, **query)
    return url_for("decision.page", name=project.name, **query)


@blueprint.get("")
@coordinator
def matcher(project: Project) -> ResponseReturnValue:
    is_upload, stored = bool(request.args.get("upload")), project.matchers
    if not stored and not is_upload:
        return redirect(_link("upload"))
    score, options = _score(project), _options()
    checks = score.check(project.settings.targets)
    report = MatcherReport(score, checks, options.precision.data)
    contrast = Contrast(score, project.score(beta=score.beta)) if is_upload and stored else None
    return _page(
        "matcher",
        report=report,
        options=options,
        current=score.name,
        contrast=contrast,
        keep=_keep_link(project, score),
    )


@blueprint.get("/download")
@coordinator
def download(project: Project) -> ResponseReturnValue:
    values = bool(request.args.get("values"))
    result = project.compare(beta=_beta()) if request.args.get("all") else _score(project)
    html = result.report(values=values, requirements=project.settings.targets, by=request.args.getlist("by"))
    project.audit("exported", f"report{' with record values' if values else ''}")
    name = _file_name(project, "report", [result] if isinstance(result, Score) else result.scores)
    return _attachment(html.encode(), f"{name}.html", "text/html")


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
    return _page("breakdown", score=score, form=form, current=score.name)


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

    def correction(pair: ListedPair | Case, place: int) -> CorrectionForm:
        return CorrectionForm(formdata=None, left=pair.left.number, right=pair.right.number, place=place)

    # A corrected pair has usually left the list. A notice takes its place, on the page that holds that place.
    left, right = (request.args.get(side, type=int) for side in ("left", "right"))
    place = min(request.args.get("place", 0, type=int), group.count)
    is_here = min(place // PER_PAGE + 1, last) == page
    return _page(
        "pairs",
        changed=project.adjudication.case(left, right)
        if is_here and left is not None and right is not None
        else None,
        place=place,
        pairs=listed(score, codes, values=True),
        term=term,
        threshold=score.threshold,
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
    name = _file_name(project, term.title.lower().replace(" ", "-"), [score])
    return _attachment(csv_bytes(table), f"{name}.csv", "text/csv")


@blueprint.post("/correct")
@coordinator
def correct(project: Project) -> ResponseReturnValue:
    form = CorrectionForm()
    if not form.validate():
        abort(400, "That correction is not complete, so nothing was saved.")
    project.adjudication.rule(user().name, form.data["left"], form.data["right"], form.answer.data, seen=True)
    return _back_to_the_list(form)


@blueprint.post("/undo")
@coordinator
def undo(project: Project) -> ResponseReturnValue:
    form = PairForm()
    if not form.validate():
        abort(400, "That does not say which correction to undo, so nothing was changed.")
    project.adjudication.undo_correction(user().name, form.data["left"], form.data["right"])
    return _back_to_the_list(form)


def _back_to_the_list(form: PairForm) -> ResponseReturnValue:
    pair = {key: form.data[key] for key in ("left", "right", "place")}
    return redirect(_link("pairs", page=page_number(), _anchor="changed", **pair, **_which()), 303)


@blueprint.route("/upload", methods=["GET", "POST"])
@coordinator
def upload(project: Project) -> ResponseReturnValue:
    form = UploadForm()
    if form.validate_on_submit():
        try:
            return _stage_upload(project, form)
        except InputError as error:
            form.form_errors.append(in_form_words(error, typed=True))
    return _page("upload", form=form), 400 if form.errors else 200


def _stage_upload(project: Project, form: UploadForm) -> ResponseReturnValue:
    """The file waits where imports do, so that it has all the pages of a stored matcher and can be kept."""
    name, contents = form.file.data.filename, form.file.data.read()
    _score_upload(project, Upload(name, contents), form)  # Any question is asked beside the form.
    query = _carried(request.form)
    query["upload"] = workspace().uploads.stage(user().id, [("links", name, io.BytesIO(contents))])
    return redirect(url_for(".matcher", name=project.name, **query), 303)
