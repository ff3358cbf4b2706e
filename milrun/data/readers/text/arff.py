"""ARFF files: flat ones and KEEL's here, with a line per instance."""

from collections.abc import Iterator

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import is_number
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import is_switched_off, label_roles, option_for
from milrun.data.readers.content import File
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.roles import wants_label
from milrun.data.readers.tables.table import Table, from_records
from milrun.data.readers.tables.usual_names import candidates
from milrun.data.readers.text.arff_columns import arff_instances, called_classes, choose_label, declared_roles
from milrun.data.readers.text.arff_relational import read_relational_arff
from milrun.data.readers.text.arff_syntax import Attribute, Header, is_arff, parse, row_cells


def read(file: File, request: Request) -> Instances | None:
    if not (request.options.layout == "arff" or (request.options.layout is None and is_arff(file.text))):
        return None
    request.use("layout")
    header, lines = parse(file.text, request)
    is_relational = any(attribute.kind == "relational" for attribute in header.attributes)
    return (read_relational_arff if is_relational else _read_flat)(header, lines, request)


def _read_flat(header: Header, lines: Iterator[tuple[int, str]], request: Request) -> Instances:
    attributes = header.attributes
    if len(attributes) < 2:
        raise request.error("the header must declare a bag id and at least one feature.")
    request.details["Layout"] = "KEEL" if header.inputs or header.outputs else "flat ARFF"
    records = ((number, row_cells(line, attributes, request, f"line {number}")) for number, line in lines)
    columns, numbers = from_records(records, len(attributes), request)
    names = [attribute.name for attribute in attributes]
    table = Table(names, columns, lambda row: f"line {numbers[row]}")
    if not len(table):
        raise request.error("there are no rows of data.")
    roles = declared_roles(table, attributes, request)
    if "bag" not in roles:
        if attributes[0].kind == "numeric" and not candidates("bag", names, [0]):
            raise request.error(
                f"the first attribute, {quoted(names[0])}, is numeric and does not look like a bag id. "
                f"Name the bag id with {remedy('bag_column')}."
            )
        roles["bag"] = 0
    outputs = [index for index, name in enumerate(names) if name in header.outputs]
    last = max(set(range(len(names))) - set(roles.values()), default=0)
    is_class = attributes[last].kind != "numeric" or bool(candidates("label", names, [last]))
    if not (outputs or header.n_labels):
        outputs = _class_by_name(table, attributes[last], last, roles, request)
    is_class = is_class and (wants_label(roles, request) or bool(label_roles(roles)))
    is_needed = request.labelled and wants_label(roles, request)
    if not outputs and (is_needed or is_class) and names[last] not in (request.expected_names or []):
        outputs = [last] if request.options.label_column is None or is_class else []
    if header.n_labels and not header.outputs:
        free = [index for index in range(len(names)) if index != roles["bag"]]
        outputs = free[: header.n_labels] if header.n_labels > 0 else free[header.n_labels :]
    choose_label(outputs, table, roles, request)
    if (
        "instance" not in roles
        and 1 not in {*roles.values(), *outputs}
        and _is_name(attributes[1], table, roles, request)
    ):
        roles["instance"] = 1
    if unused := [table.title(index) for index in outputs if index not in roles.values()]:
        request.note("Left out", f"{abridged(unused)} (further labels)")
    features = [index for index in range(len(names)) if index not in outputs]
    if header.inputs and set(header.inputs) <= set(names):
        features = [index for index in features if names[index] in set(header.inputs)]
    return arff_instances(table, attributes, roles, features, request)


def _class_by_name(
    table: Table, attribute: Attribute, last: int, roles: dict[str, int], request: Request
) -> list[int]:
    """An earlier attribute that is called the class, and the last one too if it may be a further label."""
    names, bags = table.names or [], table.text(roles["bag"])
    named = called_classes(table, roles, request)
    if not named or max(named) >= last or roles.get("label", 0) > last:
        return []
    is_constant = {
        index: per_bag(table.text(index).as_labels(), bags)[1] is None for index in (named[0], last)
    }
    if is_constant[last] and not is_constant[named[0]]:
        return []
    is_rival = is_constant[last] and attribute.kind != "numeric" and len(bags.texts) < len(table)
    is_rival = is_rival and names[last] not in (request.expected_names or [])
    if not (label_roles(roles) or is_switched_off("label", request.options)):
        roles["label"] = named[0]
        if is_rival:
            choice = remedy("label_column", f"{names[named[0]]}|{names[last]}")
            message = f"either this or the last attribute may be the class. Choose with {choice}."
            request.refuse_or_skip("label", message, table.title(named[0]))
            del roles["label"]
    return [named[0], last] if is_rival else named[:1]


def _is_name(attribute: Attribute, table: Table, roles: dict[str, int], request: Request) -> bool:
    """Whether the second attribute names instances, rather than being a nominal feature."""
    if attribute.kind == "numeric" or option_for("instance", request.options):
        return False
    if attribute.kind == "string":
        return True
    bags, names = table.text(roles["bag"]), table.text(1)
    distinct_in_bag = len(np.unique(bags.codes * len(names.texts) + names.codes)) == len(table)
    is_binary = len(attribute.values) <= 2 and all(map(is_number, attribute.values))
    return not is_binary and (
        len(names.texts) > max(len(table) / 2, 2) or (distinct_in_bag and len(bags.texts) < len(table))
    )
