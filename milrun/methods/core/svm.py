"""SVMs for methods to build on. In a search, each fit starts from the solution for the previous C."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import MOST_CACHED_POINTS, Anchors, PackedBags, SharedWork
from milrun.methods.core.rules import ClassWeight, Count, Positive
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix, squared_distances
from milrun.numerics.kernels import Kernel, gaussian, linear_form, polynomial_sums
from milrun.numerics.memory import blocks
from milrun.numerics.solvers.svm import Solution, solve_svm
from milrun.numerics.state import State


def powers_of_two(first: int, last: int, step: int = 1) -> list[float]:
    return [2.0**exponent for exponent in range(first, last + 1, step)]


@dataclass(eq=False)
class GaussianExpansion(State):
    """f(x) = sum_i weights[i] exp(-gamma |x - anchors[i]|²) + intercept."""

    anchors: Anchors
    weights: np.ndarray
    intercept: float
    gamma: float

    def __call__(self, bags: PackedBags) -> np.ndarray:
        """f at every instance."""
        table = bags.cached_distances(self.anchors)
        if table is not None and self.anchors.rows is not None:
            # Along C, a solution often stays as it is, or only grows in proportion.
            scale = 2.0 ** np.frexp(np.abs(self.weights).max(initial=0))[1]
            rows, shape = self.anchors.rows, self.weights / scale
            values = self.weights.sum() + scale * bags.shared(
                "latest expansion",
                (id(table), self.gamma, rows.tobytes(), shape.tobytes()),
                lambda: shared_kernel(bags, table, self.gamma).combine(rows, shape),
            )
        else:
            matrix, values = self.anchors.matrix, np.empty(bags.n_points)
            for block in blocks(bags.n_points, len(self.anchors)):
                values[block] = (
                    gaussian(squared_distances(bags.points[block], matrix), self.gamma) @ self.weights
                )
        return (values + self.intercept)[bags.index]


@dataclass(eq=False)
class LinearFunction(State):
    """f(x) = weights·x + intercept."""

    weights: np.ndarray
    intercept: float

    def __call__(self, bags: PackedBags) -> np.ndarray:
        """f at every instance."""
        return (bags.points @ self.weights + self.intercept)[bags.index]


@dataclass(eq=False)
class PolynomialExpansion(State):
    """f(x) = sum_i weights[i] (gamma anchors[i]·x + 1)^degree + intercept."""

    anchors: Anchors
    weights: np.ndarray
    intercept: float
    gamma: float
    degree: int

    def __call__(self, bags: PackedBags) -> np.ndarray:
        """f at every instance."""
        values = polynomial_sums(bags.points, self.anchors.matrix, self.weights, self.gamma, self.degree)
        return (values + self.intercept)[bags.index]


def svm_function(
    points: Matrix, rows: np.ndarray, weights: np.ndarray, intercept: float, gamma: float, linear: bool
) -> GaussianExpansion | LinearFunction:
    """The decision function of a solution whose support vectors are points[rows]."""
    if linear:
        slope, offset = linear_form(points[rows], weights, gamma)
        return LinearFunction(slope, intercept + offset)
    return GaussianExpansion(Anchors(points, rows), weights, intercept, gamma)


def as_one_bag(points: Matrix) -> PackedBags:
    """Points that need a table of distances and a kernel of their own."""
    return PackedBags(points, np.arange(points.shape[0]), np.array([0, points.shape[0]]))


def shared_kernel(bags: PackedBags, distances: np.ndarray, gamma: float, linear: bool = False) -> Kernel:
    """The kernel over one of the bags' cached tables of distances."""
    kernel = bags.shared("kernel", id(distances), lambda: Kernel.over(distances, gamma))
    return kernel.with_gamma(gamma, linear)


def checked(train: TrainingSet, solution: Solution) -> Solution:
    if not solution.converged:
        train.warn("the SVM solver did not converge. Try a smaller C.", ConvergenceWarning)
    return solution


def fit_bag_svm(
    train: TrainingSet, depends_on: Any, make_kernel: Callable[[], np.ndarray], C: float, class_weight: Any
) -> Solution:
    """An SVM with one point per bag. `depends_on` holds the parameters that the kernel depends on."""

    def weights() -> tuple[np.ndarray, np.ndarray]:
        costs = train.bag_weights(class_weight)
        return costs * train.positive, costs * ~train.positive

    def start() -> tuple[Kernel, dict[str, Solution]]:
        return Kernel.precomputed(make_kernel()), {}

    kernel, latest = train.shared("bag kernel", depends_on, start)
    costs = train.shared("bag weights", class_weight, weights)
    latest["solution"] = solve_svm(kernel, *costs, C, latest.get("solution"))
    return checked(train, latest["solution"])


def fit_linear_svm(
    train: TrainingSet,
    depends_on: Any,
    embed: Callable[[], np.ndarray],
    C: float,
    class_weight: Any,
    work: SharedWork | None = None,
) -> tuple[np.ndarray, float]:
    """Weights and intercept of a linear SVM on `embed()`, which has one row per bag.

    Several labellings of the same embedding can keep it in one `work`.
    """

    def centre() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        embedding = embed()
        mean = embedding.mean(axis=0)
        centred = embedding - mean
        return centred, mean, centred @ centred.T

    centred, mean, gram = (work or train).shared("centred embedding", depends_on, centre)
    solution = fit_bag_svm(train, depends_on, lambda: gram, C, class_weight)
    weights = solution.beta @ centred
    return weights, solution.intercept - float(weights @ mean)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelMachine(BagClassifier):
    """A method that scores instances by a kernel expansion, and a bag by its highest instance.

    Parameters
    ----------
    C : float
        The cost of errors.
    gamma : float or None
        The RBF kernel is exp(-gamma d²). None means `relative_gamma` / (mean squared distance).
    relative_gamma : float
        gamma times the mean squared distance between training instances.
    """

    C: Positive = 8.0
    gamma: Positive | None = None
    relative_gamma: Positive = 1.0

    @property
    def _linear(self) -> bool:
        """Whether the kernel is linear. Only some methods have a `kernel` parameter."""
        return getattr(self, "kernel", "rbf") == "linear"

    @property
    def _degree(self) -> int | None:
        """The degree of a polynomial kernel, and None for any other."""
        return getattr(self, "degree", None) if getattr(self, "kernel", "rbf") == "poly" else None

    def _kernel(self, bags: PackedBags, gamma: float) -> Kernel:
        """The kernel among the bags' points, which a search keeps from one fit to the next."""
        if degree := self._degree:
            make = partial(Kernel.polynomial, bags.points, gamma, degree)
            return bags.shared("polynomial kernel", (gamma, degree), make)
        return shared_kernel(bags, bags.squared_distances, gamma, self._linear)

    def _set_svm(self, points: Matrix, weights: np.ndarray, intercept: float, gamma: float) -> None:
        """Keep the decision function with these weights, one for each point."""
        rows, intercept = np.flatnonzero(weights), float(intercept)
        self.svm_: Any = (
            PolynomialExpansion(Anchors(points, rows), weights[rows], intercept, gamma, self._degree)
            if self._degree
            else svm_function(points, rows, weights[rows], intercept, gamma, self._linear)
        )

    def _gamma(self, bags: PackedBags) -> float:
        # The mean squared distance is twice the total variance.
        return float(self.gamma or (2 if self._linear else self.relative_gamma) / bags.mean_squared_distance)

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self.svm_(bags)


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceSVM(KernelMachine):
    """A method whose model is an ordinary SVM on instances.

    Parameters
    ----------
    C, gamma, relative_gamma : see `KernelMachine`
    class_weight : dict, "balanced" or None
        "balanced" evens out the two classes of instances that the SVM is given.
    max_instances : int or None
        With more distinct instances than this, the SVM is trained on a weighted random sample of this
        size, which keeps the smaller class whole if it can, and `fit` warns. None never samples.
    """

    _memory_remedy = "Set max_instances to 10000 or less."

    class_weight: ClassWeight = None
    max_instances: Count | None = 10_000

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 12 * min(n_instances, max(self.max_instances or n_instances, MOST_CACHED_POINTS)) ** 2

    def _point_weights(
        self, train: TrainingSet, positive: np.ndarray, negative: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How much each distinct point counts as a positive and as a negative, from masks of instances."""
        bags = train.bags
        own = 1.0 if train.weights is None else train.weights[bags.bag_of]
        as_positive, as_negative = (
            np.bincount(bags.index, own * mask, bags.n_points) for mask in (positive, negative)
        )
        weights = train.class_weights(self.class_weight, [as_negative.sum(), as_positive.sum()])
        return weights[1] * as_positive, weights[0] * as_negative

    def _fit_svm(
        self, train: TrainingSet, weights: tuple[np.ndarray, np.ndarray], start: Solution | None = None
    ) -> Solution | None:
        """Set `svm_`. The solution, if exact, has a decision per point and can start the next fit."""
        bags, gamma = train.bags, self._gamma(train.bags)
        exact = self.max_instances is None or bags.n_points <= self.max_instances
        if exact:
            solution = checked(train, solve_svm(self._kernel(bags, gamma), *weights, self.C, start))
            beta = solution.beta
        else:
            sample, weights = self._sample(train, *weights)
            kernel = self._kernel(as_one_bag(bags.points[sample]), gamma)
            solution = checked(train, solve_svm(kernel, *weights, self.C))
            beta = np.bincount(sample, solution.beta, bags.n_points)
        self._set_svm(bags.points, beta, solution.intercept, gamma)
        return solution if exact else None

    def _fit_svm_along_C(
        self, train: TrainingSet, depends_on: Any, labels: Callable[[], tuple[np.ndarray, np.ndarray]]
    ) -> Solution | None:
        """`_fit_svm` on masks (positive, negative) that depend on neither C nor gamma."""
        key = (depends_on, self.class_weight)
        weights = train.shared("point weights", key, lambda: self._point_weights(train, *labels()))
        kernel = (self._gamma(train.bags), self._linear, self._degree)
        latest: dict[str, Any] = train.shared("latest solution", (key, kernel), dict)
        latest["solution"] = self._fit_svm(train, weights, latest.get("solution"))
        return latest["solution"]

    def _sample(
        self, train: TrainingSet, as_positive: np.ndarray, as_negative: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """At most `max_instances` points, weighted so that each class keeps its share of the weight."""
        room = max(2, self.max_instances or 0)
        priority = train.bags.shared(
            "priority", self.random_state, lambda: self._rng(1).random(len(as_positive))
        )
        chosen, kept = np.zeros(len(priority), dtype=bool), [as_positive, as_negative]
        for side in sorted((0, 1), key=lambda side: np.count_nonzero(kept[side])):
            members = np.flatnonzero(kept[side])
            quota = room - np.count_nonzero(chosen) if chosen.any() else room // 2
            taken = members[np.argsort(priority[members])[:quota]]
            if len(taken) < len(members):
                train.warn(
                    f"the SVM was trained on a sample of {room:,} of the {len(priority):,} distinct "
                    "instances. Set max_instances=None to use them all."
                )
                weights = np.zeros(len(priority))
                weights[taken] = kept[side][taken] * (kept[side].sum() / kept[side][taken].sum())
                kept[side] = weights
            chosen[taken] = True
        sample = np.flatnonzero(chosen)
        # Weights that made up for the missing points would let the SVM memorise the sample.
        share = len(sample) / np.count_nonzero(as_positive + as_negative)
        return sample, (share * kept[0][sample], share * kept[1][sample])
