"""What miFV and miVLAD share: a linear model of how a bag's instances deviate from a codebook."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from milrun.methods.bag_kernels.covariates import covariate_factor
from milrun.methods.core.batches import sample_instances, whole_bags
from milrun.methods.core.embedding import BagEmbedding
from milrun.methods.core.linear_heads import LinearHead, covariates_of
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, OpenShare, Positive
from milrun.methods.core.scaling import Scaler
from milrun.methods.core.training import TrainingSet
from milrun.numerics.state import State

OUR_DEFAULTS = (
    "The authors' defaults are 2 centres and C = 0.05, which the grid holds. Untuned, ours are 1 and 1: "
    "a centre that lands on the key instances hides them, since their differences from it average 0.",
    "The classes are balanced by default.",
)
_ROUNDING = 1e-12  # the square root would lift smaller values, which are rounding errors, into sight


@dataclass(eq=False)
class Codebook(State):
    """Centres in the space that `axes` projects to, if any. A mixture also has deviations and weights."""

    centres: np.ndarray
    deviations: np.ndarray | None = None
    weights: np.ndarray | None = None
    axes: np.ndarray | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class CodebookCoding(BagMethod):
    """Describes a bag by a code: how its instances deviate from a codebook.

    Parameters
    ----------
    n_centres : int
        The size of the codebook.
    pca_variance : float or None
        Instances are first projected on the principal axes that hold this share of their variance.
    max_instances : int
        The codebook is learned from a random sample of at most this many instances.
    """

    scores_instances = False
    accepts_sparse = False
    out_of_core = "whole"

    n_centres: Count = 1
    pca_variance: OpenShare | None = None
    max_instances: Count = 10_000

    def _learn_codebook(self, instances: np.ndarray, n_centres: int, seed: int) -> Codebook:
        raise NotImplementedError

    def _residuals(self, instances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Each bag's code before normalising."""
        raise NotImplementedError

    def _codebook_key(self) -> tuple:
        """The parameters that the codebook depends on."""
        return self.n_centres, self.pca_variance, self.max_instances, self.random_state

    def _fit_codes(self, bags: PackedBags) -> np.ndarray:
        """Learn the codebook, and give the training bags' codes."""
        self.codebook_ = bags.shared("codebook", self._codebook_key(), lambda: self._codebook(bags))
        codes = self._embed(bags)
        self.embedding_dim_ = codes.shape[1]
        return codes

    def _codebook(self, bags: PackedBags) -> Codebook:
        rng, axes = self._rng(), None
        sample = sample_instances(bags, max(2, self.max_instances), rng)
        if self.pca_variance is not None and np.ptp(sample, axis=0).any():
            axes = PCA(self.pca_variance).fit(sample).components_.T
            sample = sample @ axes
        with warnings.catch_warnings():  # any codebook serves, be it unconverged or with a centre twice
            warnings.simplefilter("ignore", ConvergenceWarning)
            codebook = self._learn_codebook(
                sample, min(self.n_centres, len(sample)), int(rng.integers(2**31))
            )
        codebook.axes = axes
        return codebook

    def _embed(self, bags: PackedBags) -> np.ndarray:
        """The signed square roots of the residuals, at unit length."""

        def encode() -> np.ndarray:
            axes = self.codebook_.axes
            residuals = np.vstack(
                [
                    self._residuals(instances if axes is None else instances @ axes, offsets)
                    for instances, offsets in whole_bags(bags)
                ]
            )
            sizes = np.abs(residuals)
            sizes[sizes < _ROUNDING * sizes.max(axis=1, keepdims=True)] = 0
            return normalize(np.sign(residuals) * np.sqrt(sizes))

        return bags.work_for(self.codebook_).shared("codes", None, encode)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 8 * n_instances * (n_features + 4 * self.n_centres) + 96 * n_bags * n_features * self.n_centres


@dataclass(kw_only=True, repr=False, eq=False)
class CodebookSVM(CodebookCoding, BagEmbedding):
    """A linear SVM, with squared hinge loss and no intercept, on codes whose columns are scaled to [0, 1].

    Parameters
    ----------
    C : float
        The cost of errors.
    class_weight : dict, "balanced" or None
        Multiplies C. "balanced" evens out the classes.

    Attributes
    ----------
    coef_ : array (embedding_dim_,)
    embedding_dim_ : int
    """

    accepts_covariates = accepts_sample_weight = True

    C: Positive = 1.0
    class_weight: ClassWeight = "balanced"

    def _fit(self, train: TrainingSet) -> None:
        codes, covariates = self._fit_codes(train.bags), covariates_of(train.bags)
        self.code_scaler_ = train.bags.shared(
            "code scaler", self.codebook_, lambda: Scaler.fit(codes, "minmax")
        )
        codes = self.code_scaler_.transform(codes)
        factor = covariate_factor(covariates, codes.var(axis=0).sum())
        weights = dict(enumerate(train.class_weights(self.class_weight)))
        svm = LinearSVC(C=self.C, fit_intercept=False, dual=False, class_weight=weights)
        svm.fit(np.hstack([codes, factor * covariates]), train.y, train.weights)
        self.coef_, of_covariates = np.split(svm.coef_[0], [codes.shape[1]])
        self.covariate_coef_ = factor * of_covariates

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        scores = self.code_scaler_.transform(self._embed(bags)) @ self.coef_
        return scores if bags.covariates is None else scores + bags.covariates @ self.covariate_coef_

    def _embedding_parts(self) -> list[Any]:
        """The codebook does not depend on the labels, so one part speaks for all."""
        return super()._embedding_parts()[:1]


@dataclass(kw_only=True, repr=False, eq=False)
class CodebookHead(CodebookCoding, LinearHead):
    """A linear model of a number or a risk on the codes."""

    def _fit(self, train: TrainingSet) -> None:
        codes = self._fit_codes(train.bags)
        centre = codes.mean(axis=0)
        # The principal components are no more than the bags, however long the codes are.
        left, lengths, axes = train.bags.shared(
            "code components", self.codebook_, lambda: np.linalg.svd(codes - centre, full_matrices=False)
        )
        self.coef_ = self._fit_head(train, left * lengths) @ axes
        self.intercept_ -= float(centre @ self.coef_)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._predictions(bags, self._embed(bags) @ self.coef_)


def weighted_sums(values: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Per bag, the sum of its rows of `values` under each column of `weights`: (n_bags, n_columns, width)."""
    spans = map(slice, offsets[:-1], offsets[1:])
    return np.array([weights[span].T @ values[span] for span in spans])
