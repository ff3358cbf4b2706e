"""An Excel workbook to a table. Cells that are stored as numbers stay numbers."""

import io
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import as_text, is_number
from milrun.data.readers.assembly.roles import ROLES, locate, option_for
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.header import HEAD_ROWS, find_start, lists_parts
from milrun.data.readers.tables.table import Record, Table, mixed
from milrun.data.readers.tables.usual_names import id_kind, possible_roles
from milrun.errors import MilrunError, choices_hint

_EXCEL_ROWS = 2**20
_ZERO_PADDED = re.compile("00+")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")

# A row's number, and its cells: each a number, a text or None.
Row = tuple[int, list[Any]]


def read_xlsx(content: bytes, request: Request, fits: Callable[[Table], bool] | None = None) -> Table:
    """Of sheets that all have the columns sought, the one that `fits`."""
    import openpyxl

    with request.decoding("workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets = _likely_sheets(book.worksheets, request)
        tables = {sheet.title: _table(sheet, request) for sheet in sheets if fits or len(sheets) == 1}
    titles = [sheet.title for sheet in sheets]
    if fits and len(titles) > 1:
        titles = [title for title in titles if fits(tables[title])] or titles
    if len(titles) > 1:
        raise request.error(
            f"the sheets {abridged(list(map(quoted, titles)))} could each hold the data. "
            f"Choose with {remedy('sheet', titles[0])}."
        )
    request.note("Sheet", titles[0])
    return tables[titles[0]]


def _table(sheet: Any, request: Request) -> Table:
    rows, merged = list(_rows(sheet, request)), _merged_ranges(sheet)
    if not rows:
        raise request.error("there are no rows of data.", f"sheet {quoted(sheet.title)}")
    # A title that is merged across the sheet must not pass for a row of names.
    _fill(rows, merged, width=0)
    start = find_start(_as_records(rows[: HEAD_ROWS + (request.options.header_line or 0)]), request)
    rows = rows[start.first_row :]
    width = max([len(start.names or []), *(len(cells) for _, cells in rows[:HEAD_ROWS])])
    limits.check_values(request.name, width * len(rows))
    for number, cells in rows:
        if len(cells) > width:
            raise request.error("this cell lies outside the table.", f"row {number}", f"column {len(cells)}")
        cells += [None] * (width - len(cells))
    _fill(rows, merged, width)
    names = start.names and start.names + [""] * (width - len(start.names))
    columns = [_column([cells[index] for _, cells in rows]) for index in range(width)]
    numbers = [number for number, _ in rows]
    table = Table(names, columns, lambda row: f"row {numbers[row]}").without_blanks()
    while not names and len(table.columns) > 1 and table.is_padding(0):
        del table.columns[0]
    return table


def _rows(sheet: Any, request: Request) -> Iterator[Row]:
    """The rows that are not empty, each up to its last value."""
    # The size that a sheet declares is often wrong, and would pad or cut the rows.
    sheet.reset_dimensions()
    count = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        count += len(row)
        if number > _EXCEL_ROWS or count > limits.MAX_SHEET_CELLS:
            raise request.error(
                f"the sheet is above the limit of {_EXCEL_ROWS:,} rows or {limits.MAX_SHEET_CELLS:,} cells."
            )
        cells = [_value(cell) for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    # The format 000 shows the number 7 as the id 007.
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if type(value) is float or (type(value) is int and abs(value) <= 2**53):
        return value
    return text if (text := as_text(value)).strip() else None


def _as_records(rows: Iterable[Row]) -> list[Record]:
    return [(number, list(map(as_text, cells))) for number, cells in rows]


def _column(cells: list[Any]) -> Any:
    kinds = set(map(type, cells)) - {type(None)}
    if str not in kinds:
        return pa.array(cells, pa.float64())
    return pa.array(cells, pa.large_string()) if kinds == {str} else mixed(cells)


def _merged_ranges(sheet: Any) -> list[tuple[Any, ...]]:
    """Each as left, top, right, bottom. openpyxl lists them only if it builds an object for every cell."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:
        return [range_boundaries(reference.decode()) for reference in _MERGED.findall(source.read())]


def _fill(rows: list[Row], merged: list[tuple[Any, ...]], width: int) -> None:
    """Only the first of merged cells holds their value. Copy it down, and across as far as `width`."""
    numbers = [number for number, _ in rows]
    for left, top, right, bottom in merged:
        covered = rows[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
        if covered and covered[0][0] == top and left <= len(covered[0][1]):
            value, end = covered[0][1][left - 1], max(left, min(right, width))
            for _, cells in covered:
                cells += [None] * (end - len(cells))
                cells[left - 1 : end] = [value] * (end - left + 1)


def _likely_sheets(sheets: list[Any], request: Request) -> list[Any]:
    if (wanted := request.use("sheet")) is not None:
        for number, sheet in enumerate(sheets, 1):
            if wanted.strip().casefold() in (sheet.title.strip().casefold(), str(number)):
                return [sheet]
        raise request.error(
            f"there is no sheet {quoted(wanted)}. {choices_hint(wanted, [s.title for s in sheets])}"
        )
    if len(sheets) == 1:
        return sheets
    scores = [_likeness(sheet, request) for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    return best if any(max(scores)) else best[:1]


def _likeness(sheet: Any, request: Request) -> tuple[int, bool, bool]:
    """How many of the named columns the sheet has, whether it has ids, and what else is sought."""
    head = _as_records(islice(_rows(sheet, request), 30))
    try:
        start = find_start(head, request)
    except MilrunError:
        return 0, False, False
    roles = [possible_roles(name, request.options) for name in start.names or []]
    has_ids = any("bag" in found for found in roles) or any(map(id_kind, start.names or []))
    named = [name for role in ROLES for name in option_for(role, request.options)]
    n_named = sum(
        bool(locate(name, start.names, 0)) for name in [*named, *(request.options.covariates or [])]
    )
    is_feature = [
        is_number(cell) and not (index < len(roles) and roles[index])
        for _, cells in head[start.first_row :]
        for index, cell in enumerate(cells)
    ]
    if request.is_label_table:
        return n_named, has_ids, any("label" in found for found in roles) or lists_parts(start.names or [])
    return n_named, has_ids, any(is_feature) or any("text" in found for found in roles)
