"""The `score` and `compare` commands."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import click

from reviewapp.cli.common import open_workspace, progress, say, trained_on_option
from reviewapp.cli.reading import Command, reading_options, records_option
from reviewapp.domain import LinkType
from reviewapp.evaluation.glossary import MEASURES
from reviewapp.evaluation.requirements import Requirement, Verdict
from reviewapp.tables.options import ReadOptions

if TYPE_CHECKING:
    from reviewapp.project import Project
    from reviewapp.report.results import Comparison, Score

_GLOSSARY = "Measures, by the names that --require takes:\n\n" + "\n\n".join(
    f"{key}: {term.meaning}" for key, term in MEASURES.items()
)
_OPTIONS: list[Callable[[Command], Command]] = [
    click.option(
        "--project", metavar="NAME", help="Use this project's labels. FILE may name a stored matcher."
    ),
    click.option(
        "--truth", metavar="FILE", help="Use these matches, labels or clusters, or a frozen truth set."
    ),
    click.option(
        "--complete/--partial",
        default=None,
        help="Whether a pair missing from the truth is a non-match. Default: yes, unless it has labels.",
    ),
    records_option,
    click.option(
        "--link-type", type=click.Choice(list(map(str, LinkType))), help="Where the files do not show it."
    ),
    click.option(
        "--beta", type=float, default=1.0, help="How many times recall outweighs precision in F-beta."
    ),
    trained_on_option,
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--report", metavar="FILE.html", help="Write a self-contained report."),
    click.option("--values", is_flag=True, help="Show record values in the report."),
    click.option(
        "--require",
        metavar="TEST",
        multiple=True,
        help="Exit with 1 unless the whole interval meets this, as in 'precision>=0.99'. Repeatable.",
    ),
    reading_options,
]


def _shared_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass
class _Request:
    """The options that both commands take."""

    project: str | None
    truth: str | None
    complete: bool | None
    records: list[tuple[str | None, str]] | None
    link_type: str | None
    beta: float
    trained_on: str | None
    as_json: bool
    report: str | None
    values: bool
    require: Sequence[str]
    options: ReadOptions

    def __post_init__(self) -> None:
        if (self.project is None) == (self.truth is None):
            raise click.UsageError("Say what to score against: either --project NAME or --truth FILE.")
        if self.project and (self.records or self.complete):
            raise click.UsageError("--records and --complete go with --truth: a project has its own.")
        if self.values and not (self.report and (self.project or self.records)):
            raise click.UsageError("--values needs --report, and either --project or --records.")
        self.requirements = [Requirement.parse(text) for text in self.require]

    def open_project(self) -> Project:
        project = open_workspace().project(str(self.project))
        if self.link_type not in (None, project.link_type):
            raise click.UsageError(f"The project's link type is {project.link_type}. Leave out --link-type.")
        return project

    @property
    def against_project(self) -> dict[str, Any]:
        return {"beta": self.beta, "trained_on": self.trained_on, **self.options}

    @property
    def against_file(self) -> dict[str, Any]:
        given = {
            key: getattr(self, key)
            for key in ("truth", "records", "link_type", "complete", "beta", "trained_on")
        }
        return given | self.options

    def finish(
        self,
        result: Score | Comparison,
        scores: Sequence[Score],
        more: _Further,
        by: Sequence[str] = (),
    ) -> None:
        from reviewapp.report.text import describe_check

        checks = [(score, check) for score in scores for check in score.check(self.requirements)]
        if self.report:
            result.save_report(self.report, values=self.values, requirements=self.requirements, by=by)
            click.echo(f"Wrote {self.report}", err=True)
        verdicts = [f"{score.name}: " * (len(scores) > 1) + describe_check(check) for score, check in checks]
        if self.as_json:
            listed = [{"matcher": score.name} | check.to_dict() for score, check in checks]
            data = result.to_dict() | more.data | ({"requirements": listed} if checks else {})
            click.echo(json.dumps(data, indent=2, allow_nan=False))
        else:
            say(["\n\n".join(filter(None, [repr(result), *more.text, "\n".join(verdicts)]))])
        if any(check.verdict is not Verdict.MET for _, check in checks):
            click.get_current_context().exit(1)


@dataclass
class _Further:
    """What was asked for beyond the score, as JSON and as text."""

    data: dict[str, Any]
    text: list[str]


@click.command(epilog=_GLOSSARY)
@click.argument("file")
@click.option("--threshold", type=float, help="The lowest score of a predicted match. Default: 0.5.")
@_shared_options
@click.option("--errors", metavar="FILE", help="Write the false positives and false negatives.")
@click.option(
    "--by",
    metavar="FIELD",
    multiple=True,
    help="Break down by a field, 'missing fields', 'source pair' or 'rule'.",
)
@click.option(
    "--curves", is_flag=True, help="Recommend a threshold and give the areas; in JSON, the curves too."
)
@click.option(
    "--at-precision",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Recommend the threshold with the best recall at this precision.",
)
def score(
    file: str,
    threshold: float | None,
    errors: str | None,
    by: Sequence[str],
    curves: bool,
    at_precision: float | None,
    **shared: Any,
) -> None:
    """Score a matcher's pairs or clusters. It changes nothing.

    \b
    reviewapp score predictions.csv --truth truth.csv --threshold 0.9
    reviewapp score predictions.csv --project shops --require 'f1>=0.9'
    """
    request = _Request(**shared)
    from reviewapp import scoring

    if request.project:
        with progress() as step:
            result = request.open_project().score(
                file, threshold=threshold, progress=step, **request.against_project
            )
    else:
        result = scoring.score(file, threshold=threshold, **request.against_file)
    more = _further(result, by, curves, at_precision)
    if errors:
        from reviewapp.tables.writing import write_table

        write_table(result.error_table(), errors)
        click.echo(f"Wrote {errors}", err=True)
    request.finish(result, [result], more, by)


def _further(result: Score, by: Sequence[str], curves: bool, precision: float | None) -> _Further:
    from reviewapp.report import text

    more = _Further({}, [])
    for name in by:
        parts = result.breakdown(name)
        more.data.setdefault("breakdowns", {})[name] = list(map(asdict, parts))
        more.text.append(text.describe_breakdown(name, parts))
    if curves:
        more.data["curves"] = result.curves()
        more.text.append(text.describe_curves(result))
    if precision is not None:
        best = result.recommend(precision=precision)
        more.data["at_precision"] = best.to_dict() if best else None
        more.text.append(text.describe_recommendation(result, precision))
    return more


@click.command()
@click.argument("files", metavar="FILE FILE...", nargs=-1)
@click.option(
    "--threshold", type=float, multiple=True, help="One for all the files, or repeated, one for each."
)
@_shared_options
def compare(files: Sequence[str], threshold: Sequence[float], **shared: Any) -> None:
    """Say which of several matchers is better, on the same truth. Every one must meet a --require.

    \b
    reviewapp compare old.csv new.csv --truth truth.csv
    reviewapp compare --project shops        (all its stored matchers)
    """
    request = _Request(**shared)
    from reviewapp import scoring

    if request.project:
        with progress() as step:
            result = request.open_project().compare(
                files, threshold=threshold, progress=step, **request.against_project
            )
    else:
        result = scoring.compare(files, threshold=threshold, **request.against_file)
    request.finish(result, result.scores, _Further({}, []))
