"""A folder with a feature file per bag, or with a folder of images per bag."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from milrun.data.describe import abridged
from milrun.data.image_suffixes import IMAGE_SUFFIXES, SLIDE_SUFFIXES
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import target_roles
from milrun.data.readers.content import natural_order
from milrun.data.readers.cytometry.cells import CELL_SUFFIXES, read_cell_files
from milrun.data.readers.folders.array_bags import ArrayBag
from milrun.data.readers.folders.bag_files import (
    has_no_instances,
    join_bag_files,
    open_bag_file,
    uncompressed,
)
from milrun.data.readers.folders.images import read_image_bags
from milrun.data.readers.folders.job_folder import (
    add_label_arrays,
    label_arrays,
    with_positions,
    without_repeats,
)
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.header import part_named
from milrun.data.readers.tables.label_table import label_files, split_file
from milrun.data.readers.tables.opening import PICKLE_REFUSAL

_ARRAY_SUFFIXES = {".npy", ".npz", ".h5", ".hdf5", ".hdf", ".mat", ".pt", ".pth", *CELL_SUFFIXES}
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".parquet", ".xlsx"}
_IMAGE_SUFFIXES = IMAGE_SUFFIXES | SLIDE_SUFFIXES
_PICKLE_SUFFIXES = {".pkl", ".pickle"}
_LABEL_TABLE = re.compile(
    r"(?<!un)label|^(meta(data)?|annotations?|clinical|targets?|classes|manifest)$", re.IGNORECASE
)
# The files of CLAM, TRIDENT and TIAToolbox.
_NO_LABEL_TABLE = re.compile(r"splits[_.]|process_list|_logs?_|file_map\.dat", re.IGNORECASE)
_FOLDER = "folder"  # as a column's name, the folder that holds each bag
_MANY_FOLDERS, _FEW_BAGS = 6, 3
_NOTES = re.compile(r"(readme|licen[cs]e|notes)\b", re.IGNORECASE)


@dataclass
class _Listing:
    arrays: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


def _list(folder: Path, request: Request) -> _Listing:
    def refuse(error: OSError) -> None:
        raise request.error(f"{error.filename} cannot be read ({error.strerror}).")

    listing, visited = _Listing(), set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__"))), key=natural_order)
        if not folders and not names and Path(parent) != folder:
            request.warn(f"the folder {quoted(Path(parent).relative_to(folder))} is empty.")
        folders[:] = [name for name in folders if f"{name}.mrxs" not in names]  # the parts of that slide
        for name in sorted(names, key=natural_order):
            path = Path(parent, name)
            suffix = uncompressed(path).suffix.lower()
            is_note = _NOTES.match(name) and suffix not in _ARRAY_SUFFIXES and suffix not in _IMAGE_SUFFIXES
            if name.startswith((".", "~$")) or is_note:
                continue
            kinds = {"arrays": _ARRAY_SUFFIXES, "tables": _TABLE_SUFFIXES, "images": _IMAGE_SUFFIXES}
            getattr(listing, next((kind for kind in kinds if suffix in kinds[kind]), "others")).append(path)
    return listing


def read_folder(folder: Path, request: Request) -> tuple[Instances, Path | None]:
    """The instances, and the table of labels that is to be added to them."""
    listing = _list(folder, request)
    labels = _label_table(folder, listing, request)
    request = request.with_options(labels_file=str(labels)) if labels else request
    beside = {path.resolve() for path in [*label_files(request, folder), split_file(request, folder)] if path}
    tables = [path for path in listing.tables if path.resolve() not in beside]
    if listing.arrays or listing.images:
        listing.others += [path for path in tables if path.parent == folder]
        tables = [path for path in tables if path.parent != folder and len(tables) > len(listing.images)]
    elif 2 * len(at_top := [path for path in tables if path.parent == folder]) < len(tables):
        listing.others += at_top  # lists of the bags that lie in the subfolders
        tables = [path for path in tables if path.parent != folder]
    roles = label_arrays(listing.arrays, folder)
    if places := [path for path in listing.arrays if uncompressed(path).suffix.lower() in CELL_SUFFIXES]:
        listing.others += [path for path in listing.arrays + tables if path not in places]
        ids = _ids(places, [uncompressed(path).stem for path in places], folder, request)
        instances = read_cell_files(places, ids, folder, request)
    elif files := [path for path in listing.arrays if path not in roles] or tables:
        places = without_repeats(files, folder, request)
        listing.others += sorted(set(files) - set(places)) + (tables if listing.arrays else [])
        opened: list[Any] = [open_bag_file(path, request) for path in places]
        places, opened = _without_empty_bags(places, opened, folder, request)
        if all(isinstance(content, ArrayBag) for content in opened):
            opened = with_positions(opened, folder, request)
            add_label_arrays(opened, roles, request)
            places = [bag.path for bag in opened]
        ids = _ids(places, [uncompressed(path).stem for path in places], folder, request)
        instances = join_bag_files(opened, places, ids, folder, request)
    elif listing.images and request.options.tile:
        places = listing.images
        ids = _ids(places, [path.stem for path in places], folder, request)
        instances = read_image_bags([[path] for path in places], ids, request)
    elif listing.images:
        images: dict[Path, list[Path]] = {}
        for path in listing.images:
            images.setdefault(path.parent, []).append(path)
        if len(images) > 1:
            listing.others += images.pop(folder, [])
        places = list(images)
        ids = _ids(
            places, [path.resolve().name if path == folder else path.name for path in places], folder, request
        )
        instances = read_image_bags(list(images.values()), ids, request)
    elif pickles := [path for path in listing.others if path.suffix.lower() in _PICKLE_SUFFIXES]:
        raise request.error(PICKLE_REFUSAL, pickles[0].name)
    else:
        raise request.error(
            "this folder has no feature files (npy, npz, HDF5, PyTorch, MATLAB, FCS, h5ad or tables) "
            "and no images."
            + "".join(f" milrun does not read files such as {path.name}." for path in listing.others[:1])
        )
    if listing.others:
        request.note("Left out", abridged([str(path.relative_to(folder)) for path in listing.others], most=5))
    is_bag_per_place = instances.columns["bag"].title == ids.title
    if is_bag_per_place:
        _add_folder_names(instances, places, folder, request)
    return instances, labels


def _without_empty_bags(
    places: list[Path], opened: list[Any], folder: Path, request: Request
) -> tuple[list[Path], list[Any]]:
    """An extractor writes a file without patches for a slide without tissue."""
    is_empty = list(map(has_no_instances, opened))
    if all(is_empty):
        raise request.error("the bag has no instances.", str(places[0].relative_to(folder)))
    if names := [str(path.relative_to(folder)) for path in compress(places, is_empty)]:
        request.note("Bags left out", f"{abridged(names, most=5)} (no instances)")
        request.warn(f"left out {abridged(names, most=5)}, without any instances.")
    is_kept = [not each for each in is_empty]
    return list(compress(places, is_kept)), list(compress(opened, is_kept))


def _label_table(folder: Path, listing: _Listing, request: Request) -> Path | None:
    if request.options.labels_file:
        return None
    splits = split_file(request, folder)
    at_top = [path for path in listing.tables if path.parent == folder]
    at_top = [path for path in at_top if not (splits and path.resolve() == splits.resolve())]
    at_top = [path for path in at_top if not _NO_LABEL_TABLE.match(path.name)]
    named = [path for path in at_top if _LABEL_TABLE.search(uncompressed(path).stem)]
    bags_are_elsewhere = listing.arrays or listing.images or any(p.parent != folder for p in listing.tables)
    found = named or (at_top if bags_are_elsewhere else [])
    if len(found) > 1 and request.may_train:
        request.refuse_or_skip(
            "label",
            f"{abridged([path.name for path in found])} could each hold the labels. "
            f"Choose with {remedy('labels_file', found[0])}.",
        )
    return found[0] if len(found) == 1 else None


def _ids(places: list[Path], names: list[str], folder: Path, request: Request) -> Column:
    """A bag is called like its file or folder; where two share a name, the path tells them apart."""
    if len(set(names)) < len(names):
        names = [
            (path.relative_to(folder).parent / name).as_posix()
            for path, name in zip(places, names, strict=True)
        ]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        twins = [path.name for path, other in zip(places, names, strict=True) if other == name]
        raise request.error(f"{abridged(twins)} would be the same bag. Keep one.")
    return Column.of("the names in the folder", names)


def _add_folder_names(instances: Instances, places: list[Path], folder: Path, request: Request) -> None:
    """Folders above the bags name their split, class or patient, as in `train/tumour/p7/slide_1`."""
    paths, columns = [path.relative_to(folder).parent.parts for path in places], instances.columns
    if len({len(parts) for parts in paths}) > 1:
        return
    sizes, classes = np.bincount(columns["bag"].codes), None
    has_target = bool(request.options.labels_file or target_roles(columns))
    for level in (level for level in zip(*paths, strict=True) if len(set(level)) > 1):
        parts = [name if name.lower() in ("val", "validation") else part_named(name) for name in level]
        names, count = Column.of("the names of the folders", parts if all(parts) else level), len(set(level))
        is_within_class = classes is not None and len(set(zip(classes, level, strict=True))) == count
        are_individuals = (
            count >= _MANY_FOLDERS and len(level) <= _FEW_BAGS * count and not request.options.classes
        )
        if all(parts):
            columns.setdefault("split", names.repeated(sizes))
        elif has_target or is_within_class or are_individuals:
            instances.facts[_FOLDER] = names.repeated(sizes)
        else:
            classes, columns["label"] = level, names.repeated(sizes)
    if _FOLDER in instances.facts and request.options.group_column == _FOLDER:
        request.use("group_column")
        columns["group"] = instances.facts.pop(_FOLDER)
