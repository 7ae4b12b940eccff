"""Reading a sample's share of an input. Its head shows the columns' roles, and its engine does the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import LinkType, Progress, no_progress
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.columns import Columns
from reviewapp.formats.ids import is_none
from reviewapp.formats.labels import Use
from reviewapp.formats.layout import Layout, find_layout
from reviewapp.formats.links import links_in, read_links
from reviewapp.formats.records import (
    RecordsInput,
    check_names,
    named_inputs,
    read_sources,
    record_roles,
    source_name,
)
from reviewapp.keys.inputs import TWO_SOURCES, Clusters, Pairs, Source
from reviewapp.keys.numbering import number_links
from reviewapp.keys.partners import with_new_partners
from reviewapp.keys.presence import resized
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.tables.arrays import chained, distinct
from reviewapp.tables.filters import Among, Between, Blank, Filter
from reviewapp.tables.limits import check_source_count
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.progress import Pace, paced
from reviewapp.tables.reading import TableInput
from reviewapp.tables.scanning import Scan, open_scan
from reviewapp.tables.table import Table


def read_for(
    register: Register,
    given: TableInput,
    options: ReadOptions,
    *,
    records: Sequence[Source],
    use: Use,
    progress: Progress = no_progress,
) -> Pairs | Clusters:
    """A later file. For a sample, at least an output's rows of sampled records, or a truth's of held ones."""
    if register.sample is None:
        return read_links(given, options, records=records, use=use)
    ids = register.ids if use is Use.TRUTH else register.ids.filter(register.sampled)
    sample = replace(register.sample, band=None)
    return read_sampled_links(given, options, sample, ids, records=records, use=use, progress=progress)


def read_outputs(
    given: Sequence[TableInput | PairSet | ClusterSet],
    register: Register,
    link_type: LinkType,
    records: Sequence[Source],
    options: ReadOptions,
    progress: Progress,
) -> tuple[list[PairSet | ClusterSet], Register]:
    """In one numbering: the register's, and after it any partners of its sample that it does not hold."""
    outputs = []
    for each in given:
        if not isinstance(each, PairSet | ClusterSet):
            links = read_for(register, each, options, records=records, use=Use.OUTPUT, progress=progress)
            links, register = with_new_partners(links, register, link_type)
            each = number_links(links, register)
        outputs.append(each)
    return [resized(output, len(register)) for output in outputs], register


def ids_in(links: Pairs | Clusters) -> pa.ChunkedArray:
    return links.keys.ids if isinstance(links, Clusters) else chained(links.left.ids, links.right.ids)


def read_sampled_links(
    given: TableInput,
    options: ReadOptions,
    sample: RecordSample,
    ids: pa.ChunkedArray | None,
    *,
    records: Sequence[Source],
    use: Use,
    progress: Progress,
) -> Pairs | Clusters:
    """At least the pairs and whole clusters with one of `ids` or, given None, a key that the hash picks."""
    scan, name = open_scan(given, options, use), source_name(given)

    def narrowed(layout: Layout) -> Layout:
        roles, tool, told = layout.roles, layout.tool, scan.file.told
        by_rows = told.get("ids_are", "").startswith("rows") or (
            tool.first_row is not None and "ids_are" not in told
        )
        if by_rows or not roles.keys() & {"left", "id"}:
            raise InputError(
                f"{scan.file.name} knows records by their rows or their contents, and a sample by their ids. "
                "Write it with the records' ids.",
                Remedy("To make a project of all the records", sample_records="1"),
            )
        if scan.is_small or layout.columns.table is not scan.head:
            return layout
        keep = _filters(layout, sample, ids)
        if "cluster" in roles:
            keep.append(_whole_clusters(scan, keep, layout, paced(progress, "Finding the sampled clusters")))

        @cache
        def rows(columns: tuple[str, ...]) -> Table:
            found = scan.where(keep, paced(progress, f"Reading {scan.file.name}"), list(columns))
            if not len(found.load(found.columns[:1])) and len(scan.head.load(scan.head.columns[:1])):
                raise InputError(
                    f"{scan.file.name} has no sampled record. Check that it was made from the same records, "
                    "with the same id column.",
                    scan.file.remedy("If ids are whole numbers, however they are spelled", ids_are="numbers"),
                )
            return found.having(columns)

        table = replace(
            scan.head, file=scan.sample_file, load=lambda wanted: rows(tuple(wanted)).load(wanted)
        )
        return replace(layout, columns=layout.columns.of(table))

    # A tool's file that is not a row a pair is reshaped whole.
    is_reshaped = not scan.is_small and find_layout(scan.head).columns.table is not scan.head
    return links_in(scan.whole() if is_reshaped else scan.head, name, records, use, narrowed)


def _filters(layout: Layout, sample: RecordSample, ids: pa.ChunkedArray | None) -> list[Filter]:
    roles, keep = layout.roles, list[Filter]()
    for end, source in (("left", "left_source"), ("right", "right_source"), ("id", "source")):
        if end in roles and ids is not None:
            keep.append(Among(roles[end], ids))
        elif end in roles:  # Only the rows can show how many sources there are, so each reading is kept.
            keep.append(sample.hashed(roles[end]))
            if source in roles or end in TWO_SOURCES:
                keep.append(sample.hashed(roles[end], end, roles.get(source)))
    return keep + ([Between(roles["score"], *sample.band)] if sample.band and "score" in roles else [])


def _whole_clusters(scan: Scan, keep: list[Filter], layout: Layout, pace: Pace) -> Filter:
    column = layout.roles["cluster"]
    rows = scan.where(keep, pace, [column]).having([column]).read([column])
    return Among(
        column,
        pa.chunked_array([pc.unique(rows.text(column).filter(~is_none(rows, column, least=2)))]),
        are_ids=False,
    )


@dataclass(frozen=True, eq=False)
class _RecordFile:
    scan: Scan
    columns: Columns
    roles: dict[str, str]
    name: str | None
    default: str

    @cached_property
    def _counts(self) -> dict[str, int] | None:
        """Of each source that its source column names, if that is what names them."""
        if "source" not in self.roles:
            return None
        counts = {name: count for name, count in self.scan.counts(self.roles["source"]).items() if name}
        check_source_count(self.scan.file.name, len(counts))
        return None if self.name and len(counts) == 1 else counts

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._counts) if self._counts else [self.name or self.default]

    @property
    def totals(self) -> dict[str, int]:
        return self._counts or {self.names[0]: self.scan.size}

    def sources(self, table: Table) -> tuple[list[Source], list[str]]:
        if not len(table.load(table.columns[:1])):
            return [], []
        name = None if self._counts else self.names[0]
        return read_sources(self.columns.of(table), self.roles, name, self.default, is_whole=False)


class LargeRecords:
    """Inputs of records, none of which is held whole. A source that is given as such is held already."""

    def __init__(self, records: RecordsInput, options: ReadOptions, progress: Progress) -> None:
        self._progress, self._files, items = progress, list[_RecordFile](), named_inputs(records)
        for item in items:
            name, given, own = (
                (item.name, item.as_table(), _OWN_IDS) if isinstance(item, Source) else (*item, options)
            )
            scan = open_scan(given, own, "records")
            columns = Columns(scan.head)
            columns.check_told(alone=len(items) == 1, roles=("id", "source"))
            if "id" not in (roles := record_roles(columns)):
                raise InputError(
                    f"{scan.file.name} has no ids, by which a sample picks records. Add a column of them.",
                    Remedy("To make a project of all the records", sample_records="1"),
                )
            self._files.append(_RecordFile(scan, columns, roles, name, source_name(given)))
        check_names(self.names)

    def called(self, name: str) -> Self:
        """Gives its one source another name."""
        self._files = [replace(self._files[0], name=name)]
        return self

    @property
    def names(self) -> list[str]:
        return [name for file in self._files for name in file.names]

    @property
    def totals(self) -> dict[str, int]:
        return {name: count for file in self._files for name, count in file.totals.items()}

    @property
    def heads(self) -> list[Source]:
        """The first records of each input, which show its fields."""
        return [source for file in self._files for source in file.sources(file.scan.head)[0]]

    def sampled_ids(self, sample: RecordSample, salts: dict[str, str]) -> pa.ChunkedArray:
        """Of any source, and perhaps a few more."""
        found = []
        for file in self._files:
            column, own = file.roles["id"], [salts[name] for name in file.names]
            keep = [sample.hashed(column, salt_column=file.roles["source"])] if own[1:] else []
            keep += [sample.hashed(column, salt) for salt in own if not own[1:] or not salt]
            pace = paced(self._progress, f"Sampling {file.scan.file.name}")
            found += file.scan.where(keep, pace, [column]).read([column]).keeping(r"\d+").keys(column).chunks
        return pa.chunked_array(found, pa.string())

    def having(self, ids: pa.ChunkedArray) -> tuple[list[Source], list[str]]:
        """The records that have one of these ids, and notes. A source with none is left out."""
        sources, notes, ids = list[Source](), list[str](), pa.chunked_array([distinct(ids)[0]])
        for file in self._files:
            keep = [Among(file.roles["id"], ids), Blank(file.roles["id"])]  # A blank id is an error.
            pace = paced(self._progress, f"Reading {file.scan.file.name}")
            found, said = file.sources(file.scan.where(keep, pace))
            sources, notes = sources + sorted(found, key=lambda source: source.name), notes + said
        return sources, notes

    def pieces(self) -> Iterator[Source]:
        """All the records."""
        for file in self._files:
            for piece, _ in file.scan.pieces():
                yield from file.sources(piece)[0]


_OWN_IDS: ReadOptions = {"id_column": Source.ID, "source_column": "-"}
