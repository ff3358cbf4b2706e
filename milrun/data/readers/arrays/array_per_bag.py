"""An npz or HDF5 file with an array for each bag, named like it."""

import re
from typing import Any

from milrun.data.read_options import remedy
from milrun.data.readers.arrays.label_arrays import label_variables
from milrun.data.readers.arrays.stacked_arrays import add_columns
from milrun.data.readers.arrays.variables import (
    Variables,
    as_vector,
    column,
    is_cell,
    is_matrix,
    title,
)
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances, from_bags
from milrun.data.readers.assembly.roles import MEASURED_ROLES
from milrun.data.readers.content import natural_order


def _bag_matrices(variables: Variables) -> dict[str, Any]:
    others = {*label_variables(variables), *variables.usual("positions")}
    return {
        name: value for name, value in variables.values.items() if is_matrix(value) and name not in others
    }


def is_array_per_bag(variables: Variables, is_matlab: bool) -> bool:
    if is_matlab or variables.request.options.variable or variables.named("sizes"):
        return False
    widths = [matrix.shape[1] for matrix in _bag_matrices(variables).values()]
    if not variables.named("features"):
        return len(widths) > 1
    # One of many bags may happen to be called `x`.
    return len(widths) > 2 and len(set(widths)) == 1 and not variables.named("bag")


def read_array_per_bag(variables: Variables) -> Instances:
    """`np.savez(path, **bags)`: each array's name is its bag's id."""
    matrices = _bag_matrices(variables)
    variables.request.note("Layout", "an array per bag")
    are_columns = variables.request.use("instances_in") == "columns"
    bags = [matrix.T if are_columns else matrix for matrix in matrices.values()]
    instances = from_bags(bags, Column.of("", list(matrices)), variables.request)
    add_columns(instances, variables, "")
    return instances


def in_order_of_labels(variables: Variables, is_sorted_by_name: bool) -> dict[str, Any]:
    """An array per bag, in the order of the vector of labels. HDF5 lists `bag_10` before `bag_2`."""
    names = list(_bag_matrices(variables))
    labels = [*label_variables(variables), *variables.usual("group", "fold", "split")]
    labels += [name for role in sorted(MEASURED_ROLES) for name in variables.named(role)]
    if not labels or any(map(is_cell, variables.values.values())):
        return variables.values
    by_id = {name.rpartition(".")[2]: name for name in names} | {name: name for name in names}
    vectors = [(name, as_vector(variables.values[name])) for name in variables.usual("bag")]
    listed = [
        [by_id.get(id_, "") for id_ in column(name, ids).texts] for name, ids in vectors if ids is not None
    ]
    if orders := [order for order in listed if sorted(order) == sorted(names)]:
        names = orders[0]
    elif is_sorted_by_name and names == sorted(names):
        names.sort(key=natural_order)
        numbers = [int((re.findall("[0-9]{1,9}", name) or ["-1"])[-1]) for name in names]
        is_counted = numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(names)))
        if not (is_counted and len({re.sub("[0-9]+", "", name) for name in names}) == 1):
            variables.request.refuse_or_skip(
                "label",
                "cannot be matched to the bags, as HDF5 does not keep the order of its arrays. List their "
                "names in a variable `bag_ids`, or give a table of names and labels with "
                f"{remedy('labels_file', 'FILE')}.",
                title(labels[0]),
            )
            return {name: value for name, value in variables.values.items() if name not in labels}
    return {name: variables.values[name] for name in names} | variables.values
