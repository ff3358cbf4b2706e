"""The base classes of the methods that predict a number or a risk.

`train.y` is as the user gave it, and `_bag_scores` is the prediction. `_instance_scores`, if the method has
them, say how much each instance raises its bag's prediction.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from milrun.data.targets import target_class
from milrun.errors import MilrunError
from milrun.methods.core.method import BagMethod
from milrun.methods.core.training_bags import TrainingBags
from milrun.methods.core.validation import accepts_X
from milrun.numerics.concordance import concordance

COVERAGE = 0.9


@dataclass(kw_only=True, repr=False, eq=False)
class ValuedMethod(BagMethod):
    """A method that gives each bag one number."""

    @accepts_X
    def predict(self, bags: Any) -> np.ndarray:
        """Each bag's value; or its risk, which is higher for an earlier event."""
        return self._per_bag(bags, self._decisions)

    def _learn_target(self, y: Any, given: TrainingBags) -> np.ndarray:
        self.target_ = target_class(self.head)()
        return self.target_.checked(y, len(given.bags))


class PredictsIntervals:
    """`half_width_` is set by `milrun.fit`, and by the methods that hold bags out themselves."""

    half_width_: float

    @accepts_X
    def predict_interval(self, bags: Any) -> np.ndarray:
        """(n_bags, 2): bounds that hold about nine in ten new bags' values."""
        if not hasattr(self, "half_width_"):
            raise MilrunError(
                "This model has no interval, which takes held-out bags. milrun.fit gives it one."
            )
        return self.predict(bags)[:, None] + [-self.half_width_, self.half_width_]  # type: ignore[attr-defined]


@dataclass(kw_only=True, repr=False, eq=False)
class BagRegressor(RegressorMixin, PredictsIntervals, ValuedMethod):
    """A regressor of bags. Its `y` has a number for each bag."""

    head: ClassVar[str] = "number"


@dataclass(kw_only=True, repr=False, eq=False)
class BagSurvivalModel(ValuedMethod):
    """A survival model of bags. `y` is a structured array of `event` and `time`, as in scikit-survival."""

    head: ClassVar[str] = "survival"

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        risks = self.predict(X)
        y = self.target_.checked(y, len(risks))
        return float(concordance(y["event"], y["time"], risks))


def half_width(held_out_errors: np.ndarray) -> float:
    """The ⌈0.9 (m + 1)⌉-th smallest of m absolute errors; with fewer than nine, the largest."""
    errors = np.sort(np.abs(held_out_errors))
    return float(errors[min(math.ceil(COVERAGE * (len(errors) + 1) - 1e-9), len(errors)) - 1])
