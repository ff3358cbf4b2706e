"""One file that is laid out like a folder: an HDF5 group for each bag, with its features and its label."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milrun.data.readers.arrays.containers import Container
from milrun.data.readers.arrays.variables import Variables, is_matrix, without_batch_axis
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.folders.array_bags import array_bag, join_array_bags
from milrun.data.readers.request import Request, quoted


def read_bag_groups(container: Container, path: Path, request: Request) -> Instances | None:
    """None unless every variable is in a group, and each group is one bag with a label or positions."""
    groups: dict[str, dict[str, Any]] = {}
    for name, value in container.values.items():
        group, _, member = name.rpartition(".")
        groups.setdefault(group, {})[member] = value
    if container.kind.startswith("MATLAB") or len(groups) < 2 or "" in groups:
        return None
    if "." in (request.options.variable or "") or not all(map(_is_one_bag, groups.values())):
        return None
    places = [f"group {quoted(name)}" for name in groups]
    owns = [replace(request, name=f"{request.name}, {place}", labelled=False) for place in places]
    members = [Variables(values, own) for values, own in zip(groups.values(), owns, strict=True)]
    labels = [each.values[name] for each in members for name in each.named("label")[:1]]
    if any(np.size(label) != 1 for label in labels):
        return None
    if not labels and not any(each.usual("features") and each.usual("positions") for each in members):
        return None
    bags = [array_bag(path, each.values, each.request) for each in members]
    request.details["Layout"] = f"{container.kind}, a group per bag"
    return join_array_bags(bags, Column.of("the groups' names", list(groups)), places, request)


def _is_one_bag(values: dict[str, Any]) -> bool:
    dividers = Variables(values, Request("")).usual("bag", "sizes", "mask")
    has_matrix = any(is_matrix(without_batch_axis(value)) for value in values.values())
    return has_matrix and all(np.size(values[name]) == 1 for name in dividers)
