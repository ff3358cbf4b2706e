"""The instances of an AnnData, or of files that each hold the cells of one bag."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.arrays.hdf5 import is_hdf5
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.features import choose_features
from milrun.data.readers.assembly.instances import Instances, from_bags
from milrun.data.readers.assembly.roles import ROLES, has_labels, names_hint
from milrun.data.readers.content import File, file_content
from milrun.data.readers.cytometry import fcs
from milrun.data.readers.cytometry.h5ad import anndata_sample, is_marked_as_anndata, read_h5ad
from milrun.data.readers.cytometry.sample import Sample
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.header_table import assigned_instances
from milrun.data.readers.tables.parts import settle_split
from milrun.data.readers.tables.roles import given_roles, name_the_target, named_roles
from milrun.data.readers.tables.stacking import stacked_tables
from milrun.data.readers.tables.table import Table

CELL_SUFFIXES = {".fcs", ".h5ad"}


def holds_cells(file: File) -> bool:
    """For a file whose name does not tell."""
    if not file.path.is_file():
        return False
    may_be_anndata = is_hdf5(file.content) and b"anndata" in file.content
    return fcs.is_fcs(file.content) or (may_be_anndata and is_marked_as_anndata(file.path, file.request))


def read_anndata(cells: Any, request: Request) -> Instances:
    return _instances([anndata_sample(cells, request)], Column.of("", ["cells"]), [""], request)


def read_cell_files(files: list[Path], ids: Column, folder: Path | None, request: Request) -> Instances:
    """Each file is a bag, unless `obs` tells the bags of a single file apart or `bag_column` names them."""
    samples = [_opened(path, replace(request, name=str(path), details={})) for path in files]
    places = [str(path.relative_to(folder)) if folder else "" for path in files]
    return _instances(samples, ids, places, request)


def _opened(path: Path, request: Request) -> Sample:
    if path.suffix.lower() == ".h5ad" and path.is_file():
        return read_h5ad(path, request)
    content = file_content(path, request)
    return read_h5ad(path, request) if is_hdf5(content) else fcs.read_fcs(content, request)


def _instances(samples: list[Sample], ids: Column, places: list[str], request: Request) -> Instances:
    for sample, place in zip(samples, places, strict=True):
        if sample.transform != samples[0].transform:
            raise request.error(
                f"is read as {sample.transform or 'AnnData'}, but {places[0]} as "
                f"{samples[0].transform or 'AnnData'}. The files must be of one kind.",
                place,
            )
        for heading, text in sample.details.items():
            if text not in request.details.get(heading, ""):
                request.note(heading, text)
    names = _feature_names(samples, request)
    matrices = [
        _columns(sample, names, place, request) for sample, place in zip(samples, places, strict=True)
    ]
    instances = from_bags(matrices, ids, request, places)
    if samples[0].obs is not None:
        described = _described(samples, instances, places, request)
        instances = replace(described, features=instances.features)
    return replace(instances, feature_names=names, references=names, encoder=samples[0].transform)


def _feature_names(samples: list[Sample], request: Request) -> list[str]:
    """Of all that any file has, those that the options and a fitted model ask for."""
    names = list(dict.fromkeys(name for sample in samples for name in sample.names))
    everything = Instances(np.empty((0, len(names))), {}, str, feature_names=names)
    return choose_features(everything, request).feature_names or []


def _columns(sample: Sample, names: list[str], place: str, request: Request) -> Any:
    counts, position = Counter(sample.names), {name: at for at, name in enumerate(sample.names)}
    for name in names:
        if counts[name] != 1:
            fault = f"has {counts[name]} features called" if counts[name] else "lacks the feature"
            advice = (
                "Give each its own name, or leave them" if counts[name] else "Other files have it. Leave it"
            )
            raise request.error(
                f"{fault} {quoted(name)}. {advice} out with {remedy('ignore_columns', name)}.", place
            )
    return sample.matrix if names == sample.names else sample.matrix[:, [position[name] for name in names]]


def _described(samples: list[Sample], files: Instances, places: list[str], request: Request) -> Instances:
    """The roles and annotations in `obs`."""
    is_folder, table = any(places), _shared_obs(samples, places, request)
    names = table.names or []
    roles = given_roles(names, len(names), request)
    request = request.without_unused_hints()
    if not is_folder:
        roles = named_roles(names, roles, ["bag"], set(), request)
    if "bag" not in roles and not is_folder and request.may_train:
        raise request.error(
            f"found no column of bag ids in obs. Name it with {remedy('bag_column')}. {names_hint(names)}"
        )
    roles = named_roles(
        names, roles, [role for role in ROLES if role not in ("bag", "instance")], set(), request
    )
    if request.labelled and not is_folder and not has_labels(roles):
        raise request.error(f"found no column of bag labels in obs. {name_the_target()} {names_hint(names)}")
    settle_split(table, roles, request)
    by_file = files.columns["bag"]
    if is_file_a_bag := "bag" not in roles:
        roles["bag"] = len(names)
        table = replace(table, names=[*names, "(file)"], columns=[*table.columns, pa.array(by_file.codes)])
    instances = assigned_instances(table, roles, [], request)
    if is_file_a_bag:
        instances.columns["bag"] = by_file
    if "instance" not in roles:
        cell_names = pa.chunked_array([each.cell_names for each in samples])
        instances.columns["instance"] = Column.of("the cells' names", cell_names)
    if instances.annotations is not None:
        request.note("Left out", f"{abridged(instances.annotations.column_names, most=20)} (the rest of obs)")
    return replace(instances, labels_may_vary=roles.get("label") == roles.get("instance_label"))


def _shared_obs(samples: list[Sample], places: list[str], request: Request) -> Table:
    """The columns that every file has."""
    tables = [sample.obs for sample in samples if sample.obs is not None]
    if len(tables) == 1:
        return tables[0]
    shared = [name for name in tables[0].names or [] if all(name in (each.names or []) for each in tables)]
    parts = [each.of_columns([(each.names or []).index(name) for name in shared]) for each in tables]
    return stacked_tables(parts, places, request) if shared else Table([], [], str)
