"""What a table's other columns tell of its bags."""

import re

import numpy as np

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.coded_columns import expected_columns
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import id_kind, is_individual

_COUNTER = re.compile(r"\D*\d{1,3}|.{1,2}")
_CROSSED = 1.5


def joint_ids(parts: list[Column]) -> Column:
    """Slide 1 of patient p is `p/1`."""
    rows = zip(*(part.array().tolist() for part in parts), strict=True)
    return Column.of(" and ".join(part.title for part in parts), ["/".join(row) * all(row) for row in rows])


def bag_facts(table: Table, roles: dict[str, int], features: set[int], request: Request) -> dict[str, Column]:
    """The other columns with one value for each bag. They may name groups, or lead to a labels file."""
    has_tables = request.options.labels_file is not None
    if "bag" not in roles or not (request.may_train or has_tables):
        return {}
    bags, facts = table.text(roles["bag"]), {}
    ends = np.flatnonzero(bags.codes == np.bincount(bags.codes).argmax())[[0, -1]]
    for index, name in enumerate(table.names or []):
        is_likely = index not in features or (not name[-1:].isdigit() and (has_tables or is_individual(name)))
        if not (name and is_likely) or index in roles.values():
            continue
        is_level = len({str(cell) for cell in table.columns[index].take(ends).to_pylist() if cell}) < 2
        if is_level and per_bag(column := table.text(index), bags)[1] is None:
            facts[name] = column
    return facts


def refuse_merged_bags(table: Table, roles: dict[str, int], features: set[int], request: Request) -> None:
    """Slides that are numbered anew for each patient would become one bag. Another column shows it."""
    names = table.names or []
    if not names or "bag" not in roles or "bag:1" in roles or request.insists("group_column"):
        return
    bags = table.text(roles["bag"])
    if not all(map(_COUNTER.fullmatch, bags.texts)):
        return
    is_scattered = _n_runs(bags.codes) > len(bags.texts)
    needed = {name.casefold() for name in expected_columns(names, request)}
    taken = {index for role, index in roles.items() if role != "group"}
    for index, name in enumerate(names):
        is_named = is_individual(name)
        is_free = index not in taken and name.casefold() not in needed
        if not (is_free and (is_named or (is_scattered and name and index not in features))):
            continue
        column = table.text(index)
        pairs = column.codes * len(bags.texts) + bags.codes
        n_pairs, are_more = len(np.unique(pairs)), len(column.texts) > len(bags.texts)
        are_blocks = is_scattered and _n_runs(pairs) == n_pairs and 2 * n_pairs <= len(table)
        are_signs = are_blocks + are_more + (is_named and (are_blocks or id_kind(bags.name) == "slide")) > 1
        if are_signs and n_pairs >= _CROSSED * len(column.texts) and (rows := per_bag(column, bags)[1]):
            raise request.error(
                f"bag {quoted(bags[rows[0]])} has {quoted(column[rows[1]])} here, but "
                f"{quoted(column[rows[0]])} at {table.place(rows[0])}. If these are two bags, use "
                f"{remedy('bag_column', f'{name},{bags.name}')}. If not, use "
                f"{remedy('group_column', 'none')}.",
                table.place(rows[1]),
                column.title,
            )


def _n_runs(codes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(codes)))
