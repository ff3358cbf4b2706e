"""Bags from files of arrays, one each: their features, and the positions and labels that lie beside them."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.describe import abridged
from milrun.data.disk_bags import DiskBag, is_large, on_disk
from milrun.data.read_options import remedy
from milrun.data.readers.arrays.hdf5 import hdf5_attributes
from milrun.data.readers.arrays.label_arrays import label_variables
from milrun.data.readers.arrays.stacked_arrays import feature_variable
from milrun.data.readers.arrays.variables import Variables, column, is_matrix, without_batch_axis
from milrun.data.readers.assembly.cells import Column, position_ids
from milrun.data.readers.assembly.instances import Instances, KeptBags, from_bags
from milrun.data.readers.assembly.roles import COVARIATE_PREFIX, MEASURED_ROLES, noun
from milrun.data.readers.folders.patch_geometry import ATTRIBUTES, patch_geometry
from milrun.data.readers.request import Request, quoted

POSITION_WORDS = r"(?:patch_|tile_)?(?:coords?|coordinates|positions?|locations|xy)"
_POSITION_VARIABLE = re.compile(rf"(.*\.)?({POSITION_WORDS})(_\w+)?", re.IGNORECASE)
MOST_POSITION_COLUMNS = 4  # x and y, then perhaps a level or a size


@dataclass
class ArrayBag:
    """One file. `features` is None if it holds positions alone. `positions_file` may describe its patches."""

    path: Path
    features: Any
    positions: Any = None
    columns: dict[str, Column] = field(default_factory=dict)
    positions_file: Path | None = None


def is_one_bag(values: dict[str, Any]) -> bool:
    """Whether a container holds one bag's matrix, and nothing that could divide it into bags."""
    values = {name: without_batch_axis(value) for name, value in values.items()}
    variables = Variables(values, Request(""))
    others = [value for name, value in values.items() if not _are_positions(name, value)]
    if len(others) < len(values) and not variables.usual("bag", "sizes"):
        return True
    return len(others) == 1 and is_matrix(others[0])


def array_bag(path: Path, stored: dict[str, Any], request: Request) -> ArrayBag:
    stored = {name: without_batch_axis(value) for name, value in stored.items()}
    given = Variables(stored, request).given("variable")
    placing = [name for name, value in stored.items() if name != given and _are_positions(name, value)]
    positions = stored[placing[0]] if placing else None
    # Roles are told by names and shapes, so a matrix on disk is shown as one of zeros that takes no memory.
    values = {
        name: np.broadcast_to(0.0, value.shape) if isinstance(value, DiskBag) else value
        for name, value in stored.items()
        if name not in placing
    }
    if len(values) == 1 and not placing and np.ndim(only := next(iter(values.values()))) == 1:
        stored = values = dict.fromkeys(values, only[None])  # a single vector is one instance
    variables = Variables(values, request)
    labels = label_variables(variables) if len(values) > 1 else []
    rest = [name for name in values if name not in labels]
    name = feature_variable(variables) or (rest[0] if len(rest) == 1 else None)
    if name is None or not is_matrix(values[name]):
        if placing and not any(map(is_matrix, values.values())) and not variables.usual("features"):
            return ArrayBag(path, None, positions)
        raise request.error(
            f"found no matrix of instances x features. Name it with {remedy('variable')}. "
            f"{Variables(stored, request).listing()}"
        )
    twins = [other for other in values if other.rpartition(".")[2] == name.rpartition(".")[2]]
    if len(twins) > 1 and request.options.variable != name:
        request.warn(
            f"is read as one bag, from {quoted(name)} alone of {abridged(twins)}. Choose with "
            f"{remedy('variable', name)}, or give this file itself as the data if each group is a bag."
        )
    bag = ArrayBag(path, stored[name].T if request.use("instances_in") == "columns" else stored[name])
    count = bag.features.shape[0]
    if placing and count != len(stored[placing[0]]) and name not in (given, *variables.usual("features")):
        return ArrayBag(path, None, positions)  # the other matrix is a mask or a contour
    for role in ("label", *sorted(MEASURED_ROLES), "instance", "instance_label"):
        if found := variables.vector(role, (count,) if role.startswith("instance") else (count, 1), name):
            bag.columns[role] = column(*found).repeated(count // len(found[1]))
    for wanted in request.options.covariates or []:
        if found := variables.covariate(wanted, (count, 1)):
            bag.columns[COVARIATE_PREFIX + found[0]] = column(*found).repeated(count // len(found[1]))
    if positions is not None and len(positions) == count:
        bag.positions = positions
    elif positions is not None and count:
        request.warn(f"has {count} instances but {len(positions)} positions, which are therefore not used.")
    return bag


def join_array_bags(bags: list[ArrayBag], ids: Column, places: list[str], request: Request) -> Instances:
    """The bags stay on disk if they are large together."""
    for bag, place in zip(bags, places, strict=True):
        if bag.features is None:
            raise request.error(
                "holds the positions of patches, but no features. Give milrun the folder that the feature "
                f"extractor wrote. If these numbers are the features, name them with {remedy('variable')}.",
                place,
            )
    matrices = [bag.features for bag in bags]
    keep = on_disk(matrices) and is_large(matrices) and not any(map(sparse.issparse, matrices))
    instances = from_bags(
        matrices if keep else list(map(_in_memory, matrices)), ids, request, places, keep=keep
    )
    if keep:
        instances.features.are_finite = True  # or else their first use says where
        request.note("Storage", "on disk, read one bag at a time")
    for role in dict.fromkeys(role for bag in bags for role in bag.columns):
        if _all_have(noun(role), [role in bag.columns for bag in bags], places, request):
            instances.columns[role] = _end_to_end([bag.columns[role] for bag in bags])
    if _all_have("position", [bag.positions is not None for bag in bags], places, request):
        positions = [bag.positions[:, np.arange(2)] for bag in bags]
        instances.positions = (
            KeptBags(positions) if keep else np.concatenate(list(map(_in_memory, positions)))
        )
        _add_geometry(instances, bags, ids, request)
        if not keep and "instance" not in instances.columns:
            texts = position_ids(instances.positions)
            instances.columns["instance"] = Column.of("the patches' positions", texts)
    return instances


def _add_geometry(instances: Instances, bags: list[ArrayBag], ids: Column, request: Request) -> None:
    @cache
    def stated_in(path: Path) -> tuple[str, float] | None:
        return patch_geometry(hdf5_attributes(path, ATTRIBUTES, request)) if path.is_file() else None

    stated = (stated_in(bag.path) or stated_in(bag.positions_file or bag.path) for bag in bags)
    known = {ids[row]: geometry for row, geometry in enumerate(stated) if geometry}
    if len(units := {unit for unit, _ in known.values()}) == 1:
        instances.position_unit = units.pop()
        instances.patch_sizes = {bag_id: side for bag_id, (_, side) in known.items()}


def _all_have(what: str, have: list[bool], places: list[str], request: Request) -> bool:
    lacking = [place for place, has in zip(places, have, strict=True) if not has]
    if lacking and any(have):
        request.warn(
            f"found no {what}s for {abridged(lacking, most=5)}, so those of the others are not used either."
        )
    return not lacking


def _are_positions(name: str, value: Any) -> bool:
    is_dense = isinstance(value, DiskBag | np.ndarray) and value.ndim == 2 and value.dtype.kind in "iuf"
    return (
        is_dense and 2 <= value.shape[1] <= MOST_POSITION_COLUMNS and bool(_POSITION_VARIABLE.fullmatch(name))
    )


def _in_memory(matrix: Any) -> Any:
    return matrix.read_unchecked() if isinstance(matrix, DiskBag) else matrix


def _end_to_end(columns: list[Column]) -> Column:
    firsts = np.cumsum([0, *(len(each.texts) for each in columns)])
    codes = np.concatenate([each.codes + first for each, first in zip(columns, firsts, strict=False)])
    texts = [text for each in columns for text in each.texts]
    return Column(columns[0].title, codes, texts).renamed(texts)
