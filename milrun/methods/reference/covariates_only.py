"""The reference row that sees the covariates and never a bag."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from milrun.errors import MilrunError
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.linear_heads import block_penalties, fit_log_odds, fit_risks, fit_values
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Positive
from milrun.methods.core.svm import powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor, BagSurvivalModel


@dataclass(kw_only=True, repr=False, eq=False)
class OnCovariates(BagMethod):
    """A linear model on the covariates' standardised columns.

    Parameters
    ----------
    penalty : float
        The ridge penalty, as a multiple of the covariates' total variance.
    """

    id = "covariates-only"
    title = "covariates only"
    reference = "A reference row: a linear model on the covariates, without the bags."
    origin = "reference"
    scores_instances = False
    needs_covariates = accepts_covariates = accepts_sample_weight = True
    out_of_core = "whole"
    default_grid: ClassVar = {"penalty": powers_of_two(-4, 4, 2)}

    _dense_scaling = "none"

    penalty: Positive = 1.0

    @staticmethod
    def _solve(X: np.ndarray, train: TrainingSet, penalties: np.ndarray) -> tuple[np.ndarray, float]:
        raise NotImplementedError

    def _fit(self, train: TrainingSet) -> None:
        if (covariates := train.bags.covariates) is None:
            raise MilrunError(f"{self.id} needs covariates. Name their columns with --covariates.")
        self.coef_, self.intercept_ = self._solve(
            covariates, train, block_penalties((covariates, self.penalty))
        )

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return bags.covariates @ self.coef_ + self.intercept_

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 0


@dataclass(kw_only=True, repr=False, eq=False)
class CovariatesOnly(OnCovariates, BagClassifier):
    """Logistic regression on the covariates alone. Where a method does no better, the bags add nothing.

    Notes
    -----
    Cost: next to none.
    """

    _solve: ClassVar = staticmethod(fit_log_odds)

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))


@dataclass(kw_only=True, repr=False, eq=False)
class CovariatesOnlyRegressor(OnCovariates, BagRegressor):
    """Ridge regression on the covariates alone.

    Notes
    -----
    Cost: next to none.
    """

    _solve: ClassVar = staticmethod(fit_values)


@dataclass(kw_only=True, repr=False, eq=False)
class CovariatesOnlySurvival(OnCovariates, BagSurvivalModel):
    """A ridge Cox model on the covariates alone.

    Notes
    -----
    Cost: next to none.
    """

    _solve: ClassVar = staticmethod(fit_risks)
