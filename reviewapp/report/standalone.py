"""The standalone report: one HTML file that asks no server for anything."""

import base64
import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from reviewapp import assets
from reviewapp.domain import Record
from reviewapp.evaluation import frozen
from reviewapp.evaluation.breakdowns import FIELD_PREFIX, KINDS
from reviewapp.evaluation.comparison import PairedEvaluation
from reviewapp.evaluation.requirements import Requirement
from reviewapp.evaluation.result import Evaluation
from reviewapp.evaluation.truth import Truth
from reviewapp.report import numbers
from reviewapp.report.matcher_report import NAMES, MatcherReport
from reviewapp.stats.pair_groups import Listed
from reviewapp.stats.pairs import decode

if TYPE_CHECKING:
    from reviewapp.similarity.differences import FieldComparison


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(assets.TEMPLATES)
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(numbers.FILTERS)
    return templates


def page(
    scores: Sequence[Evaluation],
    comparison: PairedEvaluation[Any] | None,
    *,
    values: bool,
    requirements: Sequence[str | Requirement],
    by: Sequence[str],
) -> str:
    style = "".join((assets.STATIC / f"{name}.css").read_text("utf-8") for name in ("app", "pair", "report"))
    script = (assets.STATIC / "report.js").read_text("utf-8")
    fields = scores[0].fields if values else None
    template = _templates().get_template("report/standalone.html")
    return template.render(
        NAMES,
        reports=[MatcherReport(score, score.check(requirements)) for score in scores],
        comparison=comparison,
        fields=[] if fields is None else fields.column_names,
        chosen=[name.removeprefix(FIELD_PREFIX) for name in by if name not in KINDS],
        compare_records=_compare,
        checksum=_checksum(scores[0].assessment.truth),
        made=datetime.now(UTC),
        version=version("reviewapp"),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}",
    )


def notebook_task(**context: Any) -> str:
    return _templates().get_template("report/task.html").render(context)


def _compare(left: Record, right: Record) -> list[FieldComparison]:
    from reviewapp.similarity.differences import compare_records

    return compare_records(left.fields, right.fields, None)


def _allowed(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def _checksum(truth: Truth) -> tuple[str, str]:
    """The SHA-256, and what it is of."""
    if truth.project:
        return frozen.checksum(truth.project), "the frozen truth set"
    if truth.path and os.path.isfile(truth.path):
        with open(truth.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), truth.name
    return _content_digest(truth), "its keys and labels"


def _content_digest(truth: Truth) -> str:
    """For a frame or a folder. Record numbers depend on the output too, so it goes by keys."""
    describe = truth.register.describe
    lines = []
    for kind, group in enumerate((truth.matches, truth.judged, truth.unsure)):
        if isinstance(group, Listed):
            lines += [(kind, sorted(map(describe, pair))) for pair in zip(*decode(group.codes), strict=True)]
        elif group is not None and group is truth.matches:
            records = np.flatnonzero(group.clusters >= 0).tolist()
            lines += [(int(group.clusters[record]), [describe(record)]) for record in records]
    return hashlib.sha256(repr(sorted(lines)).encode()).hexdigest()


def notebook_table(scores: Sequence[Evaluation], summaries: Sequence[str]) -> str:
    return _templates().get_template("report/notebook.html").render(NAMES, scores=scores, summaries=summaries)
