"""MILES."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from milrun.methods.core.rules import OpenShare, Positive
from milrun.methods.core.training import TrainingSet
from milrun.methods.prototypes.one_norm_svm import solve_one_norm_svm
from milrun.methods.prototypes.similarity_model import VOID_RULE, SimilarityClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class MILES(SimilarityClassifier):
    """MILES: a 1-norm SVM on a bag's similarities to all training instances.

    The SVM is a linear program, solved to optimality, whose few non-zero weights select the prototypes.
    An instance scores the terms of the prototypes that it is nearest to, plus its share of the intercept.

    Parameters
    ----------
    lam : float
        The paper's λ, the cost of the weights' 1-norm. A larger one selects fewer prototypes.
    mu : float
        The cost of a positive bag's hinge loss. A negative bag's is 1 - mu. `class_weight` multiplies both.
    sigma, relative_sigma, class_weight : see `SimilarityClassifier`

    Attributes
    ----------
    prototype_indices_ : array (n_selected, 2)
        The training bag of each selected instance, and its position in that bag.
    coef_ : array (n_selected,)
    intercept_, sigma_ : float
    embedding_dim_ : int
        The number of training instances.

    Notes
    -----
    Cost: all distances between instances, 4 bytes per bag and instance, and a simplex method on the
    few columns that can lower the objective. It is slowest on labels that can only be memorised.
    """

    id = "miles"
    title = "MILES"
    reference = (
        "Chen, Bi and Wang. MILES: multiple-instance learning via embedded instance selection. "
        "IEEE TPAMI 28(12), 2006."
    )
    departures = ("Scaling and grid are ours.", VOID_RULE)
    accepts_sample_weight = True
    default_grid: ClassVar = {"relative_sigma": [0.35, 0.5, 0.7, 1.0, 1.4], "lam": [0.05, 0.1, 0.2, 0.4]}

    lam: Positive = 0.2
    mu: OpenShare = 0.5

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        costs = train.bag_weights(self.class_weight) * np.where(train.positive, self.mu, 1 - self.mu)
        latest: dict[str, Any] = train.shared("miles vertex", self._sigma(bags), dict)
        solution = solve_one_norm_svm(
            self._similarities(bags), train.positive, costs, float(self.lam), latest.get("vertex")
        )
        latest["vertex"] = solution.vertex
        if not solution.converged:
            message = "the linear program did not converge. Try a larger lam or a smaller sigma."
            train.warn(message, ConvergenceWarning)
        self._keep(bags, solution.selected, solution.weights, solution.intercept)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        """The embedding, and the simplex tableau with as many prototypes as bags."""
        return 4 * n_bags * n_instances + 48 * n_bags**2
