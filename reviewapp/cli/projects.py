"""Commands that make, change and describe projects."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from reviewapp.cli.common import confirm, open_workspace, progress, say, say_where, trained_on_option
from reviewapp.cli.reading import partners_option, reading_options, records_option
from reviewapp.domain import Basis, LinkType, Order
from reviewapp.tables.options import ReadOptions

if TYPE_CHECKING:
    from reviewapp.report.overview import MatcherStatus, Overview

threshold_option = click.option(
    "--threshold", type=float, help="The lowest score that is a match. Default: 0.5, for scores from 0 to 1."
)
as_option = click.option(
    "--as", "matcher", metavar="MATCHER", help="The matcher's name. Default: its file's."
)
band_option = click.option(
    "--band", type=(float, float), metavar="LOW HIGH", help="Review every pair with a score in this band."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("name")
@records_option
@click.option("--pairs", metavar="FILE", help="A matcher's output: pairs or clusters.")
@as_option
@threshold_option
@click.option(
    "--hide", multiple=True, metavar="COLUMN", help="Keep a column from reviewers and from the queue."
)
@click.option("--link-type", type=click.Choice([*map(str, LinkType)]), help="Default: what the files show.")
@click.option(
    "--widen/--no-widen", default=True, help="Add built-in candidates to the matcher's pairs (default)."
)
@click.option(
    "--budget",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="Most candidates a record, on average.",
)
@click.option(
    "--block-on",
    "blocking",
    multiple=True,
    metavar="FIELD",
    help="Candidates must agree on this field, or on A+B. Repeat it to allow any one of several.",
)
@click.option("--seed", type=int, help="The same seed and answers give the same queue.")
@click.option(
    "--sample-records",
    type=float,
    metavar="FRACTION",
    help="Keep this share of the records, with their pairs and partners. Default: all, if they fit.",
)
@band_option
@reading_options
def create(name: str, options: ReadOptions, **choices: Any) -> None:
    """Make a project from records and, if you have one, a matcher's output.

    \b
    reviewapp create shops --records abt=Abt.csv --records buy=Buy.csv --pairs scored.csv
    """
    workspace = open_workspace(create=True)
    with progress() as step:
        project = workspace.create_project(name, exist_ok=False, progress=step, **choices, **options)
    say_where(workspace)
    say([*project.notes, f"Created {project.name!r}. Review it with `reviewapp serve`."])


@click.command()
@click.argument("name")
@click.argument("file")
@as_option
@threshold_option
@trained_on_option
@partners_option
@reading_options
def add_matcher(name: str, file: str, matcher: str | None, options: ReadOptions, **choices: Any) -> None:
    """Store another matcher's output. Labels are kept, and its new pairs join the pool."""
    with progress() as step:
        project = open_workspace().project(name)
        notes = project.add_matcher(file, name=matcher, progress=step, **choices, **options)
    say(notes)


@click.command()
@click.argument("name")
@click.argument("matcher")
def remove_matcher(name: str, matcher: str) -> None:
    """Remove a stored output. Its pairs stay in the pool, and labels are kept."""
    open_workspace().project(name).remove_matcher(matcher)
    say([f"Removed the matcher {matcher!r}."])


@click.command()
@click.argument("name")
@click.argument("file")
@partners_option
@reading_options
def import_labels(name: str, file: str, records: Any, options: ReadOptions) -> None:
    """Add labels made elsewhere, or another project's judgement history."""
    with progress() as step:
        # It pauses for reviewers. At a lower priority it would only hold the database for longer.
        project = open_workspace(give_way=False).project(name)
        notes = project.import_labels(file, records=records, progress=step, **options)
    say(notes)


@click.command()
@click.argument("name")
@click.argument("number", type=int, required=False)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def withdraw_import(name: str, number: int | None, yes: bool) -> None:
    """Take back an import of labels. Without a NUMBER, list the imports."""
    project = open_workspace(give_way=False).project(name)
    listed = [each for each in project.label_imports() if number in (None, each.id)]
    say(f"{i.id}: {i.origin}, {i.made_at:%Y-%m-%d %H:%M} UTC, by {i.actor}: {i.summary}" for i in listed)
    if number is None:
        say([] if listed else ["There is no import of labels to withdraw."])
        return
    if listed and not yes:
        confirm("Withdraw these judgements?", "Nothing was withdrawn.")
    say(project.withdraw_import(number))


@click.command()
@click.argument("name")
@click.option("--main", metavar="MATCHER", help="The matcher that the band, the links and the entities use.")
@click.option("--threshold", type=float, help="The main matcher's threshold.")
@click.option("--order", type=click.Choice([*map(str, Order)]), help="How the queue chooses pairs.")
@band_option
@click.option("--rechecks/--no-rechecks", default=None, help="Ask about some pairs again, to catch mistakes.")
@click.option("--record-reviews/--no-record-reviews", default=None, help="Mix record reviews into the queue.")
@click.option("--reviews-per-pair", type=int, help="How many reviewers judge each pair.")
@click.option("--overlap", type=float, help="The share of pairs that get a second review, from 0 to 1.")
@click.option("--known-share", type=float, help="The share of tasks that are known-answer pairs.")
@click.option(
    "--one-to-one/--no-one-to-one", default=None, help="A record has at most one match in a source."
)
@click.option("--show", multiple=True, metavar="FIELD", help="Let reviewers read a field.")
@click.option("--mask", multiple=True, metavar="FIELD", help="Show reviewers only where its values differ.")
@click.option(
    "--keep-from-reviewers", multiple=True, metavar="FIELD", help="It still feeds the queue, and is exported."
)
@click.option("--hide", multiple=True, metavar="FIELD", help="Keep it from reviewers, the queue and exports.")
@click.option("--reveal/--no-reveal", default=None, help="Let reviewers unmask a pair. Each time is logged.")
@click.option("--search/--no-search", default=None, help="Let reviewers search all records.")
@click.option("--show-ids/--hide-ids", default=None, help="Let reviewers see the records' ids.")
@click.option("--definition", help="What counts as a match, as reviewers will read it.")
@click.option("--loan-minutes", type=float, help="How long a reviewer holds a pair.")
@click.option("--target-margin", type=float, help="The F1 margin to aim for, such as 0.02.")
@click.option(
    "--target", "targets", multiple=True, help="A target such as 'precision>=0.99'. Replaces those stored."
)
def configure(name: str, **choices: Any) -> None:
    """Change a project's settings, and print them."""
    changes = {key: value for key, value in choices.items() if value not in (None, ())}
    if "band" in changes:
        changes.setdefault("order", Order.BAND)
    project = open_workspace().project(name)
    project.configure(**changes)
    say(f"{key}: {value}" for key, value in vars(project.settings).items() if key in choices)
    say(f"main: {main.described}" for main in project.matchers[:1])
    say(f"field {field.name}: {field.visibility}" for field in project.fields)


@click.command()
@click.argument("name")
@json_option
def status(name: str, as_json: bool) -> None:
    """Show a project's progress, its matchers' scores, and how many more labels are needed."""
    _print(open_workspace().project(name).status(), as_json)


@click.command()
@click.argument("name")
@click.option("--truth", required=True, metavar="FILE", help="Where the simulated answers come from.")
@click.option("--labels", required=True, type=click.IntRange(1), help="How many pairs to answer.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="Draw other pairs than the project would.")
@json_option
@reading_options
def simulate(
    name: str, truth: str, labels: int, seed: int | None, as_json: bool, options: ReadOptions
) -> None:
    """See what a number of labels would buy, on a throw-away copy of the project."""
    _print(open_workspace().project(name).simulate(truth, labels, seed=seed, **options), as_json)


def _print(overview: Overview, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(overview.to_dict(), indent=2, allow_nan=False))
    else:
        say(_describe(overview))


def _describe(overview: Overview) -> Iterator[str]:
    counts = overview.counts
    yield f"{overview.name} ({overview.link_type}){', with SIMULATED answers' if overview.simulated else ''}"
    yield "Records: " + ", ".join(f"{size:,} in {source}" for source, size in overview.records.items())
    if overview.sample:
        yield f"Sample:  {overview.sample}"
    yield f"Pool:    {counts.pairs:,} pairs, reviewed in the {overview.order} order"
    if overview.band:
        yield f"Band:    {overview.band}"
    yield f"Labels:  {counts.labels:,} ({counts.matches:,} match, {counts.non_matches:,} non-match)"
    for what in ("unsure", "disputed", "skipped", "contradictions", "record_reviews"):
        if number := getattr(counts, what):
            yield f"         {what.replace('_', ' ')}: {number:,}"
    yield overview.mistakes
    if overview.recall_covers:
        yield overview.recall_covers
    for matcher in overview.matchers:
        yield from _describe_matcher(matcher)


def _describe_matcher(matcher: MatcherStatus) -> Iterator[str]:
    from reviewapp.report import numbers

    score = matcher.score
    at = "" if score.threshold is None else f" at {numbers.cut(score.threshold)}"
    yield f"\n{matcher.name}{at} ({score.basis})"
    yield f"  {score.headline}"
    if score.basis != Basis.LABELLED_ONLY:
        for name, figure in (("Precision", score.precision), ("Recall", score.recall), ("F1", score.f1)):
            yield f"  {name:<10}{numbers.with_interval(figure)}"
    if matcher.margin is not None:
        yield f"  The F1 margin is ±{numbers.decimal(matcher.margin)}. {matcher.advice}"
    for check in matcher.checks:
        yield f"  Target {check.requirement}: {check.verdict}"
