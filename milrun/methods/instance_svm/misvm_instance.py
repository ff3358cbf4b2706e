"""mi-SVM: an SVM that relabels the instances of positive bags."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from milrun.methods.core.rules import Count
from milrun.methods.core.svm import InstanceSVM, powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix
from milrun.numerics.solvers.svm import Solution


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceMISVM(InstanceSVM):
    """mi-SVM: an SVM that also chooses the labels of the instances in positive bags.

    Every instance starts with its bag's label. Training an SVM then alternates with relabelling the
    positive bags by its sign, each keeping at least its top instance, until no label changes.
    With a large `C` the first SVM memorises the bag labels and the loop stops: recall is then high and
    precision poor.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly"}
        The linear kernel is gamma x·y, where None means 1 / (total variance). It has no `relative_gamma`.
        The polynomial one is (gamma x·y + 1)^degree.
    degree : int
    max_iter : int
        The most rounds of relabelling.
    C, gamma, relative_gamma, class_weight, max_instances : see `InstanceSVM`

    Attributes
    ----------
    instance_labels_ : list of arrays
        The labels found for the training instances.
    n_iter_ : int

    Notes
    -----
    Cost: one table of distances, and one warm-started SVM on all distinct instances per round.
    """

    id = "misvm-instance"
    title = "mi-SVM"
    reference = (
        "Andrews, Tsochantaridis and Hofmann. Support vector machines for multiple-instance "
        "learning. NIPS 15, 2003."
    )
    departures = (
        "The paper reports a linear, a polynomial and an RBF kernel separately; a search chooses one.",
    )
    default_grid: ClassVar = {
        "kernel": ["rbf", "linear"],
        "relative_gamma": powers_of_two(-1, 5, 2),
        "C": powers_of_two(-1, 5, 2),
    }

    kernel: Literal["rbf", "linear", "poly"] = "rbf"
    degree: Count = 2
    max_iter: Count = 50

    def _fit(self, train: TrainingSet) -> None:
        bags, key = train.bags, train.in_positive_bag
        solution = self._fit_svm_along_C(train, None, lambda: (key, ~key))
        kernel = (self._gamma(bags), self._linear, self._degree, self.class_weight)
        hard_margins: dict[bytes, Solution] = train.shared("hard margins", kernel, dict)
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            scores = self.svm_(bags) if solution is None else solution.decisions[bags.index]
            relabelled = scores >= 0
            relabelled[bags.bag_argmax(scores)] = True
            relabelled &= train.in_positive_bag
            if np.array_equal(relabelled, key):
                break
            if self.n_iter_ == self.max_iter:
                message = f"the labels did not converge in {self.max_iter} rounds. Raise max_iter."
                train.warn(message, ConvergenceWarning)
                break
            key = relabelled
            weights = self._point_weights(train, key, ~key)
            solution = self._fit_svm(train, weights, hard_margins.get(key.tobytes(), solution))
            if solution and bags.reused and solution.holds_beyond_C(*weights):
                hard_margins[key.tobytes()] = solution
        self.key_mask_ = key

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        self.instance_labels_ = train.bags.split(self._as_labels(self.key_mask_))
        del self.key_mask_
