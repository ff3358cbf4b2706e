"""Which of two classes holds the key instances, when their names do not tell.

Trees learn from instances that inherit their bag's class. If one class holds key instances, a held-out bag's
most telling instance for that class separates the classes, and its most telling one for the other does not.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from milrun.data.disk_bags import DiskBag
from milrun.data.targets.classes import TwoClasses
from milrun.methods.core.hold_outs import codes_by_appearance, fold_numbers
from milrun.methods.core.validation import stack_bags

_FOLDS, _TREES = 3, 30
_MOST_BAGS, _MOST_INSTANCES, _MOST_FITTED, _MOST_VALUES = 600, 30_000, 6000, 2**24
_CLEAR_LEAD = 0.03  # in ROC AUC
_LEAST_AUC = 0.6


def settled(
    target: TwoClasses, bags: Sequence[Any], y: np.ndarray, groups: Any, truth: np.ndarray | None = None
) -> TwoClasses:
    """The target with the positive class that the training bags point to. `truth` are instance labels."""
    if truth is not None:
        starts = np.cumsum([0, *(bag.shape[0] for bag in bags)])[:-1]
        if not (target := target.given_keys(y, np.logical_or.reduceat(truth == 1, starts))).doubt:
            return target
    aucs = _held_out_aucs(bags, y == target.classes[1], groups)
    best = int(aucs.argmax())
    if not (aucs[best] >= _LEAST_AUC and aucs[best] - aucs[1 - best] >= _CLEAR_LEAD):
        return replace(target, doubt="neither the names nor held-out bags tell, and it is the last in order")
    reason = (
        "the names do not tell, and held-out bags are told apart by their most telling instance for "
        f"this class (ROC AUC {aucs[best]:.2f}) better than for the other ({aucs[1 - best]:.2f})"
    )
    return replace(target, positive=target.names[best], doubt=reason)


def _held_out_aucs(bags: Sequence[Any], is_last: np.ndarray, groups: Any) -> np.ndarray:
    """With each class in turn taken for the positive one. 0.5 if there are too few bags to tell."""
    from sklearn.ensemble import ExtraTreesRegressor

    rng = np.random.default_rng(0)
    chosen = np.sort(
        np.argsort(rng.exponential(np.where(is_last, is_last.sum(), (~is_last).sum())))[:_MOST_BAGS]
    )
    is_last = is_last[chosen]
    most = (
        _MOST_INSTANCES
        if sparse.issparse(bags[0])
        else min(_MOST_INSTANCES, _MOST_VALUES // bags[0].shape[1])
    )
    X, offsets = stack_bags(
        _some_instances(bags[number], max(most // len(chosen), 1), rng) for number in chosen
    )
    if sparse.issparse(X):
        X = sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
    codes = np.arange(len(chosen)) if groups is None else codes_by_appearance(groups[chosen])
    fold_of, sizes = fold_numbers(is_last, codes, _FOLDS, rng), np.diff(offsets)
    inherited, scores = np.repeat(is_last, sizes), np.zeros(X.shape[0])
    for fold in np.unique(fold_of):
        if len(np.unique(is_last[fold_of != fold])) < 2:
            return np.full(2, 0.5)
        held_out = np.repeat(fold_of == fold, sizes)
        fitted = rng.permutation(np.flatnonzero(~held_out))[:_MOST_FITTED]
        balanced = 1 / np.bincount(inherited[fitted], minlength=2).clip(1)[inherited[fitted].astype(int)]
        trees = ExtraTreesRegressor(_TREES, min_samples_leaf=5, max_features="sqrt", random_state=0)
        scores[held_out] = trees.fit(X[fitted], inherited[fitted], balanced).predict(
            X[np.flatnonzero(held_out)]
        )
    lowest, highest = (extreme.reduceat(scores, offsets[:-1]) for extreme in (np.minimum, np.maximum))
    return np.array([_auc(~is_last, -lowest), _auc(is_last, highest)])


def _some_instances(bag: Any, most: int, rng: np.random.Generator) -> Any:
    rows = np.sort(rng.permutation(bag.shape[0])[:most])
    return bag.read(rows) if isinstance(bag, DiskBag) else bag[rows]


def _auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    count = is_positive.sum()
    return (rankdata(scores)[is_positive].mean() - (count + 1) / 2) / (len(scores) - count)
