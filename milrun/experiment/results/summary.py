"""summary.csv: each cell's means over its folds, with deviations and confidence intervals."""

import math
from typing import Any

import numpy as np
import pandas as pd

from milrun.evaluation.measures import MEASURES, SCORES
from milrun.evaluation.statistics import confidence_interval
from milrun.experiment.results.folder import CELL, PLACED_SCORES, Results
from milrun.experiment.results.run_file import CellInfo, Run

_FIRST_MEASURES = """
    precision recall f_alpha f_alpha_printed auc_pr accuracy runtime bag_precision bag_recall bag_f_alpha
    bag_f_alpha_printed bag_auc_pr fit_seconds search_seconds predict_seconds embedding_dim
    best_of_grid_accuracy
""".split()  # noqa: SIM905
_PLACED = [*_FIRST_MEASURES, *PLACED_SCORES, *(MEASURES[name].best_of_grid for name in PLACED_SCORES)]
_SUMMARISED = list(dict.fromkeys([*_PLACED, *MEASURES, *(each.best_of_grid for each in SCORES)]))
# A fold may lack what these need: a positive, differing values, or an event that another bag outlives.
_MAY_BE_UNDEFINED = [*(each.name for each in SCORES if each.best_with), "r2", "c_index"]


def _cell_summary(cell: CellInfo, folds: pd.DataFrame, run: Run) -> dict[str, Any]:
    row: dict[str, Any] = dict(zip(CELL, cell.name, strict=True)) | {
        "status": cell.status,
        "quick": run.quick,
        "folds": cell.finished_folds,
        "planned_folds": cell.planned_folds,
        "failed_folds": cell.failed_folds,
    }
    table = folds.to_numpy()[: 0 if cell.failed_folds else None]
    defined = {name: values[~np.isnan(values)] for name, values in zip(_SUMMARISED, table.T, strict=True)}
    fewest = min(
        filter(None, (len(defined[name]) for name in _MAY_BE_UNDEFINED)), default=cell.finished_folds
    )
    defined |= {name: np.array([value]) for name, value in cell.pooled.items()}
    problem = run.problem(cell.dataset, cell.problem)

    def means(name: str) -> dict[str, float]:
        values = defined[name]
        return {
            f"{name}_mean": values.mean() if len(values) else math.nan,
            f"{name}_std": values.std(ddof=1) if len(values) > 1 else math.nan,
        }

    def interval(name: str) -> dict[str, float]:
        ends: Any = math.nan, math.nan
        if problem and len(defined[name]):
            ends = np.clip(confidence_interval(defined[name], problem.test_to_train), *MEASURES[name].bounds)
        return {f"{name}_ci_low": ends[0], f"{name}_ci_high": ends[1]}

    parts: list[dict[str, Any]] = [
        *map(means, _FIRST_MEASURES),
        {"undefined_folds": 0 if cell.pooled else cell.finished_folds - fewest},
        *(means(name) for name in _PLACED if name not in _FIRST_MEASURES),
        *map(interval, PLACED_SCORES),
        *(means(name) for name in _SUMMARISED if name not in _PLACED),
        *(interval(each.name) for each in SCORES if each.name not in PLACED_SCORES),
    ]
    return row | {column: value for part in parts for column, value in part.items()}


def summary_table(results: Results) -> pd.DataFrame:
    """One row per cell. A cell with a failed fold has no means, since the rest may be the easy folds."""
    figures, positions = results.measured[_SUMMARISED], results.folds.groupby(CELL).indices
    return pd.DataFrame(
        [
            _cell_summary(cell, figures.iloc[positions.get(cell.name, [])], results.run)
            for cell in results.run.cells
        ]
    )
