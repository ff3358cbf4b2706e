"""The last step of many methods for a number or a survival time: a penalised linear model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Positive
from milrun.methods.core.svm import powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor, BagSurvivalModel, ValuedMethod
from milrun.numerics.cox import PartialLikelihood, ridge_cox
from milrun.numerics.ridge import KernelFeatures, ridge

RIDGE_PENALTIES, COX_PENALTIES = powers_of_two(-8, 6, 2), powers_of_two(-3, 5, 2)


def covariates_of(bags: PackedBags) -> np.ndarray:
    """A row for each bag, with no columns if there are no covariates."""
    return np.empty((bags.n_bags, 0)) if bags.covariates is None else bags.covariates


def block_penalties(*blocks: tuple[np.ndarray, float]) -> np.ndarray:
    """A penalty for each column of (matrix, multiple) pairs: that multiple of its total variance."""
    return np.concatenate([np.full(X.shape[1], each * (X.var(axis=0).sum() or 1.0)) for X, each in blocks])


def fit_log_odds(X: np.ndarray, train: TrainingSet, penalties: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and the intercept of logistic regression, for two classes."""
    roots = np.sqrt(penalties)
    model = LogisticRegression(max_iter=1000).fit(X / roots, train.y, train.bag_weights())
    return model.coef_[0] / roots, float(model.intercept_[0])


def fit_values(X: np.ndarray, train: TrainingSet, penalties: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and the intercept of ridge regression."""
    return ridge(X, train.y, penalties, train.weights)


def fit_risks(X: np.ndarray, train: TrainingSet, penalties: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights of a ridge Cox model, and the intercept at which the training bags' mean risk is 0."""
    weights = ridge_cox(X, PartialLikelihood(train.y["event"], train.y["time"], train.weights), penalties)
    return weights, -float(X.mean(axis=0) @ weights)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearHead(ValuedMethod):
    """A linear model on a description of each bag, and on its covariates.

    Parameters
    ----------
    penalty : float
        The ridge penalty, as a multiple of the total variance of the bags' descriptions. The covariates' is
        always their own total variance, which is light.

    Attributes
    ----------
    covariate_coef_ : array
        The weights of the covariates' standardised columns.
    intercept_ : float
    """

    accepts_covariates = accepts_sample_weight = True

    penalty: Positive = 1.0

    @staticmethod
    def _solve(X: np.ndarray, train: TrainingSet, penalties: np.ndarray) -> tuple[np.ndarray, float]:
        raise NotImplementedError

    def _fit_head(self, train: TrainingSet, columns: np.ndarray) -> np.ndarray:
        """The weights of `columns`, which have a row for each bag."""
        covariates = covariates_of(train.bags)
        penalties = block_penalties((columns, self.penalty), (covariates, 1.0))
        weights, self.intercept_ = self._solve(np.hstack([columns, covariates]), train, penalties)
        weights, self.covariate_coef_ = np.split(weights, [columns.shape[1]])
        return weights

    def _fit_on_kernel(self, train: TrainingSet, features: KernelFeatures) -> tuple[np.ndarray, float]:
        """A coefficient for each training bag, and the offset that centres their expansion."""
        return features.expansion(self._fit_head(train, features.columns))

    def _predictions(self, bags: PackedBags, from_descriptions: np.ndarray) -> np.ndarray:
        return from_descriptions + covariates_of(bags) @ self.covariate_coef_ + self.intercept_


@dataclass(kw_only=True, repr=False, eq=False)
class RidgeHead(LinearHead, BagRegressor):
    """Ridge regression."""

    _solve: ClassVar = staticmethod(fit_values)


@dataclass(kw_only=True, repr=False, eq=False)
class CoxHead(LinearHead, BagSurvivalModel):
    """A ridge Cox model, with Efron's handling of ties. A risk is the log of a hazard ratio."""

    _solve: ClassVar = staticmethod(fit_risks)
