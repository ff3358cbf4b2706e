"""Reading users' data.

A reader turns one layout into `Instances`, a row per instance. `assembly` then groups the rows into bags
and makes the checks that all layouts share.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from milrun.data.bagset import BagSet
from milrun.data.read_options import ReadOptions, as_list
from milrun.data.readers.arrays.memory import add_arguments, frame_table, is_data_frame, read_matrices
from milrun.data.readers.assembly.bags import assemble
from milrun.data.readers.assembly.roles import has_labels
from milrun.data.readers.files import read_file
from milrun.data.readers.folders.bag_files import uncompressed
from milrun.data.readers.folders.folder import read_folder
from milrun.data.readers.folders.image_table import read_image_table
from milrun.data.readers.request import Request
from milrun.data.readers.tables.any_layout import read_table
from milrun.data.readers.tables.label_table import add_label_tables, label_files, split_file
from milrun.data.readers.tables.parquet_folder import read_parquet_folder
from milrun.data.readers.tables.split_table import add_split_table


def read_bags(
    source: Any,
    y: Any = None,
    *,
    bag_ids: Any = None,
    groups: Any = None,
    instance_labels: Any = None,
    labelled: bool = True,
    expected_features: Sequence[str] | int | None = None,
    hints: Mapping[str, Any] | None = None,
    extractor: Any = None,
    **options: Any,
) -> BagSet:
    """Read bags from a file or folder, whose layout is detected from its content, or from Python objects.

    Parameters
    ----------
    source : path, DataFrame, list or dict of (n_instances, n_features) matrices, or 3-D array
    y, groups : a value per bag, or a dict by bag id; for a source that lacks them.
        A 0/1 matrix `y`, with a column for each label, gives the bags several labels.
    bag_ids : an id per matrix; by default their positions
    instance_labels : an array per bag, with 1 for a key instance
    labelled : if False, a file may lack labels; `y` is then None
    expected_features : a fitted model's feature names, by which columns are matched, or their number
    hints : options remembered from other data, such as a model's. Each applies only where it fits.
    extractor : for images, the `extractor` of the training bags, so that these are described alike
    **options : each is either used or refused; see `milrun.data.read_options.ReadOptions`

    Examples
    --------
    >>> read_bags([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]]], ["yes", "no"])
    <BagSet data: 2 bags, 3 instances, 2 features>
    """
    path = Path(os.path.expanduser(source)) if isinstance(source, str | os.PathLike) else None
    name = str(path) if path else "DataFrame" if is_data_frame(source) else "data"
    remembered = {option: value for option, value in (hints or {}).items() if option not in options}
    request = Request(name, ReadOptions.checked(remembered | options), labelled, hints=frozenset(remembered))
    request = replace(request, extractor=extractor)
    if isinstance(expected_features, Integral):
        request = replace(request, expected_count=int(expected_features))
    elif isinstance(expected_features, Sequence):
        request = replace(
            request, expected_names=list(expected_features), expected_count=len(expected_features)
        )
    try:
        data = _read(source, path, y, bag_ids, groups, instance_labels, request)
    except MemoryError:
        raise request.error("there is not enough memory to read this.") from None
    data.name = _stem(path) if path else "data"
    if data.texts is not None and not data.n_features:
        from milrun.data.features.texts import describe_texts

        return describe_texts(data, request.options.embed)
    return data


def _read(
    source: Any, path: Path | None, y: Any, bag_ids: Any, groups: Any, instance_labels: Any, request: Request
) -> BagSet:
    folder = path if path and os.path.isdir(path) else None
    label_tables = label_files(request, folder)
    own = replace(request, labelled=request.labelled and not label_tables and y is None)
    if path is None and not is_data_frame(source):
        instances = read_matrices(source, bag_ids, own)
    elif bag_ids is not None:
        raise request.error("bag_ids is for a list of matrices. Name the column of ids with bag_column.")
    elif path is None and request.options.image_column:
        instances = read_image_table(frame_table(source, own), Path(), own)
    elif path is None:
        instances = read_table(frame_table(source, own), own)
    elif folder and (table := read_parquet_folder(folder, own)) is not None:
        instances = read_table(table, own)
    elif folder:
        instances, found = read_folder(folder, own)
        label_tables = label_tables or as_list(found)
    else:
        instances = read_file(path, own)
    if label_tables:
        add_label_tables(instances, label_tables, request)
    add_arguments(instances, request, y, groups, instance_labels)
    if splits := split_file(request, folder):
        add_split_table(instances, splits, request)
    if path is None and not is_data_frame(source) and not has_labels(instances.columns):
        request = replace(request, labelled=False)
    return assemble(instances, request)


def _stem(path: Path) -> str:
    return path.resolve().name if os.path.isdir(path) else uncompressed(path).stem
