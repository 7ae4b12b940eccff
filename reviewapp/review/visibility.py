"""The one choice that each field has: shown, masked, kept from reviewers or hidden.

The settings hold the fields of the first three kinds. Every column that is in none of them is hidden.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviewapp.domain import Field, Visibility
from reviewapp.errors import InputError
from reviewapp.store.records import SourceInfo, source_infos, stored_source
from reviewapp.store.transaction import Transaction

KEYWORDS = {
    "show": Visibility.SHOWN,
    "mask": Visibility.MASKED,
    "keep_from_reviewers": Visibility.KEPT,
    "hide": Visibility.HIDDEN,
}
"""Of `configure`. Each takes names of fields."""


def all_fields(tx: Transaction) -> list[Field]:
    """Those of the settings, and then the hidden ones."""
    from reviewapp.similarity.fields import align_fields

    fields = {field.name: field for field in tx.settings.fields}
    infos = infos_for(tx, tx.settings.fields)
    for field in align_fields([stored_source(tx, at).fields.select(i.hidden) for at, i in enumerate(infos)]):
        name = field.name
        while name in fields:
            name += " (hidden)"
        fields[name] = Field(name, field.columns, Visibility.HIDDEN)
    return list(fields.values())


def infos_for(tx: Transaction, fields: Sequence[Field]) -> list[SourceInfo]:
    """The sources, as they are once the settings have these fields."""
    infos = []
    for at, info in enumerate(source_infos(tx)):
        used, names = {field.columns[at] for field in fields}, stored_source(tx, at).fields.column_names
        columns, hidden = [n for n in names if n in used], [n for n in names if n not in used]
        infos.append(replace(info, columns=columns, hidden=hidden))
    return infos


def chosen_fields(
    tx: Transaction, fields: Sequence[Field] | None, choices: Mapping[str, Sequence[str] | str]
) -> tuple[Field, ...]:
    """For the settings: these fields, or else the present ones, with the `choices` by keyword made."""
    fields = all_fields(tx) if fields is None else fields
    wanted: dict[Field, Visibility] = {}
    for keyword, names in choices.items():
        for name in [names] if isinstance(names, str) else names:
            for field in _named(fields, name):
                if wanted.setdefault(field, KEYWORDS[keyword]) is not KEYWORDS[keyword]:
                    raise InputError(f"Make one choice for {field.name!r}, not two.")
                if field.visibility is Visibility.HIDDEN and keyword not in ("show", "hide"):
                    raise InputError(
                        f"{field.name!r} is hidden, which gives less away. To use it all the same, change "
                        "it on the Settings page, or show it first."
                    )
    fields = [replace(field, visibility=wanted.get(field, field.visibility)) for field in fields]
    _check(tx, fields)
    return tuple(field for field in fields if field.visibility is not Visibility.HIDDEN)


def _named(fields: Sequence[Field], name: str) -> list[Field]:
    """By its own name or a column's, in any letter case."""
    plain = str(name).strip().casefold()
    found = [each for each in fields if plain in (n.casefold() for n in (each.name, *each.columns) if n)]
    if not found:
        raise InputError(f"There is no field {name!r}. There are: {', '.join(each.name for each in fields)}.")
    return found


def _check(tx: Transaction, fields: Sequence[Field]) -> None:
    infos = source_infos(tx)
    users: dict[tuple[str, str], Field] = {}
    for field in fields:
        if len(field.columns) != len(infos) or not any(field.columns):
            raise InputError(f"The field {field.name!r} needs a column, or None, for each source.")
        for column, info in zip(field.columns, infos, strict=True):
            if column is None:
                continue
            if column not in (*info.columns, *info.hidden):
                raise InputError(f"{info.name} has no column {column!r}.")
            if (first := users.setdefault((info.name, column), field)).visibility is not field.visibility:
                raise InputError(
                    f"The column {column!r} is {first.visibility} as {first.name!r}, and {field.visibility} "
                    f"as {field.name!r}. Give both fields one choice, or take it out of one."
                )
    if not any(field.shown for field in fields):
        raise InputError("Show or mask at least one field.")
