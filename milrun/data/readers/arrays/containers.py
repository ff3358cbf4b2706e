"""Files of named arrays (MATLAB, npz, HDF5): opening them, and telling their layouts apart."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.arrays.array_per_bag import in_order_of_labels, is_array_per_bag, read_array_per_bag
from milrun.data.readers.arrays.cell_arrays import holds_bags, read_cells
from milrun.data.readers.arrays.hdf5 import hdf5_variables, is_hdf5, is_mat73
from milrun.data.readers.arrays.label_arrays import label_variables
from milrun.data.readers.arrays.matlab import is_mat5, matlab_variables
from milrun.data.readers.arrays.npz import is_npy, npy_array, npz_variables
from milrun.data.readers.arrays.prtools import prtools_datasets, read_prtools
from milrun.data.readers.arrays.stacked_arrays import feature_variable, read_stacked
from milrun.data.readers.arrays.torch_files import is_torch, torch_variables
from milrun.data.readers.arrays.variables import (
    TEST_MARK,
    Opaque,
    Variables,
    cell_array,
    flattened,
    is_cell,
    is_matrix,
    title,
    without_batch_axis,
)
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances, stacked
from milrun.data.readers.assembly.roles import target_roles
from milrun.data.readers.content import File, zip_members
from milrun.data.readers.request import Request, quoted

# Some MATLAB files store full matrices as sparse ones.
_DENSE_SHARE = 0.2


class Container(NamedTuple):
    kind: str
    values: dict[str, Any]


def open_container(content: bytes, request: Request) -> Container | None:
    """None if the content is something else."""
    if is_hdf5(content):
        kind, variables = "MATLAB 7.3" if is_mat73(content) else "HDF5", hdf5_variables(content, request)
    elif is_mat5(content):
        kind, variables = "MATLAB", matlab_variables(content, request)
    elif is_torch(content):
        kind, variables = "PyTorch", torch_variables(content, request)
    elif is_npy(content):
        kind, variables = "npy", {"features": npy_array(content, request)}
    elif content.startswith(b"PK\x03\x04") and any(
        name.endswith(".npy") for name in zip_members(content, request)
    ):
        kind, variables = "npz", npz_variables(content, request)
    else:
        return None
    return Container(kind, flattened(variables, request))


def read(file: File, request: Request) -> Container | None:
    return open_container(file.content, request)


def read_container(container: Container, request: Request) -> Instances:
    kind, values = container
    if "variable" in request.hints and not Variables(values, request).given("variable"):
        request = request.with_options(variable=None)
    is_matlab = kind.startswith("MATLAB")
    if not is_matlab:
        values = _without_batch_axes(values)
    if not is_matlab and is_array_per_bag(Variables(values, request), is_matlab):
        values = in_order_of_labels(Variables(values, request), is_sorted_by_name=kind == "HDF5")
    test = {name: value for name, value in values.items() if TEST_MARK.search(name)}
    train = {name: value for name, value in values.items() if name not in test}
    if request.options.variable:
        chosen = request.options.variable.casefold()
        part = test if any(name.casefold().startswith(chosen) for name in test) else train
        instances = _read_layout(Variables(part, request), is_matlab)
    elif _has_data(train) and _has_data(test) and not is_array_per_bag(Variables(values, request), is_matlab):
        instances = _with_test_split(train, test, is_matlab, request)
    else:
        instances = _read_layout(Variables(values, request), is_matlab)
    request.details["Layout"] = f"{kind}, {request.details['Layout']}"
    features = instances.features
    if (
        is_matlab
        and sparse.issparse(features)
        and features.nnz >= _DENSE_SHARE * np.prod(features.shape, dtype=float)
    ):
        instances.features = features.toarray()
    return instances


def _without_batch_axes(values: dict[str, Any]) -> dict[str, Any]:
    """A lone array of the shape (1, instances, features) stays a stack of one bag, unless ids divide it."""
    plain = {name: without_batch_axis(value) for name, value in values.items()}
    variables = Variables(plain, Request(""))
    batched = {name for name in values if plain[name] is not values[name]} - {*variables.usual("positions")}
    is_divided = any(np.size(values[name]) > 1 for name in {*variables.usual("bag", "sizes")} - batched)
    if len(batched) < 2 and not is_divided:
        plain = dict(values)
    for name, value in values.items():
        if is_cell(value):
            plain[name] = cell_array(list(map(without_batch_axis, value.ravel(order="F"))), value.shape)
    return plain


def _has_data(values: dict[str, Any]) -> bool:
    return any(holds_bags(value) or (is_matrix(value) and min(value.shape) > 1) for value in values.values())


def _read_layout(variables: Variables, is_matlab: bool) -> Instances:
    request, wanted = variables.request, variables.request.options.variable
    datasets = [prefix for prefix in prtools_datasets(variables) if wanted in (None, prefix.rstrip("."))]
    if datasets:
        _check_single([prefix.rstrip(".") for prefix in datasets], request)
        request.use("variable")
        return read_prtools(variables, datasets[0])
    given = variables.given("variable")
    labels = {*label_variables(variables), *variables.named("instance_label")}
    cells = [name for name, value in variables.values.items() if holds_bags(value) and name not in labels]
    cells = [name for name in cells if name == given or not _holds_positions(variables, name)]
    if cells := [name for name in cells if given in (None, name)]:
        _check_single(cells, request)
        return read_cells(variables, cells[0], is_matlab)
    if is_array_per_bag(variables, is_matlab):
        return read_array_per_bag(variables)
    if name := feature_variable(variables):
        return read_stacked(variables, name)
    if positions := variables.usual("positions"):
        raise request.error(
            "holds the positions of patches, but no features. If these numbers are the features, name them "
            f"with {remedy('variable', positions[0])}."
        )
    for name, value in variables.values.items():
        if isinstance(value, Opaque):
            raise request.error(
                f"this is an object of the MATLAB class {quoted(value.class_name)}, stored in a way "
                "that cannot be "
                f"read. In MATLAB, run: s = struct({name}); save('out.mat','-struct','s','-v7')",
                title(name),
            )
    raise request.error(
        f"found no bags or features. Name their variable with {remedy('variable')}. {variables.listing()}"
    )


def _holds_positions(variables: Variables, name: str) -> bool:
    value = variables.values[name]
    return (
        name in variables.usual("positions") and (value.flat[0] if is_cell(value) else value).shape[-1] == 2
    )


def _check_single(names: list[str], request: Request) -> None:
    if len(names) > 1:
        raise request.error(
            f"the variables {abridged([quoted(name) for name in names])} could each hold the bags. "
            f"Choose with {remedy('variable', names[0])}."
        )


def _with_test_split(
    train: dict[str, Any], test: dict[str, Any], is_matlab: bool, request: Request
) -> Instances:
    first = _read_layout(Variables(train, request), is_matlab)
    width = first.features.shape[1]
    test |= {name: train[name] for name in Variables(train, request).usual("label_names")}
    second = _read_layout(
        Variables(test, replace(request, labelled=False, strict=False, expected_count=width, details={})),
        is_matlab,
    )
    if second.features.shape[1] != width:
        raise request.error(
            f"the test bags have {second.features.shape[1]} features, but the training bags {width}."
        )
    if target_roles(first.columns) and not target_roles(second.columns) and request.labelled:
        request.warn(
            f"the test bags have no labels and are left out. To read them, use {remedy('variable')}."
        )
        return first
    if set(first.columns["bag"].texts) & set(second.columns["bag"].texts):
        second.columns["bag"] = second.columns["bag"].renamed(
            [f"test-{id_}" for id_ in second.columns["bag"].texts]
        )
    columns = {
        role: Column.of(column.title, np.concatenate([column.array(), second.columns[role].array()]))
        for role, column in first.columns.items()
        if role in second.columns
    }
    n_train = first.features.shape[0]
    columns["split"] = Column("the variables' names", np.arange(2), ["train", "test"]).repeated(
        [n_train, second.features.shape[0]]
    )
    return replace(
        first,
        features=stacked([first.features, second.features]),
        columns=columns,
        texts=None,
        positions=None,
        place=lambda row: first.place(row) if row < n_train else f"test split, {second.place(row - n_train)}",
    )
