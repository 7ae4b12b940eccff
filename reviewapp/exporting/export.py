"""Writing a project's labels, history or records to a file."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from reviewapp.domain import Label, Split, counted
from reviewapp.errors import InputError
from reviewapp.exporting import pairs
from reviewapp.exporting.catalogue import FORMATS, NOT_FROM_A_SAMPLE, WHOLE, FormatGroup
from reviewapp.exporting.entities import describe_contradictions, reviewed_clusters
from reviewapp.exporting.result import entity_table, result_notes
from reviewapp.formats import tools
from reviewapp.review.imports import whole_labels
from reviewapp.review.labels import pool_labels
from reviewapp.review.snapshot import project_truth
from reviewapp.store.records import erased, record_sample
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.tables.writing import dump_table, kind_of, replacing

_TOOL_TABLES = {
    "splink": tools.splink_labels,
    "splink-training": tools.splink_labels,
    "zingg": tools.zingg_samples,
    "magellan": tools.magellan_pairs,
}
_TOOL_DOCUMENTS = {"dedupe": tools.dump_dedupe_training, "bpid": tools.dump_bpid}
_ZINGG_NEEDS = 5  # Pairs of each label, to train.
_ONLY_A_SAMPLE = (
    "This project holds only a sample of the records, so it cannot give final links, entity ids or clusters. "
    "Export the format decisions, and apply those to the matcher's links in your own pipeline."
)


def truth_table(store: ProjectStore, split: Split | None) -> pa.Table:
    """The labelled pairs: source_l, id_l, source_r, id_r, label, weight."""
    with whole_labels(store) as tx:
        return pairs.truth_pairs(tx, split)


def warnings(store: ProjectStore) -> list[str]:
    """What someone should know before choosing a format. A download cannot say it afterwards."""
    with whole_labels(store) as tx:
        of_result = [_ONLY_A_SAMPLE] if record_sample(tx) else result_notes(tx)
        notes = [*_label_notes(tx), *of_result, *_simulation_notes(tx), *_weight_notes(tx)]
        if len((labelled := pairs.labelled_pairs(tx, pairs.labelled_positions(tx, None))).labels):
            notes += _zingg_notes(labelled)
        with suppress(InputError):  # Choosing that format gives the reason.
            notes += [] if record_sample(tx) else reviewed_clusters(tx)[1]
    return notes


def export(
    store: ProjectStore,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    split: Split | None = None,
    values: bool = False,
    id_column: str | None = None,
) -> list[str]:
    """Write one of `FORMATS`, and return notes and warnings. `id_column` names the id in a tool's format."""
    format = _checked_format(format, path, values)
    if split and format in WHOLE:
        raise InputError(f"The format {format} is always of the whole project, so it has no {split} split.")
    with store.read() as tx:
        if format in NOT_FROM_A_SAMPLE and record_sample(tx):
            raise InputError(_ONLY_A_SAMPLE)
    kind = kind_of(path) or "csv"
    if (
        FORMATS[format].group is FormatGroup.TRUTH
        and not kind.startswith(format)
        and (format, kind) != ("csv", "tsv")
    ):
        kind = format
    id_column = id_column or ("unique_id" if format.startswith("splink") else "id")
    entities = (
        entity_table(store) if format == "entities" else None
    )  # It writes, so it cannot share the read.
    with whole_labels(store) as tx, replacing(path) as file:
        if entities is None:
            written, notes = _write(tx, file, format, kind, split, values, id_column)
        else:
            dump_table(entities, file, kind, verbatim=True)
            written, notes = f"the entity ids of {counted(len(entities), 'record')}", _result_notes(tx)
        if format != "records":
            notes += _simulation_notes(tx)
    return [f"Wrote {written} to {Path(path).name}.", *notes]


def _checked_format(format: str | None, path: str | os.PathLike[str], values: bool) -> str:
    suffix = Path(path).suffix.lower()
    if format is None and suffix in (".json", ".xls"):
        raise InputError(
            f"The ending {suffix} does not say what to write. Give --format: {', '.join(FORMATS)}."
        )
    if format is None:
        kind = "frozen" if suffix == FORMATS["frozen"].suffix else kind_of(path)
        format = kind if kind in FORMATS else "csv"
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Use one of: {', '.join(FORMATS)}.")
    if values and not (FORMATS[format].takes_values or FORMATS[format].holds_values):
        raise InputError(f"The format {format} has no place for record values. Leave them out, or use csv.")
    return format


def _write(
    tx: Transaction, file: BinaryIO, format: str, kind: str, split: Split | None, values: bool, id_column: str
) -> tuple[str, list[str]]:
    """Returns what was written, in a few words, and the notes."""
    if format == "records":
        table = tools.flat_records(pairs.present_records(tx, id_column))
        dump_table(table, file, kind, verbatim=True)
        only_some = "They are only the sampled records and their partners, not the whole linkage."
        return counted(len(table), "record"), [only_some] if record_sample(tx) else []
    if format == "decisions":
        dump_table(table := pairs.decisions(tx), file, kind, verbatim=True)
        return counted(len(table), "decision"), _label_notes(tx)
    if format == "clusters":
        table, notes = reviewed_clusters(tx)
        dump_table(table, file, kind, verbatim=True)
        return f"the clusters of {counted(len(table), 'record')}", notes
    if format == "history":
        dump_table(table := pairs.history(tx, values=values), file, kind)
        return counted(len(table), "judgement"), ["It leaves out the pairs of erased records."] * bool(
            erased(tx).any()
        )
    if format == "links":
        dump_table(table := pairs.links(tx, values=values), file, kind)
        return counted(len(table), "link"), _result_notes(tx)
    positions = pairs.labelled_positions(tx, split)
    if format == "splink-training":
        positions = positions[project_truth(tx).labels[positions] == Label.MATCH]
    blanks = 0
    if FORMATS[format].for_training:
        blanks = len(positions) - len(positions := pairs.with_values(tx, positions))
    labelled = pairs.labelled_pairs(tx, positions)
    if format in _TOOL_TABLES:
        table = _TOOL_TABLES[format](labelled, pairs.project_records(tx, id_column))
        dump_table(table, file, kind, verbatim=True, spark=format == "zingg")
    elif format in _TOOL_DOCUMENTS:
        _TOOL_DOCUMENTS[format](labelled, pairs.project_records(tx, id_column), file)
    elif format == "frozen":
        from reviewapp.evaluation.frozen import write_frozen

        write_frozen(project_truth(tx), file)
    else:
        dump_table(pairs.truth_pairs(tx, split, values=values), file, kind)
    notes = _contradiction_notes(tx) if format == "frozen" else _label_notes(tx)
    notes += [f"It leaves out {counted(blanks, 'pair')} in which a record has no values."] * bool(blanks)
    return counted(len(labelled.labels), "label"), notes + _tool_notes(tx, format, split, labelled)


def _label_notes(tx: Transaction) -> list[str]:
    unsettled = int(np.count_nonzero(pool_labels(tx).labels == Label.UNSURE))
    left_out = (
        f"The truth set leaves out {counted(unsettled, 'pair')} with no label: unsure, disputed or skipped."
    )
    return ([left_out] if unsettled else []) + _contradiction_notes(tx)


def _contradiction_notes(tx: Transaction) -> list[str]:
    described = describe_contradictions(tx)
    advice = (
        "Settle them on the Adjudicate page. Until then exports keep them, and each match joins its records."
    )
    return [f"Warning: {described} {advice}"] if described else []


def _result_notes(tx: Transaction) -> list[str]:
    return [*result_notes(tx), *_contradiction_notes(tx)]


def _simulation_notes(tx: Transaction) -> list[str]:
    return ["Warning: some of this project's answers are simulated."] if tx.project.simulated else []


def _weight_notes(tx: Transaction) -> list[str]:
    note = "A matching tool's format has no weights, so accuracy worked out from it holds for its pairs only."
    return [note] if project_truth(tx).sample.sampled else []


def _zingg_notes(labelled: tools.LabelledPairs) -> list[str]:
    note = f"Zingg needs {_ZINGG_NEEDS} matches and {_ZINGG_NEEDS} non-matches to train, and there are fewer."
    return [note] if np.bincount(labelled.labels, minlength=2).min() < _ZINGG_NEEDS else []


def _tool_notes(
    tx: Transaction, format: str, split: Split | None, labelled: tools.LabelledPairs
) -> list[str]:
    is_measured_on = FORMATS[format].group is FormatGroup.TOOL and not FORMATS[format].for_training
    notes = _weight_notes(tx) if is_measured_on else []
    if split is Split.TRAIN:
        notes.append("Score a matcher that was trained on this file with --trained-on train.")
    elif FORMATS[format].for_training:
        notes.append(
            "Warning: these labels cannot score a matcher that was trained on them. Export --split train "
            "instead, which keeps half of them for that."
        )
    if format == "zingg":
        notes += _zingg_notes(labelled)
    if format == "bpid":
        notes.append("BPID has no ids, so this file can be scored against only together with the records.")
    return notes
