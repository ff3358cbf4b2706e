"""Harrell's concordance index."""

from typing import Any

import numpy as np

_TIE = 1e-8


def concordance(event: np.ndarray, time: np.ndarray, risks: np.ndarray) -> Any:
    """The share of comparable pairs in which the earlier event has the higher risk, a tie counting half.

    `risks` may have leading axes of models. It is NaN if no event is outlived by another bag.
    """
    event = np.asarray(event, dtype=bool)
    agreeing, pairs = np.zeros(risks.shape[:-1]), 0
    for bag in np.flatnonzero(event):
        outlive = (time > time[bag]) | ((time == time[bag]) & ~event)
        leads = risks[..., [bag]] - risks[..., outlive]
        agreeing += (leads > _TIE).sum(axis=-1) + (np.abs(leads) <= _TIE).sum(axis=-1) / 2
        pairs += outlive.sum()
    return agreeing / (pairs or np.nan)
