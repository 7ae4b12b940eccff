"""A truth file and some outputs, brought to one numbering of the records."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from reviewapp.domain import Kind, LinkType, no_progress
from reviewapp.errors import InputError, Remedy
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.frozen import is_frozen, read_frozen
from reviewapp.evaluation.outputs import Output, as_output
from reviewapp.evaluation.truth import ProjectTruth, Truth, file_truth
from reviewapp.formats.contents import check_same_pairs
from reviewapp.formats.labels import Use
from reviewapp.formats.large import read_outputs
from reviewapp.formats.links import read_links
from reviewapp.keys import inferring
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import choose_threshold, number_coded, to_set
from reviewapp.keys.register import Register
from reviewapp.keys.sets import infer_link_type
from reviewapp.keys.vocabulary import NO_IDS, Coded, Vocabulary, check_spellings, code_files, seen
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput


def assess_files(
    outputs: Sequence[TableInput],
    thresholds: Sequence[float | None],
    truth: TableInput,
    *,
    sources: Sequence[Source],
    link_type: LinkType | None,
    complete: bool | None,
    options: ReadOptions,
) -> list[Assessment]:
    given = [(output, Use.OUTPUT) for output in outputs]

    def code(files: list[tuple[TableInput, Use]], known: Register | None) -> tuple[Vocabulary, list[Coded]]:
        read = (read_links(file, options, records=sources, use=use) for file, use in files)
        return code_files(read, NO_IDS if known is None else known.ids)

    if isinstance(truth, str | os.PathLike) and is_frozen(truth):
        frozen = _frozen(truth, link_type, complete)
        if frozen.project and frozen.register.sample:
            return _assess_sample(outputs, thresholds, frozen, frozen.project, options)
        vocabulary, files = code(given, frozen.register)
        _refuse_row_places(files)
        return _assess(_among(frozen.register, files, vocabulary), thresholds, frozen)

    register = Register.of(sources) if sources else None
    vocabulary, files = code([(truth, Use.TRUTH), *given], register)
    _refuse_history(files[0].links)
    for file in files[1:]:
        _check_joinable(file.links, files[0].links)
    if register is None:
        check_spellings(files, vocabulary.ids)

    def reading(asked: LinkType | None) -> list[Assessment]:
        if register is None:
            known, sets = inferring.number_files(files, vocabulary.ids, asked)
        else:
            known, sets = register, _among(register, files, vocabulary)
        facts = file_truth(sets[0], known, infer_link_type(sets[0], known, asked), complete)
        path = os.fspath(truth) if isinstance(truth, str | os.PathLike) else None
        found = _assess(sets[1:], thresholds, replace(facts, records_known=register is not None, path=path))
        for file, assessment in zip(files[1:], found, strict=True):
            _refuse_self_scoring(file.links, files[0].links, assessment)
        return found

    # Records, a source column or a cluster file settle whether (a, b) is (b, a).
    if link_type or register is not None or any(file.names or len(file.words) == 1 for file in files):
        return reading(link_type)
    left, right = (seen((file.words[side] for file in files), len(vocabulary.ids)) for side in (0, 1))
    if _has_two_tables(files) or not np.any(left & right):
        return reading(LinkType.LINK)
    if not inferring.order_matters(files):
        return reading(LinkType.DEDUPE)
    as_two = list(map(_tally, reading(LinkType.LINK)))
    return _unless_different(reading(LinkType.DEDUPE), as_two)


def _assess_sample(
    given: Sequence[TableInput],
    thresholds: Sequence[float | None],
    frozen: Truth,
    project: ProjectTruth,
    options: ReadOptions,
) -> list[Assessment]:
    outputs, register = read_outputs(given, project.register, project.link_type, (), options, no_progress)
    return _assess(
        outputs, thresholds, replace(replace(project, register=register).truth, notes=frozen.notes)
    )


def _refuse_history(truth: Pairs | Clusters) -> None:
    history = truth.history if isinstance(truth, Pairs) else None
    if history and not pc.all(pc.and_(history["standing"], pc.equal(history["kind"], Kind.IMPORT))).as_py():
        raise InputError(
            f"{truth.origin} is a history of judgements, some perhaps undone or overruled. "
            "Export the truth set instead, or import the history into a project."
        )


def _refuse_self_scoring(output: Pairs | Clusters, truth: Pairs | Clusters, result: Assessment) -> None:
    """An output often carries the truth's column among its fields, where an option would find it too."""
    answer, true = _answer_role(output, "score", "label"), _answer_role(truth, "label", "score")
    column, option = output.roles.get(answer), f"{answer}_column"
    if not column or column != truth.roles.get(true) or option not in output.file.told:
        return
    is_for_all = option not in output.file.own
    is_perfect = not result.confusion.fp.count and not result.confusion.fn.count
    is_overruled = output.overruled or truth.overruled
    if (is_for_all and (is_overruled or is_perfect)) or (
        is_overruled and output.file.path == truth.file.path
    ):
        raise InputError(
            f"The option that names {column!r} reaches both {output.origin} and {truth.origin}, so that "
            "column would be scored against itself. Give it for each file that it is meant for.",
            Remedy("If it holds the truth", Use.TRUTH, **{f"{true}_column": column}),
            Remedy("If it holds the matcher's answers", Use.OUTPUT, **{f"{answer}_column": column}),
        )


def _check_joinable(output: Pairs | Clusters, truth: Pairs | Clusters) -> None:
    if isinstance(output, Pairs) and isinstance(truth, Pairs):
        check_same_pairs(output, truth)
    numbered = [each for each in (output, truth) if isinstance(each, Pairs) and each.first_row is not None]
    if numbered and getattr(output, "first_row", None) != getattr(truth, "first_row", None):
        raise InputError(
            f"{numbered[0].origin} holds row numbers, from {numbered[0].first_row}, and not ids.",
            Remedy("To find the records in those rows", records="FILE"),
            numbered[0].file.remedy("If the other file uses the same numbers", ids_are="text"),
        )


def _answer_role(links: Pairs | Clusters, *roles: str) -> str:
    return next((role for role in roles if role in links.roles), "cluster")


def _refuse_row_places(files: Sequence[Coded]) -> None:
    for file in files:
        links = file.links
        if isinstance(links, Pairs) and (links.made_up_from == "row" or links.first_row is not None):
            raise InputError(
                f"{links.origin} has no ids, and a frozen truth set has no values to find its records by.",
                Remedy("To give them", records="FILE"),
            )


def _frozen(path: str | os.PathLike[str], link_type: LinkType | None, complete: bool | None) -> Truth:
    truth = read_frozen(path).truth
    name = os.path.basename(path)
    if complete or link_type not in (None, truth.link_type):
        raise InputError(
            f"{name} is a frozen truth set: a sample of a {truth.link_type} project. "
            "Leave out --complete and --link-type."
        )
    return replace(truth, notes=(f"Read {name} as the frozen truth set of the project {truth.name}.",))


def _among(register: Register, files: Sequence[Coded], vocabulary: Vocabulary) -> list[Output]:
    return [to_set(file, *number_coded(file, vocabulary, register), register) for file in files]


def _assess(outputs: Sequence[Output], thresholds: Sequence[float | None], truth: Truth) -> list[Assessment]:
    return [
        Assessment(output, truth, choose_threshold(output, threshold))
        for output, threshold in zip(map(as_output, outputs), thresholds, strict=True)
    ]


def _has_two_tables(files: Sequence[Coded]) -> bool:
    return any(isinstance(file.links, Pairs) and file.links.across for file in files)


def _tally(assessment: Assessment) -> str:
    confusion = assessment.confusion
    return f"TP {confusion.tp.count:,}, FP {confusion.fp.count:,}, FN {confusion.fn.count:,}"


def _unless_different(as_one: list[Assessment], as_two: list[str]) -> list[Assessment]:
    for one, second in zip(as_one, as_two, strict=True):
        if (first := _tally(one)) != second:
            raise InputError(
                f"{one.output.origin} and {one.truth.name} do not show whether their two columns of ids come "
                f"from one source ({first}) or from two ({second}).",
                Remedy("For one", link_type=LinkType.DEDUPE),
                Remedy("For two", link_type=LinkType.LINK),
            )
    return as_one
