"""Choosing parameters by cross-validation inside the training bags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from milrun.data.bags import Bags
from milrun.data.targets import target_of
from milrun.data.targets.target import Target
from milrun.evaluation.choices import Criterion, Strategy
from milrun.evaluation.criteria import criterion_measures, criterion_scores
from milrun.evaluation.grids import (
    Grid,
    all_cells,
    cells_around,
    coarse_cells,
    point_at,
)
from milrun.evaluation.split_decisions import Points, SplitDecisions, shares_work
from milrun.methods.core.sweep import Pool, sweep_order

# Coarse-to-fine keeps all splits' shared work between its two passes, if that is no more than this.
_MOST_KEPT_BYTES = 1e9


@dataclass
class SearchResult:
    """What a search tried: `scores[i]` is the criterion at `points[i]`, averaged over the splits."""

    best_params: dict[str, Any]
    points: Points
    scores: np.ndarray


def search(
    estimator: Any,
    grid: Grid,
    bags: Sequence[Any],
    y: np.ndarray,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    *,
    criterion: Criterion = "accuracy+auc",
    strategy: Strategy = "exhaustive",
    instance_labels: Sequence[np.ndarray] | None = None,
    target: Target | None = None,
    pool: Pool | None = None,
) -> SearchResult:
    """Score the grid on each (training, validation) split. `instance_labels` reach only the oracle's fit.

    "coarse-to-fine" tries at most five values per numeric axis, then all points around the best.
    Searches on the same bags can share their distances through one `pool`.
    """
    y = np.asarray(y)
    cells = all_cells(grid)
    if len(cells) == 1:
        point = point_at(grid, cells[0])
        return SearchResult(point, [point], np.array([np.nan]))
    _check_grid(estimator, grid)
    head = getattr(estimator, "head", "classes")
    target = target or target_of(
        y, None if head == "classes" else head, getattr(estimator, "pos_label", None)
    )
    criterion_measures(criterion, target)

    given = Bags.of(bags)
    pool, kept = pool or Pool(given), {}
    keeps = strategy == "coarse-to-fine" and _all_splits_fit(estimator, given, target.n_columns, len(splits))

    def prepare(train: np.ndarray, held_out: np.ndarray) -> SplitDecisions:
        truth = None if instance_labels is None else [instance_labels[row] for row in train]
        split = SplitDecisions(estimator, given[train], y[train], given[held_out], truth, target)
        return split.within(pool, (train, held_out))

    def evaluate(cells: list[tuple[int, ...]]) -> np.ndarray:
        points = [point_at(grid, cell) for cell in cells]
        order = sweep_order(estimator, points) if shares_work(estimator) else None
        totals = np.zeros((2, len(points)))
        for number, (train, held_out) in enumerate(splits):
            if keeps and number not in kept:
                kept[number] = prepare(train, held_out)
            decisions = (kept.get(number) or prepare(train, held_out))(points, order)
            totals += (
                criterion_scores(criterion, target, y[held_out], decisions),
                target.margins(y[held_out], decisions),
            )
        return totals / len(splits)

    if strategy == "coarse-to-fine":
        cells = coarse_cells(grid)
    scores = evaluate(cells)
    if strategy == "coarse-to-fine":
        finer = [cell for cell in cells_around(grid, cells[_best(scores)]) if cell not in cells]
        if finer:
            cells, scores = cells + finer, np.hstack([scores, evaluate(finer)])
    points = [point_at(grid, cell) for cell in cells]
    best = points[_best(scores)]
    return SearchResult(
        estimator._without_unused(best) if shares_work(estimator) else best, points, scores[0]
    )


def _all_splits_fit(estimator: Any, bags: Sequence[Any], n_classes: int, n_splits: int) -> bool:
    if not shares_work(estimator):
        return False
    n_instances = sum(np.shape(bag)[0] for bag in bags)
    values_per_instance = sum(np.size(bag) for bag in bags) // n_instances + 1  # stored ones, if sparse
    one_split = estimator.memory_needed(len(bags), n_instances, values_per_instance, n_classes)
    return (n_splits - 1) * one_split < _MOST_KEPT_BYTES


def _best(scores: np.ndarray) -> int:
    criterion, margin = np.nan_to_num(scores, nan=-np.inf)
    return int(
        np.argmax(
            np.where(criterion >= criterion.max() - 1e-12 * min(1, abs(criterion.max())), margin, -np.inf)
        )
    )


def _check_grid(estimator: Any, grid: Grid) -> None:
    if shares_work(estimator):
        for name, values in grid.items():
            trial = clone(estimator)
            for value in values:
                trial.set_params(**{name: value})._check_parameters()
