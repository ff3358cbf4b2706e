"""A table that assigns bags, or their groups, to the training and test parts or to folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.choosing import leave_out_bags
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import is_switched_off, names_hint
from milrun.data.readers.request import Request
from milrun.data.readers.tables.header import part_named
from milrun.data.readers.tables.joins import Join, Link, SideTable, links_of
from milrun.data.readers.tables.parts import split_columns
from milrun.data.readers.tables.roles import given_role, named_roles
from milrun.data.readers.tables.usual_names import is_index


def add_split_table(instances: Instances, path: Path, request: Request) -> Instances:
    request.use("split_file")
    bags, links = instances.columns["bag"], links_of(instances.columns)
    side = SideTable.read(path, links, request)
    if (join := side.join(links, is_first=True)) is None:
        raise request.error(side.unjoined("row", links))
    roles = _assignment(join)
    if len(roles) > 1 and len(join.ids.texts) < len(side.table):
        join, roles = _held_out_rows(join, roles["split"], links), {"fold": roles["fold"]}
    if not request.use("skip_unlabelled") and not join.is_complete:
        raise request.error(join.absent("row", bags.texts))
    join.report(request)
    for own in ("fold", "split"):
        if replaced := instances.columns.pop(own, None):
            if (
                request.insists(f"{own}_column")
                and own not in roles
                and not is_switched_off(own, request.options)
            ):
                raise request.error(f"use either {remedy(f'{own}_column')} or {remedy('split_file')}.")
            request.note("Left out", f"{replaced.title} (the split file is used instead)")
    instances.columns |= {role: join.per_bag(index, role).taken(bags.codes) for role, index in roles.items()}
    return leave_out_bags(join.codes < 0, f"that {path.name} does not list", instances, request)


def _held_out_rows(join: Join, split: int, links: list[Link]) -> Join:
    """A table may list every bag once for each fold. A bag's own fold is the one that tests it."""
    table = join.side.table
    parts = np.array([part_named(text) or "" for text in table.text(split).array().tolist()])
    rows = np.flatnonzero(parts == ("test" if "test" in parts else "val"))
    return replace(join.side, table=table.of_rows(rows)).join(links, is_first=True) or join


def _assignment(join: Join) -> dict[str, int]:
    table, request = join.side.table, join.side.request
    names, width = table.names or [], len(table.columns)
    roles = given_role("split", names, width, request) | given_role("fold", names, width, request)
    roles = roles or named_roles(names, {}, ("split", "fold"), set(join.keys), request)
    rest = [
        index for index in range(width) if index not in join.keys and not (names and is_index(names[index]))
    ]
    if not (roles or request.options.split_column):
        roles |= dict(zip(["split"], split_columns(table, request), strict=False))
    if not roles and len(rest) == 1 and any(map(part_named, table.text(rest[0]).texts)):
        roles = {"split": rest[0]}
    if not roles:
        raise request.error(
            "found neither columns `train` and `test` that list the bags, nor a column with each bag's part. "
            f"Name that with {remedy('split_column')} or {remedy('fold_column')}. "
            f"{names_hint(names) if names else ''}".strip()
        )
    return roles
