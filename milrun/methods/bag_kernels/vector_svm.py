"""What SimpleMI and MInD share: a kernel SVM on one vector per bag."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from milrun.methods.bag_kernels.covariates import covariate_factor
from milrun.methods.core.embedding import BagEmbedding
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.svm import InstanceSVM
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class VectorSVM(BagEmbedding, InstanceSVM):
    """An ordinary SVM, to which each bag is the single instance that `_embed` makes of it.

    Parameters
    ----------
    kernel : {"rbf", "linear"}
        The linear kernel is gamma x·y, where None means 1 / (total variance). It has no `relative_gamma`.
    relative_gamma : float
        gamma times the mean squared distance between the training bags' vectors.
    class_weight : dict, "balanced" or None
        "balanced" evens out the two classes of bags.
    max_instances : int or None
        With more bags than this, the SVM is trained on a weighted random sample of this many, and `fit`
        warns. None never samples.
    """

    scores_instances = False
    accepts_covariates = accepts_sample_weight = True
    _dense_scaling = "minmax"

    kernel: Literal["rbf", "linear"] = "rbf"

    def _embedding_key(self) -> Any:
        """Everything but the bags that `_embed` depends on."""
        raise NotImplementedError

    def _fit(self, train: TrainingSet) -> None:
        self.embedding_dim_ = self._vectors(train.bags).n_features
        if (covariates := train.bags.covariates) is not None:
            variance = self._vectors(train.bags).mean_squared_distance / 2
            self.covariate_factor_ = covariate_factor(covariates, variance)
        vectors = self._as_instances(train.bags)
        problem = train.shared("vectors", vectors, lambda: train.on(vectors))
        self._fit_svm_along_C(problem, None, lambda: (train.positive, ~train.positive))

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self.svm_(self._as_instances(bags))

    def _vectors(self, bags: PackedBags) -> PackedBags:
        return bags.shared(
            "vectors", self._embedding_key(), lambda: _one_each(self._embed(bags), bags.reused)
        )

    def _as_instances(self, bags: PackedBags) -> PackedBags:
        """The vectors, followed by any covariates."""
        vectors, covariates = self._vectors(bags), bags.covariates
        if covariates is None:
            return vectors

        def join() -> PackedBags:
            parts = [vectors.points, self.covariate_factor_ * covariates]
            is_sparse = sparse.issparse(vectors.points)
            return _one_each(
                sparse.csr_array(sparse.hstack(parts)) if is_sparse else np.hstack(parts), bags.reused
            )

        return vectors.shared("with covariates", self.covariate_factor_, join)

    def _embedding_parts(self) -> list[Any]:
        """The vectors do not depend on the labels, so one part speaks for all."""
        return super()._embedding_parts()[:1]

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return super()._working_memory(n_bags, n_bags, n_features) + 16 * n_bags * n_features


def _one_each(vectors: Matrix, reused: bool) -> PackedBags:
    offsets = np.arange(vectors.shape[0] + 1)
    return PackedBags(vectors, offsets[:-1], offsets, reused)
