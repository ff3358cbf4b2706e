"""Weka's relational ARFF: a line per bag, with the instances in one quoted value."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances, numbered
from milrun.data.readers.assembly.roles import is_switched_off
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.table import Record, Table, from_records
from milrun.data.readers.text.arff_columns import arff_instances, called_classes, choose_label, declared_roles
from milrun.data.readers.text.arff_syntax import Attribute, Header, row_cells, weight_remover, without_comment


def read_relational_arff(header: Header, lines: Iterator[tuple[int, str]], request: Request) -> Instances:
    request.details["Layout"] = "relational ARFF"
    position, *others = [i for i, attribute in enumerate(header.attributes) if attribute.kind == "relational"]
    inner = header.attributes[position].inner
    if others or not inner:
        raise request.error("there must be one relational attribute, with at least one feature inside.")
    outer: list[Attribute] = header.attributes[:position] + header.attributes[position + 1 :]
    bag_cells: list[list[str]] = []
    sizes: list[int] = []
    unweighted = weight_remover(request)

    def records() -> Iterator[Record]:
        for number, line in lines:
            cells = row_cells(line, header.attributes, request, f"line {number}")
            rows = [text for row in cells.pop(position).split("\n") if (text := without_comment(row))]
            if rows in ([], ["?"]) and (len(inner) > 1 or not rows):
                raise request.error("the bag has no instances.", f"line {number}")
            bag_cells.append(cells)
            sizes.append(len(rows))
            for count, row in enumerate(rows, 1):
                yield (
                    number,
                    row_cells(unweighted(row, number), inner, request, f"line {number}, instance {count}"),
                )

    columns, numbers = from_records(records(), len(inner), request)
    if not sizes:
        raise request.error("there are no rows of data.")
    bag_of_row, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes])
    repeated = [pa.array(cells, pa.large_string()).take(bag_of_row) for cells in zip(*bag_cells, strict=True)]
    attributes = outer + inner
    table = Table(
        [attribute.name for attribute in attributes],
        repeated + columns,
        lambda row: f"line {numbers[row]}, instance {row - starts[bag_of_row[row]] + 1}",
    )
    roles = declared_roles(table, attributes, request)
    if is_switched_off("bag", request.options):
        request.use("bag_column")
    elif position:
        roles.setdefault("bag", 0)
    after_bag = list(range(position, len(outer)))
    named = [index for index in called_classes(table, roles, request) if index < len(outer)]
    if named and max(named) < position and len(after_bag) == 1 and outer[position].kind == "numeric":
        after_bag = named[:1]
    choose_label(after_bag or list(range(1, position)), table, roles, request)
    if unused := [table.title(index) for index in range(len(outer)) if index not in roles.values()]:
        request.note("Left out", abridged(unused))
    instances = arff_instances(table, attributes, roles, list(range(len(outer), len(attributes))), request)
    ids = instances.columns.setdefault("bag", numbered(len(sizes)).repeated(sizes))
    _refuse_shared_ids(ids, starts[:-1], table, request)
    return replace(instances, labels_may_vary=roles.get("label", 0) >= len(outer))


def _refuse_shared_ids(ids: Column, first_rows: np.ndarray, table: Table, request: Request) -> None:
    again = np.delete(first_rows, np.unique(ids.codes[first_rows], return_index=True)[1])
    if len(again) and not request.insists("bag_column"):
        raise request.error(
            f"the bag id {quoted(ids[again[0]])} is used again. If each line is a bag, number them with "
            f"{remedy('bag_column', 'none')}. If lines with one id are one bag, use "
            f"{remedy('bag_column', ids.name)}.",
            table.place(int(again[0])).partition(",")[0],
        )
