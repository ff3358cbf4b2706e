"""Checking the values and the labels that an estimator is given."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.utils.metadata_routing import UNUSED

from milrun.data.bags import Bags
from milrun.data.disk_bags import loaded
from milrun.data.features.covariates import as_table
from milrun.data.features.inputs import column_names
from milrun.errors import MilrunError
from milrun.numerics.distances import Matrix

_LARGEST_VALUE = 1e17  # squared distances are kept in float32
_NEEDS_MATRIX = (
    "Several labels per bag are given as a matrix of 0 and 1 with a column per label, but y holds {}. "
    "scikit-learn's MultiLabelBinarizer makes such a matrix."
)

# scikit-learn takes an argument of any other name than X for metadata to be routed.
NOT_METADATA = {"bags": UNUSED}

F = TypeVar("F", bound=Callable[..., Any])


def accepts_X(call: F) -> F:
    """Let the bags be passed as `X` or as `bags`, and hand them on as Bags that carry any `covariates=`."""

    @wraps(call)
    def with_bags(self: Any, *args: Any, covariates: Any = None, **kwargs: Any) -> Any:
        given, *rest = args or [kwargs.pop("X" if "X" in kwargs else "bags", None)]
        bags = Bags.of(given)
        if covariates is not None:
            bags = bags.changed(covariates=as_table(covariates, len(bags)))
        return call(self, bags, *rest, **kwargs)

    return cast(F, with_bags)


class RoutesGroups:
    """Tells scikit-learn's metadata routing that `fit` wants groups, and that the bags are no metadata."""

    __metadata_request__fit: ClassVar = NOT_METADATA | {"groups": True}
    __metadata_request__predict = __metadata_request__predict_proba = NOT_METADATA
    __metadata_request__decision_function = __metadata_request__transform = NOT_METADATA


def with_groups(bags: Bags, groups: Any) -> Bags:
    if groups is None:
        return bags
    groups = np.asarray(groups)
    if groups.shape != (len(bags),):
        raise MilrunError(f"Expected a group for each of the {len(bags)} bags, not the shape {groups.shape}.")
    if groups.dtype.kind in "Of" and (gap := _first_gap(groups)) is not None:
        raise MilrunError(f"The group of bag {gap} is missing (NaN).")
    return bags.changed(groups=groups.astype(str) if groups.dtype.kind == "O" else groups)


def label_names(y: Any) -> list[str] | None:
    """The names of several labels, if they are a DataFrame's columns and tell them apart."""
    names = column_names(y)
    return names if names and len(set(names)) == len(names) > 1 else None


def stack_bags(bags: Iterable[Any]) -> tuple[Matrix, np.ndarray]:
    """All instances as one checked float64 matrix, and the bags' offsets in it, with its end last."""
    matrices = loaded(list(bags))
    offsets = np.cumsum([0] + [matrix.shape[0] for matrix in matrices])
    if any(sparse.issparse(matrix) for matrix in matrices):
        X = sparse.csr_array(sparse.vstack([sparse.csr_array(matrix) for matrix in matrices]), dtype=float)
        X.sum_duplicates()
        X.eliminate_zeros()
    else:
        X = np.ascontiguousarray(np.concatenate(matrices, dtype=np.float64))
    check_values(X, offsets)
    return X, offsets


def check_values(X: Matrix, offsets: np.ndarray, first_bag: int = 0) -> None:
    values = X.data if sparse.issparse(X) else X.reshape(-1)
    if not values.size or (float(values.min()) > -_LARGEST_VALUE and float(values.max()) < _LARGEST_VALUE):
        return
    first = int(np.argmin(np.abs(values, dtype=float) < _LARGEST_VALUE))
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    bag = int(np.searchsorted(offsets, row, side="right")) - 1
    if np.isnan(values[first]):
        fault = "NaN (a missing value)"
    elif np.isinf(values[first]):
        fault = "an infinite value"
    else:
        fault = f"{values[first]:g}, beyond the limit of {_LARGEST_VALUE:g},"
    raise MilrunError(
        f"Bag {first_bag + bag} holds {fault} at instance {row - offsets[bag]}, feature {column}."
    )


def checked_labels(y: Any, n_bags: int) -> np.ndarray:
    """A label for each bag, or a 0/1 matrix of several labels."""
    labels = _as_array(y)
    if labels.dtype.names:
        raise MilrunError('y holds survival times. For those, use make_method(..., target="survival").')
    if labels.ndim == 2 and labels.shape[0] == n_bags and labels.shape[1] > 1:
        return _label_matrix(labels)
    if labels.dtype.kind == "U" and any(isinstance(label, float) and np.isnan(label) for label in y):
        labels = np.asarray(y, dtype=object)  # or the NaN would pass as the text "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != (n_bags,):
        raise MilrunError(
            f"Expected one label for each of the {n_bags} bags, but y has shape {labels.shape}."
        )
    if labels.dtype.kind in "Of":
        if (gap := _first_gap(labels)) is not None:
            raise MilrunError(f"The label of bag {gap} is missing (NaN).")
        labels = np.array(labels.tolist()) if labels.dtype.kind == "O" else labels
    if labels.dtype.kind == "f" and len(np.unique(labels)) > 2 and np.any(labels != np.round(labels)):
        raise MilrunError(
            "The bag labels are continuous values, but this is a classifier. "
            'For a regressor, use make_method(..., target="number").'
        )
    return labels


def _first_gap(values: np.ndarray) -> int | None:
    return next(
        (at for at, value in enumerate(values) if value is None or str(value) in ("nan", "<NA>")), None
    )


def _as_array(y: Any) -> np.ndarray:
    try:
        return y.toarray() if sparse.issparse(y) else np.asarray(y)
    except ValueError:
        raise MilrunError(_NEEDS_MATRIX.format("lists of differing lengths")) from None


def _label_matrix(labels: np.ndarray) -> np.ndarray:
    for bag, row in enumerate(labels.tolist()):
        for value in row:
            if not isinstance(value, int | float) or value not in (0, 1):
                raise MilrunError(_NEEDS_MATRIX.format(f"{value!r} for bag {bag}"))
    return labels.astype(np.intp)
