"""What the attributes of a flat or relational ARFF file mean."""

import numpy as np
import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import as_list, remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import is_number, label_key, name_key
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.label_sets import is_flag
from milrun.data.readers.assembly.roles import (
    LABEL_PREFIX,
    is_switched_off,
    locate,
    option_for,
    select,
)
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.feature_columns import chosen_features, leave_out
from milrun.data.readers.tables.header_table import table_instances
from milrun.data.readers.tables.parts import settle_split
from milrun.data.readers.tables.roles import given_roles, marked_roles, wants_label
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import candidates, is_id
from milrun.data.readers.text.arff_syntax import Attribute

_OWN_NAMES = {
    "instanceid": "instance",
    "instancelabel": "instance_label",
    "group": "group",
    "fold": "fold",
    "split": "split",
}


def declared_roles(table: Table, attributes: list[Attribute], request: Request) -> dict[str, int]:
    roles = given_roles(table.names, len(attributes), request)
    request = request.without_unused_hints()
    roles = marked_roles(table.names or [], request) | roles
    for index, attribute in enumerate(attributes):
        role = _OWN_NAMES.get(name_key(attribute.name))
        is_free = index not in roles.values() and attribute.kind != "numeric"
        if role and is_free and not option_for(role, request.options):
            roles[role] = index
    settle_split(table, roles, request)
    return roles


def called_classes(table: Table, roles: dict[str, int], request: Request) -> list[int]:
    """The attributes with names such as `class` and `bag_label`, from the most likely down."""
    names, expected = table.names or [], request.expected_names or []
    taken = {index for role, index in roles.items() if role != "label"}
    for option in ("ignore_columns", "feature_columns"):
        for wanted in as_list(getattr(request.options, option)):
            taken.update(locate(wanted, names, len(names)))
    free = [index for index, name in enumerate(names) if index not in taken and name not in expected]
    usual = [index for group in candidates("label", names, free) for index in group]
    return [index for index in usual if any(word in name_key(names[index]) for word in ("class", "label"))]


def choose_label(outputs: list[int], table: Table, roles: dict[str, int], request: Request) -> None:
    outputs = [index for index in outputs if index not in roles.values()]
    if not wants_label(roles, request) or is_switched_off("label", request.options):
        return
    if len(outputs) == 1:
        roles["label"] = outputs[0]
    elif outputs and all(is_flag(table.text(index).texts) for index in outputs):
        roles |= {LABEL_PREFIX + table.reference(index): index for index in outputs}
    elif outputs and request.labelled:
        names = [table.reference(index) for index in outputs]
        raise request.error(
            f"each bag has {len(names)} labels, not all of them 0 or 1. Choose one with "
            f"{remedy('label_column', names[0])}. The labels are: {', '.join(names[:100])}."
        )


def _check_declared(table: Table, index: int, attribute: Attribute, is_class: bool, request: Request) -> None:
    """Classes are compared as labels always are, and numbers by value: KEEL may declare 1.0 and write 1."""
    all_numbers = all(map(is_number, attribute.values))

    def key(text: str) -> str | int:
        return label_key(text) if is_class or all_numbers else text

    declared, shown = set(map(key, attribute.values)), abridged(attribute.values)
    if is_class and len(declared) < len(attribute.values):
        message = f"two of the declared classes ({shown}) differ only in spelling. Rename one."
        raise request.error(message, table.title(index))
    cells = table.text(index)
    for text in cells.texts:
        if text not in ("?", "") and key(text) not in declared:
            raise request.error(
                f"{quoted(text)} is not among the values that the header declares ({shown}).",
                table.place(int(cells.rows_with(text)[0])),
                cells.title,
            )


def arff_instances(
    table: Table, attributes: list[Attribute], roles: dict[str, int], features: list[int], request: Request
) -> Instances:
    """A nominal feature whose values are words becomes one 0/1 feature per declared value."""
    names, columns, free = list(table.names or []), list(table.columns), []
    ignored = set(select("ignore_columns", names, len(names), request))
    for index in sorted({*roles.values(), *features} - ignored):
        if attributes[index].values:
            _check_declared(table, index, attributes[index], index == roles.get("label"), request)
    for index in features:
        values = attributes[index].values
        if index in roles.values() or index in ignored:
            continue
        if all(map(is_number, values)):
            free.append(index)
            continue
        limits.check_columns(request.name, len(columns) + len(values))
        limits.check_values(request.name, len(table) * (len(columns) + len(values)))
        cells = table.text(index)
        missing = np.array([text in ("?", "") for text in cells.texts])[cells.codes]
        for value in values:
            flags = np.zeros(len(table))
            flags[cells.rows_with(value)] = 1
            free.append(len(columns))
            names.append(f"{names[index]}={value}")
            columns.append(pa.array(flags, mask=missing))
        request.note("One feature per value", table.title(index))
    table = Table(names, columns, table.place)
    ids = [index for index in free if index < len(attributes) and is_id(names[index])]
    if 0 < len(ids) < len(free) and not (request.options.feature_columns or request.expected_names):
        leave_out([table.title(index) for index in ids], "ids, going by the name", request)
        free = [index for index in free if index not in ids]
    return table_instances(table, roles, chosen_features(table, free, request), request)
