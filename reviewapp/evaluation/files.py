"""A truth file and some outputs, brought to one numbering of the records."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reviewapp.domain import LinkType
from reviewapp.errors import InputError
from reviewapp.evaluation.assessment import Assessment
from reviewapp.evaluation.frozen import is_frozen, read_frozen
from reviewapp.evaluation.outputs import Output, as_output
from reviewapp.evaluation.truth import Truth, file_truth
from reviewapp.formats.contents import check_same_pairs
from reviewapp.formats.labels import as_truth
from reviewapp.formats.links import read_links, stream_links
from reviewapp.keys import inferring
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import choose_threshold, number_coded, to_set
from reviewapp.keys.register import Register
from reviewapp.keys.sets import PairSet
from reviewapp.keys.vocabulary import NO_IDS, Coded, Vocabulary, code_files
from reviewapp.stats.clusters import together
from reviewapp.stats.pair_groups import Inside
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
    streams = [stream_links(output, options, records=sources) for output in outputs]
    if isinstance(truth, str | os.PathLike) and is_frozen(truth):
        frozen = _frozen(truth, link_type, complete)
        vocabulary, files = code_files(streams, frozen.register.ids)
        _refuse_row_places(files)
        return _assess(_among(frozen.register, files, vocabulary), thresholds, frozen)

    register = Register.of(sources) if sources else None
    vocabulary, files = code_files(
        [_once(truth, options, sources), *streams],
        NO_IDS if register is None else register.ids,
    )
    for file in files[1:]:
        if isinstance(file.links, Pairs) and isinstance(files[0].links, Pairs):
            check_same_pairs(file.links, files[0].links)

    def reading(asked: LinkType | None) -> list[Assessment]:
        if register is None:
            known, sets = inferring.number_files(files, vocabulary.ids, asked)
        else:
            known, sets = register, _among(register, files, vocabulary)
        facts = file_truth(sets[0], known, _link_type(sets[0], known, asked, register is not None), complete)
        path = os.fspath(truth) if isinstance(truth, str | os.PathLike) else None
        return _assess(sets[1:], thresholds, replace(facts, records_known=register is not None, path=path))

    if link_type or register is not None or inferring.shows_sources(files):
        return reading(link_type)
    if _has_two_tables(files) or not inferring.columns_overlap(files, len(vocabulary)):
        return reading(LinkType.LINK)
    if not inferring.order_matters(files):
        return reading(LinkType.DEDUPE)
    as_two = list(map(_tally, reading(LinkType.LINK)))
    return _unless_different(reading(LinkType.DEDUPE), as_two)


def _once(truth: TableInput, options: ReadOptions, sources: Sequence[Source]) -> Iterator[Pairs | Clusters]:
    """As a stream of one batch, so that nothing holds on to its text once that is coded."""
    yield as_truth(_labels_only(read_links(truth, options, records=sources, with_records=False)))


def _labels_only(links: Pairs | Clusters) -> Pairs | Clusters:
    if isinstance(links, Pairs) and links.history is not None:
        raise InputError(
            f"{links.origin} is a history of judgements, some perhaps undone or disputed. "
            "Export the truth set instead, or import the history into a project."
        )
    return links


def _refuse_row_places(files: Sequence[Coded]) -> None:
    for file in files:
        if isinstance(file.links, Pairs) and file.links.made_up_from == "row":
            raise InputError(
                f"{file.links.origin} has no ids, and a frozen truth set has no values to find its records "
                "by. Give the records with --records, or score it with --project."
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


def _link_type(truth: Output, register: Register, asked: LinkType | None, records_known: bool) -> LinkType:
    if len(register.names) == 1:
        if asked is LinkType.LINK:
            remedy = "Give each source with --records" if records_known else "Check the source column"
            raise InputError(
                f"--link-type link needs two sources, and there is one. {remedy}, or leave it out."
            )
        return LinkType.DEDUPE
    if asked:
        # Several sources taken as one table have the pairs of link-and-dedupe.
        return LinkType.LINK if asked is LinkType.LINK else LinkType.LINK_AND_DEDUPE
    if isinstance(truth, PairSet):
        within = bool(together(register.source, truth.codes).any())
    else:
        within = Inside(truth.clusters, register.source).count < Inside(truth.clusters).count
    return LinkType.LINK_AND_DEDUPE if within else LinkType.LINK


def _tally(assessment: Assessment) -> str:
    confusion = assessment.confusion
    return f"TP {confusion.tp.count:,}, FP {confusion.fp.count:,}, FN {confusion.fn.count:,}"


def _unless_different(as_one: list[Assessment], as_two: list[str]) -> list[Assessment]:
    for one, second in zip(as_one, as_two, strict=True):
        if (first := _tally(one)) != second:
            raise InputError(
                f"{one.output.origin} and {one.truth.name} do not show whether their two columns of ids come "
                f"from one source ({first}) or from two ({second}). "
                "Say --link-type dedupe for one, or --link-type link for two."
            )
    return as_one
