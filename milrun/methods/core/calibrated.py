"""Probabilities for any method, from its scores on training bags that it was not fitted on."""

from typing import Any, Literal, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils.validation import check_is_fitted, check_random_state

from milrun.data.features.inputs import Inputs
from milrun.data.groups import with_copies
from milrun.data.targets import target_of
from milrun.errors import MilrunError
from milrun.methods.core.against_rest import InstanceScales
from milrun.methods.core.fitted import FittedAttributes
from milrun.methods.core.hold_outs import Split, inner_splits
from milrun.methods.core.out_of_fold import out_of_fold
from milrun.methods.core.rules import Count, Seed, check_value
from milrun.methods.core.validation import RoutesGroups, accepts_X, checked_labels, with_groups

_TINY = 1e-12


class Calibrated(ClassifierMixin, FittedAttributes, RoutesGroups, BaseEstimator):
    """Gives any method `predict_proba`, or corrects the probabilities that it has.

    Each training bag is scored by a copy of the method that was fitted without it. A rising curve from those
    scores to the labels is fitted for each class, and the method is then fitted on all the training bags.
    `predict` follows the probabilities. Instance scores and fitted attributes are the method's own.

    Parameters
    ----------
    estimator : a method, such as `make_method("milds")`
    method : "sigmoid" for Platt's logistic curve, or "isotonic" for any rising one, which takes some
        hundreds of bags
    cv : int or a scikit-learn splitter.
        The number of stratified folds, or fewer if a class has fewer bags. They keep each group whole.
        A splitter gets the groups, and must hold each bag out once.
    random_state : shuffles the folds

    Attributes
    ----------
    estimator_ : the method, fitted on all the training bags
    """

    def __init__(
        self, estimator: Any, *, method: str = "sigmoid", cv: Any = 5, random_state: Any = 0
    ) -> None:
        self.estimator, self.method, self.cv, self.random_state = estimator, method, cv, random_state

    @accepts_X
    def fit(self, bags: Any, y: Any, groups: Any = None) -> Self:
        self._check_parameters()
        bags = with_groups(bags, groups)
        # This fit comes first, so that a faulty bag is named by its position among all the bags.
        fitted = clone(self.estimator).fit(bags, y)
        labels = checked_labels(y, len(bags))
        inputs = getattr(fitted, "inputs_", None) or Inputs.fit(bags)[0]
        target: Any = getattr(fitted, "target_", None) or target_of(labels)
        splits = self._splits(target, labels, with_copies(np.asarray(inputs.seen), bags.groups))
        scores = out_of_fold(
            self.estimator, bags, labels, splits, lambda model, new: model.decision_function(new)
        )
        scores = _as_columns(scores)
        truth = labels if labels.ndim == 2 else (labels[:, None] == target.classes)[:, -scores.shape[1] :]
        if self.method == "sigmoid":
            self.curves_: Any = InstanceScales.fit(scores, truth)
            # A label that all bags have marks no instance, so its curve is flat at 0. For a bag it is 1.
            self.curves_.intercepts[truth.all(axis=0)] *= -1
        else:
            steps = map(IsotonicRegression().fit, scores.T, truth.T.astype(float))
            self.curves_ = [(each.X_thresholds_, each.y_thresholds_) for each in steps]
        self.estimator_, self.inputs_, self.target_ = fitted, inputs, target
        return self

    @accepts_X
    def predict_proba(self, bags: Any) -> np.ndarray:
        """(n_bags, n_classes), in the order of `classes_`. Rows sum to 1, except for several labels."""
        check_is_fitted(self)
        scores = _as_columns(self.estimator_.decision_function(bags))
        if isinstance(self.curves_, InstanceScales):
            found = self.curves_(scores)
        else:
            found = np.column_stack(
                [np.interp(x, *curve) for x, curve in zip(scores.T, self.curves_, strict=True)]
            )
        if self.multi_label_:
            return found
        found = np.hstack([1 - found, found]) if found.shape[1] == 1 else np.maximum(found, _TINY)
        return found / found.sum(axis=1, keepdims=True)

    @accepts_X
    def decision_function(self, bags: Any) -> np.ndarray:
        """The log-odds of those probabilities: for `classes_[1]`, or a column for each class or label."""
        odds = logit(self.predict_proba(bags).clip(_TINY, 1 - _TINY))
        return odds[:, 1] if len(self.classes_) == 2 and not self.multi_label_ else odds

    @accepts_X
    def predict(self, bags: Any) -> np.ndarray:
        """The likeliest class of each bag, or a 0/1 matrix of several labels."""
        odds = self.decision_function(bags)
        return self.target_.labels(odds)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator_, name)

    def _check_parameters(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "decision_function"):
            raise MilrunError(
                f'Calibrated takes a method with a decision_function, such as make_method("milds"), '
                f"not {self.estimator!r}."
            )
        check_value("Calibrated", "method", Literal["sigmoid", "isotonic"], self.method)
        check_value("Calibrated", "random_state", Seed | None, self.random_state)
        if not hasattr(self.cv, "get_n_splits"):
            check_value("Calibrated", "cv", Count, self.cv)
            if self.cv < 2:
                raise MilrunError("Calibrated: cv must be at least 2.")

    def _splits(self, target: Any, labels: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        scarce, count = target.scarcest(labels, groups)
        if hasattr(self.cv, "get_n_splits"):
            splits = list(self.cv.split(labels, labels, groups))
        elif count < 2:
            unit = "bags" if groups is None else "groups"
            raise MilrunError(f"Calibrated needs two {unit} of each class, but {scarce} has one.")
        elif groups is None:
            kind = KFold if labels.ndim == 2 else StratifiedKFold
            splits = list(
                kind(min(self.cv, count), shuffle=True, random_state=self.random_state).split(labels, labels)
            )
        else:
            splits = inner_splits(
                target, labels, self.cv, check_random_state(self.random_state).randint(2**31), groups
            )
        if any(target.lacking(labels, train) for train, _ in splits):
            raise MilrunError("Calibrated: a fold of cv holds out all the bags of a class.")
        if not np.array_equal(np.sort(np.concatenate([test for _, test in splits])), np.arange(len(labels))):
            raise MilrunError("Calibrated: cv must hold each training bag out exactly once.")
        return splits


def _as_columns(scores: np.ndarray) -> np.ndarray:
    return scores.reshape(len(scores), -1)
