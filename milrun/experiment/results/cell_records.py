"""From the records of a cell's folds to its rows, its best of grid and its pooled measures."""

import json

import numpy as np

from milrun.evaluation.best_of_grid import best_points
from milrun.evaluation.measures import MEASURES, SCORES
from milrun.evaluation.scoring import derived, score_record
from milrun.experiment.config.schema import Config
from milrun.experiment.planning.plan import Cell
from milrun.experiment.results.cells import CellResults, Row
from milrun.experiment.results.folder import CELL
from milrun.experiment.results.predictions import FoldName, Line, prediction_lines
from milrun.experiment.results.run_file import CellInfo, Failure, Machine, Versions
from milrun.experiment.running.fold import Fold

# One bag cannot show a measure that is taken class by class, and its RMSE is only its absolute error.
_NEED_SEVERAL_BAGS = [
    each.name for each in SCORES if each.level == "bags" and each.form in ("each class", "class numbers")
] + ["rmse"]


class CellRecords:
    """Gathers a cell's finished folds, keeping of each record only what the tables need."""

    def __init__(self, cell: Cell, config: Config) -> None:
        self.cell, self._config = cell, config
        self.rows: dict[FoldName, Row] = {}
        self.errors: dict[FoldName, str] = {}
        self._predictions: dict[FoldName, list[Line]] = {}
        self._raws: dict[FoldName, Row] = {}
        self._grids: dict[FoldName, dict[str, np.ndarray]] = {}
        self._points: list[Row] = []
        self._machines: set[Machine] = set()

    @property
    def is_finished(self) -> bool:
        return 0 < len(self.rows) == len(self.cell.folds)

    def add(self, fold: Fold, record: Row) -> None:
        cell, problem, name = self.cell, self.cell.problem.description, (fold.repeat, fold.index)
        assert cell.method is not None and problem is not None
        found, raw = record["row"], record["raw"]
        if any(measure.name not in found for measure in SCORES if not measure.inputs):
            # A measure that is newer than the record needs no new fit.
            found = score_record(raw, problem.target) | found
        row = found | derived(found, self._config.alpha) | dict(zip(CELL, cell.name, strict=True))
        row |= {
            "repeat": fold.repeat,
            "fold": fold.index,
            "method_id": cell.method.description.id,
            "label_noise": problem.label_noise,
            "params": json.dumps(found["params"], separators=(",", ":"), sort_keys=True),
            "warnings": " | ".join(found["warnings"]),
        }
        if problem.protocol == "leave-one-out":
            self._raws[name] = raw
            if len(fold.test) == 1:
                row |= dict.fromkeys(_NEED_SEVERAL_BAGS, np.nan)
        if grid := record.get("grid"):
            self._points = grid["points"]
            self._grids[name] = {measure: np.array(values) for measure, values in grid["measures"].items()}
        self.rows[name] = row
        lines = prediction_lines(cell.name, name, raw, problem, cell.problem.bag_ids, cell.problem.truth)
        self._predictions[name] = list(lines)
        if record["machine"]:
            self._machines.add(Machine(**record["machine"]))

    def results(self) -> CellResults:
        """The cell's results so far. Best of grid and pooled measures wait until all folds are in."""
        cell = self.cell
        info = CellInfo(
            dataset=cell.problem.dataset,
            problem=cell.problem.name,
            method=cell.label,
            planned_folds=len(cell.folds) or None,
            finished_folds=len(self.rows),
            failed_folds=len(self.errors),
            settings=cell.settings,
            key=cell.key,
            versions=cell.versions or Versions(),
            machines=sorted(self._machines, key=repr),
        )
        if self.is_finished and self._grids:
            self._add_best_of_grid(info)
        if self.is_finished and self._raws:
            info.pooled = self._pooled()
        place = dict(zip(CELL, cell.name, strict=True))
        failures = [
            Failure(**place, repeat=repeat, fold=fold, error=error)
            for (repeat, fold), error in sorted(self.errors.items())
        ]
        return CellResults(info, dict(self.rows), dict(self._predictions), failures)

    def _add_best_of_grid(self, info: CellInfo) -> None:
        names = sorted(self._grids)
        grids = [self._grids[name] for name in names]
        # Folds that two releases computed may not have tried the same points.
        if len({len(values) for grid in grids for values in grid.values()}) != 1:
            return
        best = best_points(grids, len(self._points), self._config.alpha)
        assert self.cell.problem.description is not None
        shown = self.cell.problem.description.optimistic_measure.name
        for measure, (point, values) in best.items():
            if not (self._raws and measure in _NEED_SEVERAL_BAGS):
                for name, value in zip(names, values, strict=True):
                    self.rows[name][MEASURES[measure].best_of_grid] = value
            if measure == shown:
                info.best_of_grid_params = self._points[point]
            elif measure in self._config.metrics and len(self._points) > 1:
                info.best_of_grid_points[measure] = self._points[point]

    def _pooled(self) -> dict[str, float]:
        """Leave-one-out's measures over all test bags together, as one bag cannot show precision."""
        assert self.cell.problem.description is not None
        raws = [raw for _, raw in sorted(self._raws.items())]
        joined = {
            name: None if part is None else np.concatenate([raw[name] for raw in raws])
            for name, part in raws[0].items()
        }
        found = score_record(joined, self.cell.problem.description.target)
        found |= derived(found, self._config.alpha)
        return {name: float(value) for name, value in found.items() if np.isfinite(value)}
