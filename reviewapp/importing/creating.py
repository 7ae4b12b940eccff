"""Making a project. All the reading and computing comes first, so that bad input changes nothing."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, insert, select

from reviewapp.accounts.accounts import adopt_projects, set_role
from reviewapp.domain import LinkType, Progress, Role, counted
from reviewapp.errors import InputError
from reviewapp.formats.columns import NO_COLUMN
from reviewapp.formats.layout import answer_columns, cluster_fields, find_layout
from reviewapp.formats.links import open_links, read_links
from reviewapp.formats.presets import tool_columns
from reviewapp.formats.records import RecordsInput, read_records
from reviewapp.importing.labels import Labelled, number_labels, store_labels
from reviewapp.importing.matchers import across_sources, default_name, describe_matcher, pairs_for_pool
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import number_links
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.features import pair_features
from reviewapp.similarity.fields import align_fields, unify
from reviewapp.stats.clusters import count_pairs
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
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import plain
from reviewapp.tables.reading import TableInput

LARGEST_SEED = 2**63 - 1


@dataclass(frozen=True)
class Request:
    name: str
    records: RecordsInput | None
    pairs: TableInput | None
    matcher: str | None
    threshold: float | None
    hide: Sequence[str]
    link_type: LinkType | None
    widen: bool
    budget: int
    blocking: Sequence[str]
    seed: int | None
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
    sources, links, hidden, notes = _read(request, progress)
    records = Register.of(sources)
    output = None if links is None else _numbered(links, records)
    link_type = _link_type(request.link_type, records, output)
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

    visible = [source.fields.drop_columns(hidden & set(source.fields.column_names)) for source in sources]
    fields = align_fields(visible)
    if not fields:
        raise InputError("The records have no column for reviewers to see, apart from ids and hidden ones.")
    table, pool = unify(visible, fields), listed
    if widened := request.widen or output is None:
        progress(f"Finding candidates among {counted(len(records), 'record')}")
        found = find_candidates(
            table, records.source, link_type, budget=request.budget, blocking=request.blocking
        )
        pool = np.sort(np.concatenate([listed, found[locate(found, listed) < 0]]), kind="stable")
        notes.append(f"The built-in candidates added {counted(len(pool) - len(listed), 'pair')} to the pool.")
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
        "sources": [describe(source, hidden) for source in sources],
        "settings": asdict(Settings(fields=tuple(fields))),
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
            set_role(connection, project_id, ensure_user(connection, actor), Role.COORDINATOR)
        adopt_projects(connection)
        return draft.notes + ([store_labels(tx, draft.labelled, "the pairs")] if draft.labelled else [])


def _read(
    request: Request, progress: Progress
) -> tuple[list[Source], Pairs | Clusters | None, set[str], list[str]]:
    """The sources, the pairs, the columns to hide, and notes."""
    answers: list[str] = []
    sources: list[Source] = []
    notes: list[str] = []
    links = None
    if request.records is not None:
        progress("Reading the records")
        sources, notes = read_records(request.records, request.options)
    if request.pairs is not None:
        progress("Reading the pairs")
        links = read_links(request.pairs, request.options, records=sources, with_records=not sources)
    if request.pairs is not None and isinstance(links, Clusters):
        table = open_links(request.pairs, request.options)
        layout = find_layout(table, request.options)
        answers = answer_columns(table.columns, layout)
        if not sources and cluster_fields(table.columns, layout):
            keys: ReadOptions = {
                "id_column": layout.roles.get("id"),
                "source_column": layout.roles.get("source", NO_COLUMN),
            }
            sources, notes = read_records(request.pairs, request.options | keys)
    if not sources and isinstance(links, Pairs):
        sources = list(links.records)
    if not sources:
        raise InputError("Give the records with --records, or a --pairs file whose rows hold their fields.")
    hidden = _hidden_columns(sources, request.hide)
    if telling := _telling_columns(sources, answers) - hidden:
        notes.append(
            f"Hid {', '.join(sorted(telling))} from reviewers and features: a matcher's answer stands there."
        )
    return sources, links, hidden | telling, notes


def _telling_columns(sources: list[Source], answers: list[str]) -> set[str]:
    """A known tool's own columns, and those that hold the `answers` in the file of clusters."""
    used = set(map(plain, answers))
    columns = [source.fields.column_names for source in sources]
    known = {name for names in columns for name in tool_columns(names)}
    return known | {name for names in columns for name in names if plain(name) in used}


def _numbered(links: Pairs | Clusters, records: Register) -> PairSet | ClusterSet:
    if isinstance(links, Pairs) and links.history is not None:
        # A history may give one pair several answers. `number_labels` takes them row by row.
        links = replace(links, labels=np.zeros(len(links.left.ids), dtype=np.int8))
    return number_links(links, records)


def _hidden_columns(sources: list[Source], hide: Sequence[str]) -> set[str]:
    columns = {name: None for source in sources for name in source.fields.column_names}
    hidden: set[str] = set()
    for wanted in [hide] if isinstance(hide, str) else hide:
        found = {name for name in columns if name.strip().casefold() == wanted.strip().casefold()}
        if not found:
            raise InputError(
                f"There is no column {wanted!r} to hide. Besides ids there are: {', '.join(columns)}."
            )
        hidden |= found
    return hidden


def _link_type(given: LinkType | None, records: Register, output: PairSet | ClusterSet | None) -> LinkType:
    if len(records.names) == 1:
        if given == LinkType.LINK:
            raise InputError("The link type link needs two sources or more. With one, use dedupe.")
        return LinkType.DEDUPE
    if given == LinkType.DEDUPE:
        raise InputError("The link type dedupe is for one source. With several, use link or link-and-dedupe.")
    if isinstance(output, ClusterSet):
        within = count_pairs(output.clusters, records.source, False) > count_pairs(
            output.clusters, records.source, True
        )
    else:
        within = output is not None and not across_sources(output.codes, records).all()
    return given or (LinkType.LINK_AND_DEDUPE if within else LinkType.LINK)
