"""Instance labels that the user knows, checked and put in the form that the mixture takes."""

from typing import Any

import numpy as np

from milrun.errors import MilrunError
from milrun.methods.core.training import TrainingSet

UNKNOWN = -1


def flattened(instance_labels: Any, offsets: np.ndarray) -> np.ndarray | None:
    """One whole number per instance, from an array per bag."""
    if instance_labels is None:
        return None
    sizes = [np.size(labels) for labels in instance_labels] if np.iterable(instance_labels) else None
    if sizes != np.diff(offsets).tolist():
        raise MilrunError("instance_labels must have one array per bag, with one label per instance.")
    known = np.concatenate([np.ravel(labels) for labels in instance_labels])
    if known.dtype.kind not in "biuf" or not (np.isfinite(known) & (known == np.rint(known))).all():
        raise MilrunError(
            f"instance_labels must be whole numbers, with {UNKNOWN} for an unlabelled instance."
        )
    return known.astype(np.intp)


def share_out(train: TrainingSet) -> None:
    """Check any known labels, and give the two-class problem of each class or label its own."""
    if train.truth is None:
        return
    _check_values(train, train.truth)
    for code in range(train.n_classes if train.y.ndim == 2 or train.n_classes > 2 else 0):
        train.against_rest(code).truth = _for_class(train, train.truth, code)


def _check_values(train: TrainingSet, known: np.ndarray) -> None:
    """Also warns of keys in negative bags, which the model rules out."""
    if train.y.ndim == 2:
        highest, meaning = train.n_classes - 1, "the column of the instance's label"
    else:
        highest, meaning = 1, "1 for a key instance, 0 for another"
    if len(wrong := known[(known < UNKNOWN) | (known > highest)]):
        raise MilrunError(f"instance_labels holds {wrong[0]}. Write {meaning}, or {UNKNOWN} if unknown.")
    if train.y.ndim == 2:
        strays = (known != UNKNOWN) & ~train.label_matrix[train.bags.bag_of, known]
    else:
        strays = (known == 1) & ~train.in_positive_bag & (train.n_classes == 2)
    if strays.any():
        train.warn(f"{strays.sum()} instance label(s) contradict their bag's label, and are not used.")


def _for_class(train: TrainingSet, known: np.ndarray, code: int) -> np.ndarray:
    """1, 0 or UNKNOWN for one class or label. With one label per bag, a key belongs to its bag's class."""
    return np.where(known == UNKNOWN, UNKNOWN, known == code) if train.y.ndim == 2 else known
