"""Labels that say who gave them: a project's judgement history, or any file with a column of reviewers."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from reviewapp.domain import Answer, Kind, Label
from reviewapp.keys.inputs import Pairs
from reviewapp.tables.values import Rows

DETAILS = ("kind", "comment", "madeat", "seconds", "standing")
_ANSWERS = {Label.MATCH: Answer.MATCH, Label.NON_MATCH: Answer.NON_MATCH, Label.UNSURE: Answer.UNSURE}


def with_history(pairs: Pairs, rows: Rows, details: Mapping[str, str]) -> Pairs:
    """Every row goes into `history`. Only those that still count keep their place in `labels`."""

    def texts(name: str) -> list[str | None]:
        return rows.text(details[name]).to_pylist() if name in details else [None] * len(rows)

    def words(name: str, *allowed: str) -> np.ndarray:
        found = np.array([(text or allowed[0]).strip().lower() for text in texts(name)], dtype=object)
        rows.refuse(details.get(name, ""), ~np.isin(found, allowed), f"is not one of: {', '.join(allowed)}.")
        return found

    said = np.asarray(pairs.labels)
    kinds = words("kind", *dict.fromkeys([Kind.IMPORT.value, *map(str, Kind)]))
    standing = np.isin(words("standing", "true", "false", "1", "0"), ("true", "1"))
    moments = [text and _moment(text) for text in texts("madeat")]
    not_times = np.array([moment is False for moment in moments], dtype=bool)
    rows.refuse(details.get("madeat", ""), not_times, "is not a time. Write it like 2026-03-01 14:30:00Z.")
    seconds = rows.floats(details["seconds"]) if "seconds" in details else np.full(len(rows), np.nan)
    rows.refuse(details.get("seconds", ""), (seconds < 0) | np.isinf(seconds), "cannot be a time taken.")
    history = {
        "answer": pa.array([_ANSWERS.get(label) for label in said.tolist()], pa.string()),
        "reviewer": rows.text(pairs.roles["reviewer"]),
        "kind": pa.array(kinds, pa.string()),
        "comment": pa.array(texts("comment"), pa.string()),
        "made_at": pa.array(moments, pa.timestamp("us", "UTC")),
        "seconds": pa.array(seconds, from_pandas=True),
        "standing": standing,
    }
    labels = np.where(standing & (kinds != Kind.CHECK.value), said, Label.UNSEEN).astype(np.int8)
    return replace(pairs, labels=labels, history=pa.table(history))


def _moment(text: str) -> datetime | bool:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        return False
