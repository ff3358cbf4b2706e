"""SIL."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from milrun.methods.core.rules import Positive
from milrun.methods.core.svm import InstanceSVM, powers_of_two
from milrun.methods.core.training import TrainingSet


@dataclass(kw_only=True, repr=False, eq=False)
class SIL(InstanceSVM):
    """SIL, or single-instance learning: an SVM on all instances, each with its bag's label.

    A bag scores as its highest instance. This is the first round of mi-SVM. It does well when most
    instances of a positive bag are positive, and calls too many bags positive when few are.

    Parameters
    ----------
    kernel : {"rbf", "linear"}
        The linear kernel is gamma x·y, where None means 1 / (total variance). It has no `relative_gamma`.
    C, gamma, relative_gamma, class_weight, max_instances : see `InstanceSVM`

    Notes
    -----
    Cost: one table of distances and one SVM on all distinct instances.
    """

    id = "sil"
    title = "SIL"
    reference = (
        "Ray and Craven. Supervised versus multiple instance learning: an empirical comparison. ICML 2005."
    )
    accepts_sample_weight = True
    default_grid: ClassVar = {"relative_gamma": powers_of_two(0, 4, 2), "C": powers_of_two(-1, 3, 2)}

    C: Positive = 0.5
    kernel: Literal["rbf", "linear"] = "rbf"

    def _fit(self, train: TrainingSet) -> None:
        self._fit_svm_along_C(train, None, lambda: (train.in_positive_bag, ~train.in_positive_bag))
