"""One matrix of all instances, with a vector of bag ids: also the content of a MILdataset object."""

import numpy as np

from milrun.data.read_options import remedy
from milrun.data.readers.arrays.label_arrays import label_columns
from milrun.data.readers.arrays.own_columns import with_own_columns
from milrun.data.readers.arrays.variables import Variables, as_vector, column, is_matrix, title
from milrun.data.readers.assembly.cells import Column, as_text, typed
from milrun.data.readers.assembly.instances import Instances, as_matrix, numbered
from milrun.data.readers.assembly.roles import CATEGORY_PREFIX, COVARIATE_PREFIX, MEASURED_ROLES, label_roles
from milrun.data.readers.request import quoted


def feature_variable(variables: Variables) -> str | None:
    if given := variables.given("variable"):
        return given if is_matrix(variables.values[given]) else None
    named = [name for name in variables.named("features") if is_matrix(variables.values[name])]
    matrices = [name for name, value in variables.values.items() if is_matrix(value) and min(value.shape) > 1]
    matrices = [name for name in matrices if name not in variables.usual("label", "positions")]
    if preferred := [name for name in named if name in matrices]:
        return preferred[0]
    return matrices[0] if len(matrices) == 1 else named[0] if named else None


def read_stacked(variables: Variables, name: str) -> Instances:
    request = variables.request
    matrix = variables.values[name]
    stated = {"rows": matrix.shape[:1], "columns": matrix.shape[1:], None: matrix.shape}[
        request.use("instances_in")
    ]
    bags = _bag_column(variables, name, stated)
    if len(bags) != matrix.shape[0] or request.options.instances_in == "columns":
        matrix = matrix.T
        request.note("Orientation", "an instance per column")
    request.note("Layout", "features, bag ids and labels")
    request.note("Features from", title(name))
    instances = Instances(
        as_matrix(matrix, request, title(name)), {"bag": bags}, lambda row: f"instance {row + 1}"
    )
    add_columns(
        instances,
        variables,
        name,
        ids_per_instance=variables.vector("bag", (len(bags), len(bags.texts)), name) is not None,
    )
    return with_own_columns(instances, variables)


def _bag_column(variables: Variables, features: str, counts: tuple[int, ...]) -> Column:
    for name in variables.named("sizes"):
        sizes = as_vector(variables.values[name])
        if sizes is None or sizes.dtype.kind not in "iuf":
            continue
        if (
            not ((sizes >= 1) & (sizes <= max(counts))).all()
            or (sizes % 1).any()
            or sizes.sum(dtype=float) not in counts
        ):
            raise variables.request.error(
                f"these are not bag sizes that add up to {counts[0]} instances.", title(name)
            )
        ids = variables.vector("bag", (len(sizes),), features)
        bags = column(*ids) if ids else numbered(len(sizes))
        if len(bags.texts) < len(sizes):
            raise variables.request.error("two bags have the same id.", bags.title)
        return bags.repeated(sizes.astype(np.intp))
    if ids := variables.vector("bag", counts, features):
        return column(*ids)
    raise variables.request.error(
        f"found no bag id for each row of {title(features)}. Name their variable with "
        f"{remedy('bag_column')}. "
        f"{variables.listing()}"
    )


def add_columns(
    instances: Instances, variables: Variables, features: str, ids_per_instance: bool = False
) -> None:
    """Add the labels, groups and so on, each of which may have a value per instance or per bag."""
    bags = instances.columns["bag"]
    either = (len(bags), len(bags.texts))
    found = {} if label_roles(instances.columns) else label_columns(variables, either, features)
    for name in variables.request.options.covariates or []:
        if vector := variables.covariate(name, either):
            found[COVARIATE_PREFIX + vector[0]] = column(*vector)
    for role in (*sorted(MEASURED_ROLES), "instance", "instance_label", "group", "fold", "split"):
        lengths = (len(bags),) if role.startswith("instance") else either
        if role not in instances.columns and (vector := variables.vector(role, lengths, features)):
            found[role] = column(*vector)
    for role, values in found.items():
        if len(values) != len(bags):
            order = _order_of_bags(bags, values, variables) if ids_per_instance else np.arange(len(values))
            if order is None:
                continue
            values = values.taken(order[bags.codes])
        instances.columns[role] = values
    instances.columns |= _own_covariates(variables, bags)
    if (encoder := variables.vector("encoder", (1,))) and encoder[1].dtype.kind in "OSU":
        instances.encoder = column(*encoder)[0]
    if prose := variables.vector("text", (len(bags),)):
        instances.texts = np.array([as_text(text) for text in prose[1].tolist()], dtype=object)
        if variables.request.options.text_column:
            instances.features = np.empty((len(bags), 0))
    for name in variables.named("positions"):
        if is_matrix(variables.values[name]) and variables.values[name].shape == (len(bags), 2):
            instances.positions = variables.values[name]
    unit, sides = variables.values.get("position_unit"), variables.values.get("patch_sizes", [])
    if str(unit) in ("pixel", "micrometre") and np.shape(sides) == (len(bags.texts),):
        instances.position_unit = str(unit)
        instances.patch_sizes = dict(zip(bags.texts, np.ravel(sides).tolist(), strict=True))
    if names := variables.vector("names", (instances.features.shape[1],)):
        texts = column(*names)
        instances.feature_names = (
            texts.texts if len(texts.texts) == len(texts) and names[1].dtype.kind in "UO" else None
        )
    if positive := variables.vector("positive", (1,)):
        instances.positive = column(*positive)[0]


def _own_covariates(variables: Variables, bags: Column) -> dict[str, Column]:
    """milrun writes them as texts, with a row for each bag in order of first appearance."""
    names, cells = variables.values.get("covariate_names"), variables.values.get("covariates")
    if names is None or cells is None or np.shape(cells) != (len(bags.texts), np.size(names)):
        return {}
    table = dict(zip(map(str, np.ravel(names)), np.transpose(cells), strict=True))
    marked = {name.removeprefix(CATEGORY_PREFIX): name for name in table}
    chosen = [marked.get(name, name) for name in variables.request.options.covariates or table]
    if table.keys() >= set(chosen):
        variables.request.use("covariates")
    return {
        COVARIATE_PREFIX + name: Column.of(f"covariate {quoted(name)}", table[name]).taken(bags.codes)
        for name in chosen
        if name in table
    }


def _order_of_bags(bags: Column, values: Column, variables: Variables) -> np.ndarray | None:
    """Each bag's position in a vector with a value per bag, which may follow the ids or the rows."""
    as_met = np.arange(len(bags.texts))
    ids = typed(np.array(bags.texts))
    as_sorted = np.argsort(np.argsort(ids))
    if variables.named("sizes") or np.array_equal(values.codes[as_met], values.codes[as_sorted]):
        return as_met
    are_positions = ids.dtype.kind == "i" and ids.min() in (0, 1) and ids.max() - ids.min() == len(ids) - 1
    # Rows that were shuffled have no order of bags for the vector to follow.
    if are_positions and (np.diff(bags.codes) < 0).any():
        return as_sorted
    variables.request.refuse_or_skip(
        "label",
        "has a value per bag, and the bag ids are not sorted, so it may follow their order or "
        "that of the rows. "
        f"Save a value per instance, or give a table of ids and labels with {remedy('labels_file', 'FILE')}.",
        values.title,
    )
    return None
