"""Finding a table's columns by what a preset or an option calls them."""

import re
from collections.abc import Iterable, Mapping

from reviewapp.errors import InputError
from reviewapp.formats.presets import IDS
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import plain
from reviewapp.tables.reading import Table

NO_COLUMN = "-"  # As an option's value: no column plays this part, whatever the names suggest.


class Columns:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table = table
        self.names = table.columns
        self._options: Mapping[str, object] = options
        self._by_plain = {plain(column): column for column in reversed(table.columns)}

    def first(self, names: Iterable[str]) -> str | None:
        column = next((self._by_plain[name] for name in names if name in self._by_plain), None)
        if column and f"{column}.1" in self.names:
            raise InputError(f"{self.table.name} has two columns called {column!r}. Rename or remove one.")
        return column

    def option(self, role: str) -> str | None:
        given = self._options.get(f"{role.replace(' ', '_')}_column")
        return str(given) if given and given != NO_COLUMN else None

    def wanted(self, role: str) -> list[str]:
        """An option may list several names, with commas, for files that call one column differently."""
        given = self.option(role)
        return [plain(name) for name in (given, *given.split(",")) if plain(name)] if given else []

    def is_barred(self, role: str) -> bool:
        return self._options.get(f"{role.replace(' ', '_')}_column") == NO_COLUMN

    def chosen(self, role: str, default: str | None = None) -> str | None:
        """The column that an option names. Options serve all of a command's files, so it may be absent."""
        if self.is_barred(role):
            return None
        given = self.option(role)
        return given if given in self.names else self.first(self.wanted(role)) or default

    def record_id(self, names: Iterable[str] = IDS) -> str | None:
        return self.chosen("id") or self.first(names)

    def listed(self) -> str:
        shown = ", ".join(repr(column[:40]) for column in self.names[:12])
        return f"Its columns are {shown or 'none'}{', ...' if len(self.names) > 12 else ''}."


def looks_like_id(column: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|key)$|^id[\W_])|[a-z]I[dD]$|^id[A-Z]", column))
