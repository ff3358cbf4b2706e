"""The six members that `auto` fits in each scaling.

Three describe the whole bag, and three look for one telling instance. Each gives (n_bags, n_columns)
scores, and comes with the scores that its training bags get when their group is left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from milrun.methods.auto.leave_one_out import RidgePath, inverse_root, softly_best_columns
from milrun.methods.auto.refocused_ridge import refocused_ridge
from milrun.methods.auto.views import AutoView, Measures
from milrun.methods.core.blind_folds import BlindFolds
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.distances import Matrix, squared_distances
from milrun.numerics.kernels import gaussian
from milrun.numerics.state import State

# Per description of a bag, its kernel's gamma times the mean squared distance between descriptions.
BAG_KERNELS = {"statistics": 1.0, "nearest": 0.5, "distribution": 0.5}

_WHITENING_JITTER = 0.03
_INSTANCE_CENTRES = 300
_INSTANCE_JITTER = 1e-3
_CONCEPT_SHARPNESS = 2.0
_NOVELTY_FLOOR = 0.05
_ROUNDING = 1e-12  # squared distances below this are noise, as the views have unit scale


@dataclass(eq=False)
class AutoBagRidge(State):
    """Gaussian kernel ridge regression on one of the descriptions of `_describe`."""

    description: str
    whitening: np.ndarray | None
    centres: Matrix
    gamma: float
    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, measures: Measures) -> np.ndarray:
        return self.of_described(_describe(measures, self.description, self.whitening))

    def of_described(self, described: Matrix) -> np.ndarray:
        return (
            gaussian(squared_distances(described, self.centres), self.gamma) @ self.coefficients
            + self.intercept
        )


@dataclass(eq=False)
class AutoInstanceRidge(State):
    """The highest score in the bag, from a kernel ridge regression refocused on each bag's best instances."""

    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, measures: Measures) -> np.ndarray:
        return _highest(self.of_instances(measures), measures)

    def of_instances(self, measures: Measures) -> np.ndarray:
        return measures.similarities[:, : len(self.coefficients)] @ self.coefficients + self.intercept


@dataclass(eq=False)
class AutoConcepts(State):
    """How near the bag comes to the few landmarks whose nearness best predicts the class."""

    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, measures: Measures) -> np.ndarray:
        return measures.nearest @ self.coefficients + self.intercept


@dataclass(eq=False)
class AutoNovelty(State):
    """How far the bag's strangest instance lies from the landmarks of negative bags."""

    floor: float

    def __call__(self, measures: Measures) -> np.ndarray:
        return np.log(_highest(measures.novelty[:, None], measures) + self.floor)


Scorer = AutoBagRidge | AutoInstanceRidge | AutoConcepts | AutoNovelty


def fit_in_view(
    view: AutoView,
    measures: Measures,
    targets: np.ndarray,
    owners: np.ndarray,
    centre_bags: np.ndarray,
    blind: BlindFolds,
) -> Iterator[tuple[str, Scorer, np.ndarray]]:
    """Each member's kind, the member, and its held-out scores. `owners` are the landmarks' bags."""
    among_centres, whitening = centres_kernel(view)
    for kind, gamma in BAG_KERNELS.items():
        used = whitening if kind == "distribution" else None
        ridge, held_out = fit_bag_ridge(
            _describe(measures, kind, used), gamma, targets, centre_bags, blind.groups
        )
        yield kind, replace(ridge, description=kind, whitening=used), held_out
    yield "instances", *fit_instance_ridge(measures, among_centres, targets, blind.folds)
    yield "concepts", *_fit_concepts(measures.nearest, targets, owners, blind.groups)
    if len(view.negative):
        novelty = AutoNovelty(_NOVELTY_FLOOR)
        yield "novelty", novelty, novelty(measures)


def centres_kernel(view: AutoView) -> tuple[np.ndarray, np.ndarray]:
    """The kernel between the view's centres, and what turns similarities to them into its features."""
    centres = view.landmarks[: view.n_centres]
    among_centres = gaussian(squared_distances(centres, centres), view.gamma)
    return among_centres, inverse_root(among_centres + _WHITENING_JITTER * np.eye(view.n_centres))


def _describe(measures: Measures, description: str, whitening: np.ndarray | None) -> Matrix:
    """A row per bag. Its "distribution" is its kernel mean embedding, so distances approximate the MMD."""
    if description == "statistics":
        return measures.statistics
    if description == "nearest":
        return measures.nearest
    return bag_means(measures.similarities, measures.offsets) @ whitening


def fit_bag_ridge(
    described: Matrix, relative_gamma: float, targets: np.ndarray, rows: np.ndarray, groups: np.ndarray
) -> tuple[AutoBagRidge, np.ndarray]:
    """The kernels are centred on `rows`. Held-out scores choose the penalty, and are given too."""
    centres = described if len(rows) == described.shape[0] else described[rows]
    table = squared_distances(described, centres)
    gamma = relative_gamma / float(table.mean()) if table.mean() > _ROUNDING else 0.0
    path = RidgePath(gaussian(table, gamma), rows, targets, groups)
    penalty, held_out = path.best()
    return AutoBagRidge("", None, centres, gamma, *path.solution(penalty)), held_out


def fit_instance_ridge(
    measures: Measures, among_centres: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> tuple[AutoInstanceRidge, np.ndarray]:
    size = min(len(among_centres), _INSTANCE_CENTRES)
    penalty = among_centres[:size, :size] + _INSTANCE_JITTER * np.eye(size)
    coefficients, intercept, held_out = refocused_ridge(
        measures.similarities[:, :size], penalty, targets - targets.min(axis=0), measures.offsets, folds
    )
    return AutoInstanceRidge(coefficients, intercept), held_out


def _fit_concepts(
    nearest: np.ndarray, targets: np.ndarray, owners: np.ndarray, groups: np.ndarray
) -> tuple[AutoConcepts, np.ndarray]:
    means, deviations = nearest.mean(axis=0), nearest.std(axis=0)
    deviations[deviations**2 < _ROUNDING] = np.inf
    nearness = (means - nearest) / deviations
    fits = [softly_best_columns(nearness, owners, target, groups, _CONCEPT_SHARPNESS) for target in targets.T]
    weights, held_out = (np.column_stack(parts) for parts in zip(*fits, strict=True))
    coefficients = -weights / deviations[:, None]
    return AutoConcepts(coefficients, -means @ coefficients), held_out


def _highest(per_instance: np.ndarray, measures: Measures) -> np.ndarray:
    return np.maximum.reduceat(per_instance, measures.offsets[:-1])
