"""Scoring and comparing matchers' outputs."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

import numpy as np
import pyarrow as pa

from reviewapp.domain import LinkType
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.files import assess_files
from reviewapp.evaluation.outputs import Output, as_output
from reviewapp.evaluation.training import Training, allow_for_declared, allow_for_training
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.formats.records import RecordsInput, read_records
from reviewapp.keys.inputs import Source
from reviewapp.keys.numbering import choose_threshold
from reviewapp.keys.presence import has_key, rows_in
from reviewapp.keys.register import Register
from reviewapp.report.results import Comparison, Score
from reviewapp.tables.options import ReadOptions, check_options
from reviewapp.tables.reading import TableInput


def evaluate(
    output: Output,
    truth: ProjectTruth,
    training: Training,
    *,
    name: str | None = None,
    threshold: float | None = None,
    beta: float = 1.0,
    values: Callable[[], pa.Table] | None = None,
) -> Score:
    """Score an output in a project's own numbering. `values` gives the visible fields, by record number."""
    output = as_output(output)
    assessment = Assessment(output, truth.truth, choose_threshold(output, threshold))
    return Score(name or output.origin, allow_for_training(assessment, training), beta, values)


def score(
    predictions: TableInput,
    *,
    truth: TableInput,
    records: RecordsInput | None = None,
    threshold: float | None = None,
    link_type: str | None = None,
    complete: bool | None = None,
    beta: float = 1.0,
    trained_on: str | None = None,
    **options: Unpack[ReadOptions],
) -> Score:
    """Score pairs or clusters against a truth file, with no project.

    `records` make true negatives and breakdowns by field possible. `complete` overrules whether a pair that
    the truth does not list is a non-match. `trained_on` says which of its labels the matcher learnt from.
    """
    named = {_names([predictions])[0]: predictions}
    return _score_files(named, [threshold], truth, records, link_type, complete, beta, trained_on, options)[0]


def compare(
    predictions: Sequence[TableInput] | Mapping[str, TableInput],
    *,
    truth: TableInput,
    records: RecordsInput | None = None,
    threshold: float | Sequence[float | None] | None = None,
    link_type: str | None = None,
    complete: bool | None = None,
    beta: float = 1.0,
    trained_on: str | None = None,
    **options: Unpack[ReadOptions],
) -> Comparison:
    """As `score`, for several outputs: with one threshold for all, or one for each."""
    if not isinstance(predictions, Mapping):
        predictions = dict(zip(_names(predictions), predictions, strict=True))
    thresholds = one_each(threshold, len(predictions))
    return Comparison(
        _score_files(predictions, thresholds, truth, records, link_type, complete, beta, trained_on, options)
    )


def one_each(threshold: float | Sequence[float | None] | None, outputs: int) -> list[float | None]:
    given = list(threshold) if isinstance(threshold, Sequence) else [threshold]
    if len(given) not in (0, 1, outputs):
        raise InputError(
            f"There are {outputs} outputs and {len(given)} thresholds. Give one, or one for each."
        )
    return given if len(given) > 1 else (given or [None]) * outputs


def _names(outputs: Sequence[TableInput]) -> list[str]:
    """File names where they tell the outputs apart, else whole paths, else numbers too."""
    paths = [os.path.normpath(each) if isinstance(each, str | os.PathLike) else "matcher" for each in outputs]
    for names in (list(map(os.path.basename, paths)), paths):
        if len(set(names)) == len(names):
            return names
    return [f"{path} {place}" for place, path in enumerate(paths, start=1)]


def _score_files(
    outputs: Mapping[str, TableInput],
    thresholds: Sequence[float | None],
    truth: TableInput,
    records: RecordsInput | None,
    link_type: str | None,
    complete: bool | None,
    beta: float,
    trained_on: str | None,
    options: ReadOptions,
) -> list[Score]:
    check_options(options)
    if not outputs:
        raise InputError("Give the outputs to compare.")
    sources, notes = ([], []) if records is None else read_records(records, options)
    assessments = assess_files(
        list(outputs.values()),
        thresholds,
        truth,
        sources=sources,
        link_type=LinkType(link_type) if link_type else None,
        complete=complete,
        options=options,
    )
    facts = assessments[0].truth
    facts = replace(facts, notes=(*facts.notes, *notes))
    values = cache(partial(_fields, sources, facts.register)) if sources else None
    return [
        Score(name, allow_for_declared(replace(assessment, truth=facts), trained_on), beta, values)
        for name, assessment in zip(outputs, assessments, strict=True)
    ]


def _fields(sources: Sequence[Source], register: Register) -> pa.Table:
    from reviewapp.similarity.fields import align_fields, unify

    tables, given = [source.fields for source in sources], Register.of(sources)
    values = unify(tables, align_fields(tables))
    if given.sizes == register.sizes and given.ids.equals(register.ids):
        return values
    rows = rows_in(given, register)  # A frozen project's numbers follow its updates, and not any one file.
    if rows.null_count > np.count_nonzero(~has_key(register)):
        raise InputError("These are not the frozen project's records. Give the same files in the same order.")
    return values.take(rows)
