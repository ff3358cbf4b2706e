"""Moving the threshold between two classes of bags, to reach a least recall or precision."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from milrun.data.targets.classes import TwoClasses
from milrun.data.targets.target import Target
from milrun.errors import MilrunError
from milrun.methods.core.rules import Share, check_value


@dataclass(frozen=True)
class OperatingPoint:
    measure: str
    least: float

    @classmethod
    def of(cls, min_recall: float | None, min_precision: float | None) -> Self | None:
        if min_recall is not None and min_precision is not None:
            raise MilrunError("--min-recall and --min-precision do not go together: each sets the threshold.")
        measure, least = ("precision", min_precision) if min_recall is None else ("recall", min_recall)
        if least is None:
            return None
        check_value("fit", f"min_{measure}", Share, least)
        return cls(measure, least)

    def check_suits(self, target: Target, estimator: Any) -> None:
        if not isinstance(target, TwoClasses):
            raise MilrunError(f"--min-{self.measure} is for two classes, and the target is {target.kind}.")
        if not hasattr(estimator, "decision_function"):
            raise MilrunError(f"--min-{self.measure} needs an estimator with scores or probabilities.")

    def threshold(self, scores: np.ndarray, is_positive: np.ndarray) -> tuple[float, str]:
        """The score above which a bag is positive, and in words what that gives these held-out bags."""
        levels = np.unique(scores)
        cuts = np.append(levels[0] - 1e-6 * max(1, abs(levels[0])), (levels[:-1] + levels[1:]) / 2)
        called = len(scores) - np.searchsorted(np.sort(scores), cuts, side="right")
        found = is_positive.sum() - np.searchsorted(np.sort(scores[is_positive]), cuts, side="right")
        recall, precision = found / is_positive.sum(), found / called.clip(1)
        if self.measure == "recall":
            # Counting one more bag as missed makes the recall hold for new bags too, on average.
            needed = min(np.ceil(self.least * (is_positive.sum() + 1) - 1e-9), is_positive.sum())
            at = np.flatnonzero(found >= needed)[-1]
        elif precision.max() >= self.least:
            reached = np.flatnonzero(precision >= self.least)
            at = reached[found[reached] == found[reached].max()][-1]
        else:
            raise MilrunError(
                f"No threshold gives held-out bags a precision of {self.least:g}; the best is "
                f"{precision.max():.2f}. Lower --min-precision."
            )
        reached_text = f"held-out bags have recall {recall[at]:.2f} and precision {precision[at]:.2f}"
        return float(cuts[at]), f"for a {self.measure} of at least {self.least:g}; {reached_text}"
