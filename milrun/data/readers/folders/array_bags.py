"""Bags from files of arrays, one each: their features, and the positions and labels that lie beside them."""

import re
from dataclasses import dataclass, field, replace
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
from milrun.data.readers.arrays.padding import real_rows
from milrun.data.readers.arrays.stacked_arrays import feature_variable
from milrun.data.readers.arrays.variables import Variables, column, is_matrix, title, without_batch_axis
from milrun.data.readers.assembly.cells import Column, position_ids
from milrun.data.readers.assembly.derived_bags import flattened_stack, with_rows
from milrun.data.readers.assembly.instances import Instances, KeptBags, from_bags
from milrun.data.readers.assembly.roles import COVARIATE_PREFIX, MEASURED_ROLES, noun, target_roles
from milrun.data.readers.folders.encoders import common_encoder
from milrun.data.readers.folders.patch_geometry import ATTRIBUTES, patch_geometry
from milrun.data.readers.request import Request

POSITION_WORDS = r"(?:patch_|tile_)?(?:coords?|coordinates|positions?|locations|xy)"
_POSITION_VARIABLE = re.compile(rf"(.*\.)?({POSITION_WORDS})(_\w+)?", re.IGNORECASE)
_FEWEST_EMBEDDING_VALUES = 16
MOST_POSITION_COLUMNS = 4  # x and y, then perhaps a level or a size


@dataclass
class ArrayBag:
    """One file. `features` is None if it holds positions alone. `positions_file` may describe its patches."""

    path: Path
    features: Any
    positions: Any = None
    columns: dict[str, Column] = field(default_factory=dict)
    positions_file: Path | None = None
    encoder: str = ""

    @property
    def is_empty(self) -> bool:
        held = self.positions if self.features is None else self.features
        return held is None or not held.shape[0]


def is_one_bag(values: dict[str, Any]) -> bool:
    """Whether a container holds one bag's matrix, and nothing that could divide it into bags."""
    values = {name: without_batch_axis(value) for name, value in values.items()}
    variables = Variables(values, Request(""))
    values = {name: value for name, value in values.items() if name not in variables.usual("encoder")}
    others = [value for name, value in values.items() if not _are_positions(name, value)]
    if len(others) < len(values) and not variables.usual("bag", "sizes"):
        return True
    return len(others) == 1 and is_matrix(others[0])


def array_bag(path: Path, stored: dict[str, Any], request: Request) -> ArrayBag:
    stored = {name: without_batch_axis(value) for name, value in stored.items()}
    given = Variables(stored, request).given("variable")
    placing = [name for name, value in stored.items() if name != given and _are_positions(name, value)]
    positions = stored[placing[0]] if placing else None
    rest = {name: value for name, value in stored.items() if name not in placing}
    named = given or next(
        iter(Variables(rest, request).usual("features") or (rest if len(stored) == 1 else ())), ""
    )
    if not stored or (named and 0 in np.shape(stored[named])):
        return ArrayBag(path, None)
    if named and _is_numeric(value := stored[named]) and value.ndim != 2:
        if positions is not None and len(positions) != np.prod(value.shape[:-1]):
            positions = None
        rest[named] = _as_instances(named, value, request)
    # Roles are told by names and shapes, so a matrix on disk is shown as one of zeros that takes no memory.
    values = {
        name: np.broadcast_to(0.0, value.shape) if isinstance(value, DiskBag) else value
        for name, value in rest.items()
    }
    variables = Variables(values, request)
    labels = label_variables(variables) if len(values) > 1 else []
    unused = [name for name in values if name not in labels]
    name = feature_variable(variables) or (unused[0] if len(unused) == 1 else None)
    if name is None or not is_matrix(values[name]):
        if placing and not any(map(is_matrix, values.values())) and not named:
            return ArrayBag(path, None, positions)
        advice = "" if given else f" Name it with {remedy('variable')}."
        raise request.error(
            f"found no matrix of instances x features.{advice} {Variables(stored, request).listing()}"
        )
    twins = [other for other in values if other.rpartition(".")[2] == name.rpartition(".")[2]]
    if len(twins) > 1 and request.options.variable != name:
        raise request.error(
            f"{abridged(twins)} could each be this bag's features. Choose with "
            f"{remedy('variable', name)}, or "
            "give this file itself as the data if each group is a bag."
        )
    bag = ArrayBag(path, rest[name].T if request.use("instances_in") == "columns" else rest[name])
    count = bag.features.shape[0]
    if positions is not None and len(positions) != count and not given:
        if name != named:
            return ArrayBag(path, None, positions)  # the other matrix is a mask or a contour
        raise request.error(
            f"has {count} instances but {len(positions)} positions, so it may be cut short. "
            "Extract it again or, "
            f"to go without positions, use {remedy('variable', name)}."
        )
    bag.positions = positions if positions is not None and len(positions) == count else None
    _add_variables(bag, variables, name)
    return bag


def _is_numeric(value: Any) -> bool:
    return isinstance(value, DiskBag | np.ndarray) and value.dtype.kind in "biuf"


def _as_instances(name: str, value: Any, request: Request) -> Any:
    """A single vector is one instance. In regions x patches x features, each patch is."""
    if value.ndim == 1:
        return value[None]
    is_embedding = value.ndim == 3 and _FEWEST_EMBEDDING_VALUES <= value.shape[2] != value.shape[1]
    if not is_embedding:
        raise request.error(
            f"has the shape {value.shape}, and a bag is a matrix of instances x features. Save it with a row "
            "for each instance.",
            title(name),
        )
    return flattened_stack(value)


def _add_variables(bag: ArrayBag, variables: Variables, features: str) -> None:
    count = bag.features.shape[0]
    for role in ("label", *sorted(MEASURED_ROLES), "group", "fold", "split", "instance", "instance_label"):
        lengths = (count,) if role.startswith("instance") else (count, 1) if target_roles([role]) else (1,)
        if found := variables.vector(role, lengths, features):
            bag.columns[role] = column(*found).repeated(count // len(found[1]))
    for wanted in variables.request.options.covariates or []:
        if found := variables.covariate(wanted, (count, 1)):
            bag.columns[COVARIATE_PREFIX + found[0]] = column(*found).repeated(count // len(found[1]))
    if (found := variables.vector("encoder", (1,))) and found[1].dtype.kind in "OSU":
        bag.encoder = column(*found)[0]


def join_array_bags(bags: list[ArrayBag], ids: Column, places: list[str], request: Request) -> Instances:
    """The bags stay on disk if they are large together."""
    for bag, place in zip(bags, places, strict=True):
        if bag.features is None:
            raise request.error(
                "holds the positions of patches, but no features. Give milrun the folder that the feature "
                f"extractor wrote. If these numbers are the features, name them with {remedy('variable')}.",
                place,
            )
    if (is_real := real_rows([bag.features for bag in bags], {}, request)) is not None:
        bags = [_with_rows(bag, np.flatnonzero(rows)) for bag, rows in zip(bags, is_real, strict=True)]
    matrices = [bag.features for bag in bags]
    keep = on_disk(matrices) and is_large(matrices) and not any(map(sparse.issparse, matrices))
    instances = from_bags(
        matrices if keep else list(map(_in_memory, matrices)), ids, request, places, keep=keep
    )
    if keep:
        instances.features.are_finite = True  # or else their first use says where
        request.note("Storage", "on disk, read one bag at a time")
    for role in dict.fromkeys(role for bag in bags for role in bag.columns):
        if not role.startswith("instance") or _all_have(
            noun(role), [role in bag.columns for bag in bags], places, request
        ):
            gap = Column(
                next(bag.columns[role].title for bag in bags if role in bag.columns), np.zeros(1, int), [""]
            )
            parts = [bag.columns.get(role) or gap.repeated(bag.features.shape[0]) for bag in bags]
            instances.columns[role] = _end_to_end(parts)
    instances.encoder = common_encoder([(bag.path, bag.encoder) for bag in bags], places, request)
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


def _with_rows(bag: ArrayBag, rows: np.ndarray) -> ArrayBag:
    return replace(
        bag,
        features=with_rows(bag.features, rows),
        positions=None if bag.positions is None else with_rows(bag.positions, rows),
        columns={role: each.taken(rows).compacted() for role, each in bag.columns.items()},
    )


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
