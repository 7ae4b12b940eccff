"""A look at a file before it is imported: its first rows, how it is read, and what would be stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from reviewapp.domain import Answer, LinkType, counted
from reviewapp.errors import InputError
from reviewapp.formats.columns import Columns
from reviewapp.formats.labels import Use
from reviewapp.formats.large import read_for
from reviewapp.formats.layout import find_layout
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records, record_roles
from reviewapp.importing.labels import number_labels
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import number_links
from reviewapp.keys.partners import with_new_partners
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, infer_link_type
from reviewapp.stats.pair_groups import NO_PAIRS
from reviewapp.stats.pairs import Codes
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import register, sources
from reviewapp.store.transaction import ProjectStore
from reviewapp.store.updates import present_pairs
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput, open_table
from reviewapp.tables.table import Table
from reviewapp.tables.writing import as_text

SHOWN_ROWS = 5


@dataclass
class Preview:
    """As much as could be found out before any `problem`."""

    columns: list[str] = field(default_factory=list)
    rows: list[tuple[str | None, ...]] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    recognised: str | None = None
    sources: Sequence[Source] = ()  # The records that the file holds.
    links: Pairs | Clusters | None = None
    stored: list[str] = field(default_factory=list)  # What an import would store, in words.
    notes: list[str] = field(default_factory=list)
    problem: InputError | None = None

    def show(self, table: Table) -> None:
        rows = table.read(table.columns)
        first = rows.where(np.arange(len(rows)) < SHOWN_ROWS)
        self.columns = table.columns
        self.rows = list(zip(*(as_text(first.field(name)).to_pylist() for name in self.columns), strict=True))


@contextmanager
def _previewing() -> Iterator[Preview]:
    preview = Preview()
    try:
        yield preview
    except InputError as error:
        preview.problem = error


def preview_records(given: TableInput, name: str | None, options: ReadOptions) -> Preview:
    with _previewing() as preview:
        preview.show(table := open_table(given, options, "records"))
        preview.roles, preview.recognised = record_roles(Columns(table)), "records"
        preview.sources, notes = read_records([(name, given)], options)
        preview.notes = notes[1:]
        preview.stored = [f"{counted(len(each.ids), 'record')} of {each.name}" for each in preview.sources]
    return preview


def preview_links(
    given: TableInput,
    options: ReadOptions,
    use: Use,
    records: Sequence[Source] = (),
    link_type: LinkType | None = None,
    pool: Codes = NO_PAIRS.codes,
    numbering: Register | None = None,  # Of the pool.
) -> Preview:
    with _previewing() as preview:
        preview.show(table := open_table(given, options, use))
        layout = find_layout(table)
        if layout.columns.table is not table:  # The roles are those of the columns that its adapter gives.
            preview.show(layout.columns.table)
        preview.roles, preview.recognised = layout.roles, layout.tool.name
        if numbering and link_type:
            links = read_for(numbering, given, options, records=records, use=use)
            links, numbering = with_new_partners(links, numbering, link_type, held_too=use is Use.TRUTH)
        else:
            links = read_links(given, options, records=records, use=use)
        preview.links = links
        preview.sources, preview.notes = () if records else links.records, list(links.notes[1:])
        if known := records or links.records:
            _count(preview, links, use, numbering or Register.of(known), link_type, pool)
    return preview


def preview_import(store: ProjectStore, given: TableInput, options: ReadOptions, use: Use) -> Preview:
    with store.read() as tx:
        pool = pool_codes(tx)[present_pairs(tx)]
        return preview_links(given, options, use, sources(tx), tx.link_type, pool, register(tx))


def _count(
    preview: Preview,
    links: Pairs | Clusters,
    use: Use,
    records: Register,
    link_type: LinkType | None,
    pool: Codes,
) -> None:
    found = number_links(links, records)
    preview.notes = list(found.notes[1:])
    has_labels = use is Use.TRUTH or (use is Use.EITHER and getattr(found, "labels", None) is not None)
    if has_labels:
        labelled = number_labels(links, records, infer_link_type(found, records, link_type), pool)
        said = {row["values"]: row["counts"] for row in pc.value_counts(labelled.rows["answer"]).to_pylist()}
        yes, no, unsure = (said.get(answer, 0) for answer in Answer)
        counts = f"{yes:,} match{'es' * (yes != 1)}, {no:,} non-match{'es' * (no != 1)}"
        preview.stored.append(counts + f", {unsure:,} unsure" * bool(unsure))
        preview.notes = list(dict.fromkeys([*preview.notes, *labelled.notes[1:]]))
    if isinstance(found, ClusterSet) and not has_labels:
        listed = found.clusters[found.clusters >= 0]
        preview.stored.append(
            f"a matcher with {counted(len(np.unique(listed)), 'cluster')} of {counted(len(listed), 'record')}"
        )
    elif (
        not isinstance(found, ClusterSet)
        and use is not Use.TRUTH
        and (found.scores is not None or not has_labels)
    ):
        kind = "all predicted to match" if found.scores is None and found.labels is None else "with scores"
        preview.stored.append(f"a matcher with {counted(len(found.codes), 'pair')}, {kind}")
