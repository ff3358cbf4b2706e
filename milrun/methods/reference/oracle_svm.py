"""The reference row that is told the answer."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from milrun.errors import MilrunError
from milrun.methods.core.svm import InstanceSVM, powers_of_two
from milrun.methods.core.training import TrainingSet


@dataclass(kw_only=True, repr=False, eq=False)
class OracleSVM(InstanceSVM):
    """An RBF SVM trained on the true instance labels.

    It is no multi-instance method: it shows what the features allow when the key instances are known.
    Its parameters are still chosen by bag labels, like everyone else's.

    Parameters
    ----------
    C, gamma, relative_gamma, class_weight, max_instances : see `InstanceSVM`

    Notes
    -----
    Cost: one table of distances and one SVM on all distinct instances.
    """

    id = "oracle-svm"
    title = "oracle-svm"
    reference = "A reference row: an SVM that is given the true instance labels."
    origin = "reference"
    needs_instance_labels = accepts_instance_labels = True
    default_grid: ClassVar = {"relative_gamma": powers_of_two(-5, 1, 2), "C": powers_of_two(-1, 9, 2)}

    def _flat_truth(self, instance_labels: Any, offsets: np.ndarray) -> np.ndarray:
        if instance_labels is None:
            raise MilrunError("oracle-svm needs the true instance labels: fit(bags, y, instance_labels=...).")
        if [np.size(labels) for labels in instance_labels] != np.diff(offsets).tolist():
            raise MilrunError("instance_labels must have one array per bag, with one label per instance.")
        return np.concatenate([np.ravel(labels) for labels in instance_labels])

    def _fit_classes(self, train: TrainingSet) -> None:
        if self.multi_label_:
            raise MilrunError("oracle-svm takes one label per bag. Fit it on each label by itself.")
        truth = np.asarray(train.truth)
        if truth.dtype.kind not in "biuf" or not np.isin(truth, (-1, 0, 1)).all():
            raise MilrunError("instance_labels must be 1 for a key instance and 0 or -1 otherwise.")
        train.truth = truth == 1
        super()._fit_classes(train)

    def _fit(self, train: TrainingSet) -> None:
        truth = np.asarray(train.truth)
        self._fit_svm_along_C(train, None, lambda: (truth, ~truth))
