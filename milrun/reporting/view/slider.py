"""The stops of the threshold slider.

The page knows a score by its level, the last stop that it reaches. That takes one byte, and still gives
the exact instances at or above every stop.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_STEPS = 240


@dataclass(frozen=True)
class Slider:
    stops: np.ndarray

    @classmethod
    def over(cls, scores: np.ndarray) -> Self:
        """Round stops that span the scores."""
        finite = scores[np.isfinite(scores)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        step = _round_step(max(high - low, 1e-6 * abs(high)) or 1.0)
        multiples = np.arange(np.floor(low / step), np.floor(high / step) + 2)
        stops = np.array([float(f"{stop:.12g}") for stop in multiples * step])
        stops[0] = min(stops[0], low)
        return cls(stops)

    def levels(self, scores: np.ndarray) -> np.ndarray:
        reached = np.searchsorted(self.stops, np.where(np.isnan(scores), -np.inf, scores), side="right")
        return np.maximum(reached - 1, 0).astype(np.uint8)

    def first_stop_from(self, score: float) -> int:
        return min(int(np.searchsorted(self.stops, score)), len(self.stops) - 1)


def _round_step(span: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that covers the span in `_MOST_STEPS`."""
    power = 10.0 ** np.floor(np.log10(span / _MOST_STEPS))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power * _MOST_STEPS >= span)
