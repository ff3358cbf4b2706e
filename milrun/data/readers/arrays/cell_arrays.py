"""One matrix per bag: a cell array of {bag, label}, or a cell vector or 3-D array beside a label vector."""

from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.labels import positive_class
from milrun.data.read_options import remedy
from milrun.data.readers.arrays.label_arrays import label_variables
from milrun.data.readers.arrays.padding import real_rows
from milrun.data.readers.arrays.stacked_arrays import add_columns
from milrun.data.readers.arrays.variables import Variables, as_vector, column, is_cell, is_matrix, title
from milrun.data.readers.assembly.cells import Column, typed
from milrun.data.readers.assembly.instances import Instances, from_bags, numbered
from milrun.data.readers.assembly.roles import target_roles
from milrun.data.readers.request import Request

_SUSPICIOUS_AGREEMENT = 0.9


def holds_bags(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.ndim == 3
    return is_cell(value) and value.ndim == 2 and is_matrix(value.flat[0]) and as_vector(value) is None


def read_cells(variables: Variables, name: str, is_matlab: bool) -> Instances:
    request, value = variables.request, variables.values[name]
    bags, labels = _bags_and_labels(value, name, request)
    kind = (
        "cell array of {bag, label}" if labels else "cell vector of bags" if is_cell(value) else "3-D array"
    )
    request.note("Layout", kind)
    request.note("Features from", title(name))
    places = [f"{title(name)}, bag {number}" for number in range(1, len(bags) + 1)]
    for bag, place in zip(bags, places, strict=True):
        if not is_matrix(bag) or 0 in bag.shape:
            raise request.error("this is not a matrix of numbers with at least one instance.", place)
    # MIML's files, which have a matrix of labels, all keep an instance per row.
    labelling = [variables.values[other] for other in label_variables(variables)]
    is_miml = any(is_matrix(values) and min(values.shape) > 1 for values in labelling)
    if _instances_are_columns(bags, request, usually_rows=bool(labels) or is_miml or not is_matlab):
        bags = [bag.T for bag in bags]
        request.note("Orientation", "an instance per column")
    others = {
        other: each
        for other, each in variables.values.items()
        if other not in (name, *label_variables(variables))
    }
    if not is_cell(value) and (is_real := real_rows(bags, others, request)) is not None:
        bags = [bag[rows] for bag, rows in zip(bags, is_real, strict=True)]
    ids = variables.vector("bag", (len(bags),), name)
    instances = from_bags(bags, column(*ids) if ids else numbered(len(bags)), request, places)
    sizes = [bag.shape[0] for bag in bags]
    if labels and request.options.label_column is None:
        instances.columns["label"] = labels.repeated(sizes)
    _add_cell_labels(instances, variables, name, sizes)
    add_columns(instances, variables, name)
    if not target_roles(instances.columns) and not label_variables(variables):
        _add_only_vector(instances, variables, sizes)
    if (is_matlab or request.options.last_column) and not instances.is_raw_text:
        _settle_last_column(instances, request)
    return instances


def _bags_and_labels(value: np.ndarray, name: str, request: Request) -> tuple[list[Any], Column | None]:
    if not is_cell(value):
        return list(value), None
    for cells in (value, value.T):
        if cells.shape[1] > 1 and (labels := as_vector(cells[:, 1])) is not None and cells.shape[1] <= 4:
            return list(cells[:, 0]), Column.of(f"column 2 of {title(name)}", labels)
    if min(value.shape) > 1:
        raise request.error("the second column of this cell array must hold one label per bag.", title(name))
    return list(value.ravel()), None


def _instances_are_columns(bags: list[Any], request: Request, usually_rows: bool) -> bool:
    if request.use("instances_in"):
        return request.options.instances_in == "columns"
    rows, columns = ({bag.shape[axis] for bag in bags} for axis in (0, 1))
    if len(rows) > 1 or len(columns) > 1:
        return len(rows) == 1
    n_rows, n_columns = bags[0].shape
    if usually_rows or n_rows == n_columns == 1:
        return False
    for allowed in ({request.n_features}, {(request.n_features or -1) + 1}):
        if (n_rows in allowed) != (n_columns in allowed):
            return n_rows in allowed
    raise request.error(
        f"every bag is {n_rows} x {n_columns}, so either axis may be the features. "
        f"Say where the instances are with {remedy('instances_in', 'rows|columns')}."
    )


def _add_cell_labels(instances: Instances, variables: Variables, bags: str, sizes: list[int]) -> None:
    """Labels kept like the bags, with a vector in each cell."""
    for role in ("label", "instance_label"):
        for name in label_variables(variables) if role == "label" else variables.named(role):
            value = variables.values[name]
            if role in instances.columns or name == bags or not is_cell(value) or value.size != len(sizes):
                continue
            vectors = [vector for cell in value.ravel() if (vector := as_vector(cell)) is not None]
            if [len(vector) for vector in vectors] == sizes:
                instances.columns[role] = column(name, np.concatenate(vectors))


def _add_only_vector(instances: Instances, variables: Variables, sizes: list[int]) -> None:
    """Whatever its name, the one unused vector with a value per bag holds the labels."""
    used = {found.title for found in instances.columns.values()}
    vectors = {name: as_vector(value) for name, value in variables.values.items() if title(name) not in used}
    found = [
        (name, vector) for name, vector in vectors.items() if vector is not None and len(vector) == len(sizes)
    ]
    if len(found) == 1 and variables.request.options.label_column is None:
        instances.columns["label"] = column(*found[0]).repeated(sizes)


def _settle_last_column(instances: Instances, request: Request) -> None:
    """Widely shared copies append each instance's label to its features, and nothing marks it."""
    features, choice = instances.features, request.use("last_column")
    width = features.shape[1]
    if choice == "feature" or width < 2 or (choice is None and request.n_features == width):
        return
    last = features[:, [-1]].toarray().ravel() if sparse.issparse(features) else features[:, -1]
    is_binary = any(np.isin(last, pair).all() for pair in ((0, 1), (-1, 1)))
    if choice is None:
        is_surplus = is_binary and request.n_features == width - 1 and not request.options.ignore_columns
        evidence = _label_evidence(last, is_binary, instances, request)
        if not (is_surplus or evidence):
            return
        if request.labelled and evidence:
            request.warn(
                f"the last column of each bag (column {width}) gives the label away: {evidence}. "
                f"It is left out of the features. To keep it, use {remedy('last_column', 'feature')}."
            )
    instances.features = features[:, :-1]
    request.note("Left out", f"the last of {width} columns (a label, not a feature)")
    marks, bags = Column.of(f"column {width} of each bag", last), instances.columns["bag"]
    if is_binary and len(np.unique(bags.codes * 2 + marks.codes)) > len(bags.texts):
        instances.columns.setdefault("instance_label", marks)


def _label_evidence(last: np.ndarray, is_binary: bool, instances: Instances, request: Request) -> str | None:
    if "label" not in instances.columns:
        return None
    labels, bags = instances.columns["label"].as_labels(), instances.columns["bag"]
    classes = typed(np.array(labels.texts))
    if len(classes) > 2 and classes.dtype.kind == "i" and np.array_equal(classes[labels.codes], last):
        return "it repeats the bag's class"
    if len(classes) != 2 or not is_binary:
        return None
    positive = classes.tolist().index(positive_class(sorted(classes.tolist())))
    is_set, is_positive = (
        np.bincount(bags.codes, weights=flags) > 0 for flags in (last == 1, labels.codes == positive)
    )
    if np.array_equal(is_set, is_positive):
        return "it is 1 somewhere in every positive bag and nowhere else"
    if request.strict and np.mean(is_set == is_positive) >= _SUSPICIOUS_AGREEMENT:
        raise request.error(
            "the last column of each bag is binary and nearly gives the label away. Say whether it is an "
            f"instance label with {remedy('last_column', 'label|feature')}."
        )
    return None
