"""Methods that turn a bag into one vector, as scikit-learn transformers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.validation import accepts_X
from milrun.numerics.distances import Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class BagEmbedding(TransformerMixin, BagClassifier):
    """A method that classifies a vector made from each bag. A `Pipeline` can feed those to another model."""

    @accepts_X
    def transform(self, bags: Any) -> Matrix:
        """One row per bag. If the method has a part for each class or label, their vectors are joined."""
        packed = self._pack_new(bags)
        vectors = [part._embed(packed) for part in self._embedding_parts()]
        return sparse.hstack(vectors, format="csr") if sparse.issparse(vectors[0]) else np.hstack(vectors)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The method's id and a number, for each column of `transform`."""
        check_is_fitted(self)
        probe = self.intake_.packed([np.zeros((1, self.n_features_in_))], None)
        count = sum(part._embed(probe).shape[1] for part in self._embedding_parts())
        return np.array([f"{self.id}{column}" for column in range(count)], dtype=object)

    @accepts_X
    def fit_transform(self, bags: Any, y: Any, **fit_params: Any) -> Matrix:
        """`fit`, which needs the labels, then `transform`."""
        return self.fit(bags, y, **fit_params).transform(bags)

    def _embed(self, bags: PackedBags) -> Matrix:
        raise NotImplementedError

    def _embedding_parts(self) -> list[Any]:
        """A label that all or none of the training bags had has a part with no vector."""
        return [part for part in getattr(self, "estimators_", [self]) if isinstance(part, BagEmbedding)]
