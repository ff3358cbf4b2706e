"""What classes and several labels have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.data.targets.target import UNLABELLED, Columns, Said, Target, checked_output


@dataclass(frozen=True, eq=False)
class Labelled(Target):
    """A model gives each bag, and may give each instance, a score for each of the sorted `classes`."""

    classes: np.ndarray

    head = "classes"

    @property
    def names(self) -> list[Any]:
        return self.classes.tolist()

    @property
    def n_columns(self) -> int:
        return len(self.classes)

    def counts(self, y: np.ndarray) -> list[int]:
        return [int(has.sum()) for has in self.cohorts(y).values()]

    def cohorts(self, y: np.ndarray) -> dict[str, np.ndarray]:
        has = y == 1 if y.ndim == 2 else y[:, None] == self.classes
        return dict(zip(map(str, self.names), has.T, strict=True))

    def labels(self, decisions: np.ndarray) -> np.ndarray:
        """What `predict` gives, from what `decision_function` gives."""
        raise NotImplementedError

    def ask_all(self, model: Any, bags: Sequence[Any]) -> Said:
        """A model that gives labels and no scores has its labels scored."""
        said = super().ask_all(model, bags)
        said.probabilities = self.ask_probabilities(model, bags)
        if said.scores is None:
            said.scores = np.where(self.columns(said.predictions), 1.0, -1.0).reshape(
                self._score_shape(len(bags))
            )
        if said.instance_scores is None and (numbers := said.instance_numbers) is not None:
            said.instance_scores = (
                self.instance_columns(numbers).astype(float).reshape(self._score_shape(len(numbers)))
            )
        return said

    def ask_scores(self, model: Any, bags: Sequence[Any]) -> np.ndarray | None:
        if not hasattr(model, "decision_function"):
            return None
        return checked_output(
            "decision_function", model.decision_function(bags), self._score_shape(len(bags))
        )

    def ask_probabilities(self, model: Any, bags: Sequence[Any]) -> np.ndarray | None:
        return np.asarray(model.predict_proba(bags)) if hasattr(model, "predict_proba") else None

    def ask_instances(self, model: Any, bags: Sequence[Any]) -> tuple[np.ndarray | None, np.ndarray | None]:
        numbers = None
        if getattr(model, "scores_instances", True) and hasattr(model, "predict_instances"):
            count = sum(bag.shape[0] for bag in bags)
            numbers = checked_output("predict_instances", self._ask_numbers(model, bags), (count,)).astype(
                int
            )
        return numbers, self.ask_per_instance(model, "instance_scores", bags)

    def _ask_numbers(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        return np.concatenate(model.predict_instances(bags))

    def _score_shape(self, count: int) -> tuple[int, ...]:
        return count, len(self.classes)

    def truth(self, y: Any) -> np.ndarray:
        return self.columns(y)

    def score_columns(self, scores: Any) -> np.ndarray:
        return np.asarray(scores, dtype=float)

    def instance_truth(self, labels: Any, y: Any, bag_sizes: Any) -> np.ndarray | None:
        return np.asarray(labels)

    def instance_columns(self, numbers: Any) -> np.ndarray:
        return np.asarray(numbers)[..., None] == range(len(self.classes))

    def cells(self, y: np.ndarray, separator: str) -> Any:
        """Each bag's labels as one value."""
        return y

    def instance_names(self, numbers: np.ndarray) -> np.ndarray:
        """BACKGROUND and UNLABELLED count from the end."""
        return np.array([*self.names, "background", ""], dtype=object)[numbers]

    def per_name(self, prefix: str, values: np.ndarray | None) -> Columns:
        if values is None or values.ndim == 1:
            return {}
        return {f"{prefix}_{name}": column for name, column in zip(self.names, values.T, strict=True)}

    def answer_columns(self, said: Said, separator: str) -> Columns:
        assert said.scores is not None
        return {"score": highest(said.scores), "label": self.cells(said.predictions, separator)}

    def detail_columns(self, said: Said) -> Columns:
        columns = self.per_name("score", said.scores)
        if said.probabilities is not None:
            columns["probability"] = highest(said.probabilities)
        return (
            columns
            | self.per_name("probability", said.probabilities)
            | self.per_name("has", said.predictions)
        )

    def true_columns(self, y: np.ndarray, separator: str) -> Columns:
        return {"true_label": self.cells(y, separator)}

    def instance_label_columns(self, numbers: np.ndarray | None, count: int) -> Columns:
        return {"label": self.instance_names(np.full(count, UNLABELLED) if numbers is None else numbers)}

    def instance_detail_columns(self, numbers: np.ndarray | None, scores: np.ndarray, truth: Any) -> Columns:
        columns = {} if (is_key := self.is_key(numbers)) is None else {"is_key": is_key.astype(int)}
        return (
            columns
            | ({} if truth is None else self._true_instance_columns(truth))
            | self.per_name("score", scores)
        )

    def _true_instance_columns(self, truth: np.ndarray) -> Columns:
        return {"true_is_key": truth}

    def main_scores(self, scores: np.ndarray, prediction: Any) -> np.ndarray:
        return highest(scores)

    def summary(self, said: Said) -> str:
        counts = sorted(Counter(self._mentions(said.predictions)).items())
        return ", ".join(f"{label} ({count})" for label, count in counts) or "no label"

    def _mentions(self, y: np.ndarray) -> list[Any]:
        return y.tolist()

    def respelled(self, labels: Sequence[Any]) -> list[Any]:
        """Other data's labels as they are spelled here. An unknown one stays as it is."""
        spellings = {_plain(name): name for name in self.names}
        return [label if label in self.names else spellings.get(_plain(label), label) for label in labels]


def highest(scores: np.ndarray) -> np.ndarray:
    return scores if scores.ndim == 1 else scores.max(axis=1)


def any_scores(model: Any, bags: Sequence[Any], predicted: np.ndarray) -> np.ndarray:
    """From a model that may have nothing but `predict`."""
    scorer = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    return np.asarray(scorer(bags) if scorer else predicted, dtype=float)


def above_zero_where(predicted: np.ndarray, scores: np.ndarray) -> np.ndarray:
    if np.array_equal(scores > 0, predicted):
        return scores
    # The estimator's own threshold is not 0: keep its ranking on either side of its decision.
    ranks = np.unique(scores, return_inverse=True)[1].reshape(scores.shape) / scores.size
    return np.where(predicted, 1 + ranks, ranks - 2)


def _plain(label: Any) -> Any:
    try:
        return float(label)
    except ValueError:
        return str(label).strip().lower()
