"""What a user can say about how to read a file."""

from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    """How to read a file, where its own form does not say."""

    id_column: str | None
    source_column: str | None
    left_column: str | None
    right_column: str | None
    left_source_column: str | None
    right_source_column: str | None
    score_column: str | None
    label_column: str | None
    cluster_column: str | None
    row_ids: bool
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    headers: dict[str, str | list[str]]  # By path, or "*" for any: the columns of a file with no header.
