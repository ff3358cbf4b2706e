"""What every layout is read into: a row per instance, not yet grouped into bags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.features.columns import DateColumn, WordColumn
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.request import Request, quoted


@dataclass
class KeptBags:
    """A matrix per bag, neither stacked nor converted, so that it may stay on disk.

    Each needs a `shape`, `np.asarray(bag)` and, if the options choose features, `bag[:, columns]`.
    """

    bags: list[Any]
    are_finite: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return sum(bag.shape[0] for bag in self.bags), self.bags[0].shape[1]

    def __getitem__(self, key: tuple[slice, np.ndarray]) -> "KeptBags":
        return KeptBags([bag[key] for bag in self.bags], self.are_finite)


@dataclass
class Instances:
    """Features and the other columns, by role.

    Attributes
    ----------
    features : (n_instances, n_features) float array, CSR array or KeptBags; no columns for raw text
    columns : a text per instance for each role that the source fills; "bag" always is
    place : words for a row's position in the source
    references : how options name each feature, where the reader has applied those options itself
    labels_may_vary : whether a label that varies inside a bag is an instance label, not a mistake
    positive : the positive class, if the source states it
    image_paths, texts, positions : arrays with a row per instance, as in `BagSet`
    position_unit : as in `BagSet`
    patch_sizes : a patch's side in that unit, by bag id
    instance_ids : an array per bag, for ids that are too many to be a column
    extractor : what turned images into the features
    encoder : the name that the feature files give to what made them
    facts : columns without a role that have one value for each bag, by name
    coded, coded_cells : the columns of words and dates, and their (n_instances, n_columns) values
    annotations : an Arrow table of what else is known of each instance
    are_individuals : whether a table has shown that the bags are patients, and so need no groups
    is_final : whether the features are passed on even if one is a copy of the label
    """

    features: Any
    columns: dict[str, Column]
    place: Callable[[int], str]
    feature_names: list[str] | None = None
    references: list[str] | None = None
    labels_may_vary: bool = True
    positive: str | None = None
    image_paths: np.ndarray | None = None
    texts: np.ndarray | None = None
    positions: np.ndarray | KeptBags | None = None
    position_unit: str | None = None
    patch_sizes: dict[str, float] | None = None
    instance_ids: list[Any] | None = None
    extractor: Any = None
    is_final: bool = False
    encoder: str | None = None
    facts: dict[str, Column] = field(default_factory=dict)
    are_individuals: bool = False
    coded: list[WordColumn | DateColumn] = field(default_factory=list)
    coded_cells: np.ndarray | None = None
    annotations: Any = None

    @property
    def is_raw_text(self) -> bool:
        return self.texts is not None and not (self.features.shape[1] or self.coded)

    def where(self, column: Column, at: int | str) -> tuple[str, ...]:
        """The place of a column's cell, given by its row or as the first with a text."""
        row = int(column.rows_with(at)[0]) if isinstance(at, str) else at
        return (column.origin(row),) if column.origin else (self.place(row), column.title)

    def of_rows(self, rows: np.ndarray) -> Self:
        """With these rows of everything that has a row per instance. What is kept by bag stays as it is."""
        changes: dict[str, Any] = {"place": lambda row: self.place(int(rows[row]))}
        for name, value in ((each.name, getattr(self, each.name)) for each in fields(self)):
            if isinstance(value, np.ndarray) or sparse.issparse(value):
                changes[name] = value[rows]
            elif (
                isinstance(value, dict) and value and all(isinstance(each, Column) for each in value.values())
            ):
                changes[name] = {key: column.taken(rows).compacted() for key, column in value.items()}
        return replace(self, annotations=self.annotations and self.annotations.take(rows), **changes)

    def of_bags(self, is_kept: np.ndarray) -> Self:
        changes: dict[str, Any] = {
            name: replace(value, bags=list(compress(value.bags, is_kept)))
            for name, value in vars(self).items()
            if isinstance(value, KeptBags)
        }
        if self.instance_ids is not None:
            changes["instance_ids"] = list(compress(self.instance_ids, is_kept))
        return replace(self.of_rows(np.flatnonzero(is_kept[self.columns["bag"].codes])), **changes)

    def reference(self, feature: int) -> str:
        known = self.references or self.feature_names
        return known[feature] if known else str(feature + 1)

    def title(self, feature: int) -> str:
        reference = self.reference(feature)
        noun = "column" if self.references else "feature"
        return f"{noun} {quoted(reference) if self.feature_names else reference}"


def as_matrix(value: Any, request: Request, *place: str) -> Any:
    """A float matrix, dense or CSR. Integer types are widened before anything is computed."""
    if sparse.issparse(value) and value.ndim == 2 and value.dtype.kind in "biuf":
        limits.check_values(request.name, value.shape[0])
        return sparse.csr_array(value, dtype=float)
    try:
        matrix = (
            np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value)
        )
        if matrix.dtype.kind not in "biufO":
            raise TypeError
        with np.errstate(invalid="ignore"):
            matrix = matrix.astype(float, copy=False)
    except (TypeError, ValueError):
        raise request.error("this is not a matrix of real numbers.", *place) from None
    if matrix.ndim != 2:
        raise request.error(f"this has the shape {matrix.shape}, not (instances, features).", *place)
    return matrix


def from_bags(
    bags: Sequence[Any],
    ids: Column,
    request: Request,
    places: Sequence[str] | None = None,
    *,
    keep: bool = False,
) -> Instances:
    """Stack one matrix per bag, or `keep` them as they are."""
    if not len(bags):
        raise request.error("there are no bags.")
    names = places or [f"bag {quoted(ids[index])}" for index in range(len(bags))]
    if len(ids.texts) < len(bags):
        repeated = ids.texts[np.bincount(ids.codes).argmax()]
        raise request.error(f"two bags have the id {quoted(repeated)}.", ids.title)
    matrices = [bag if keep else as_matrix(bag, request, name) for bag, name in zip(bags, names, strict=True)]
    for matrix, name in zip(matrices, names, strict=True):
        if not matrix.shape[0]:
            raise request.error("the bag has no instances.", name)
        if matrix.shape[1] != matrices[0].shape[1]:
            raise request.error(
                f"has {matrix.shape[1]} features, but {names[0]} has {matrices[0].shape[1]}.", name
            )
    sizes = [matrix.shape[0] for matrix in matrices]
    starts = np.cumsum([0, *sizes])

    def place(row: int) -> str:
        bag = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{names[bag]}, instance {row - starts[bag] + 1}"

    return Instances(KeptBags(matrices) if keep else stacked(matrices), {"bag": ids.repeated(sizes)}, place)


def stacked(matrices: Sequence[Any]) -> Any:
    if any(map(sparse.issparse, matrices)):
        return sparse.csr_array(sparse.vstack([sparse.csr_array(matrix) for matrix in matrices]))
    return np.concatenate(matrices)


def numbered(count: int, first: int = 1) -> Column:
    return Column("", np.arange(count), [str(number) for number in range(first, first + count)])
