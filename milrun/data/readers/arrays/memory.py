"""Data that is already in Python: a DataFrame, a list or dict of matrices, or a 3-D array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from milrun.data.readers.arrays.padding import real_rows
from milrun.data.readers.arrays.variables import without_batch_axis
from milrun.data.readers.assembly.cells import Column, as_text
from milrun.data.readers.assembly.choosing import remove_target
from milrun.data.readers.assembly.instances import Instances, from_bags, numbered
from milrun.data.readers.assembly.roles import (
    COVARIATE_PREFIX,
    LABEL_PREFIX,
    MEASURED_ROLES,
    label_roles,
)
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.nested import arrow_table
from milrun.data.readers.tables.table import Table


def is_data_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def frame_table(frame: Any, request: Request) -> Table:
    request.details["Layout"] = "DataFrame"
    index = frame.index
    levels = [name for name in index.names if name is not None and name not in frame.columns]
    series = [index.get_level_values(name).to_series() for name in levels]
    series += [frame.iloc[:, position] for position in range(frame.shape[1])]
    names = [str(name) for name in (*levels, *frame.columns)]
    return arrow_table(names, list(map(_arrow_column, series)), lambda row: f"row {index[row]}", request)


def _arrow_column(series: Any) -> Any:
    try:
        if series.dtype == object and len(series) and np.ndim(series.iloc[0]) == 2:
            return pa.array([list(np.asarray(matrix)) for matrix in series])
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array(
            ["" if gap else as_text(cell) for cell, gap in zip(series, series.isna(), strict=True)]
        )


def read_matrices(source: Any, bag_ids: Any, request: Request) -> Instances:
    if isinstance(source, Mapping):
        source, bag_ids = list(source.values()), list(source) if bag_ids is None else bag_ids
    is_stack = isinstance(source, np.ndarray) and (
        source.ndim == 3 or (source.dtype == object and source.ndim == 1)
    )
    if not (is_stack or isinstance(source, Sequence)) or sparse.issparse(source):
        shape = f" of shape {source.shape}" if hasattr(source, "shape") else ""
        raise request.error(
            "expected a path, a DataFrame, a list of (instances, features) matrices or a 3-D array, "
            f"not {type(source).__name__}{shape}."
        )
    request.details["Layout"] = "3-D array" if is_stack and source.ndim == 3 else "a matrix per bag"
    bags = list(map(without_batch_axis, source))
    if request.use("instances_in") == "columns":
        bags = list(map(np.transpose, bags))
    is_numeric = is_stack and source.ndim == 3 and source.dtype.kind in "biuf" and len(bags)
    if is_numeric and (is_real := real_rows(bags, {}, request)) is not None:
        bags = [bag[rows] for bag, rows in zip(bags, is_real, strict=True)]
    ids = (
        numbered(len(bags), first=0) if bag_ids is None else _per_bag("bag_ids", bag_ids, len(bags), request)
    )
    names = [str(name) for name in bags[0].columns] if bags and is_data_frame(bags[0]) else None
    for position, bag in enumerate(bags):
        if names and is_data_frame(bag) and list(map(str, bag.columns)) != names:
            raise request.error("its columns differ from the first bag's.", f"bag {quoted(ids[position])}")
    instances = from_bags(bags, ids, request)
    instances.feature_names, instances.is_final = names, True
    return instances


def _per_bag(argument: str, values: Any, count: int, request: Request) -> Column:
    cells = np.asarray(values, dtype=object)
    if cells.shape not in ((count,), (count, 1)):
        raise request.error(f"{argument} has the shape {cells.shape}, but there are {count} bags.")
    import pandas as pd

    return Column.of(argument, np.where(pd.isna(cells), np.array(None), cells).ravel())


def add_arguments(
    instances: Instances, request: Request, y: Any, groups: Any, instance_labels: Any, covariates: Any
) -> None:
    """Labels and groups given in Python: a value per bag in order of appearance, or a dict by bag id."""
    bags, given = instances.columns["bag"], {}
    if y is not None:
        remove_target(instances)
        given = _outcome_columns(y, bags, request) or _label_columns(y, bags, request)
    for name, values in covariates.items() if covariates is not None else ():
        title = f"column {quoted(name)} of covariates"
        given[f"{COVARIATE_PREFIX}{name}"] = _per_bag(
            title, _in_order_of(bags, values), len(bags.texts), request
        )
    if groups is not None:
        given["group"] = _per_bag("groups", _in_order_of(bags, groups), len(bags.texts), request)
    instances.columns |= {role: column.taken(bags.codes) for role, column in given.items()}
    if instance_labels is not None:
        if [np.size(labels) for labels in instance_labels] != np.bincount(bags.codes).tolist():
            raise request.error("instance_labels needs an array per bag, with a label per instance.")
        cells = np.empty(len(bags), dtype=object)
        cells[np.argsort(bags.codes, kind="stable")] = np.concatenate(
            [np.ravel(part) for part in instance_labels]
        )
        column = Column.of("instance_labels", cells)
        # With several labels per bag, an instance's label is the number of a column of y.
        roles = [role for role in label_roles(instances.columns) if role != "label"]
        names = {str(number): role.removeprefix(LABEL_PREFIX) for number, role in enumerate(roles)}
        instances.columns["instance_label"] = column.renamed([names.get(text, text) for text in column.texts])


def _in_order_of(bags: Column, values: Any) -> Any:
    by_id = {as_text(key): value for key, value in values.items()} if hasattr(values, "items") else {}
    # A Series counts as a dict only if its index is not just the positions.
    is_keyed = list(by_id) != list(map(str, range(len(by_id)))) and by_id.keys() >= set(bags.texts)
    if isinstance(values, Mapping) or (is_keyed and bags.title):
        return [by_id.get(text) for text in bags.texts]
    return values


def _outcome_columns(y: Any, bags: Column, request: Request) -> dict[str, Column]:
    """Survival as scikit-survival has it, the columns that the options name, or fractions."""
    cells, fields = np.asarray(y) if hasattr(y, "dtype") and not sparse.issparse(y) else None, {}
    if cells is not None and len(names := cells.dtype.names or ()) == 2:
        event, time = sorted(names, key=lambda name: (cells[name].dtype.kind != "b", name == "time"))
        fields = {"event": cells[event], "time": cells[time]}
    for role in MEASURED_ROLES:
        wanted = getattr(request.options, f"{role}_column")
        if is_data_frame(y) and wanted in list(y.columns):
            fields[role] = y[request.use(f"{role}_column")]
        elif role == "value" and wanted in ("y", "label") and request.use("value_column"):
            fields[role] = y
    if not fields and not is_data_frame(y) and not sparse.issparse(y):
        values = np.asarray(_in_order_of(bags, y), dtype=object).ravel()
        fractions = {cell for cell in values if isinstance(cell, float | np.floating) and cell % 1 > 0}
        fields = {"value": y} if len(fractions) > 2 and not request.options.classes else {}
    return {
        role: _per_bag("y", _in_order_of(bags, cells), len(bags.texts), request)
        for role, cells in fields.items()
    }


def _label_columns(y: Any, bags: Column, request: Request) -> dict[str, Column]:
    """One column, or one for each column of a 0/1 matrix."""
    if is_data_frame(y):
        columns = [(name, _in_order_of(bags, series)) for name, series in y.items()]
    else:
        cells = np.asarray(y.toarray() if sparse.issparse(y) else _in_order_of(bags, y), dtype=object)
        if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells.flat):
            raise request.error(
                "for several labels per bag, y is a 0/1 matrix with a column for each label, such as "
                "scikit-learn's MultiLabelBinarizer makes."
            )
        columns = (
            list(enumerate(cells.T)) if cells.ndim == 2 and len(cells) == len(bags.texts) else [(0, cells)]
        )
    if len(columns) == 1:
        return {"label": _per_bag("y", columns[0][1], len(bags.texts), request)}
    if len({str(name) for name, _ in columns}) < len(columns):
        raise request.error("two columns of y have the same name.")
    return {
        f"{LABEL_PREFIX}{name}": _per_bag(f"column {quoted(name)} of y", values, len(bags.texts), request)
        for name, values in columns
    }
