"""Knowing a project that is created a second time, as when a notebook's cell is run again."""

import hashlib
from dataclasses import replace

from reviewapp.domain import Progress
from reviewapp.errors import InputError
from reviewapp.importing.creating import Draft, Request, draft, how_to_review_only
from reviewapp.store.records import source_table, stored_source
from reviewapp.store.transaction import ProjectStore


def with_recipe(made: Draft) -> Draft:
    """Adds a digest of the options, the matcher and the labels, which can all be changed afterwards."""
    matcher, labelled = made.matcher, made.labelled
    parts = (
        made.row,
        matcher and (matcher.name, matcher.digest),
        labelled and (labelled.codes.tolist(), labelled.rows["answer"].to_pylist()),
    )
    return replace(made, row=made.row | {"recipe": hashlib.sha256(repr(parts).encode()).hexdigest()})


def check_same(store: ProjectStore, request: Request, progress: Progress) -> list[str]:
    """Refuses unless the request would make the stored project as it was at first. Returns the notes."""
    with store.read() as tx:
        seed = tx.project.seed if request.seed is None else request.seed
    again = with_recipe(draft(replace(request, seed=seed), progress))
    with store.read() as tx:
        if again.row["recipe"] == tx.project.recipe and all(
            table.equals(again.tables[name])
            for index in range(len(again.source_names))
            for name, table in source_table(index, stored_source(tx, index)).items()
        ):
            kept = "This project was already made from the same input, and keeps its labels."
            return [kept, *again.notes, *how_to_review_only(again)]
    raise InputError(
        f"There is already a project called {request.name!r}, with other records, pairs or options. Choose "
        f"another name, or open it with workspace.project({request.name!r}). Its update() takes new records, "
        "add_matcher() takes new pairs, and delete() removes it with its labels."
    )
