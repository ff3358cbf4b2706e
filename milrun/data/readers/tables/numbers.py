"""Feature cells to numbers, with one decimal mark for the whole file."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import MISSING_WORDS, PLACEHOLDER, Column, as_text
from milrun.data.readers.assembly.roles import is_measured
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.table import MIXED, Table, is_text

_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_SPACES = " \u00a0\u202f\u2009'’"
_ROWS_PER_BLOCK = 4096
# 1,234 and 1.234 are each either a little over one or over a thousand.
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
OR_MORE = r"^(\d+) ?\+$"
_BAND = r"^([<>≤≥]=? ?-?[\d.,]+|[\d.,]+ ?(-|–|to) ?[\d.,]+) ?[\pL%]{0,6}$"
_WITH_UNIT = r"^[^\pL\d]{0,3}\d[\d., ]*[^\d]{0,6}$"
_SAMPLED, _MOST_BANDS = 2000, 20


def _pattern(mark: str) -> str:
    digits = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACES}]\d{{3}})+)"
    return rf"^[-+]?({digits}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _matches(column: Any, pattern: str) -> Any:
    return pc.fill_null(pc.match_substring_regex(column, pattern), False)


def _first(mask: Any) -> int | None:
    row = pc.index(mask, True).as_py()
    return None if row < 0 else row


def _tidied(column: Any) -> Any:
    """Trimmed text in which every missing value is null."""
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    column = pc.ascii_trim(column, " \t\n\x00")
    lower = pc.ascii_lower(column)
    # A spreadsheet's error in a feature is a fault to correct, and no gap.
    is_placeholder = pc.and_not(_matches(lower, f"^({PLACEHOLDER})$"), _matches(lower, "^#"))
    missing = pc.or_(pc.is_in(lower, pa.array(MISSING_WORDS, column.type)), is_placeholder)
    return pc.if_else(missing, pa.scalar(None, column.type), column)


def _without_plus(table: Table, index: int, cells: Any, request: Request) -> Any:
    """A count whose top is open, as in 0, 1, 2, 3+."""
    if (row := _first(_matches(cells, OR_MORE))) is None:
        return cells
    text = cells[row].as_py()
    request.note("Or more", f"{quoted(text)} in {table.title(index)} counts as {text.rstrip(' +')}")
    return pc.replace_substring_regex(cells, OR_MORE, r"\1")


def _plain(column: Any) -> Any | None:
    """The column as floats, if it holds nothing but plain numbers with decimal points."""
    try:
        # Arrow is slow to fail on a long column of text, so a few cells go first.
        pc.cast(column.slice(0, 64), pa.float64(), safe=False)
        return pc.cast(column, pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _truth_values(column: Any) -> Any | None:
    lower = pc.ascii_lower(column)
    if pc.all(pc.match_substring_regex(lower, "^(true|false)$")).as_py():
        return pc.cast(pc.equal(lower, "true"), pa.float64())
    return None


def kind_of(column: Any) -> str:
    """Whether a column is "empty", "words" throughout, or meant as "numbers", as `12 kg` is."""
    if column.null_count == len(column):
        return "empty"
    if column.type == MIXED:
        return (
            kind_of(pc.struct_field(column, "text"))
            if pc.struct_field(column, "number").null_count == len(column)
            else "numbers"
        )
    if not is_text(column):
        return "numbers" if _plain(column.slice(0, 1)) is not None else "words"
    if _plain(column.slice(0, 1)) is not None and column.slice(0, 1).to_pylist()[0] not in (
        None,
        "nan",
        "NaN",
    ):
        return "numbers"
    cells = pc.drop_null(_tidied(column))
    if not len(cells):
        return "empty"
    with_unit = np.asarray(_matches(cells, _WITH_UNIT)).mean() > 0.5
    numbers = pc.any(_matches(cells, f"{_pattern('.')}|{_pattern(',')}")).as_py()
    return "numbers" if numbers or with_unit or _truth_values(cells) is not None else "words"


def holds_words(column: Any) -> bool:
    """Also codes of which a few are numbers, as in A1, B2, 33; and bands, as in 0, 1-2, >2."""
    if not is_text(column) or not len(column):
        return kind_of(column) == "words"
    cells = column.take(np.arange(0, len(column), len(column) // _SAMPLED + 1))
    if _plain(cells) is not None or not len(cells := pc.drop_null(_tidied(cells))):
        return kind_of(column) == "words"
    if _plain(cells) is not None or _truth_values(cells) is not None:
        return False
    distinct = pc.unique(cells)
    number = f"{_pattern('.')}|{_pattern(',')}|{OR_MORE}"
    if len(distinct) <= _MOST_BANDS and np.asarray(_matches(distinct, _BAND)).mean() >= 1 / 3:
        return pc.all(_matches(distinct, f"{number}|{_BAND}|^\\D+$")).as_py()
    return kind_of(column) == "words" or all(
        np.asarray(_matches(each, f"{number}|{_WITH_UNIT}")).mean() < 0.5 for each in (cells, distinct)
    )


def as_numbers(column: Any) -> Any | None:
    """None unless each cell is a plain number or a gap."""
    return _plain(_tidied(column) if is_text(column) and _plain(column) is None else column)


def role_column(table: Table, index: int, role: str, request: Request) -> Column:
    """The cells as text. In a measurement, each number gets a decimal point and no other mark."""
    column = table.text(index)
    if not (is_measured(role) and (is_text(table.columns[index]) or table.columns[index].type == MIXED)):
        return column
    cells = _tidied(pa.array(column.texts, pa.large_string()))
    codes = np.flatnonzero(np.asarray(_matches(cells, f"{_pattern('.')}|{_pattern(',')}")))
    if not len(codes):
        return column
    first_rows = np.unique(column.codes, return_index=True)[1][codes]
    own = replace(request, details={})
    numbers = feature_matrix(table.of_columns([index]).of_rows(first_rows), [0], own)[:, 0]
    plain = dict(zip(codes.tolist(), map(as_text, numbers), strict=True))
    return column.renamed([plain.get(code, text) for code, text in enumerate(column.texts)])


def feature_matrix(table: Table, indices: list[int], request: Request) -> np.ndarray:
    """The given columns as a (rows, features) array with NaN for missing values."""
    limits.check_values(request.name, len(table) * len(indices))
    typed = [pc.struct_field(column, "text") if column.type == MIXED else column for column in table.columns]
    columns = _float_columns(replace(table, columns=typed), indices, request)
    for position, index in enumerate(indices):
        if table.columns[index].type == MIXED:
            columns[position] = pc.coalesce(
                pc.struct_field(table.columns[index], "number"), columns[position]
            )
    matrix = np.empty((len(table), len(indices)))
    # Columns are written a block of rows at a time, which keeps the strided writes in the cache.
    for start in range(0, len(table) if indices else 0, _ROWS_PER_BLOCK):
        block = [np.asarray(column.slice(start, _ROWS_PER_BLOCK)) for column in columns]
        matrix[start : start + _ROWS_PER_BLOCK] = np.array(block).T
    return matrix


def _float_columns(table: Table, indices: list[int], request: Request) -> list[Any]:
    floats = {index: _plain(table.columns[index]) for index in indices}
    texts = {index: table.columns[index] for index in indices if is_text(table.columns[index])}
    for index in indices:
        if floats[index] is None and index not in texts:
            raise request.error(f"holds {table.columns[index].type} values, not numbers.", table.title(index))
        if floats[index] is None:
            texts[index] = _without_plus(table, index, _tidied(texts[index]), request)
            floats[index] = _plain(texts[index]) or _truth_values(texts[index])
    awkward = [index for index in texts if floats[index] is None]
    if table.delimiter or any(column.null_count < len(column) for column in texts.values()):
        request.use("decimal")
    mark = request.options.decimal or _decimal_mark(table, texts, awkward, request)
    if mark == "," and texts:
        request.note("Decimal mark", "comma")
    for index in awkward if mark == "." else texts:
        if floats[index] is None or _first(pc.match_substring(texts[index], ".")) is not None:
            floats[index] = _converted(table, index, texts[index], mark, request)
    return [floats[index] for index in indices]


def _find(texts: Iterable[tuple[int, Any]], wanted: str, unwanted: str = "") -> tuple[int, int] | None:
    """The row and column of a cell that matches one pattern and not the other."""
    for index, column in texts:
        mask = _matches(column, wanted)
        if unwanted and pc.any(mask).as_py():
            mask = pc.and_not(mask, _matches(column, unwanted))
        if (row := _first(mask)) is not None:
            return row, index
    return None


def _decimal_mark(table: Table, texts: dict[int, Any], awkward: list[int], request: Request) -> str:
    def cell(spot: tuple[int, int]) -> str:
        return quoted(texts[spot[1]][spot[0]].as_py())

    def place(spot: tuple[int, int]) -> tuple[str, str]:
        return table.place(spot[0]), table.title(spot[1])

    def ambiguous(mark: str) -> tuple[int, int] | None:
        return _find(texts.items(), AMBIGUOUS.replace("[.,]", f"[{mark}]"))

    settle = f"Name the decimal mark with {remedy('decimal', ',')}, or with '.'."

    def refuse(spot: tuple[int, int], mark: str) -> NoReturn:
        message = f"the {_MARK_NAMES[mark]} in {cell(spot)} may mark decimals or thousands. {settle}"
        raise request.error(message, *place(spot))

    has_commas = _find(((index, texts[index]) for index in awkward), ",") is not None
    for mark in ".," if has_commas else ".":
        if (spot := ambiguous(mark)) and not _find(texts.items(), "[.,]", AMBIGUOUS):
            is_foreign = mark == "." and table.delimiter == ";"
            if is_foreign or any(_is_grouped(column, mark) for column in texts.values()):
                refuse(spot, mark)
    if not has_commas:
        return "."
    proof = {mark: _find(texts.items(), _pattern(mark), _pattern(_OTHER[mark])) for mark in ".,"}
    if proof["."] and proof[","]:
        raise request.error(
            f"{cell(proof[','])} has a decimal comma, but {cell(proof['.'])} "
            f"({', '.join(place(proof['.']))}) "
            "has a decimal point. Use one mark throughout.",
            *place(proof[","]),
        )
    mark = "," if proof[","] or (table.delimiter == ";" and not proof["."]) else "."
    grouped = rf"\d[{_OTHER[mark]}]\d{{3}}[.,]"
    if (spot := ambiguous(_OTHER[mark])) and not _find(texts.items(), grouped):
        refuse(spot, _OTHER[mark])
    return mark


def _is_grouped(column: Any, mark: str) -> bool:
    """Whatever writes a decimal as 1.250 writes 980.000, and whatever writes 980 writes 1.25."""
    patterns = rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d\d0$", r"^[-+]?[1-9]\d{0,2}$"
    return all(pc.any(_matches(column, pattern)).as_py() for pattern in patterns)


def _converted(table: Table, index: int, cells: Any, mark: str, request: Request) -> Any:
    valid = pc.match_substring_regex(cells, rf"{_pattern(mark)}|^[-+]?(?i:inf|infinity|nan)$")
    if (row := _first(pc.invert(valid))) is not None:
        advice = "Correct it"
        if request.options.decimal:
            advice = f"The decimal mark is set to '{mark}'. Correct it"
        if table.names:
            advice += f", or leave the column out with {remedy('ignore_columns', table.reference(index))}"
        if table.names and pc.count_distinct(cells).as_py() <= _MOST_BANDS:
            advice += f". For categories, use {remedy('categorical_columns', table.reference(index))}"
        raise request.error(
            f"{quoted(cells[row].as_py())} is not a number. {advice}.", table.place(row), table.title(index)
        )
    cells = pc.replace_substring_regex(cells, rf"^\+|[{_OTHER[mark]}{_SPACES}]", "")
    return pc.cast(pc.replace_substring(cells, ",", "."), pa.float64())
