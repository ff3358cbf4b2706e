"""miFV."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.mixture import GaussianMixture

from milrun.methods.bag_kernels.codebooks import (
    OUR_DEFAULTS,
    Codebook,
    CodebookCoding,
    CodebookHead,
    CodebookSVM,
    weighted_sums,
)
from milrun.methods.core.linear_heads import COX_PENALTIES, RIDGE_PENALTIES, CoxHead, RidgeHead
from milrun.methods.core.rules import Positive


@dataclass(kw_only=True, repr=False, eq=False)
class FisherVectors(CodebookCoding):
    """Codes a bag by its Fisher vector under a mixture of Gaussians.

    Parameters
    ----------
    variance_floor : float
        This share of the features' mean variance is added to every variance of the mixture.
    """

    id = "mifv"
    title = "miFV"
    reference = "Wei, Wu and Zhou. Scalable multi-instance learning. ICDM 2014."
    departures: ClassVar[tuple[str, ...]] = (
        "The scaling of the instances, the floor under the variances and the grid are ours.",
    )

    variance_floor: Positive = 0.01

    def _codebook_key(self) -> tuple:
        return (*super()._codebook_key(), self.variance_floor)

    def _learn_codebook(self, instances: np.ndarray, n_centres: int, seed: int) -> Codebook:
        floor = self.variance_floor * (float(instances.var(axis=0).mean()) or 1.0)
        mixture = GaussianMixture(
            n_centres,
            covariance_type="diag",
            reg_covar=floor,
            tol=1e-3 * instances.shape[1],
            random_state=seed,
        ).fit(instances)
        return Codebook(mixture.means_, np.sqrt(mixture.covariances_), mixture.weights_)

    def _residuals(self, instances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        deviations, weights = self.codebook_.deviations, self.codebook_.weights
        assert deviations is not None and weights is not None
        # The sums of z and z² come from those of x and x², whose digits last only near the origin.
        origin = weights @ self.codebook_.centres
        x, means, precisions = instances - origin, self.codebook_.centres - origin, deviations**-2
        squares = x**2
        distances = (
            squares @ precisions.T - 2 * x @ (means * precisions).T + (means**2 * precisions).sum(axis=1)
        )
        shares = softmax(np.log(weights) - np.log(deviations).sum(axis=1) - distances / 2, axis=1)

        mass = np.add.reduceat(shares, offsets[:-1])[:, :, None]
        first, second = weighted_sums(x, shares, offsets), weighted_sums(squares, shares, offsets)
        by_mean = (first - mass * means) / deviations
        by_deviation = ((second - 2 * first * means + mass * means**2) * precisions - mass) / np.sqrt(2)
        gradients = np.stack([by_mean, by_deviation], axis=1) / np.sqrt(weights)[:, None]
        return gradients.reshape(len(mass), -1) / np.diff(offsets)[:, None]


@dataclass(kw_only=True, repr=False, eq=False)
class MIFV(FisherVectors, CodebookSVM):
    """miFV: a linear SVM on each bag's Fisher vector.

    A mixture of Gaussians with diagonal covariances is fitted to the training instances. A bag's Fisher
    vector says how the means and deviations would have to move to suit that bag. It cannot
    score instances. `transform` gives the vectors, of length 2 · n_centres · n_features.

    Parameters
    ----------
    variance_floor : see `FisherVectors`
    n_centres, C, pca_variance, class_weight, max_instances : see `CodebookSVM`

    Attributes
    ----------
    coef_, embedding_dim_ : see `CodebookSVM`

    Notes
    -----
    Cost: a mixture on at most `max_instances` instances, one pass over all, and a linear SVM on the bags.
    """

    departures = (*FisherVectors.departures, *OUR_DEFAULTS)
    default_grid: ClassVar = {"n_centres": [1, 2, 3], "C": [0.0125, 0.05, 0.2]}


@dataclass(kw_only=True, repr=False, eq=False)
class MIFVRegressor(FisherVectors, CodebookHead, RidgeHead):
    """Ridge regression on each bag's Fisher vector.

    Notes
    -----
    Cost: a mixture on a sample of the instances, one pass over all, and a linear model on the bags.
    """

    default_grid: ClassVar = {"n_centres": [1, 2, 3], "penalty": RIDGE_PENALTIES}


@dataclass(kw_only=True, repr=False, eq=False)
class MIFVSurvival(FisherVectors, CodebookHead, CoxHead):
    """A ridge Cox model on each bag's Fisher vector.

    Notes
    -----
    Cost: a mixture on a sample of the instances, one pass over all, and a linear model on the bags.
    """

    default_grid: ClassVar = {"n_centres": [1, 2, 3], "penalty": COX_PENALTIES}
