"""Grids of parameter values."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from milrun.methods.core import idle
from milrun.methods.core.idle import Grid
from milrun.methods.core.method import BagMethod

_COARSE_VALUES = 5


def default_grid(estimator: Any, fixed: Iterable[str] = ()) -> dict[str, list[Any]]:
    """The estimator's own grid without the fixed parameters, and those that they make idle."""
    whole = getattr(estimator, "default_grid", {})
    if isinstance(estimator, BagMethod):
        return idle.open_axes(whole, fixed, vars(estimator))
    return {name: list(values) for name, values in whole.items() if name not in set(fixed)}


def count_points(estimator: Any, grid: Grid) -> int:
    """How many different models the grid gives. Only in milrun's methods are parameters known to be idle."""
    if isinstance(estimator, BagMethod):
        return idle.distinct_points(grid, vars(estimator))
    return math.prod(map(len, grid.values()))


def thin_grid(grid: Grid, most_values: int) -> dict[str, list[Any]]:
    """At most this many values per axis, from the middles of equal stretches."""
    return {name: [values[at] for at in _spread(len(values), most_values)] for name, values in grid.items()}


def _spread(length: int, count: int) -> list[int]:
    count = min(count, length)
    return [int((step + 0.5) * length / count) for step in range(count)]


def all_cells(grid: Grid) -> list[tuple[int, ...]]:
    """Every point, as a position along each axis."""
    return list(product(*(range(len(values)) for values in grid.values())))


def point_at(grid: Grid, cell: tuple[int, ...]) -> dict[str, Any]:
    return {name: values[at] for (name, values), at in zip(grid.items(), cell, strict=True)}


def distinct_points(estimator: Any, grid: Grid) -> list[dict[str, Any]]:
    """The grid's points, without those that differ from an earlier one in idle parameters alone."""
    in_effect = getattr(estimator, "_without_unused", dict)
    distinct: dict[str, dict[str, Any]] = {}
    for cell in all_cells(grid):
        point = point_at(grid, cell)
        distinct.setdefault(repr(in_effect(point)), point)
    return list(distinct.values())


def coarse_cells(grid: Grid) -> list[tuple[int, ...]]:
    """Up to five evenly spread values of each numeric axis, and all values of the others."""
    axes = [_sorted_positions(values) for values in grid.values()]
    return list(
        product(
            *([axis[at] for at in _coarse(values)] for axis, values in zip(axes, grid.values(), strict=True))
        )
    )


def cells_around(grid: Grid, centre: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The full grid's points that lie nearer to `centre` than the next coarse points do."""
    ranges = []
    for values, at in zip(grid.values(), centre, strict=True):
        axis, coarse = _sorted_positions(values), _coarse(values)
        place = axis.index(at)
        low = max((other for other in coarse if other < place), default=-1)
        high = min((other for other in coarse if other > place), default=len(axis))
        ranges.append(axis[low + 1 : high])
    return list(product(*ranges))


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Real) for value in values)


def _sorted_positions(values: Sequence[Any]) -> list[int]:
    return np.argsort(values, kind="stable").tolist() if _is_numeric(values) else list(range(len(values)))


def _coarse(values: Sequence[Any]) -> list[int]:
    return _spread(len(values), _COARSE_VALUES if _is_numeric(values) else len(values))
