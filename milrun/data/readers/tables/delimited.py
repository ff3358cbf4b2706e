"""Delimited text to a table.

Arrow parses a regular file. Whatever it rejects is walked line by line with the `csv` module, which
passes over comments and stray separators and can name the line of a real fault.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import is_number
from milrun.data.readers.content import File, numbered_lines
from milrun.data.readers.request import Request, counted, quoted
from milrun.data.readers.tables.delimiters import DELIMITERS, given_delimiter, likely_delimiter
from milrun.data.readers.tables.header import (
    COMMENT,
    HEAD_ROWS,
    find_start,
    lists_parts,
    used_width,
    usual_width,
)
from milrun.data.readers.tables.regular_text import arrow_columns, numeric_columns
from milrun.data.readers.tables.table import Record, Table, from_records
from milrun.data.readers.tables.usual_names import TEXT_NAME
from milrun.errors import MilrunError

_HEAD_BYTES = 2**18


@dataclass
class _Text:
    text: bytes
    delimiter: str
    request: Request
    is_prose: bool = False
    has_quoting: bool = True

    def as_prose(self) -> "_Text":
        """Sentences hold quotation marks of their own. Between tabs, people leave those as they are."""
        source = replace(self, is_prose=True)
        try:
            if self.delimiter == "\t" and b'"' in self.text:
                deque(source.records(), maxlen=0)
        except MilrunError:
            source.has_quoting = False
        return source

    def records(self, start: int = 0, first_line: int = 1, strict: bool = False) -> Iterator[Record]:
        """Every row that is not an empty line, with the line on which it starts."""
        lines = (self._checked(line) for _, line in numbered_lines(self.text, start))
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=strict or self.is_prose,
            quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
        )
        line = first_line
        try:
            for cells in reader:
                if cells:
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error:
            raise self.request.error(
                "a quotation mark is not closed at the end of its cell, or a cell is far too long.",
                f"line {line}",
            ) from None

    def _checked(self, line: str) -> str:
        if len(line) > limits.MAX_COLUMNS:
            count = len(line.split()) if self.delimiter == " " else line.count(self.delimiter) + 1
            limits.check_columns(self.request.name, count)
        # An unpaired quotation mark in a comment must not swallow the lines below.
        is_unpaired = line[:1] in "#%" and line.count('"') % 2 and not self.is_prose
        return line.replace('"', "") if is_unpaired else line

    def head(self) -> list[Record]:
        records: list[Record] = []
        size, header_line = 0, self.request.options.header_line or 0
        for line, cells in self.records():
            records.append((line, cells))
            size += sum(map(len, cells)) + len(cells)
            if line > header_line + 8 and (len(records) >= HEAD_ROWS or size > _HEAD_BYTES):
                break
        return records


def read(file: File, request: Request) -> Table:
    return read_delimited(file.text, request)


def read_delimited(text: bytes, request: Request, *, all_text: bool = False) -> Table:
    delimiter = given_delimiter(request)
    if hint := re.match(rb'"?sep=([ -~\t])"?[ ,;]*\n', text, re.IGNORECASE):
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() - 1 :]
    source = _Text(text, delimiter or likely_delimiter(text, request), request)
    if not request.is_label_table and (
        request.options.text_column or TEXT_NAME.encode() in text[:_HEAD_BYTES]
    ):
        source = source.as_prose()
    request.details["Layout"] = f"table, {DELIMITERS.get(source.delimiter, source.delimiter)}-separated"
    head = source.head()
    if source.delimiter == " " and head and head[0][1][0] == "#" and len(head[0][1]) == usual_width(head) + 1:
        del head[0][1][0]
    start = find_start(head, request)
    rows = head[start.first_row :]
    if not any(used_width(cells) for _, cells in rows):
        if len(start.names or []) > 1:
            return Table(start.names, [pa.array([], pa.large_string()) for _ in start.names or []], str)
        raise request.error("found no rows of numbers, in a table or in any other layout that milrun reads.")
    names = start.names
    if names and _has_row_names(names, rows, source):
        names = ["", *names]
    needed = used_width(names) if names else usual_width(rows)
    width = max(len(names or []), needed, _padded_width(rows, needed))
    limits.check_columns(request.name, width)
    names = names and names + [""] * (width - len(names))
    if request.is_label_table and lists_parts(names or []):
        needed = 1
    line, offset = rows[0][0], 0
    for _ in range(line - 1):
        offset = text.index(b"\n", offset) + 1

    numeric, mark = ([], ".") if all_text else numeric_columns(names, rows, width, request)
    if not source.is_prose and (
        columns := arrow_columns(text, offset, source.delimiter, width, numeric, mark, request)
    ):
        place = _place(source, offset, line, len(columns[0]))
        return Table(names, columns, place, source.delimiter).without_blanks()
    strict = text.count(b'"', offset) % 2 == 1
    records = _regular(source.records(offset, line, strict), names, needed, width, source)
    columns, lines = from_records(records, width, request)
    return Table(names, columns, lambda row: f"line {lines[row]}", source.delimiter).without_blanks()


def _place(source: _Text, offset: int, line: int, n_rows: int) -> Callable[[int], str]:
    """Where every line is a row, the text need not be kept in memory to find a row's line."""
    codes = np.frombuffer(source.text, np.uint8)[offset:-1]
    line_ends = sum(
        np.count_nonzero(codes[at : at + 2**18] == ord("\n")) for at in range(0, len(codes), 2**18)
    )
    if line_ends + 1 == n_rows:
        return lambda row: f"line {line + row}"
    return lambda row: f"line {next(islice(source.records(offset, line), row, None), ('?',))[0]}"


def _has_row_names(names: list[str], rows: list[Record], source: _Text) -> bool:
    """R leaves the column of row names out of the header. They count the rows, or are distinct and quoted."""
    widths = {used_width(cells) for _, cells in rows}
    if max(widths) != used_width(names) + 1 or any(len(cells) <= len(names) for _, cells in rows):
        return False
    firsts = [cells[0] for _, cells in rows]
    if firsts == list(map(str, range(1, len(rows) + 1))):
        return True
    # Between commas, the surplus value may be the second half of a decimal number.
    if source.delimiter == "," or len(set(firsts)) < len(firsts):
        return False
    lines = dict(islice(numbered_lines(source.text), rows[-1][0]))
    return all(lines.get(line, "").startswith('"') for line, _ in rows)


def _padded_width(rows: list[Record], needed: int) -> int:
    """The width of the rows if all end in one separator too many."""
    return needed + all(len(cells) == needed + 1 and not cells[-1].strip() for _, cells in rows)


def _regular(
    records: Iterator[Record], names: list[str] | None, needed: int, width: int, source: _Text
) -> Iterator[Record]:
    for line, cells in records:
        if len(cells) == width:
            yield line, cells
        elif not used_width(cells) or (
            COMMENT.match(cells[0]) and 2 * sum(map(is_number, cells)) < len(cells)
        ):
            continue
        elif len(cells) >= needed and used_width(cells) <= width:
            yield line, (cells + [""] * width)[:width]
        else:
            raise _ragged(line, cells, names, needed, source)


def _ragged(line: int, cells: list[str], names: list[str] | None, needed: int, source: _Text) -> Exception:
    found = min(len(cells), max(used_width(cells), needed))
    others = "the header has" if names else "the other rows have"
    message = f"the row has {counted(found, 'value')}, but {others} {needed}"
    if found < needed:
        column = f"column {quoted(names[found]) if names and names[found] else found + 1}"
        return source.request.error(f"{message}; it ends before {column}.", f"line {line}")
    advice = f"If the columns are not separated by {DELIMITERS.get(source.delimiter, 'this mark')}s, use "
    advice += f"{remedy('delimiter', 'CHARACTER')}."
    if source.delimiter == ",":
        advice = "A value that holds a comma, such as a decimal comma, needs quotation marks."
    if names and found == needed + 1:
        advice += " If the rows start with their names, as R writes them, name that column in the header."
    return source.request.error(f"{message}. {advice}", f"line {line}", f"column {needed + 1}")
