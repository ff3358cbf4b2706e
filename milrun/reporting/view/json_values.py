"""Arrays as small values for JSON."""

from typing import Any

import numpy as np


def rounded_rows(values: np.ndarray) -> list[list[float | None]]:
    """Six digits keep the page small, so it must never sort by them. JSON has no NaN or infinity."""
    values = np.nan_to_num(values, nan=np.nan, posinf=1e308, neginf=-1e308)
    return [[float(f"{value:.6g}") if value == value else None for value in row] for row in values.tolist()]


def records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
