"""miVLAD."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.cluster import KMeans

from milrun.methods.bag_kernels.codebooks import (
    OUR_DEFAULTS,
    Codebook,
    CodebookCoding,
    CodebookHead,
    CodebookSVM,
    weighted_sums,
)
from milrun.methods.core.linear_heads import COX_PENALTIES, RIDGE_PENALTIES, CoxHead, RidgeHead
from milrun.numerics.distances import squared_distances


@dataclass(kw_only=True, repr=False, eq=False)
class SummedResiduals(CodebookCoding):
    """Codes a bag by the summed differences between its instances and their nearest k-means centres."""

    id = "mivlad"
    title = "miVLAD"
    reference = (
        "Wei, Wu and Zhou. Scalable algorithms for multi-instance learning. "
        "IEEE Transactions on Neural Networks and Learning Systems 28(4), 2017."
    )
    departures: ClassVar[tuple[str, ...]] = (
        "Differences are summed and normalised as in miFV. One copy of the authors' code averages them, and "
        "does not scale to unit length.",
        "The scaling of the instances and the grid are ours.",
    )

    _dense_scaling = "minmax"

    def _learn_codebook(self, instances: np.ndarray, n_centres: int, seed: int) -> Codebook:
        return Codebook(KMeans(n_centres, random_state=seed).fit(instances).cluster_centers_)

    def _residuals(self, instances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        centres = self.codebook_.centres
        nearest = squared_distances(instances, centres).argmin(axis=1)
        sums = weighted_sums(instances - centres[nearest], np.eye(len(centres))[nearest], offsets)
        return sums.reshape(len(sums), -1)


@dataclass(kw_only=True, repr=False, eq=False)
class MIVLAD(SummedResiduals, CodebookSVM):
    """miVLAD: a linear SVM on the summed differences between a bag's instances and k-means centres.

    Each instance adds its difference from its nearest centre to that centre's part of the vector. It
    cannot score instances. `transform` gives the vectors, of length
    n_centres · n_features.

    Parameters
    ----------
    n_centres, C, pca_variance, class_weight, max_instances : see `CodebookSVM`

    Attributes
    ----------
    coef_, embedding_dim_ : see `CodebookSVM`

    Notes
    -----
    Cost: k-means on at most `max_instances` instances, one pass over all, and a linear SVM on the bags.
    """

    departures = (*SummedResiduals.departures, *OUR_DEFAULTS)
    default_grid: ClassVar = {"n_centres": [1, 2, 4], "C": [0.05, 0.2]}


@dataclass(kw_only=True, repr=False, eq=False)
class MIVLADRegressor(SummedResiduals, CodebookHead, RidgeHead):
    """Ridge regression on each bag's summed differences from k-means centres.

    Notes
    -----
    Cost: k-means on a sample of the instances, one pass over all, and a linear model on the bags.
    """

    default_grid: ClassVar = {"n_centres": [1, 2, 4], "penalty": RIDGE_PENALTIES}


@dataclass(kw_only=True, repr=False, eq=False)
class MIVLADSurvival(SummedResiduals, CodebookHead, CoxHead):
    """A ridge Cox model on each bag's summed differences from k-means centres.

    Notes
    -----
    Cost: k-means on a sample of the instances, one pass over all, and a linear model on the bags.
    """

    default_grid: ClassVar = {"n_centres": [1, 2, 4], "penalty": COX_PENALTIES}
