"""Any number of labels for each bag, as a 0/1 matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from milrun.data.targets.labelled import Labelled, above_zero_where, any_scores
from milrun.data.targets.target import UNLABELLED, Columns, Target, checked_output
from milrun.errors import MilrunError


@dataclass(frozen=True, eq=False)
class SeveralLabels(Labelled):
    """`classes` are the numbers of the columns, and `label_names` their names if those are known."""

    label_names: list[str] | None = None

    kind = "several labels"
    title = "several labels"
    default_measures = (
        *("hamming_loss", "ranking_loss", "one_error", "coverage", "average_precision"),
        *("instance_accuracy", "runtime"),
    )
    criterion = ("hamming_loss", "bag_roc_auc")
    # Not accuracy, since few methods get all of a bag's labels right.
    tested = ("average_precision", "instance_accuracy")

    @property
    def names(self) -> list[Any]:
        return list(self.label_names or map(str, self.classes))

    def encode(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        return np.asarray(y, dtype=np.intp), self.classes.tolist()

    def check_learnable(self, y: np.ndarray) -> None:
        if (y == y[0]).all():
            raise MilrunError("All training bags have the same labels, so there is nothing to learn.")

    def describe(self, y: np.ndarray) -> dict[str, str]:
        return {"Labels": ", ".join(self.names)}

    def in_own_terms(self, y: np.ndarray, other: Target) -> np.ndarray | None:
        if not isinstance(other, Labelled):
            return None
        has = other.columns(y) if isinstance(other, SeveralLabels) else y[:, None] == other.classes
        return (has.astype(int) @ np.equal.outer(self.positions_of(other.names), self.classes) > 0).astype(
            int
        )

    def positions_of(self, labels: Sequence[Any]) -> np.ndarray:
        """The column of each of other data's labels, or UNLABELLED."""
        names = self.names
        return np.array(
            [names.index(each) if each in names else UNLABELLED for each in self.respelled(labels)]
        )

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return y == 1

    def labels(self, decisions: np.ndarray) -> np.ndarray:
        return (decisions > 0).astype(int)

    def ask_predictions(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        labels = checked_output("predict", model.predict(bags), self._score_shape(len(bags)), [0, 1])
        return labels.astype(int)

    def ask_decisions(self, model: Any, bags: Sequence[Any], y: np.ndarray) -> np.ndarray:
        predicted = np.asarray(model.predict(bags)).astype(bool)
        return above_zero_where(predicted, any_scores(model, bags, predicted))

    def columns(self, predictions: Any) -> np.ndarray:
        return np.asarray(predictions, dtype=bool)

    def widened(self, decisions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return decisions

    def decided(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return decisions > 0, decisions

    def margins(self, y: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        return np.tanh(np.where(y, decisions, -decisions)).mean(axis=(1, 2))

    def cells(self, y: np.ndarray, separator: str) -> Any:
        return [separator.join(compress(self.names, row)) for row in y]

    def _true_instance_columns(self, truth: np.ndarray) -> Columns:
        return {"true_label": self.instance_names(truth)}

    def _mentions(self, y: np.ndarray) -> list[Any]:
        return [name for row in y for name in compress(self.names, row)]
