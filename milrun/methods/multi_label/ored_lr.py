"""ORed logistic regression."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from milrun.errors import MilrunError
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count, Flag, Positive
from milrun.methods.core.training import TrainingSet
from milrun.methods.multi_label.label_unions import union_posteriors
from milrun.numerics.conditioning import Coordinates

MOST_LABELS_PER_BAG = 16
_LEAST_PROBABILITY = 1e-15  # so that the product over a bag's labels cannot underflow


@dataclass(kw_only=True, repr=False, eq=False)
class ORedLR(BagClassifier):
    """ORed logistic regression: gives each instance one class, such that a bag's labels are their union.

    A softmax over the classes is fitted to the likelihood of the bags' label sets. The instance scores
    are its probabilities, computed without the bag's labels. A bag's probability of a label is the chance
    that any of its instances has it, and its score is the log-odds of that.

    Parameters
    ----------
    C : float
        The inverse strength of the penalty on the weights, as in scikit-learn's logistic regression.
    background : bool or "auto"
        Add a class for instances that belong to no label. "auto" adds it unless bags have several labels.
        Without it, a training bag with no label is refused.
    impossible : {"refuse", "skip"}
        What to do with training bags that have more labels than instances, whose likelihood is 0.
    bag_rule : {"probability", "union"}
        "union" is the paper's: whatever its probabilities, a bag gets the labels that are the likeliest class
        of one of its instances, and scores their largest lead in log-odds. It misses thinly spread evidence.
    max_iter : int

    Attributes
    ----------
    coef_, intercept_ : (n_features, n_classes) and (n_classes,) arrays
        The background, if there is one, comes last.

    Notes
    -----
    Cost: per step, linear in the instances, and doubling with each label of a bag, up to 16 labels.
    """

    id = "ored-lr"
    title = "ORed-LR"
    version = 2
    reference = (
        "Pham, Raich and Fern. Dynamic programming for instance annotation in multi-instance multi-label "
        "learning. IEEE TPAMI, 2017."
    )
    departures = (
        "L-BFGS maximises the likelihood in place of EM. The penalty and the background class are ours.",
        "Only the inductive mode: instances are named without their bag's labels.",
        "A bag gets the labels that it more likely has than not; the paper's rule is bag_rule='union'.",
    )
    default_grid: ClassVar = {"C": [0.1, 1.0, 10.0]}

    _handles_many_classes = _handles_several_labels = True
    _instance_threshold = 0.5

    C: Positive = 1.0
    background: Flag | Literal["auto"] = "auto"
    impossible: Literal["refuse", "skip"] = "refuse"
    bag_rule: Literal["probability", "union"] = "probability"
    max_iter: Count = 500

    def _fit(self, train: TrainingSet) -> None:
        required = train.label_matrix[:, 1:] if self._is_binary else train.label_matrix
        by_choice = not self.multi_label_ if self.background == "auto" else bool(self.background)
        self.n_labels_ = required.shape[1]
        optional = self.n_labels_ if by_choice or self._is_binary else -1
        required = np.pad(required, ((0, 0), (0, int(optional >= 0))))
        usable = self._usable_bags(train, required.sum(axis=1), optional >= 0)
        bags, required = train.bags, np.ascontiguousarray(required[usable])
        X, offsets = bags.instances[np.flatnonzero(usable[bags.bag_of])], np.cumsum([0, *bags.sizes[usable]])
        coordinates = Coordinates.of(X)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = coordinates.to_model(flat.reshape(-1, required.shape[1]))
            p = np.maximum(softmax(X @ weights[:-1] + weights[-1], axis=1), _LEAST_PROBABILITY)
            log_likelihood, posteriors = union_posteriors(p, offsets, required, optional)
            excess = p - posteriors
            gradient = np.vstack([X.T @ excess + weights[:-1] / self.C, excess.sum(axis=0)])
            penalty = np.sum(weights[:-1] ** 2) / (2 * self.C)
            return penalty - log_likelihood, coordinates.from_gradient(gradient).ravel()

        start = np.zeros((bags.n_features + 1) * required.shape[1])
        found = minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter, "ftol": 1e-6}
        )
        if found.nit >= self.max_iter:
            train.warn(f"no convergence in {self.max_iter} steps. Raise max_iter.", ConvergenceWarning)
        weights = coordinates.to_model(found.x.reshape(-1, required.shape[1]))
        self.coef_, self.intercept_ = weights[:-1], weights[-1]

    def _usable_bags(self, train: TrainingSet, counts: np.ndarray, has_background: bool) -> np.ndarray:
        if counts.max() > MOST_LABELS_PER_BAG:
            raise MilrunError(
                f"{self.title} takes up to {MOST_LABELS_PER_BAG} labels per bag, but training bag "
                f"{counts.argmax()} has {counts.max()}."
            )
        if counts.min() == 0 and not has_background:
            raise MilrunError(
                f"{self.title}: training bag {counts.argmin()} has no label. "
                "Set the parameter `background` to true, or leave out such bags."
            )
        usable = counts <= train.bags.sizes
        if not usable.all():
            if self.impossible == "refuse" or not usable.any():
                raise MilrunError(
                    f"{self.title}: training bag {usable.argmin()} has more labels than instances, and each "
                    "instance has one class. To leave such bags out, set impossible to skip."
                )
            train.warn("training bags with more labels than instances were left out.")
        return usable

    def _logits(self, bags: PackedBags) -> np.ndarray:
        return (bags.points @ self.coef_ + self.intercept_)[bags.index]

    def _of_labels(self, per_class: np.ndarray) -> np.ndarray:
        return per_class[:, 0] if self._is_binary else per_class[:, : self.n_labels_]

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._of_labels(softmax(self._logits(bags), axis=1))

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        if self.bag_rule == "probability":
            surprise = self._surprise(bags)
            return surprise + np.log(-np.expm1(-surprise))
        logits = self._logits(bags)
        second, best = np.sort(logits, axis=1)[:, -2:, None].transpose(1, 0, 2)
        return self._of_labels(bags.bag_max(logits - np.where(logits == best, second, best)))

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return -np.expm1(-self._surprise(bags))

    def _surprise(self, bags: PackedBags) -> np.ndarray:
        """Minus the log of the chance that no instance of a bag has the label. It is never 0."""
        present = np.clip(self._instance_scores(bags), np.finfo(float).tiny, 1 - _LEAST_PROBABILITY)
        return -np.add.reduceat(np.log1p(-present), bags.offsets[:-1])

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 8 * n_instances * n_features
