"""Mixture-model multiple-instance regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Positive
from milrun.methods.core.training import TrainingSet
from milrun.methods.regression.instance_ridge import InstanceProblem, InstanceRidge, bag_medians

_LEAST_NOISE = 1e-6  # as a share of the values' variance
_MOST_THETA = 50.0  # per deviation of the values; the prior is then a plain maximum


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureMIR(InstanceRidge):
    """Mixture MIR: one hidden instance explains a bag's value, and EM learns which kind it tends to be.

    The likelihood of a bag is Σ_j π_j N(y; f(x_j), δ²) for a linear f. The prior π is the softmax, within the
    bag, of θ₁ f - θ₂ |f - the bag's median f|, so it can favour the highest, the lowest or the typical
    instance. A bag's prediction is Σ_j π_j f(x_j). An instance scores π, which compares only within a bag;
    its evidence is f, less the training bags' mean value.

    Parameters
    ----------
    tol : float
        EM stops when the log-likelihood changes by less than this share.
    penalty, max_iter : see `InstanceRidge`

    Attributes
    ----------
    theta_ : array (2,), per unit of the value
    noise_ : float
        δ.
    coef_, intercept_, n_iter_ : see `InstanceRidge`

    Notes
    -----
    Cost: per round, one weighted regression on all instances.
    """

    id = "mixture-mir"
    title = "Mixture MIR"
    reference = (
        "Wang, Lan and Vucetic. Mixture model for multiple instance regression and applications in remote "
        "sensing. IEEE Transactions on Geoscience and Remote Sensing 50(6), 2012."
    )
    departures = (
        "f is ridge regression, where the paper's is a small network. It starts as that of instance-MIR.",
        "The form of the prior is ours, from the paper's two ingredients.",
    )

    tol: Positive = 1e-4

    def _fit(self, train: TrainingSet) -> None:
        problem, bags, unit = InstanceProblem(train, self.penalty), train.bags, train.y.std()
        weights = (problem.weights / problem.weights.sum())[bags.bag_of]
        line, theta, before = problem.with_even_shares(), np.zeros(2), -np.inf
        shares = 1 / bags.sizes[bags.bag_of]
        for self.n_iter_ in range(self.max_iter + 1):  # noqa: B020
            outputs = problem.outputs(line)
            errors = (train.y[bags.bag_of] - outputs) / unit
            noise = np.sqrt(max((weights * shares) @ errors**2, _LEAST_NOISE))
            cues = prior_cues(bags, (outputs - train.y.mean()) / unit)
            if self.n_iter_:
                theta = _likeliest_theta(bags, cues, shares, weights, theta)
            shares, likelihoods = responsibilities(bags, log_softmax(bags, cues @ theta), errors, noise)
            likelihood = float(np.average(likelihoods, weights=problem.weights))
            if self.n_iter_ == self.max_iter or abs(likelihood - before) <= self.tol * abs(likelihood):
                break
            line, before = problem.solve(shares), likelihood
        self._keep(train, line)
        self.theta_, self.noise_ = theta / unit, float(noise * unit)

    def _instance_evidence(self, bags: PackedBags) -> np.ndarray:
        return self._outputs(bags) - self.mean_

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return np.exp(log_softmax(bags, prior_cues(bags, self._instance_evidence(bags)) @ self.theta_))

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return np.add.reduceat(self._instance_scores(bags) * self._outputs(bags), bags.offsets[:-1])


def prior_cues(bags: PackedBags, outputs: np.ndarray) -> np.ndarray:
    return np.column_stack([outputs, -np.abs(outputs - bag_medians(bags, outputs)[bags.bag_of])])


def log_sums(bags: PackedBags, logs: np.ndarray) -> np.ndarray:
    highest = bags.bag_max(logs)
    return highest + np.log(np.add.reduceat(np.exp(logs - highest[bags.bag_of]), bags.offsets[:-1]))


def log_softmax(bags: PackedBags, logits: np.ndarray) -> np.ndarray:
    return logits - log_sums(bags, logits)[bags.bag_of]


def responsibilities(
    bags: PackedBags, log_priors: np.ndarray, errors: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The E-step: each instance's chance of being its bag's hidden one, and each bag's log-likelihood."""
    joint = log_priors - (errors / noise) ** 2 / 2 - np.log(noise * np.sqrt(2 * np.pi))
    likelihoods = log_sums(bags, joint)
    return np.exp(joint - likelihoods[bags.bag_of]), likelihoods


def _likeliest_theta(
    bags: PackedBags, cues: np.ndarray, shares: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The θ of highest Σ r log π, which is concave."""

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        log_priors = log_softmax(bags, cues @ theta)
        return -float((weights * shares) @ log_priors), (weights * (np.exp(log_priors) - shares)) @ cues

    return minimize(loss, start, jac=True, bounds=[(-_MOST_THETA, _MOST_THETA)] * 2).x
