"""Arrow columns to a table, with their lists and tensors laid flat.

A list of numbers, such as an embedding, gives a column per position. A matrix, a list of records or a list
of texts holds a whole bag, and gives a row per instance.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import as_text, tidy
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import possible_roles

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_SPARK_VECTOR = {"type", "size", "indices", "values"}


def arrow_table(names: list[str], columns: list[Any], place: Callable[[int], str], request: Request) -> Table:
    columns = [_spark_lists(one, request) if _is_spark_vector(one.type) else one for one in columns]
    table = Table(list(map(tidy, names)), list(map(_plain, columns)), place)
    if not len(table):
        return table
    for index, name in enumerate(table.names or []):
        if _is_list(table.columns[index].type) and "label" in possible_roles(name, request.options):
            table.columns[index] = _label_lists(table, index, request)
    if (sizes := _bag_sizes(table, request)) is not None:
        table = _row_per_instance(table, sizes, request)
    flat = [
        pair for index in range(len(table.columns)) for pair in _column_per_position(table, index, request)
    ]
    return Table([name for name, _ in flat], [column for _, column in flat], table.place).without_blanks()


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def _lengths(column: Any) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.list_value_length(column), 0))


def _is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {field.name for field in kind} == _SPARK_VECTOR


def _spark_lists(column: Any, request: Request) -> Any:
    """Spark stores each vector densely or sparsely, whichever is smaller."""
    vectors = column.to_pylist()
    limits.check_values(request.name, sum(vector["size"] or 0 for vector in vectors if vector))

    def dense(vector: dict[str, Any]) -> Any:
        if vector["indices"] is None:
            return vector["values"]
        values = np.zeros(vector["size"])
        values[np.array(vector["indices"], np.uint32)] = vector["values"]
        return values

    with request.decoding("column of Spark vectors"):
        return pa.array([vector and dense(vector) for vector in vectors], pa.large_list(pa.float64()))


def _plain(column: Any) -> Any:
    if isinstance(column.type, pa.FixedShapeTensorType) and len(column) and not column.null_count:
        tensors = (
            column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        ).to_numpy_ndarray()
        column = pa.array(tensors.ravel())
        for length in tensors.shape[:0:-1]:
            column = pa.FixedSizeListArray.from_arrays(column, length)
    if isinstance(column.type, pa.BaseExtensionType):
        column = pc.cast(column, column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        column = pc.cast(column, column.type.value_type)
    if pa.types.is_string_view(column.type):
        column = pc.cast(column, pa.large_string())
    return pc.cast(column, pa.float64()) if pa.types.is_floating(column.type) else column


def _label_lists(table: Table, index: int, request: Request) -> Any:
    lists, separator = table.columns[index].to_pylist(), request.options.label_separator
    if separator is None and any(len(labels or []) != 1 for labels in lists):
        request.refuse_or_skip(
            "label",
            f"holds lists. If each names the labels of a bag, say so with {remedy('label_separator', ';')}.",
            table.title(index),
        )
        return pa.nulls(len(table), pa.large_string())
    cells = ["?" if labels is None else (separator or "").join(map(as_text, labels)) for labels in lists]
    return pa.array(cells, pa.large_string())


def _bag_sizes(table: Table, request: Request) -> np.ndarray | None:
    """The number of instances in each row, if a row holds a bag."""
    lists = {index: column for index, column in enumerate(table.columns) if _is_list(column.type)}
    for index, column in lists.items():
        is_prose = "text" in possible_roles(table.reference(index), request.options)
        if is_prose or pa.types.is_nested(column.type.value_type):
            return _lengths(column)
    # One column of uneven lists is an embedding with a fault. Several that agree are a bag's features.
    uneven = [lengths for lengths in map(_lengths, lists.values()) if lengths.min() < lengths.max()]
    return uneven[0] if len(uneven) > 1 and np.array_equal(uneven[0], uneven[1]) else None


def _row_per_instance(table: Table, sizes: np.ndarray, request: Request) -> Table:
    if not sizes.all():
        raise request.error("the bag has no instances.", table.place(int(sizes.argmin())))
    limits.check_values(request.name, int(sizes.sum()) * len(table.columns))
    rows, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    names: list[str] = []
    columns: list[Any] = []
    for name, column in zip(table.names or [], table.columns, strict=True):
        is_list = _is_list(column.type)
        is_of_instances = is_list and np.array_equal(_lengths(column), sizes)
        if is_list and not is_of_instances and np.ptp(_lengths(column)):
            row = int(np.argmax(_lengths(column) != sizes))
            message = f"the list has {_lengths(column)[row]} values, but the bag has {sizes[row]} instances."
            raise request.error(message, table.place(row), f"column {quoted(name)}")
        column = pc.list_flatten(column) if is_of_instances else column.take(rows)
        is_record = is_of_instances and pa.types.is_struct(column.type)
        names += [field.name for field in column.type] if is_record else [name]
        columns += map(_plain, column.flatten() if is_record else [column])
    return Table(names, columns, lambda at: f"{table.place(rows[at])}, instance {at - starts[rows[at]] + 1}")


def _column_per_position(table: Table, index: int, request: Request) -> list[tuple[str, Any]]:
    name, column = (table.names or [])[index], table.columns[index]
    if not _is_list(column.type):
        return [(name, column)]
    if pa.types.is_nested(column.type.value_type):
        raise request.error("has more axes than a bag of instances x features.", table.title(index))
    lengths = _lengths(column)
    if len(odd := np.flatnonzero(lengths != lengths[0])):
        message = f"the list has {lengths[odd[0]]} values, but the first has {lengths[0]}."
        raise request.error(message, table.place(int(odd[0])), table.title(index))
    limits.check_columns(request.name, lengths[0])
    return [(f"{name}_{at}", _plain(pc.list_element(column, at))) for at in range(lengths[0])]
