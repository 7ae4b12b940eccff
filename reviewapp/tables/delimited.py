"""CSV and its relatives. CleverCSV names the dialect, and Arrow reads every cell as text."""

import csv
import io
import re
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from reviewapp.errors import InputError
from reviewapp.tables.limits import MAX_CELL_BYTES
from reviewapp.tables.options import File
from reviewapp.tables.table import Table, find_header, name_columns

_SAMPLE_BYTES = 100_000  # Below the csv module's limit on one cell.
_BLOCK_BYTES = 4 * MAX_CELL_BYTES  # A row must fit in one block.


def open_delimited(file: File, data: bytes) -> Table:
    delimiter, escape = _dialect(file, data)
    mark, given = delimiter.encode(), file.listed("headers")
    data = mark.join(map(str.encode, given)) + b"\n" + data if given else data
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    lines = io.StringIO(sample, newline="")
    first = [(row, lines.tell()) for row in islice(csv.reader(lines, delimiter=delimiter), 100)]
    rows, ends = [row for row, _ in first], [0, *(end for _, end in first)]
    place, notes = (0, ()) if given else find_header(file, rows)
    line = sample[ends[place] : ends[place + 1]].rstrip("\r\n")
    start = len(sample[: ends[place + 1]].encode())
    if delimiter in line and data.find(line.encode(), start) >= 0:  # Files that were joined end to end.
        repeat = rb"(?m)^(\xef\xbb\xbf)?%s(?=\r?$)" % re.escape(line.encode())
        data, start = re.sub(repeat, b"", data[start:]), 0
    below = [
        row
        for row in rows[place + 1 :]
        if "".join(row).strip("\ufeff ") not in ("", "".join(rows[place]).strip())
    ]
    later = [cell for row in below if len(row) == len(rows[place]) for cell in row[1:] if cell]
    later = [cell for cell in later if not set(cell) & {delimiter, '"', "\n"}] or rows[place][1:]
    if is_spaced := bool(later) and all(cell.startswith(" ") for cell in later):
        data, start = re.sub(rb'("[^"]*")|(%s) ' % re.escape(mark), rb"\1\2", data[start:]), 0
    header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=is_spaced))
    columns = name_columns(file, header if given else _fitted(header, below, is_quoted=line[0] == '"'))
    if escape:  # Arrow would drop a backslash that escapes nothing, which Spark keeps.
        data, start = re.sub(rb'(\\["\\])|(\\)', rb"\1\2\2", data[start:]), 0
    return Table(
        file,
        columns,
        lambda wanted: _parse(file, data, start, columns, wanted, delimiter, escape),
        notes,
        delimiter,
        top=() if given else [columns, *below],
    )


def _dialect(file: File, data: bytes) -> tuple[str, bool]:
    """The separator, and whether a backslash escapes a quotation mark, as in Spark and so in Zingg."""
    told = file.told.get("delimiter")
    told = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(told), told)
    if told and (len(told) != 1 or not told.isascii() or told in '"\r\n\0'):
        raise InputError(f"A separator is one character such as ; or the word tab or space, not {told!r}.")
    sample = data[:10_000].decode(errors="ignore")
    sample = sample.rpartition("\n")[0] if len(data) > 10_000 and "\n" in sample else sample
    if b"\\" in data and (late := data.find(b'\\"')) > len(sample):
        sample += data[data.rfind(b"\n", 0, late) : late + 10_000].decode(errors="ignore").rpartition("\n")[0]
    unquoted = re.sub(r'"[^"]*"', "", sample)
    rare = ["#", " "] if sample.startswith('"') else ["#"]
    marks = [told] if told else [mark for mark in ",;\t|" if mark in unquoted] or rare
    if len(marks) == 1 and '\\"' not in sample:
        return marks[0], False
    import clevercsv

    found = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=marks)
    is_escaped = bool(found and found.escapechar == "\\" and '\\"' in sample)
    return (found and found.delimiter) or marks[0], is_escaped


def _fitted(header: list[str], below: list[list[str]], *, is_quoted: bool) -> list[str]:
    """Empty cells may trail in the header or in the rows alone, and R gives its row names no header."""
    if len(widths := set(map(len, below))) != 1:
        return header
    width = widths.pop()
    if not any(cell.strip() for row in below for cell in (*header[width:], *row[len(header) :])):
        return (header + [""] * width)[:width]
    has_row_names = is_quoted or all(row[0] == str(number) for number, row in enumerate(below, start=1))
    return ["", *header] if has_row_names and width == len(header) + 1 else header


def _parse(
    file: File, data: bytes, start: int, columns: list[str], wanted: list[str], delimiter: str, escape: bool
) -> pa.Table:
    faults: list[str] = []

    def on_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        # pandas counts a short row of separators, so skipping it would shift the row numbers.
        if not row.text.strip(" \t\x1a" if file.told.get("row_ids") else delimiter + ' \t"\x1a'):
            return "skip"
        counts = f"{row.actual_columns} cells and the header has {row.expected_columns}"
        faults.append(f"the row starting {row.text[:60]!r} has {counts}")
        return "error"

    # An empty last row shows whether the last quotation mark was closed: if not, it vanishes into that cell.
    if is_quoted := data.find(b'"', start) >= 0:
        data += ("\n" + delimiter * (len(columns) - 1) + '""\n').encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[start:] or b"\n"),
            pyarrow.csv.ReadOptions(column_names=columns, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                escape_char=escape and "\\",
                newlines_in_values=is_quoted,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(columns, pa.string()),
                include_columns=wanted,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        fault = faults[0] if faults else f"a row is longer than {_BLOCK_BYTES:,} bytes"
        remedy = file.remedy(f"If its separator is not {delimiter!r}", delimiter="CHARACTER")
        raise InputError(f"{file.name}: {fault}. Check its quotation marks.", remedy) from error
    if is_quoted and (not len(table) or any(column[-1].is_valid for column in table.columns)):
        raise InputError(f"{file.name}, data row {len(table) or 1}: a quotation mark is never closed.")
    return table.slice(0, len(table) - is_quoted)
