"""The columns that only describe the instances, kept so that scores can be explained by them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from milrun.data.readers.assembly.roles import CATEGORY_PREFIX
from milrun.data.readers.tables.numbers import as_numbers
from milrun.data.readers.tables.table import MIXED, Table, is_text

_MOST_COLUMNS = 100


def annotations(table: Table, taken: set[int]) -> Any:
    """An Arrow table, or None. Of very many columns, those of text are kept first."""
    free = [index for index, name in enumerate(table.names or []) if name and index not in taken]
    kept = sorted(sorted(free, key=lambda index: not is_text(table.columns[index]))[:_MOST_COLUMNS])
    columns = {table.reference(index).removeprefix(CATEGORY_PREFIX): _typed(table, index) for index in kept}
    return pa.table(columns) if columns else None


def _typed(table: Table, index: int) -> Any:
    cells = table.columns[index]
    if cells.type == MIXED or pa.types.is_nested(cells.type):
        cells = pa.array(table.raw_text(index), pa.large_string())
    if not is_text(cells):
        return cells
    if (numbers := as_numbers(cells)) is not None:
        return numbers
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)
