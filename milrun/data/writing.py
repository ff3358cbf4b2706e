"""Writing bags in a layout that `read_bags` reads back the same."""

import csv
import gzip
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.features.columns import ColumnCoding, WordColumn
from milrun.data.labels import recognised_positive
from milrun.data.read_options import ReadOptions
from milrun.data.readers import limits
from milrun.data.readers.arrays import own_columns
from milrun.data.readers.arrays.npz import NPZ_VERSION
from milrun.data.readers.assembly.cells import as_text, is_number
from milrun.data.readers.assembly.instances import stacked
from milrun.data.readers.assembly.labelling import UNLABELLED
from milrun.data.readers.assembly.roles import (
    CATEGORY_PREFIX,
    COVARIATE_PREFIX,
    LABEL_PREFIX,
    covariate_roles,
    label_roles,
)
from milrun.data.readers.tables.parquet import POSITIVE_KEY
from milrun.data.readers.tables.usual_names import (
    POSITION_NAMES,
    TARGET_NAMES,
    TEXT_NAME,
    is_bookkeeping,
    is_index,
    possible_roles,
)
from milrun.errors import MilrunError, MilrunWarning, choices_hint
from milrun.files import atomic_write
from milrun.text import escape_cell, one_line

_MOST_VALUES_MADE_DENSE = 10**8


def write_bags(data: BagSet, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV, Parquet, npz or relational ARFF, by the extension; a further `.gz` compresses."""
    path = Path(path)
    compress = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if compress else path).suffix.lower()
    if suffix not in _WRITERS:
        raise MilrunError(
            f"Cannot write {path}: the extension names no layout. {choices_hint(suffix, _WRITERS)}"
        )
    if not len(data):
        raise MilrunError(f"Cannot write {path}: there are no bags.")
    if data.texts is not None and getattr(data.extractor, "tfidf", None) is not None:
        # Features that were learned from all the texts would leak into every test fold.
        data = replace(data, bags=[np.empty((len(texts), 0)) for texts in data.texts], feature_names=None)
    is_too_wide = data.n_features > limits.MAX_COLUMNS - 10
    is_too_large = (
        sparse.issparse(data.bags[0]) and data.n_instances * data.n_features > _MOST_VALUES_MADE_DENSE
    )
    if suffix != ".npz" and (is_too_wide or is_too_large):
        raise MilrunError(
            f"Cannot write {path}: {data.n_instances:,} instances of {data.n_features:,} features "
            "are too many "
            "for a dense table. Write .npz, which keeps sparse data sparse."
        )
    if not sparse.issparse(data.bags[0]) and data.n_instances * data.n_features > limits.MAX_VALUES:
        raise MilrunError(
            f"Cannot write {path}: one file may hold {limits.MAX_VALUES:,} values. Larger data stays in a "
            "file per bag."
        )
    if suffix == ".arff" and (coding := _coding(data)):
        data = replace(data, bags=coding.transform(data.bags.raw))
    content = _WRITERS[suffix](data)
    atomic_write(path, gzip.compress(content, compresslevel=6, mtime=0) if compress else content)


def _bag_columns(data: BagSet) -> dict[str, np.ndarray]:
    is_split = data.folds is not None and {"train", "test"} & set(np.asarray(data.folds).tolist())
    labels = {"label": data.y}
    if data.label_names is not None and data.y is not None:
        labels = {LABEL_PREFIX + name: flags for name, flags in zip(data.label_names, data.y.T, strict=True)}
    if data.target_kind and data.y is not None:
        parts = (
            {role: data.y[role] for role in ("time", "event")} if data.y.dtype.names else {"value": data.y}
        )
        labels = {
            f"target:{role}": cells.astype(int if role == "event" else float) for role, cells in parts.items()
        }
    columns = {
        "bag_id": data.bag_ids,
        **labels,
        **{COVARIATE_PREFIX + name: cells for name, cells in _covariates(data).items()},
        "group": data.groups,
        "split" if is_split else "fold": data.folds,
    }
    return {name: np.asarray(values) for name, values in columns.items() if values is not None}


def _covariates(data: BagSet) -> dict[str, np.ndarray]:
    """As texts, of which an empty one is a gap. Codes are marked, since they would pass for numbers."""
    columns = {}
    for name, cells in () if data.covariates is None else data.covariates.items():
        texts = ["" if gap else as_text(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]
        are_codes = cells.dtype.kind not in "biuf" and any(map(is_number, texts))
        columns[CATEGORY_PREFIX * are_codes + str(name)] = np.array(texts)
    return columns


def _coding(data: BagSet) -> ColumnCoding | None:
    return data.bags.steps.find(ColumnCoding) if data.bags.raw is not None else None


def _words_and_dates(data: BagSet) -> dict[str, np.ndarray]:
    """As they were read, since each split learns its own features from them."""
    if not (coding := _coding(data)):
        return {}
    cells = np.concatenate([bag[:, len(coding.numbers) :] for bag in data.bags.raw]).T
    return {
        CATEGORY_PREFIX * isinstance(column, WordColumn) + column.name: column.written(own)
        for column, own in zip(coding.coded, cells, strict=True)
    }


def _numbers(data: BagSet) -> tuple[Any, list[str] | None]:
    """The other features, with their gaps; and their names."""
    if coding := _coding(data):
        return np.concatenate([bag[:, : len(coding.numbers)] for bag in data.bags.raw]), coding.numbers
    return stacked(data.bags.as_read), data.feature_names


def _instance_columns(data: BagSet) -> dict[str, np.ndarray]:
    columns = {}
    if data.instance_ids is not None:
        columns["instance_id"] = np.concatenate(data.instance_ids)
    if data.instance_labels is not None:
        codes = np.concatenate(data.instance_labels).astype(np.int64)
        is_plain = not data.is_multi_label and codes.min() >= 0
        words = np.array([*(data.label_names or ["0", "1"]), UNLABELLED])
        columns["instance_label"] = codes if is_plain else words[codes]
    if data.positions is not None:
        columns |= dict(zip(POSITION_NAMES, np.concatenate(data.positions).T, strict=True))
    if data.texts is not None:
        columns[TEXT_NAME] = np.concatenate(data.texts).astype(object)
    return columns


def _row_columns(data: BagSet) -> dict[str, np.ndarray]:
    sizes = [bag.shape[0] for bag in data.bags]
    columns = {
        name: np.repeat(values, sizes) for name, values in _bag_columns(data).items()
    } | _instance_columns(data)
    return {
        name: values.astype(str) if values.dtype == object and name != TEXT_NAME else values
        for name, values in columns.items()
    }


def _dense(data: BagSet) -> np.ndarray:
    features = _numbers(data)[0]
    return np.asarray(features.toarray() if sparse.issparse(features) else features, dtype=float)


def _feature_names(data: BagSet) -> list[str]:
    """The names, changed only where a reader would take the column for an id or a label."""
    numbered = [f"f{number}" for number in range(1, data.n_features + 1)]
    names = coding.numbers if (coding := _coding(data)) else data.feature_names or numbered
    defaults = ReadOptions.checked({})
    is_coordinate = {"y", "Y"} if {"x", "X"} & set(names) else set()
    clashes = {
        name for name in names if is_index(name) or is_bookkeeping(name) or possible_roles(name, defaults)
    } - is_coordinate
    if clashes:
        message = f"Added '_value' to feature names that look like ids or labels: {abridged(sorted(clashes))}"
        warnings.warn(message, MilrunWarning, stacklevel=2)
    return [f"{name}_value" if name in clashes else name for name in names]


def _positive(data: BagSet) -> str | None:
    """The positive class, where it was chosen and the labels alone would not tell."""
    if data.pos_label is None or data.y is None or data.positive_label is None:
        return None
    is_evident = recognised_positive(np.unique(data.y).tolist()) == data.positive_label
    return None if is_evident else one_line(data.positive_label)


def _number_cells(row: np.ndarray, missing: str) -> list[str]:
    """The shortest text that reads back exactly."""
    return [missing if text == "nan" else text.removesuffix(".0") for text in map(repr, row.tolist())]


def _delimited(data: BagSet, delimiter: str) -> bytes:
    text = io.StringIO()
    if positive := _positive(data):
        text.write(f"# positive class: {positive}\n")
    columns = _row_columns(data) | _words_and_dates(data)
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(escape_cell, [*columns, *_feature_names(data)]))
    for *cells, row in zip(*(values.tolist() for values in columns.values()), _dense(data), strict=True):
        writer.writerow([*(escape_cell(str(cell)) for cell in cells), *_number_cells(row, "")])
    return text.getvalue().encode()


def _parquet(data: BagSet) -> bytes:
    from pyarrow import parquet

    columns = _row_columns(data) | _words_and_dates(data)
    columns |= dict(zip(_feature_names(data), _dense(data).T, strict=True))
    positive = _positive(data)
    buffer = io.BytesIO()
    parquet.write_table(pa.table(columns, metadata={POSITIVE_KEY: positive} if positive else None), buffer)
    return buffer.getvalue()


def _further_columns(data: BagSet) -> bytes:
    from pyarrow import parquet

    columns: dict[str, Any] = _words_and_dates(data)
    for name, cells in () if data.annotations is None else data.annotations.items():
        if not {name, f"{CATEGORY_PREFIX}{name}"} & columns.keys():
            columns[f"{own_columns.ANNOTATION_PREFIX}{name}"] = cells
    buffer = io.BytesIO()
    if columns:
        parquet.write_table(pa.table({"row": np.arange(data.n_instances), **columns}), buffer)
    return buffer.getvalue()


def _npz(data: BagSet) -> bytes:
    columns = _row_columns(data)
    new: dict[str, Any] = {}
    if data.label_names is not None and data.y is not None:
        new["labels"] = np.column_stack([columns.pop(role) for role in label_roles(columns)]).astype(np.int8)
        new["label_names"] = np.array(data.label_names)
    if data.positions is not None:
        new["positions"] = np.column_stack([columns.pop(name) for name in POSITION_NAMES])
    if data.patch_sizes is not None:
        new |= {"position_unit": np.array(data.position_unit), "patch_sizes": data.patch_sizes}
    if data.texts is not None:
        new["texts"] = columns.pop(TEXT_NAME).astype(str)
    if covariates := _covariates(data):
        new |= {
            "covariate_names": np.array(list(covariates)),
            "covariates": np.column_stack(list(covariates.values())),
        }
    new |= {name.replace(":", "_"): columns.pop(name) for name in TARGET_NAMES if name in columns}
    arrays: dict[str, Any] = {
        name + "s" * (name != "split"): values
        for name, values in columns.items()
        if not covariate_roles([name])
    }
    if further := _further_columns(data):
        new[own_columns.VARIABLE] = np.frombuffer(further, np.uint8)
    features, names = _numbers(data)
    if sparse.issparse(features):
        arrays |= {part: getattr(features, part) for part in ("data", "indices", "indptr", "shape")}
        arrays["format"] = b"csr"
    else:
        arrays["features"] = features
    for name, value in (
        ("feature_names", names),
        ("positive", _positive(data)),
        ("encoder", data.encoder),
    ):
        if value:
            arrays[name] = np.array(value)
    buffer = io.BytesIO()
    np.savez(buffer, milrun_format=NPZ_VERSION, **arrays, **new)
    return buffer.getvalue()


def _arff_text(value: object, mark: str = "'", always: bool = False) -> str:
    text = str(value)
    if not always and text.isascii() and text.replace("-", "").replace("_", "").replace(".", "").isalnum():
        return text
    for special, escaped in (("\\", "\\\\"), (mark, "\\" + mark), ("\n", "\\n"), ("\r", "\\r")):
        text = text.replace(special, escaped)
    return f"{mark}{text}{mark}"


def _outer_attribute(name: str, values: np.ndarray) -> str:
    if name in TARGET_NAMES or covariate_roles([name]):
        return f"@attribute {_arff_text(name)} {'numeric' if name in TARGET_NAMES else 'string'}"
    order = np.unique(values).tolist() if name != "bag_id" else values.tolist()
    order = [0, 1] if name.startswith(LABEL_PREFIX) else order
    return f"@attribute {_arff_text(name)} {{{','.join(map(_arff_text, order))}}}"


def _arff_type(name: str, values: np.ndarray) -> str:
    if name == "instance_label" and values.dtype.kind == "i":
        return "{0,1}"
    return "numeric" if name in POSITION_NAMES else "string"


def _arff(data: BagSet) -> bytes:
    outer, inner = _bag_columns(data), _instance_columns(data)
    labels = {"class" if role == "label" else role: outer.pop(role) for role in label_roles(outer)}
    lines = [f"% positive class: {positive}"] if (positive := _positive(data)) else []
    lines += [
        f"@relation {_arff_text(data.name or 'bags')}",
        *(_outer_attribute(*column) for column in outer.items()),
    ]
    lines += ["@attribute bag relational"]
    lines += [f"  @attribute {_arff_text(name)} {_arff_type(name, cells)}" for name, cells in inner.items()]
    lines += [f"  @attribute {_arff_text(name)} numeric" for name in _feature_names(data)]
    lines += ["@end bag", *(_outer_attribute(*column) for column in labels.items()), "@data"]
    rows = [
        ",".join([*map(_arff_text, cells), *_number_cells(row, "?")])
        for *cells, row in zip(*inner.values(), _dense(data), strict=True)
    ]
    for bag, (start, stop) in enumerate(pairwise(np.cumsum([0] + [bag.shape[0] for bag in data.bags]))):
        cells = [_arff_text(values[bag]) for values in outer.values()]
        cells.append(_arff_text("\n".join(rows[start:stop]), '"', always=True))
        lines.append(",".join(cells + [_arff_text(values[bag]) for values in labels.values()]))
    return "\n".join([*lines, ""]).encode()


_WRITERS: dict[str, Callable[[BagSet], bytes]] = {
    ".csv": partial(_delimited, delimiter=","),
    ".tsv": partial(_delimited, delimiter="\t"),
    ".parquet": _parquet,
    ".npz": _npz,
    ".arff": _arff,
}
