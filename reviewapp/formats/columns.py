"""The conventional names of columns, and finding a column by them or by an option."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from reviewapp.errors import InputError, Remedy
from reviewapp.tables.options import NO_COLUMN
from reviewapp.tables.table import Table, is_index, plain

# Names are written as `plain` gives them, with spaces between.
IDS = "uniqueid recordid recid id profileid uid uuid"
GOLD = "gold truth goldlabel truelabel groundtruth ytrue"
NAMES = {
    "id": IDS,
    "source": "sourcedataset datasource",
    "cluster": "clusterid cluster entityid entity trueid groupid",
    "score": "matchprobability score matchscore probability prob similarity confidence matchweight "
    "similarityscore confidencescore matchprob sim",
    "label": f"{GOLD} label ismatch match answer decision isduplicate",
    "prediction": "predicted prediction pred predictedlabel predictedmatch predlabel ypred",
    "weight": "samplingweight sampleweight designweight",
    "reviewer": "reviewer reviewerid annotator annotatorid rater coder labeller labeler",
    "rule": "rule matchrule matchkey",
}

Twin = tuple[str, str]  # The left and right columns of one field.
Marks = tuple[str, str]
"""How a pair's two sides are told apart. {} is a field's name, _ any punctuation, and ~ that or nothing."""

L_R = ("{}_l", "{}_r")
LEFT_RIGHT = ("left~{}", "right~{}")
NUMBERED = ("{}~1", "{}~2")
A_B = ("{}_a", "{}_b")
SIDE_MARKS = (L_R, LEFT_RIGHT, ("{}~left", "{}~right"), ("l_{}", "r_{}"))
COUNTING_MARKS = (A_B, NUMBERED, ("{}_x", "{}_y"), ("a_{}", "b_{}"))  # These also tell two reviewers apart.


def looks_like_id(column: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|key)$|^id[\W_])|[a-z]I[dD]$|^id[A-Z]", column))


class Field(NamedTuple):
    stem: str  # Its plain name, without the marks.
    marks: Marks


class Columns:
    """`own_names` and `marks` are a tool's, in place of the conventional ones."""

    def __init__(self, table: Table, own_names: Mapping[str, str] = {}, marks: Marks | None = None) -> None:
        self.table, self.file, self.own_names, self._marks = table, table.file, own_names, marks
        self.names = [column for column in table.columns if not is_index(column)]
        self.indexes = [column for column in table.columns if is_index(column)]
        self._by_plain = {plain(column): column for column in reversed(table.columns)}

    def of(self, table: Table) -> Columns:
        """For other rows of the same input."""
        return Columns(table, self.own_names, self._marks)

    def named(self, names: str) -> list[str]:
        return [self._by_plain[name] for name in dict.fromkeys(names.split()) if name in self._by_plain]

    def usual(self, role: str) -> list[str]:
        return self.named(self.own_names.get(role, NAMES.get(role, "")))

    def first(self, names: str) -> str | None:
        column = next(iter(self.named(names)), None)
        if f"{column}.1" in self.names:
            raise InputError(f"{self.file.name} has two columns called {column!r}. Rename or remove one.")
        return column

    def wanted(self, role: str) -> str:
        """An option may list several names, with commas, for files that call one column differently."""
        given = self.file.told.get(f"{role}_column", "")
        return " ".join(map(plain, (given, *given.split(",")))).strip()

    def is_barred(self, role: str) -> bool:
        return self.file.told.get(f"{role}_column") == NO_COLUMN

    def told(self, role: str) -> str | None:
        """The column that an option names. One that serves all of a command's files may find none."""
        given: str | None = self.file.told.get(f"{role}_column")
        return given if given in self.table.columns and given != NO_COLUMN else self.first(self.wanted(role))

    def check_told(self, roles: Iterable[str], *, alone: bool) -> None:
        """An option must find its column if it is for this file, or if the file is `alone` in its command."""
        stems = {field.stem for field in self.twins.values()}
        for role, option in ((role, f"{role}_column") for role in roles):
            is_found = self.told(role) or stems & set(self.wanted(role).split())
            if self.wanted(role) and not is_found and (alone or option in self.file.own):
                remedy = self.file.remedy("To correct it", **{option: "COLUMN"})
                raise self.ask(f" has no column {self.file.told[option]!r}.", [remedy])

    def choose(self, role: str, among: Sequence[str] | None = None) -> str | None:
        """The column that an option names, else the first usual one, or the only one `among` some."""
        found = self.usual(role)[:1] if among is None else among
        if self.is_barred(role) or self.told(role) or not found:
            return self.told(role)
        if len(found) > 1 and role not in self.own_names:  # A tool's names come in order of preference.
            raise self.which(role, found)
        return self.first(plain(found[0]))

    def side(self, mark: str) -> dict[str, str]:
        """The columns that have one side's mark, by the name of their field."""
        form = re.compile(mark.replace("_", r"[\W_]+").replace("~", r"[\W_]*").format("(.+?)"), re.IGNORECASE)
        return {found[1]: column for column in self.names if (found := form.fullmatch(column))}

    @cached_property
    def twins(self) -> dict[Twin, Field]:
        """The fields that are there for both sides, in the order of their left columns."""
        found: dict[Twin, Field] = {}
        for marks in [self._marks] if self._marks else [*SIDE_MARKS, *COUNTING_MARKS, *self._endings()]:
            left, right = (
                {plain(name): column for name, column in self.side(mark).items()} for mark in marks
            )
            for stem in (stem for stem in left if right.get(stem, left[stem]) != left[stem]):
                found.setdefault((left[stem], right[stem]), Field(stem, marks))
        return dict(sorted(found.items(), key=lambda item: self.names.index(item[0][0])))

    def _endings(self) -> list[Marks]:
        """Twins may end in their sources' names, as CROW allows. With just two, those could be fields."""
        answers = self.named(f"{NAMES['label']} {NAMES['score']} comments")
        ends = Counter(name.rpartition("_")[2] for name in self.names if name not in answers)
        is_even = len(ends) == 2 and min(ends.values()) == max(ends.values()) >= 3 and "".join(ends).isalnum()
        return [(f"{{}}_{left}", f"{{}}_{right}") for left, right in ([ends] if is_even else [])]

    def twins_named(self, role: str) -> list[Twin]:
        stems = f"{self.wanted(role)} {self.own_names.get(role, NAMES[role])}".split()
        return [twin for stem in stems for twin, field in self.twins.items() if field.stem == stem]

    def ask(self, problem: str, remedies: Iterable[Remedy]) -> InputError:
        shown = ", ".join(repr(column[:40]) for column in self.table.columns[:20]) or "none"
        more = ", ..." if len(self.table.columns) > 20 else ""
        return InputError(f"{self.file.name}{problem} Its columns are {shown}{more}.", *remedies)

    def which(self, role: str, rivals: Sequence[str]) -> InputError:
        remedies = (self.file.remedy(f"If it is {one!r}", **{f"{role}_column": one}) for one in rivals)
        return self.ask(f": both {rivals[0]!r} and {rivals[1]!r} could be the {role}.", remedies)

    def header_remedy(self) -> list[Remedy]:
        """For the kinds of file that can lack a header."""
        names = ",".join(["NAME"] * min(len(self.table.columns), 5))
        return [self.file.remedy("If it has no header row", headers=names)] if self.table.top else []

    def check_header(self, ids: Iterable[str], remedy: Remedy, *, words_count: bool) -> None:
        """Something must set the first row apart from those below. In records, words above words do not."""
        rows = [
            [cell.strip() for cell in row] for row in self.table.top if len(row) == len(self.table.top[0])
        ]
        cells = {
            name: list(filter(None, below)) for name, *below in zip(*rows, strict=True) if name in self.names
        }
        alike = [name for name, below in cells.items() if _could_be_among(below, name)]
        codes = {name for name in alike if re.search(r"\d", name)}
        has_name = any(_looks(name)[-1] for name in cells.keys() - alike)
        if (codes & set(ids) and not has_name) or (len(alike) == len(cells) > 0 and (codes or words_count)):
            raise self.ask(" starts with what could be a row of data.", [*self.header_remedy(), remedy])


_USUAL_WORDS = f"{IDS} {NAMES['score']} {GOLD} label source target from to rec record".replace(" ", "|")
_USUAL = re.compile(f"(left|right)?({_USUAL_WORDS})([0lrabxy]|left|right)?|[vxc]0")  # With 0 for any digit.
_NAME_MARK = re.compile(
    r"(?i:(^|[\W_])(id|key|no)($|[\W\d_])|^[lrab]_|_[lrabxy]$|left|right)|[a-z]I[dD]\d?$|^id[A-Z]"
)


def _looks(text: str) -> tuple[bool, ...]:
    """Whether it has letters and digits, the marks of a column's name, and a conventional name."""
    is_usual = bool(_USUAL.fullmatch(re.sub(r"\d", "0", plain(text))))
    return *(bool(re.search(mark, text)) for mark in (r"[^\W\d_]", r"\d", _NAME_MARK)), is_usual


def _could_be_among(cells: list[str], first: str) -> bool:
    has_letters, _, *marks = _looks(first)
    return not has_letters or (_looks(first) in map(_looks, cells) if cells else not any(marks))
