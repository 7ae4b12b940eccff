"""Which two columns are a pair's ids, where no option says."""

import re
from collections.abc import Sequence
from itertools import combinations

import pyarrow.compute as pc

from reviewapp.errors import InputError, Remedy
from reviewapp.formats.columns import Columns, Twin, looks_like_id
from reviewapp.tables.table import plain
from reviewapp.tables.values import matches
from reviewapp.tables.writing import as_text

_ID_TWIN = re.compile(r"(?i:(^|[\W_])(id|key)($|[\W\d_]))|[a-z]I[dD]($|[\W\d_])")
_RECORD_WORD = re.compile(r"(record|rec|row|index|idx|node|entity|item|ref|ur[il])(id|no|number)?")
_NOT_A_RECORD = re.compile("pair|batch|run|task|match|cluster|entity|group|reviewer|annotator|^id$")


def conventional_ids(columns: Columns, *, come_first: bool) -> Twin | None:
    """The twin with a conventional name, unless another has a claim. Some tools' ids always `come_first`."""
    usual = columns.twins_named("id")
    twins = [twin for twin in columns.twins if twin not in columns.twins_named("source")]
    if not twins or columns.wanted("id") or "id" in columns.own_names or (come_first and twins[0] in usual):
        return next(iter(usual), None)
    is_coded = twins[0] not in usual and bool(_ID_TWIN.search(twins[0][0]) or _are_codes(columns, twins[0]))
    if come_first and (is_coded or not usual):
        return twins[0]
    if usual and is_coded and _never_agree(columns, twins[0]):
        raise _ask(columns, [usual[0], twins[0]])
    rivals = [twin for twin in twins if usual and twin not in usual and _is_named_id(columns, twin)]
    if rivals and not _never_agree(columns, usual[0]):
        raise _ask(columns, [usual[0], *rivals])
    return next(iter(usual), None)


def likely_ids(columns: Columns, free: Sequence[str]) -> Twin | None:
    """Of the `free` columns, the only two that could be ids. None if they are all fields, or are no pair."""
    twins = [twin for twin in columns.twins if twin[0] in free]
    single = [name for name in free if not any(name in twin for twin in twins)]
    if len(free) == 2 and (not twins or _ID_TWIN.search(free[0]) or _are_codes(columns, twins[0])):
        return twins[0] if twins else (free[0], free[1])
    named = [t for t in twins if _RECORD_WORD.fullmatch(columns.twins[t].stem) or _is_named_id(columns, t)]
    if len(named) == 1:
        return named[0]
    single = [name for name in single if not twins or not _NOT_A_RECORD.search(plain(name))]
    lone = list(filter(looks_like_id, single))
    coded = [twin for twin in twins[:1] if _never_agree(columns, twin) and _are_codes(columns, twin)]
    if len(lone) == 2 and not named + coded:
        return lone[0], lone[1]
    are_fields = len(twins) > 1 and len(single) < 2 and not (named + coded or _ID_TWIN.search(twins[0][0]))
    if not twins or are_fields:
        return None
    columns.check_header(twins[0], as_ids(columns, twins[0]), words_count=True)
    raise _ask(columns, [*(named or twins[:1]), *combinations(lone if lone[1:] else single[:2], 2)])


def as_ids(columns: Columns, twin: Twin) -> Remedy:
    left, right = twin
    return columns.file.remedy(f"If {left!r} and {right!r} are the ids", left_column=left, right_column=right)


def _ask(columns: Columns, choices: Sequence[Twin]) -> InputError:
    remedies = [as_ids(columns, twin) for twin in choices[:4]]
    remedies.append(columns.file.remedy("If it has only fields", left_column="-", right_column="-"))
    return columns.ask(" does not show which columns are ids.", remedies)


def _is_named_id(columns: Columns, twin: Twin) -> bool:
    return bool(_ID_TWIN.search(twin[0])) and _never_agree(columns, twin)


def _never_agree(columns: Columns, twin: Twin) -> bool:
    """A field such as tax_id has gaps, or agrees within a pair. The records' own ids do neither."""
    left, right = map(columns.table.read(twin).field, twin)
    is_text = left.type == right.type == "string"
    return is_text and bool(pc.all(pc.not_equal(left, right), skip_nulls=False, min_count=0).as_py())


def _are_codes(columns: Columns, twin: Twin) -> bool:
    """Each has a digit and no space, and none is a decimal or a date."""
    cells = [as_text(cells).drop_null() for cells in map(columns.table.read(twin).field, twin)]
    other = r"^[-+]?\d*[.,]\d*[1-9]\d*$|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$"
    return all((matches(side, r"^(\S*\d\S*|NA|NULL)$") & ~matches(side, other)).all() for side in cells)
