"""A project's judgement history, read back."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from reviewapp.domain import Answer, Kind, Label
from reviewapp.formats.columns import Columns
from reviewapp.keys.inputs import Pairs
from reviewapp.tables.values import Rows

_DETAILS = ("reviewer", "kind", "comment", "madeat", "seconds", "standing")
_ANSWERS = {Label.MATCH: Answer.MATCH, Label.NON_MATCH: Answer.NON_MATCH, Label.UNSURE: Answer.UNSURE}


def detail_columns(columns: Columns) -> dict[str, str]:
    return {name: column for name in _DETAILS if (column := columns.first([name]))}


def with_history(pairs: Pairs, rows: Rows, answer_column: str, details: dict[str, str]) -> Pairs:
    """Every row goes into `history`. Only those that still count keep their place in `labels`."""
    said = pairs.labels if pairs.labels is not None else np.zeros(0, dtype=np.int8)
    if (blank := said == Label.UNSEEN).any():
        raise rows.fault(
            answer_column, blank.argmax(), "where an answer is needed. Fill it, or remove the row."
        )

    def texts(name: str) -> list[str | None]:
        return rows.text(details[name]).to_pylist() if name in details else [None] * len(rows)

    def checked(name: str, allowed: tuple[str, ...]) -> list[str]:
        words = [(text or allowed[0]).strip().lower() for text in texts(name)]
        for row, word in enumerate(words):
            if word not in allowed:
                raise rows.fault(details[name], row, f"is not one of: {', '.join(allowed)}.")
        return words

    kinds = checked("kind", tuple(dict.fromkeys([Kind.IMPORT.value, *(kind.value for kind in Kind)])))
    standing = np.array(
        [word in ("true", "1") for word in checked("standing", ("true", "false", "1", "0"))], bool
    )
    moments = [
        _moment(rows, details["madeat"], row, text) if text else None
        for row, text in enumerate(texts("madeat"))
    ]
    seconds = rows.floats(details["seconds"]) if "seconds" in details else np.full(len(rows), np.nan)
    if (wrong := (seconds < 0) | np.isinf(seconds)).any():
        raise rows.fault(details["seconds"], wrong.argmax(), "cannot be a time taken. Correct or clear it.")
    history = pa.table(
        {
            "answer": pa.array([_ANSWERS[label].value for label in said.tolist()], pa.string()),
            "reviewer": rows.keys(details["reviewer"]),
            "kind": pa.array(kinds, pa.string()),
            "comment": pa.array(texts("comment"), pa.string()),
            "made_at": pa.array(moments, pa.timestamp("us", "UTC")),
            "seconds": pa.array(seconds, from_pandas=True),
            "standing": standing,
        }
    )
    counts = standing & (np.array(kinds, dtype=str) != Kind.CHECK)
    return replace(pairs, labels=np.where(counts, said, Label.UNSEEN).astype(np.int8), history=history)


def _moment(rows: Rows, column: str, row: int, text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError) as error:
        raise rows.fault(column, row, "is not a time. Write it like 2026-03-01 14:30:00Z.") from error
