"""Tables of labels that come in parts, such as `train.csv` and `test.csv`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from milrun.data.readers.tables.header import part_named
from milrun.data.readers.tables.joins import SideTable
from milrun.data.readers.tables.parts import with_column
from milrun.data.readers.tables.roles import (
    named_roles,
)
from milrun.data.readers.tables.stacking import stacked_tables


def stacked_sides(sides: list[SideTable]) -> list[SideTable]:
    """Tables with the same columns are one table. Their names may be those of the parts of a split."""
    alike: dict[object, list[SideTable]] = {}
    for side in sides:
        if len(side.names) < 2:
            raise side.request.error("a table of labels needs a column of bag ids and a column of labels.")
        kind = frozenset(map(str.casefold, side.names)) if side.table.names else len(side.names)
        alike.setdefault(kind if side.table.names or _part_of(side) else id(side), []).append(side)
    return [_one_table(same) if len(same) > 1 else same[0] for same in alike.values()]


def _one_table(sides: list[SideTable]) -> SideTable:
    paths = [Path(side.request.name) for side in sides]
    request = replace(sides[0].request, name=", ".join(map(str, paths)))
    table = stacked_tables([side.table for side in sides], [path.name for path in paths], request)
    parts = list(map(_part_of, sides))
    if all(parts) and len(set(parts)) > 1 and not named_roles(sides[0].names, {}, ["split"], set(), request):
        table = replace(table, names=table.names or [f"column {at + 1}" for at in range(len(table.columns))])
        table = with_column(table, "split", np.repeat(parts, [len(side.table) for side in sides]).tolist())
    return SideTable(table, request)


def _part_of(side: SideTable) -> str:
    return next(filter(None, map(part_named, re.split("[-_.]", Path(side.request.name).name))), "")
