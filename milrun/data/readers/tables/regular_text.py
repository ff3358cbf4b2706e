"""The fast way through delimited text whose rows are all alike, by Arrow."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from milrun.data.readers.assembly.cells import is_number
from milrun.data.readers.assembly.roles import ROLES, option_for
from milrun.data.readers.request import Request
from milrun.data.readers.tables.numbers import AMBIGUOUS
from milrun.data.readers.tables.table import Record
from milrun.data.readers.tables.usual_names import possible_roles

_POSITIONAL_ROLES = 4


def numeric_columns(
    names: list[str] | None, rows: list[Record], width: int, request: Request
) -> tuple[list[int], str]:
    """The columns to parse straight to floats, and their decimal mark. Ids and labels must stay text."""
    options = request.options
    given = [name for role in ROLES for name in option_for(role, options)]
    text = {int(number) - 1 for number in given if re.fullmatch(r"[0-9]{1,9}", number)}
    if names:
        text |= {index for index, name in enumerate(names) if possible_roles(name, options)} | {0}
    if not names or "0" in names:
        text |= {*range(_POSITIONAL_ROLES + 1), width - 2, width - 1}
    sample = [cells for _, cells in rows[:20] if len(cells) == width]
    numeric = [i for i in range(width) if i not in text and any(is_number(cells[i]) for cells in sample)]
    marked = [cell for cells in sample for i in numeric if "." in (cell := cells[i]) or "," in cell]
    clear = "".join(cell for cell in marked if not re.match(AMBIGUOUS, cell.strip()))
    if options.decimal or not clear or ("." in clear and "," in clear):
        # Without proof of the mark, only the whole file can tell.
        return (numeric if options.decimal or not marked else []), options.decimal or ""
    return numeric, "." if "." in clear else ","


def arrow_columns(
    text: bytes, offset: int, delimiter: str, width: int, numeric: list[int], mark: str, request: Request
) -> list[Any] | None:
    """None if the rows from `offset` on are not regular."""
    has_quotes = text.find(b'"', offset) >= 0
    if has_quotes and (text.count(b'"', offset) % 2 or b' "' in text):
        return None
    if delimiter == " " and any(
        text.find(gap, max(offset - 1, 0)) >= 0 for gap in (b"  ", b"\t", b"\n ", b" \n")
    ):
        return None
    if delimiter == " " and (text.startswith(b" ") or text.endswith(b" ")):
        return None
    names = [str(index) for index in range(width)]
    for floats in (numeric, []) if numeric else ([],):
        types = dict.fromkeys(names, pa.large_string()) | {names[index]: pa.float64() for index in floats}
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(text).slice(offset)),
                arrow_csv.ReadOptions(
                    column_names=names, block_size=max(2**20, 2000 * width), use_threads=pa.cpu_count() > 1
                ),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    null_values=["", "?", "NA"],
                    decimal_point=mark or ".",
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            continue
        # The columns that stay text are converted later, and must not settle on the other mark.
        others = [table.column(index) for index in set(range(width)) - set(floats)]
        if floats and not request.options.decimal and _has_other_mark(others, mark or "."):
            continue
        if floats and mark == ",":
            request.details["Decimal mark"] = "comma"
        return table.columns
    return None


def _has_other_mark(columns: list[Any], mark: str) -> bool:
    pattern = r"^\s*[-+]?\d*,\d+\s*$" if mark == "." else r"^\s*[-+]?\d*[.,]\d+\s*$"
    return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in columns)
