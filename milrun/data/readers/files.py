"""Telling a file's layout from its content. The extension only tells pictures and cells."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from milrun.data.image_suffixes import IMAGE_SUFFIXES, SLIDE_SUFFIXES
from milrun.data.readers.arrays.containers import Container, read_container
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.content import File, file_content
from milrun.data.readers.cytometry.cells import CELL_SUFFIXES, holds_cells, read_cell_files
from milrun.data.readers.folders.array_bags import ArrayBag, array_bag, is_one_bag
from milrun.data.readers.folders.bag_files import is_one_bags_table, join_bag_files, uncompressed
from milrun.data.readers.folders.bag_groups import read_bag_groups
from milrun.data.readers.folders.encoders import common_encoder
from milrun.data.readers.folders.image_table import read_image_table
from milrun.data.readers.folders.images import read_image_bags
from milrun.data.readers.request import Request
from milrun.data.readers.tables.any_layout import read_table
from milrun.data.readers.tables.opening import any_table
from milrun.data.readers.tables.table import Table

# Each of these modules has `read(file: File, request: Request)`, which gives None for a file of another
# layout. Otherwise it gives the Instances, or a Table or Container whose roles are then found by name.
# They are asked in this order: binary files before text, and last the one that takes any text.
LAYOUTS = [
    "arrays.containers",
    "tables.opening",
    "text.arff",
    "text.sparse_text",
    "text.c45",
    "tables.delimited",
]
_POSITIVE_COMMENT = re.compile(rb"[#%] positive class: (.+)\n")


def read_file(path: Path, request: Request) -> Instances:
    if path.suffix.lower() in IMAGE_SUFFIXES | SLIDE_SUFFIXES and path.is_file():
        return read_image_bags([[path]], Column.of("the file's name", [path.stem]), request)
    if path.suffix.lower() in CELL_SUFFIXES:  # which are not read whole
        return _cells(path, request)
    if request.options.image_column:
        return read_image_table(any_table(file_content(path, request), request), path.parent, request)
    if holds_cells(file := File.read(path, request)):
        return _cells(path, request)
    parsed = _parsed(file, request)
    del file  # so that a large table's features can take the place of its text
    if isinstance(parsed, Container):
        if instances := read_bag_groups(parsed, path, request):
            return instances
        if request.expected_count and not request.labelled and is_one_bag(parsed.values):
            return _one_bag(array_bag(path, parsed.values, request), path, request)
        instances = read_container(parsed, request)
        instances.encoder = common_encoder([(path, instances.encoder or "")], [""], request)
        return instances
    if not isinstance(parsed, Table):
        return parsed
    unbound = request if request.insists("bag_column") else request.with_options(bag_column=None)
    if not is_one_bags_table(parsed, unbound):
        return read_table(parsed, request)
    request.warn("has no column of bag ids, so it is read as one bag.")
    return _one_bag(parsed, path, request)


def _cells(path: Path, request: Request) -> Instances:
    return read_cell_files([path], Column.of("the file's name", [uncompressed(path).stem]), None, request)


def _parsed(file: File, request: Request) -> Instances | Table | Container:
    readers = (import_module(f"{__package__}.{layout}") for layout in LAYOUTS)
    parsed = next(found for reader in readers if (found := reader.read(file, request)) is not None)
    if "text" in vars(file) and (comment := _POSITIVE_COMMENT.match(file.text)):
        return replace(parsed, positive=comment[1].decode())
    return parsed


def _one_bag(bag: ArrayBag | Table, path: Path, request: Request) -> Instances:
    ids = Column.of("the file's name", [uncompressed(path).stem])
    return join_bag_files([bag], [path], ids, path.parent, request)
