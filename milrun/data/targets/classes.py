"""One class for each bag."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from milrun.data.labels import positive_class, recognised_positive
from milrun.data.targets.labelled import Labelled, above_zero_where, any_scores, highest
from milrun.data.targets.target import BACKGROUND, UNLABELLED, Target, checked_output
from milrun.errors import MilrunError

# Far below any decision value, for a class that a split's training bags lack.
_NEVER = -1e300


@dataclass(frozen=True, eq=False)
class Classes(Labelled):
    kind = "classes"
    title = "classes"
    default_measures = ("precision", "recall", "f_alpha", "auc_pr", "accuracy", "runtime")
    criterion = ("accuracy", "bag_roc_auc")
    tested = ("accuracy", "auc_pr")

    def check_learnable(self, y: np.ndarray) -> None:
        if len(self.classes) < 2:
            raise MilrunError(f"The training bags have only one class, {self.names[0]!r}; two are needed.")

    def describe(self, y: np.ndarray) -> dict[str, str]:
        return {"Classes": ", ".join(map(str, self.names))}

    def in_own_terms(self, y: np.ndarray, other: Target) -> np.ndarray | None:
        return np.array(self.respelled(y.tolist()), dtype=object) if isinstance(other, Classes) else None

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def scarcest(self, y: np.ndarray, groups: Any = None) -> tuple[str, int]:
        units = np.arange(len(y)) if groups is None else np.asarray(groups)
        counts = {f"class {label!r}": len(np.unique(units[y == label])) for label in np.unique(y).tolist()}
        return min(counts.items(), key=lambda item: item[1])

    def lacking(self, y: np.ndarray, train: np.ndarray) -> str | None:
        absent = np.setdiff1d(y, y[train]).tolist()
        return f"bag of class {absent[0]!r}" if absent else None

    def labels(self, decisions: np.ndarray) -> np.ndarray:
        return self.classes[
            (decisions > 0).astype(np.intp) if decisions.ndim == 1 else decisions.argmax(axis=1)
        ]

    def ask_predictions(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        return checked_output("predict", model.predict(bags), (len(bags),), self.names)

    def ask_decisions(self, model: Any, bags: Sequence[Any], y: np.ndarray) -> np.ndarray:
        predicted = np.asarray(model.predict(bags))[:, None] == np.unique(y)
        scores = any_scores(model, bags, predicted)
        if predicted.shape[1] > 2:
            rows = np.arange(len(scores))
            agrees = scores.shape == predicted.shape and predicted[rows, scores.argmax(axis=1)].all()
            return scores if agrees else predicted.astype(float)
        scores = scores[:, 1] - scores[:, 0] if scores.shape == predicted.shape else scores.ravel()
        return above_zero_where(predicted[:, 1], scores)

    def widened(self, decisions: np.ndarray, y: np.ndarray) -> np.ndarray:
        if decisions.ndim == 2:
            decisions = np.stack([np.zeros_like(decisions), decisions], axis=2)
        by_class = np.full((*decisions.shape[:2], len(self.classes)), _NEVER)
        by_class[:, :, np.isin(self.classes, y)] = decisions
        return by_class

    def margins(self, y: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The mean tanh of how far the true class leads the others."""
        is_true = y[:, None] == self.classes
        best_other = np.where(is_true, -np.inf, decisions).max(axis=2)
        return np.tanh(np.where(is_true, decisions, 0).sum(axis=2) - best_other).mean(axis=1)


@dataclass(frozen=True, eq=False)
class TwoClasses(Classes):
    """Only the bags of the class `positive` hold key instances, and all scores are for that class.

    `doubt` says how it was chosen, if neither the user nor the names told.
    """

    positive: Any = None
    doubt: str = ""

    kind = "two classes"

    @classmethod
    def among(cls, classes: np.ndarray, given: Any = None) -> Self:
        names = classes.tolist()
        is_told = given is not None or recognised_positive(names) is not None
        return cls(classes, positive_class(names, given), "" if is_told else "it is the last in sorted order")

    def given_keys(self, y: np.ndarray, has_keys: Any) -> Self:
        """If in doubt, with the one class for positive whose bags have instances that are labelled key."""
        with_keys = np.unique(y[np.asarray(has_keys)]).tolist()
        return replace(self, positive=with_keys[0], doubt="") if self.doubt and len(with_keys) == 1 else self

    @property
    def _is_reversed(self) -> bool:
        """scikit-learn's scores are for the last class in sorted order."""
        return self.positive == self.names[0]

    def encode(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        return (y == self.positive).astype(np.intp), self.names[:: -1 if self._is_reversed else 1]

    def describe(self, y: np.ndarray) -> dict[str, str]:
        marked = (f"{name} (positive)" if name == self.positive else str(name) for name in self.names)
        reason = f"{self.positive}, since {self.doubt}. --positive settles it." if self.doubt else ""
        return {"Classes": ", ".join(marked), "Positive": reason}

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return self.columns(y)

    def as_labels(self, is_positive: np.ndarray) -> np.ndarray:
        return self.classes[(is_positive != self._is_reversed).astype(np.intp)]

    def as_decisions(self, scores: np.ndarray) -> np.ndarray:
        """Scores for the positive class as `decision_function` gives them. A tie stays negative."""
        return np.where(scores == 0, np.finfo(float).tiny, -scores) if self._is_reversed else scores

    def ask_scores(self, model: Any, bags: Sequence[Any]) -> np.ndarray | None:
        scores = super().ask_scores(model, bags)
        return -scores if scores is not None and self._is_reversed else scores

    def ask_probabilities(self, model: Any, bags: Sequence[Any]) -> np.ndarray | None:
        found = super().ask_probabilities(model, bags)
        return None if found is None else found[:, self.names.index(self.positive)]

    def _ask_numbers(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        labels = super()._ask_numbers(model, bags)
        if labels.dtype == bool and not isinstance(self.positive, bool):
            return labels
        return checked_output("predict_instances", labels, labels.shape, self.names) == self.positive

    def _score_shape(self, count: int) -> tuple[int, ...]:
        return (count,)

    def columns(self, predictions: Any) -> np.ndarray:
        return np.asarray(predictions)[..., None] == [self.positive]

    def score_columns(self, scores: Any) -> np.ndarray:
        return np.asarray(scores, dtype=float)[..., None]

    def decided(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        column = self.names.index(self.positive)
        is_positive = decisions.argmax(axis=2)[..., None] == column
        return is_positive, decisions[:, :, [column]] - decisions[:, :, [1 - column]]

    def instance_columns(self, numbers: Any) -> np.ndarray:
        return np.asarray(numbers)[..., None] == [1]

    def instance_names(self, numbers: np.ndarray) -> np.ndarray:
        return np.array([*self.encode(self.classes)[1], ""], dtype=object)[numbers]

    def is_key(self, numbers: np.ndarray | None) -> np.ndarray | None:
        return None if numbers is None else numbers != 0


@dataclass(frozen=True, eq=False)
class ManyClasses(Classes):
    """`background` is the class whose bags hold no key instances, if there is one."""

    background: Any = None

    kind = "many classes"

    @property
    def background_number(self) -> int:
        return BACKGROUND if self.background is None else self.names.index(self.background)

    def encode(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        return np.searchsorted(self.classes, y), self.names

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return self.columns(y)[:, [name != self.background for name in self.names]]

    def _ask_numbers(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        """A model that can do so is asked to set apart the instances that belong to no class."""
        can_set_apart = "background" in inspect.signature(model.predict_instances).parameters
        options = {"background": np.nan} if can_set_apart else {}  # NaN equals no class
        labels = np.concatenate(model.predict_instances(bags, **options))
        return np.select([labels == name for name in self.names], range(len(self.classes)), BACKGROUND)

    def columns(self, predictions: Any) -> np.ndarray:
        return np.asarray(predictions)[..., None] == self.names

    def decided(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return decisions.argmax(axis=2)[..., None] == range(len(self.classes)), decisions

    def instance_truth(self, labels: Any, y: Any, bag_sizes: Any) -> np.ndarray | None:
        """A key instance has its bag's class."""
        if y is None:
            return None
        labels, of_bag = np.asarray(labels), np.repeat(self.columns(y).argmax(axis=1), bag_sizes)
        return np.select([labels > 0, labels == 0], [of_bag, BACKGROUND], UNLABELLED)

    def main_scores(self, scores: np.ndarray, prediction: Any) -> np.ndarray:
        """The background's scores fall as an instance gets more likely key, so its bags get the others'."""
        column = self.names.index(prediction)
        return (
            highest(np.delete(scores, column, 1)) if column == self.background_number else scores[:, column]
        )

    def is_key(self, numbers: np.ndarray | None) -> np.ndarray | None:
        return None if numbers is None else ~np.isin(numbers, [BACKGROUND, self.background_number])
