"""Columns of cells, from any source, that know where each row came from."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import Column, as_text
from milrun.data.readers.request import Request, quoted
from milrun.text import unescape_cell

Record = tuple[int, list[str]]
_CELLS_PER_BATCH = 2**20
# A worksheet's column in which some cells are stored as numbers and others were typed as text.
MIXED = pa.struct([("number", pa.float64()), ("text", pa.large_string())])


@dataclass
class Table:
    """Cells by column, before any column has a meaning.

    Attributes
    ----------
    names : the header, or None if there is none
    columns : Arrow arrays of text, of numbers, or MIXED
    place : words for a row's position in the source, such as "line 7"
    delimiter : what separated the cells, if the source is text
    positive : the positive class, if the source states it
    """

    names: list[str] | None
    columns: list[Any]
    place: Callable[[int], str]
    delimiter: str = ""
    positive: str | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def reference(self, index: int) -> str:
        """How an option names the column."""
        return (self.names and self.names[index]) or str(index + 1)

    def title(self, index: int) -> str:
        return f"column {quoted(self.names[index]) if self.names and self.names[index] else index + 1}"

    def text(self, index: int) -> Column:
        cells = self.columns[index]
        column = Column.of(self.title(index), _texts(cells) if cells.type == MIXED else cells)
        if self.delimiter and any(text.startswith("'") for text in column.texts):
            return column.renamed([unescape_cell(text) for text in column.texts])
        return column

    def raw_text(self, index: int) -> list[str]:
        """The cells as they were written: `NA` and `007` are text like any other."""
        cells = [cell.strip() for cell in _texts(self.columns[index])]
        return list(map(unescape_cell, cells)) if self.delimiter else cells

    def row(self, row: int) -> list[str]:
        return [self.cell(row, index) for index in range(len(self.columns))]

    def cell(self, row: int, index: int) -> str:
        return _texts(self.columns[index].slice(row, 1))[0].strip()

    def with_names_as_first_row(self) -> Self:
        """For a table whose first row turns out to be no header."""
        columns = [
            pa.array([name, *_texts(column)], pa.large_string())
            for name, column in zip(self.names or [], self.columns, strict=True)
        ]
        place = self.place
        return replace(
            self, names=None, columns=columns, place=lambda row: place(row - 1) if row else "the first row"
        )

    def without_rows(self, rows: Sequence[int] | np.ndarray) -> Self:
        return self.of_rows(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def of_rows(self, rows: np.ndarray) -> Self:
        columns, place = [column.take(rows) for column in self.columns], self.place
        return replace(self, columns=columns, place=lambda row: place(int(rows[row])))

    def of_columns(self, indices: list[int]) -> Self:
        names = self.names and [self.names[index] for index in indices]
        return replace(self, names=names, columns=[self.columns[index] for index in indices])

    def without_blanks(self) -> Self:
        """Without rows of bare separators, and without nameless empty columns at the end."""
        blank = np.arange(len(self))
        for column in self.columns:
            if len(blank):
                blank = blank[is_blank(column if len(blank) == len(self) else column.take(blank))]
        table = self.without_rows(blank)
        used = list(range(len(table.columns)))
        while used and table.is_padding(used[-1]):
            used.pop()
        return replace(
            table, names=table.names and table.names[: len(used)], columns=table.columns[: len(used)]
        )

    def is_padding(self, index: int) -> bool:
        return not (self.names and self.names[index]) and bool(is_blank(self.columns[index]).all())


def mixed(cells: list[Any]) -> Any:
    """A MIXED column of numbers, texts, and cells of another such column."""
    kinds = {str: "text", float: "number", int: "number", bool: "number"}
    return pa.array([{kinds[type(cell)]: cell} if type(cell) in kinds else cell for cell in cells], MIXED)


def _texts(column: Any) -> list[str]:
    cells = column.to_pylist()
    if column.type == MIXED:
        cells = [cell and (cell["text"] or cell["number"]) for cell in cells]
    return list(map(as_text, cells))


def is_text(column: Any) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_blank(column: Any) -> np.ndarray:
    blank = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text(column) else pc.is_null(column)
    return np.asarray(pc.fill_null(blank, True))


def from_records(records: Iterable[Record], width: int, request: Request) -> tuple[list[Any], Sequence[int]]:
    """Text columns, and the line of each row, from rows that all have `width` cells."""
    limits.check_columns(request.name, width)
    lines = array("q")
    chunks: list[list[Any]] = [[] for _ in range(width)]
    batch: list[str] = []

    def store() -> None:
        cells = pa.array(batch, pa.large_string())
        for index, column in enumerate(chunks):
            column.append(cells.take(np.arange(index, len(cells), width)))
        batch.clear()
        limits.check_values(request.name, len(lines) * width)

    for line, cells in records:
        lines.append(line)
        batch += cells
        if len(batch) >= max(_CELLS_PER_BATCH, 200 * width):
            store()
    store()
    return [pa.chunked_array(column) for column in chunks], lines
