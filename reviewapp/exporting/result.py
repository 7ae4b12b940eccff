"""The result that is handed on: entities, and the links that close into them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewapp.domain import OUTDATED, Label, LinkType, counted
from reviewapp.errors import InputError
from reviewapp.evaluation.outputs import predicted_pairs
from reviewapp.exporting.closure import Numbers, close, lasting_ids, spanning
from reviewapp.keys.sets import ClusterSet
from reviewapp.review.band import in_band
from reviewapp.review.imports import whole_labels
from reviewapp.review.labels import pool_labels
from reviewapp.stats.clusters import connect, together
from reviewapp.stats.pair_groups import Listed
from reviewapp.stats.pairs import Codes, decode
from reviewapp.store.matchers import Matcher, matcher_output, matchers
from reviewapp.store.parts import staging
from reviewapp.store.pool import features, pool_codes
from reviewapp.store.records import register, versions
from reviewapp.store.transaction import ProjectStore, Transaction


@dataclass(frozen=True)
class Result:
    entities: Numbers  # By record number.
    matches: Codes  # The reviewers' links.
    links: Codes  # The matcher's.


def result(tx: Transaction) -> Result:
    codes, labels = pool_codes(tx), pool_labels(tx).labels
    matches, non_matches = codes[labels == Label.MATCH], codes[labels == Label.NON_MATCH]
    links = _best_first(tx, matchers(tx)[0]) if matchers(tx) else codes[:0]
    links = links[~Listed(np.sort(codes[labels >= 0])).holds(links)]
    entities = close(matches, non_matches, links, len(register(tx)))
    return Result(entities, matches, links[together(entities, links)])


def _best_first(tx: Transaction, main: Matcher) -> Codes:
    """The main matcher's links. Where it has no scores, the most alike records come first."""
    output, records, codes = matcher_output(tx, main), register(tx), pool_codes(tx)
    predicted = predicted_pairs(output, main.threshold, records, tx.link_type)
    if isinstance(output, ClusterSet) or output.scores is None or main.threshold is None:
        listed = predicted.holds(codes)
        links = codes[listed][np.argsort(-features(tx)[listed, 0], kind="stable")]
        if isinstance(output, ClusterSet) and len(links) < predicted.count:  # Some are too big to list.
            more = spanning(output.clusters, records.source if tx.link_type == LinkType.LINK else None)
            links = np.append(links, more[~together(connect(links, len(records)), more)])
        return links
    scores = output.signed(output.scores)
    linked = scores >= output.signed(main.threshold)
    if band := tx.settings.active_band:
        linked &= scores > max(map(output.signed, band))
    if tx.link_type == LinkType.LINK:
        linked &= ~together(records.source, output.codes)
    return output.codes[linked][np.argsort(-scores[linked], kind="stable")]


def final_links(tx: Transaction) -> tuple[Numbers, Numbers, pa.Array]:
    """Each link's two records, and who decided it."""
    if not matchers(tx):
        raise InputError(
            "Final links need a matcher, and this project has none. Add one, or export the truth set."
        )
    found = result(tx)
    codes = np.append(found.links, found.matches)
    order = np.argsort(codes)
    deciders = pa.array(["matcher", "reviewers"]).take((order >= len(found.links)).astype(np.int8))
    return *decode(codes[order]), deciders


def entity_table(store: ProjectStore) -> pa.Table:
    """Every record with its entity's id. The ids are stored, so that the next export can keep them."""
    while True:
        with whole_labels(store) as tx:
            seen, records = tx.version("entity ids"), register(tx)
            rows, origins = versions(tx)  # A changed record keeps its id, which is stored by its origin.
            numbers = np.lexsort((rows, records.source))
            origins = origins[numbers := numbers[rows[numbers] >= 0]]
            stored, issued = np.zeros(len(records), dtype=np.int64), 0
            if "entity ids" in tx.stamps:
                earlier = tx.load("entity ids")["id"]
                stored[: len(earlier)], issued = earlier, tx.load("entity ids issued")["id"][0].as_py()
            ids = lasting_ids(result(tx).entities[numbers], stored[origins], issued)
            table = pa.table([*records.keys(numbers), ids], names=["source", "id", "entity_id"])
        if np.array_equal(ids, stored[origins]):
            return table
        stored[origins] = ids
        tables = {"entity ids": stored, "entity ids issued": [max(issued, int(ids.max()))]}
        with (
            staging(
                store.database, {name: pa.table({"id": each}) for name, each in tables.items()}
            ) as staged,
            store.write() as tx,
        ):
            if tx.version("entity ids") == seen:
                tx.put(staged)
                return table


def result_notes(tx: Transaction) -> list[str]:
    if not matchers(tx):
        return ["This project has no matcher, so only the reviewers' matches join records into entities."]
    main, notes = matchers(tx)[0], []
    if undecided := int(np.count_nonzero(in_band(tx) & (pool_labels(tx).labels < 0))):
        notes.append(
            f"Warning: the final links and entities are not complete. They leave out "
            f"{counted(undecided, 'pair')} in the band with no label yet, which the matcher does not decide."
        )
    if OUTDATED in main.notes:
        notes.append(f"Warning: the output of {main.name!r} is from before the last update of the records.")
    beyond = ", for scores better than the band" if tx.settings.active_band else ""
    notes.append(f"Final links and entities come from the labels, and then from {main.described}{beyond}.")
    return notes
