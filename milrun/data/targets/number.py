"""A number for each bag."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.data.targets.target import Columns, Said, Target, finite_numbers
from milrun.errors import MilrunError

_MOST_STRATA, _FEWEST_IN_A_STRATUM = 5, 25


@dataclass(frozen=True, eq=False)
class Number(Target):
    kind = head = "number"
    title = "a number"
    default_measures = ("rmse", "mae", "r2", "spearman", "runtime")
    criterion = ("rmse",)
    tested = ("rmse", None)

    def checked(self, y: Any, n_bags: int) -> np.ndarray:
        return finite_numbers(y, n_bags, "value")

    def check_learnable(self, y: np.ndarray) -> None:
        if y.min() == y.max():
            raise MilrunError(f"Every training bag has the value {y[0]:g}, so there is nothing to learn.")

    def describe(self, y: np.ndarray) -> dict[str, str]:
        return {"Target": f"a number from {y.min():.4g} to {y.max():.4g}, with deviation {y.std():.3g}"}

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Equal stretches of the sorted values."""
        count = np.clip(len(y) // _FEWEST_IN_A_STRATUM, 1, _MOST_STRATA)
        return np.argsort(np.argsort(y, kind="stable")) * count // len(y)

    def lacking(self, y: np.ndarray, train: np.ndarray) -> str | None:
        return None if np.ptp(y[train]) else "bags of differing values"

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        is_high = y > np.median(y) if y.max() > np.median(y) else y == y.max()
        return np.column_stack([is_high, ~is_high])

    def ask_all(self, model: Any, bags: Sequence[Any]) -> Said:
        said = super().ask_all(model, bags)
        if hasattr(model, "half_width_"):
            said.intervals = said.predictions[:, None] + [-model.half_width_, model.half_width_]
        return said

    def truth(self, y: Any) -> np.ndarray:
        return self.columns(y)

    def answer_columns(self, said: Said, separator: str) -> Columns:
        bounds = {} if said.intervals is None else dict(zip(("low", "high"), said.intervals.T, strict=True))
        return {"value": said.predictions} | bounds

    def true_columns(self, y: np.ndarray, separator: str) -> Columns:
        return {"true_value": y}

    def summary(self, said: Said) -> str:
        return f"values from {said.predictions.min():.4g} to {said.predictions.max():.4g}"
