"""MI-SVM: an SVM in which one instance stands for each positive bag."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from milrun.methods.core.packed import MOST_CACHED_POINTS, PackedBags
from milrun.methods.core.rules import Count, Positive
from milrun.methods.core.svm import as_one_bag, powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.instance_svm.bag_means import averaging
from milrun.methods.instance_svm.point_svm import PointSVM, move_examples
from milrun.methods.instance_svm.slack_svm import Examples, hinge_examples, solve_shared_slack
from milrun.methods.instance_svm.streamed_kernel import MOST_HELD_EXAMPLES, StreamedKernel
from milrun.numerics.distances import Matrix
from milrun.numerics.solvers.svm import TOLERANCE

# The solver's steps multiply with the witnesses, and most go into digits that the next round discards.
_MANY_WITNESSES = 128
_ROUGH = 0.05
_ROUGH_TO_FINE = (0.5, _ROUGH, TOLERANCE)


@dataclass(kw_only=True, repr=False, eq=False)
class BagMISVM(PointSVM):
    """MI-SVM: an SVM on the margins of bags, each positive bag standing in by one witness.

    A positive bag starts as the mean of its instances. Training an SVM, in which the instances of a
    negative bag share one slack, then alternates with taking each positive bag's top instance as its
    witness, until no witness changes.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly"}
        The linear kernel is gamma x·y, where None means 1 / (total variance). It has no `relative_gamma`.
        The polynomial one is (gamma x·y + 1)^degree.
    degree : int
    max_iter : int
        The most rounds of choosing witnesses.
    C, gamma, relative_gamma, class_weight : see `PointSVM`

    Attributes
    ----------
    witnesses_ : array (n_positive_bags, 2)
        Each witness as (training bag, position in the bag).
    n_iter_ : int

    Notes
    -----
    Cost: one warm-started SVM per round, on the witnesses and the negative instances near the margin.
    With over 128 positive bags, the SVMs are solved roughly until the witnesses settle. Beyond 12,000
    instances no table of distances is kept; the solution stays exact.
    """

    id = "misvm-bag"
    title = "MI-SVM"
    reference = (
        "Andrews, Tsochantaridis and Hofmann. Support vector machines for multiple-instance "
        "learning. NIPS 15, 2003."
    )
    departures = (
        "The paper reports a linear, a polynomial and an RBF kernel separately; a search chooses one.",
    )
    accepts_sample_weight = True
    default_grid: ClassVar = {
        "kernel": ["rbf", "linear"],
        "relative_gamma": powers_of_two(-1, 3, 2),
        "C": powers_of_two(0, 6, 2),
    }

    relative_gamma: Positive = 2.0
    kernel: Literal["rbf", "linear", "poly"] = "rbf"
    degree: Count = 2
    max_iter: Count = 50

    def _fit(self, train: TrainingSet) -> None:
        bags, gamma = train.bags, self._gamma(train.bags)
        pool = bags.shared("points and bag means", None, lambda: _with_bag_means(bags))
        kernel: Any
        solve: Any
        if pool.n_points <= MOST_CACHED_POINTS:
            kernel, solve = self._kernel(pool, gamma), solve_shared_slack
        else:
            kernel, solve = (
                StreamedKernel(pool.points, gamma, self._linear, self._degree),
                StreamedKernel.solve,
            )

        examples = self._first_examples(train)
        rows, n_positive = examples.rows, np.count_nonzero(train.positive)
        beta, outputs = np.zeros(len(rows)), np.zeros(pool.n_points)
        tolerances = _ROUGH_TO_FINE if n_positive > _MANY_WITNESSES else (TOLERANCE,)
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            for tolerance in tolerances:
                intercept, converged = solve(kernel, examples, beta, outputs, tolerance)
                best = bags.index[bags.bag_argmax(outputs[bags.index])[train.positive]]
                if self.n_iter_ > 1:
                    best = self._unless_tied(best, rows[:n_positive], outputs)
                # A witness that is beaten by more than the solver's error will change anyway.
                is_beaten = (outputs[best] - outputs[rows[:n_positive]]).max() > 2 * tolerance
                if is_beaten and tolerance <= _ROUGH and self.n_iter_ < self.max_iter:
                    break
            self._check_solver(train, converged)
            if np.array_equal(best, rows[:n_positive]):
                break
            if self.n_iter_ == self.max_iter:
                message = f"the witnesses did not converge in {self.max_iter} rounds. Raise max_iter."
                train.warn(message, ConvergenceWarning)
                break
            move_examples(kernel, rows, best, beta, outputs)
        self._set_svm(pool.points, np.bincount(rows, beta), intercept, gamma)
        self.witnesses_ = best

    def _first_examples(self, train: TrainingSet) -> Examples:
        """The means of the positive bags, then the negative instances, grouped by bag."""
        bags = train.bags
        positive, negative = np.flatnonzero(train.positive), np.flatnonzero(~train.in_positive_bag)
        return hinge_examples(
            np.concatenate([bags.n_points + positive, bags.index[negative]]),
            np.repeat([1.0, -1.0], [len(positive), len(negative)]),
            np.concatenate([positive, bags.bag_of[negative]]),
            self.C * train.bag_weights(self.class_weight),
        )

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        bags, witness_of = train.bags, np.full(train.bags.n_bags, -1)
        witness_of[train.positive] = self.witnesses_
        instances = bags.bag_argmax((bags.index == witness_of[bags.bag_of]).astype(float))
        self.witnesses_ = bags.locate(instances[train.positive])

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        held = min(n_instances + n_bags, max(MOST_CACHED_POINTS, MOST_HELD_EXAMPLES))
        return 12 * held**2 + 16 * n_instances * n_features


def _with_bag_means(bags: PackedBags) -> PackedBags:
    """The distinct points followed by the bags' means, as one set with its own table of distances."""
    means = averaging(bags).T @ bags.points
    stacked = (
        sparse.vstack([bags.points, means], "csr")
        if sparse.issparse(means)
        else np.vstack([bags.points, means])
    )
    return as_one_bag(stacked)
