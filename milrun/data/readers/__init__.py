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
from milrun.data.features.imputation import Imputer, has_missing
from milrun.data.read_options import ReadOptions, as_list
from milrun.data.readers.arrays.memory import add_arguments, frame_table, is_data_frame, read_matrices
from milrun.data.readers.assembly.bags import assemble
from milrun.data.readers.assembly.choosing import choose_bags, pool_positives
from milrun.data.readers.assembly.grouping import apply_patterns
from milrun.data.readers.assembly.roles import has_labels
from milrun.data.readers.cytometry.cells import read_anndata
from milrun.data.readers.cytometry.h5ad import is_anndata
from milrun.data.readers.files import read_file
from milrun.data.readers.folders.bag_files import uncompressed
from milrun.data.readers.folders.folder import read_folder
from milrun.data.readers.folders.image_table import read_image_table
from milrun.data.readers.request import Request
from milrun.data.readers.tables.any_layout import read_table
from milrun.data.readers.tables.label_table import add_label_tables, label_files, split_file
from milrun.data.readers.tables.parquet_folder import read_parquet_folder
from milrun.data.readers.tables.split_table import add_split_table
from milrun.data.readers.ties import refuse_unnamed_groups


def read_bags(
    source: Any,
    y: Any = None,
    *,
    bag_ids: Any = None,
    groups: Any = None,
    instance_labels: Any = None,
    labelled: bool | None = True,
    expected_features: Sequence[str] | int | None = None,
    hints: Mapping[str, Any] | None = None,
    extractor: Any = None,
    **options: Any,
) -> BagSet:
    """Read bags from a file or folder, whose layout is detected from its content, or from Python objects.

    Parameters
    ----------
    source : path, DataFrame, AnnData, list or dict of (n_instances, n_features) matrices, or 3-D array
    y, groups : a value per bag, or a dict by bag id; for a source that lacks them.
        A 0/1 matrix `y`, with a column for each label, gives the bags several labels. Fractions are a target
        that is a number, as is any `y` with `value_column="y"`. Survival is as in scikit-survival.
    bag_ids : an id per matrix; by default their positions
    instance_labels : an array per bag, with 1 for a key instance
    labelled : if False, `y` is None where the target is absent or flawed; if None, only where it is absent
    expected_features : a fitted model's feature names, by which columns are matched, or their number
    hints : options remembered from other data, such as a model's. Each applies only where it fits.
    extractor : for images, the `extractor` of the training bags, so that these are described alike
    **options : each is either used or refused; see `milrun.data.read_options.ReadOptions`. `covariates`
        may also be a DataFrame with a row per bag.

    Examples
    --------
    >>> read_bags([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]]], ["yes", "no"])
    <BagSet data: 2 bags, 3 instances, 2 features>
    """
    path = Path(os.path.expanduser(source)) if isinstance(source, str | os.PathLike) else None
    name = (
        str(path)
        if path
        else type(source).__name__
        if is_data_frame(source) or is_anndata(source)
        else "data"
    )
    is_frame = is_data_frame(options.get("covariates")) or isinstance(options.get("covariates"), Mapping)
    arguments = {"y": y, "groups": groups, "instance_labels": instance_labels}
    arguments["covariates"] = options.pop("covariates") if is_frame else None
    chosen, remembered = ReadOptions.with_hints(options, dict(hints or {}))
    request = Request(
        name, chosen, bool(labelled), labelled is not False, hints=remembered, extractor=extractor
    )
    if isinstance(expected_features, Integral):
        request = replace(request, expected_count=int(expected_features))
    elif isinstance(expected_features, Sequence):
        request = replace(
            request, expected_names=list(expected_features), expected_count=len(expected_features)
        )
    try:
        data = _read(source, path, bag_ids, arguments, request)
    except MemoryError:
        raise request.error("there is not enough memory to read this.") from None
    data.name = _stem(path) if path else "data"
    if data.texts is not None and not data.n_features:
        from milrun.data.features.texts import describe_texts

        return describe_texts(data, request.options.embed)
    if request.options.missing == "impute" and has_missing(data.bags):
        data.bags = data.bags.then(Imputer())
    return data


def _read(
    source: Any, path: Path | None, bag_ids: Any, arguments: dict[str, Any], request: Request
) -> BagSet:
    folder = path if path and os.path.isdir(path) else None
    label_tables = label_files(request, folder)
    is_target_elsewhere = label_tables or arguments["y"] is not None
    own = replace(request, labelled=False, strict=False) if is_target_elsewhere else request
    has_columns = path is not None or is_data_frame(source) or is_anndata(source)
    if not has_columns:
        instances = read_matrices(source, bag_ids, own)
    elif bag_ids is not None:
        raise request.error("bag_ids is for a list of matrices. Name the column of ids with bag_column.")
    elif is_anndata(source):
        instances = read_anndata(source, own)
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
    add_arguments(instances, request, **arguments)
    instances = apply_patterns(instances, request)
    if label_tables:
        instances = add_label_tables(instances, label_tables, request)
    if splits := split_file(request, folder):
        instances = add_split_table(instances, splits, request)
    if not has_columns and not has_labels(instances.columns):
        request = replace(request, labelled=False)
    instances = choose_bags(instances, request)
    request = pool_positives(instances, request)
    data = assemble(instances, request)
    refuse_unnamed_groups(instances, request)
    return data


def _stem(path: Path) -> str:
    return path.resolve().name if os.path.isdir(path) else uncompressed(path).stem
