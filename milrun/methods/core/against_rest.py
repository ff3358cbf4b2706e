"""One two-class model for each class or label, standing for a model of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State

_CERTAIN = 1e3  # a score that ranks beyond those of fitted models
_LEAST_SLOPE = 0.05  # per standard deviation, so that a label's instances keep their order


def fit_parts(train: TrainingSet, background: Any, fit: Callable[[TrainingSet], Any]) -> list[Any]:
    def part(binary: TrainingSet) -> Any:
        if background is not None and binary.names[1] == background:
            return BackgroundPart()
        return ConstantLabel(bool(binary.y[0])) if binary.y.min() == binary.y.max() else fit(binary)

    return [part(train.against_rest(code)) for code in range(train.n_classes)]


def held_out_scores(parts: list[Any], train: TrainingSet) -> np.ndarray | None:
    """A column for each part, if all have them. A background gets the best other class's, mirrored."""
    columns = [
        part._bag_scores(train.bags) if isinstance(part, ConstantLabel) else part.held_out_scores_
        for part in parts
    ]
    if any(column is None for column in columns):
        return None
    scores = np.column_stack(columns)
    return np.where(
        [isinstance(part, BackgroundPart) for part in parts], -scores.max(axis=1)[:, None], scores
    )


class AgainstRest:
    """Has each scoring method that its parts have, and gives a column for each part."""

    def __init__(self, parts: list[Any]) -> None:
        self._parts = parts

    def __getattr__(self, step: str) -> Callable[[PackedBags], np.ndarray]:
        return lambda bags: np.column_stack([getattr(part, step)(bags) for part in self._parts])


@dataclass(eq=False)
class ConstantLabel(State):
    """Stands in for the model of a label that all training bags have, or none."""

    present: bool

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return np.full(bags.n_bags, _CERTAIN if self.present else -_CERTAIN)

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return np.full(bags.n_bags, float(self.present))

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return np.zeros(bags.n_instances)  # nothing tells which instances carry it

    _instance_evidence = _instance_scores

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        return np.zeros(bags.n_instances, dtype=bool)

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        train.warn("a label is the same in all training bags, so its prediction is constant.")


@dataclass(eq=False)
class BackgroundPart(ConstantLabel):
    """Holds the place of the background class, whose scores follow from the other classes'."""

    present: bool = False

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        """There is nothing to say of it."""


@dataclass(eq=False)
class InstanceScales(State):
    """Puts the instance scores of separate models on one scale, by a rising logistic curve per label.

    The curve gives the probability that a bag whose best instance has this score carries the label.
    """

    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, best_scores: np.ndarray, has_label: np.ndarray) -> Self:
        """Both arguments are (n_bags, n_labels), for the training bags."""
        curves = [_platt_curve(*columns) for columns in zip(best_scores.T, has_label.T == 1, strict=True)]
        return cls(*np.array(curves).T.copy())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores * self.slopes + self.intercepts)


def _platt_curve(scores: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """Slope and intercept, with Platt's (1999) softened targets, which keep them finite."""
    if positive.all() or not positive.any():
        return 0.0, -_CERTAIN
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
        z = design @ curve
        return -(targets @ log_expit(z) + (1 - targets) @ log_expit(-z)), design.T @ (expit(z) - targets)

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return slope / spread, intercept - slope * centre / spread
