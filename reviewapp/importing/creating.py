"""Making a project. All the reading and computing comes first, so that bad input changes nothing."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, insert, select

from reviewapp.accounts.accounts import adopt_projects, set_role
from reviewapp.domain import LinkType, Order, Progress, Role, counted
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.adapters import tool_columns
from reviewapp.formats.labels import Use
from reviewapp.formats.large import LargeRecords
from reviewapp.formats.links import read_links
from reviewapp.formats.records import RecordsInput, read_records
from reviewapp.importing.labels import Labelled, number_labels, store_labels
from reviewapp.importing.matchers import default_name, describe_matcher, pairs_for_pool, probes_for
from reviewapp.importing.sampling import (
    Part,
    automatic_fraction,
    describe_sample,
    read_carried_part,
    read_part,
)
from reviewapp.importing.widening import Search, widened
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import choose_threshold, number_links
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.keys.sets import PairSet, infer_link_type
from reviewapp.similarity.features import pair_features
from reviewapp.similarity.fields import align_fields
from reviewapp.stats.pairs import locate
from reviewapp.store.database import Database
from reviewapp.store.matchers import Matcher, list_matcher, output_table
from reviewapp.store.models import ProjectRow
from reviewapp.store.parts import staging
from reviewapp.store.pool import features_table, pool_table
from reviewapp.store.records import describe, source_table
from reviewapp.store.settings import Settings
from reviewapp.store.transaction import LOCAL_ACTOR, ProjectStore, Transaction
from reviewapp.store.users import checked_name, ensure_user
from reviewapp.tables.options import ReadOptions, check_options
from reviewapp.tables.reading import TableInput
from reviewapp.tables.table import plain

LARGEST_SEED = 2**63 - 1
FEW_PAIRS = 2000  # About a day's review. Whoever gives so few may want them all labelled, and no others.

Hide = Sequence[str] | Mapping[str, Sequence[str]]
"""Columns of any source, in any letter case; or, by source, its exact columns."""


@dataclass(frozen=True)
class Request:
    name: str
    records: RecordsInput | None
    pairs: TableInput | None
    matcher: str | None
    threshold: float | None
    hide: Hide
    link_type: LinkType | None
    widen: bool
    budget: int
    blocking: Sequence[str]
    seed: int | None
    sample_records: float | None
    band: tuple[float, float] | None
    options: ReadOptions


@dataclass(frozen=True)
class Draft:
    """A project that is ready to be stored."""

    row: dict[str, object]
    source_names: list[str]
    tables: dict[str, pa.Table]
    matcher: Matcher | None
    labelled: Labelled | None
    notes: list[str]


def checked_project_name(name: str) -> str:
    name = checked_name(name, "project")
    if "/" in name or "\\" in name or not name.strip("."):
        raise InputError(
            "A project's name is part of its address, so it cannot hold a slash or be only dots."
        )
    return name


def refuse_taken_name(connection: Connection, name: str) -> None:
    if connection.scalar(select(ProjectRow.id).filter_by(name=name)):
        raise InputError(f"There is already a project called {name!r}. Choose another name.")


def draft(request: Request, progress: Progress) -> Draft:
    seed = secrets.randbelow(2**31) if request.seed is None else request.seed
    if not 0 <= seed <= LARGEST_SEED:
        raise InputError(f"The seed must be from 0 to {LARGEST_SEED}.")
    check_options(request.options)
    fraction = request.sample_records
    fraction = automatic_fraction(request.records, request.pairs) if fraction is None else fraction
    name = request.matcher or default_name(request.pairs, set())
    sample = (
        None
        if fraction == 1
        else RecordSample(fraction, seed, band=request.band, band_of=request.band and name)
    )
    part = _read(request, sample, progress)
    sources, links, (hidden, notes) = part.sources, part.links, _to_hide(part, request.hide)
    records = Register.of(sources, sample=part.sample)
    output = None if links is None else number_links(links, records)
    if request.link_type is LinkType.DEDUPE and len(sources) > 1:
        raise InputError("The link type dedupe is for one source. With several, use link or link-and-dedupe.")
    link_type = infer_link_type(output, records, request.link_type)
    fields = align_fields([source.fields.drop_columns(hidden[source.name]) for source in sources])
    if not fields:
        raise InputError("The records have no column for reviewers to see, apart from ids and hidden ones.")
    settings = Settings(fields=tuple(fields), budget=request.budget, blocking=tuple(request.blocking))
    if request.band:
        if getattr(output, "scores", None) is None:
            raise InputError("The band order needs a main matcher with scores.")
        settings = replace(settings, order=Order.BAND, band=request.band)
    if output:
        choose_threshold(output, request.threshold)  # A question about it should not wait for the search.
    search, found = Search(fields, link_type, request.budget, request.blocking), None
    if request.widen and part.sample and not part.everyone:
        notes.append(
            "Warning: no candidates were added, so recall will not see what the matcher's blocking lost. "
            "A sample needs the linkage's records to search among: give them as well as the pairs."
        )
    elif (request.widen or output is None) and part.everyone:
        part = widened(part, part.everyone, search, progress)
        sources, found = part.sources, part.candidates
        records = Register.of(sources, sample=part.sample)
        output = None if links is None else number_links(links, records)
    elif request.widen or output is None:
        progress(f"Finding candidates among {counted(len(records), 'record')}")
        found = search.candidates(sources)
    listed = np.empty(0, dtype=np.int64) if output is None else pairs_for_pool(output, records, link_type)
    notes += output.notes if output else ()
    if part.sample:
        notes.append(describe_sample(records, part.sample, chosen=request.sample_records is None))
    if isinstance(output, PairSet) and (left_out := len(output.codes) - len(listed)):
        notes.append(f"Left out {counted(left_out, 'pair')} within one source, since the link type is link.")
    has_labels = isinstance(output, PairSet) and output.labels is not None
    labelled = number_labels(links, records, link_type, listed) if links and has_labels else None
    matcher, tables = None, {}
    if output and (not has_labels or getattr(output, "scores", None) is not None):
        matcher = describe_matcher(name, output, request.threshold)
        tables = output_table(matcher, output)

    pool = listed
    if found is not None:
        pool = np.sort(np.concatenate([listed, found[locate(found, listed) < 0]]), kind="stable")
        notes.append(f"The built-in candidates added {counted(len(pool) - len(listed), 'pair')} to the pool.")
    if matcher and output:
        probes, their_table = probes_for(matcher, output, records, link_type, pool)
        pool, tables = np.append(pool, probes), tables | their_table
    if not len(pool):
        notes.append(
            "Warning: the pool is empty, so there is no pair to review. Add a matcher, or review records."
        )
    progress(f"Comparing {counted(len(pool), 'pair')}")
    tables |= features_table(pair_features(search.table(sources), records.source, pool))
    tables |= pool_table(pool, np.ones(len(pool), dtype=bool))
    for index, source in enumerate(sources):
        tables |= source_table(index, source)
    row: dict[str, object] = {
        "name": request.name,
        "link_type": link_type,
        "seed": seed,
        "widened": found is not None,
        "record_sample": part.sample and asdict(part.sample),
        "sources": [describe(source, hidden[source.name]) for source in sources],
        "settings": asdict(settings),
    }
    return Draft(row, [source.name for source in sources], tables, matcher, labelled, notes)


def save(database: Database, draft: Draft, actor: str) -> list[str]:
    """Returns the notes for the user."""
    with staging(database, draft.tables) as staged, database.write(exclusive=True) as connection:
        refuse_taken_name(connection, str(draft.row["name"]))
        project_id = connection.execute(
            insert(ProjectRow).values(draft.row).returning(ProjectRow.id)
        ).scalar_one()
        tx = Transaction(ProjectStore(database, project_id, actor=actor), connection)
        tx.put(staged)
        if draft.matcher:
            list_matcher(tx, draft.matcher)
        tx.audit("project created", ", ".join(draft.source_names))
        if actor != LOCAL_ACTOR:
            set_role(connection, project_id, ensure_user(connection, actor), Role.COORDINATOR, actor)
        adopt_projects(connection)
        notes = draft.notes + (how_to_review_only(draft) if actor == LOCAL_ACTOR else [])
        return notes + ([store_labels(tx, draft.labelled, "the pairs")] if draft.labelled else [])


def how_to_review_only(draft: Draft) -> list[str]:
    matcher = draft.matcher
    if (
        not matcher
        or matcher.clustered
        or draft.row["record_sample"]
        or (count := len(draft.tables[f"matcher/{matcher.name}"])) > FEW_PAIRS
    ):
        return []
    first = "create the project with widen=False (--no-widen), then " if draft.row["widened"] else ""
    return [
        f"To review only the {counted(count, 'pair')} that you gave, {first}"
        "configure it with record_reviews=False (--no-record-reviews)."
    ]


def _read(request: Request, sample: RecordSample | None, progress: Progress) -> Part:
    records, pairs, options = request.records, request.pairs, request.options
    if sample and records is not None:
        opened = LargeRecords(records, options, progress)
        return read_part(opened, pairs, sample.of(opened.names), opened.names, options, Use.EITHER, progress)
    if sample and pairs is not None:
        return read_carried_part(pairs, sample, options, progress)
    part = Part([], None, [])
    if records is not None:
        progress("Reading the records")
        sources, notes = read_records(records, options)
        part = Part(sources, None, notes)
    if pairs is not None:
        progress("Reading the pairs")
        links = read_links(pairs, options, records=part.sources)
        part = Part(part.sources or list(links.records), links, part.notes)
    return part


def _to_hide(part: Part, hide: Hide) -> tuple[dict[str, set[str]], list[str]]:
    """Each source's columns to hide, and the notes so far."""
    if not part.sources:
        problem = "A project needs records, or a matcher's output whose rows hold their fields."
        raise InputError(problem, Remedy("To give them", records="FILE"))
    hidden, notes = _hidden_columns(part.sources, hide), list(part.notes)
    telling = {each.name: answer_columns(each, part.links) - hidden[each.name] for each in part.sources}
    if names := sorted(set().union(*telling.values())):
        notes.append(f"Hid {', '.join(names)} from reviewers and features: a matcher's answer stands there.")
    return {name: hidden[name] | telling[name] for name in hidden}, notes


def answer_columns(source: Source, links: Pairs | Clusters | None) -> set[str]:
    """A known tool's own columns, and those that hold the answers in the file of clusters."""
    used = set(map(plain, links.answers)) if isinstance(links, Clusters) else set()
    columns = source.fields.column_names
    return {*tool_columns(columns), *(name for name in columns if plain(name) in used)}


def _hidden_columns(sources: list[Source], hide: Hide) -> dict[str, set[str]]:
    columns = [(source.name, name) for source in sources for name in source.fields.column_names]
    if isinstance(hide, Mapping):
        found = {
            name: [key for key in columns if key[1] == name and name in hide.get(key[0], ())]
            for names in hide.values()
            for name in names
        }
    else:
        wanted = [hide] if isinstance(hide, str) else hide
        found = {
            name: [key for key in columns if key[1].casefold() == name.strip().casefold()] for name in wanted
        }
    if missing := [name for name, keys in found.items() if not keys]:
        known = ", ".join(dict.fromkeys(name for _, name in columns))
        raise InputError(f"There is no column {missing[0]!r} to hide. Besides ids there are: {known}.")
    return {
        source.name: {name for keys in found.values() for owner, name in keys if owner == source.name}
        for source in sources
    }
