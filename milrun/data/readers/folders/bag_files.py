"""Files that each hold the instances of one bag, as pathology pipelines write them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from milrun.data.readers.arrays.containers import open_container
from milrun.data.readers.assembly.cells import Column, name_key
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.content import file_content
from milrun.data.readers.folders.array_bags import ArrayBag, array_bag, join_array_bags
from milrun.data.readers.folders.outlines import outline
from milrun.data.readers.request import Request
from milrun.data.readers.tables.coded_columns import expected_columns
from milrun.data.readers.tables.feature_columns import chosen_features
from milrun.data.readers.tables.header_table import read_header_table, table_instances
from milrun.data.readers.tables.opening import any_table
from milrun.data.readers.tables.stacking import stacked_tables
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import USUAL_NAMES, is_index, possible_roles


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip") else path


def is_one_bags_table(table: Table, request: Request) -> bool:
    """Whether a table to predict has the model's features and no column that could name bags."""
    if request.labelled or request.options.bag_column or not (table.names and request.expected_names):
        return False
    features = {name.casefold() for name in expected_columns(table.names, request)}
    others = [name for name in table.names if name.casefold() not in features]
    of_instances = {"instance", "instance_label"}
    return all(
        is_index(name) or set() < possible_roles(name, request.options) <= of_instances for name in others
    )


def open_bag_file(path: Path, request: Request) -> ArrayBag | Table:
    own = replace(request, name=str(path), labelled=False, details={})
    if (variables := outline(path, own)) is not None:
        return array_bag(path, variables, own)
    content = file_content(path, own)
    if content in (b"\n", b"\r\n", b'""\n', b'""\r\n'):  # as pandas writes an empty frame
        return ArrayBag(path, None)
    container = open_container(content, own)
    return array_bag(path, container[1], own) if container else any_table(content, own)


def has_no_instances(opened: ArrayBag | Table) -> bool:
    if isinstance(opened, ArrayBag):
        return opened.is_empty
    return not len(opened) or (
        len(opened) == 1 and len(opened.columns) > 2 and _starts_with_column_numbers(opened)
    )


def join_bag_files(
    opened: list[Any], files: list[Path], ids: Column, folder: Path, request: Request
) -> Instances:
    request.details["Layout"] = "a feature file per bag"
    places = [str(path.relative_to(folder)) for path in files]
    for content, place in zip(opened, places, strict=True):
        if type(content) is not type(opened[0]):
            raise request.error("the bags' files must be all arrays or all tables.", place)
    return (_join_tables if isinstance(opened[0], Table) else join_array_bags)(opened, ids, places, request)


def _join_tables(tables: list[Table], ids: Column, places: list[str], request: Request) -> Instances:
    """One table of all the files' rows, with the bag id as a last column."""
    if len(tables) > 1 and all(len(table) > 1 and _starts_with_column_numbers(table) for table in tables):
        tables = [table.without_rows([0]) for table in tables]
    whole = stacked_tables(tables, places, request)
    if _names_its_bags(tables, request):
        request.details["Layout"] = "a table in parts"
        return read_header_table(whole, replace(request, labelled=False))
    columns = whole.columns
    bags = pa.array(ids.array().tolist()).take(np.repeat(np.arange(len(tables)), list(map(len, tables))))
    table = replace(whole, names=whole.names and [*whole.names, "(file)"], columns=[*columns, bags])
    own = replace(request.with_options(bag_column=None), labelled=False)
    if request.options.group_column == "folder":
        own = own.with_options(group_column=None)
    if table.names:
        instances = read_header_table(table, own, {"bag": len(columns)})
    else:
        features = chosen_features(table, list(range(len(columns))), own)
        instances = table_instances(table, {"bag": len(columns)}, features, own)
    instances.columns["bag"].title = ids.title
    return instances


def _names_its_bags(tables: list[Table], request: Request) -> bool:
    """Whether the files are parts of one table: a column of bag ids is named, or varies inside a file."""
    usual = set().union(*USUAL_NAMES["bag"][:2])
    return any(
        name_key(name) == name_key(request.options.bag_column)
        if request.options.bag_column
        else name_key(name) in usual and len(Column.of(name, cells).texts) > 1
        for table in tables
        for name, cells in zip(table.names or [], table.columns, strict=False)
    )


def _starts_with_column_numbers(table: Table) -> bool:
    """pandas writes 0, 1, 2... above nameless columns."""
    return len(table) > 0 and not table.names and table.row(0) == list(map(str, range(len(table.columns))))
