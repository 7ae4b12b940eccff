"""Making a project. All the reading and computing comes first, so that bad input changes nothing."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, insert, select

from reviewapp.accounts.accounts import adopt_projects, set_role
from reviewapp.domain import LinkType, Progress, Role, counted
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.adapters import tool_columns
from reviewapp.formats.links import read_links
from reviewapp.formats.records import RecordsInput, read_records
from reviewapp.importing.labels import Labelled, number_labels, store_labels
from reviewapp.importing.matchers import default_name, describe_matcher, pairs_for_pool, probes_for
from reviewapp.importing.sampling import cut_down
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import number_links
from reviewapp.keys.presence import rows_in
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.keys.sets import PairSet, infer_link_type
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.features import pair_features
from reviewapp.similarity.fields import align_fields, unify
from reviewapp.stats.pairs import decode, encode, locate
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
    sources, links, hidden, notes = _read(request, progress)
    sample, everyone, their_links = None, sources, links
    if request.sample_records is not None and request.sample_records != 1:
        salts = [source.name if sources[1:] else "" for source in sources]
        sample = RecordSample(request.sample_records, seed, salts, [len(source.ids) for source in sources])
        sources, links = cut_down(everyone, their_links, sample)
        if request.widen or links is None:
            whole = Register.of(everyone, sample=sample)
            shown = [source.fields.drop_columns(hidden[source.name]) for source in everyone]
            kind = infer_link_type(number_links(links, whole) if links else None, whole, request.link_type)
            near = find_candidates(
                unify(shown, align_fields(shown)),
                whole.source,
                kind,
                budget=request.budget,
                blocking=request.blocking,
            )
            ends = decode(near[whole.in_sample(near)])
            sources, _ = cut_down(everyone, their_links, sample, np.concatenate(ends))
    records = Register.of(sources, sample=sample)
    output = None if links is None else number_links(links, records)
    if request.link_type is LinkType.DEDUPE and len(sources) > 1:
        raise InputError("The link type dedupe is for one source. With several, use link or link-and-dedupe.")
    link_type = infer_link_type(output, records, request.link_type)
    listed = np.empty(0, dtype=np.int64) if output is None else pairs_for_pool(output, records, link_type)
    notes += output.notes if output else ()
    if isinstance(output, PairSet) and (left_out := len(output.codes) - len(listed)):
        notes.append(f"Left out {counted(left_out, 'pair')} within one source, since the link type is link.")
    has_labels = isinstance(output, PairSet) and output.labels is not None
    labelled = number_labels(links, records, link_type, listed) if links and has_labels else None
    matcher, tables = None, {}
    if output and (not has_labels or getattr(output, "scores", None) is not None):
        name = request.matcher or default_name(request.pairs, set())
        matcher = describe_matcher(name, output, request.threshold)
        tables = output_table(matcher, output)

    visible = [source.fields.drop_columns(hidden[source.name]) for source in sources]
    fields = align_fields(visible)
    if not fields:
        raise InputError("The records have no column for reviewers to see, apart from ids and hidden ones.")
    table, pool = unify(visible, fields), listed
    if widened := request.widen or output is None:
        progress(f"Finding candidates among {counted(len(records), 'record')}")
        if sample:
            numbers = np.asarray(rows_in(records, whole).fill_null(-1))
            found = np.sort(encode(*(numbers[side] for side in ends)))
        else:
            found = find_candidates(
                table, records.source, link_type, budget=request.budget, blocking=request.blocking
            )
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
    tables |= features_table(pair_features(table, records.source, pool))
    tables |= pool_table(pool, np.ones(len(pool), dtype=bool))
    for index, source in enumerate(sources):
        tables |= source_table(index, source)
    row: dict[str, object] = {
        "name": request.name,
        "link_type": link_type,
        "seed": seed,
        "widened": widened,
        "record_sample": sample and asdict(sample),
        "sources": [describe(source, hidden[source.name]) for source in sources],
        "settings": asdict(
            Settings(fields=tuple(fields), budget=request.budget, blocking=tuple(request.blocking))
        ),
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
        or (count := len(draft.tables[f"matcher/{matcher.name}"])) > FEW_PAIRS
    ):
        return []
    first = "create the project with widen=False (--no-widen), then " if draft.row["widened"] else ""
    return [
        f"To review only the {counted(count, 'pair')} that you gave, {first}"
        "configure it with record_reviews=False (--no-record-reviews)."
    ]


def _read(
    request: Request, progress: Progress
) -> tuple[list[Source], Pairs | Clusters | None, dict[str, set[str]], list[str]]:
    """The sources, the pairs, each source's columns to hide, and notes."""
    sources: list[Source] = []
    notes: list[str] = []
    links = None
    if request.records is not None:
        progress("Reading the records")
        sources, notes = read_records(request.records, request.options)
    if request.pairs is not None:
        progress("Reading the pairs")
        links = read_links(request.pairs, request.options, records=sources)
        sources = sources or list(links.records)
    if not sources:
        problem = "A project needs records, or a matcher's output whose rows hold their fields."
        raise InputError(problem, Remedy("To give them", records="FILE"))
    hidden = _hidden_columns(sources, request.hide)
    telling = {source.name: answer_columns(source, links) - hidden[source.name] for source in sources}
    if names := sorted(set().union(*telling.values())):
        notes.append(f"Hid {', '.join(names)} from reviewers and features: a matcher's answer stands there.")
    return sources, links, {name: hidden[name] | telling[name] for name in hidden}, notes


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
