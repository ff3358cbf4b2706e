"""A cell's results, which is the unit that a folder gains, keeps or loses, and reading a folder as cells."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from milrun.errors import MilrunError, MilrunWarning
from milrun.experiment.results.folder import FILES, NewerFormatError, read_folds, read_run
from milrun.experiment.results.predictions import PREDICTIONS, FoldName, Line, read_predictions
from milrun.experiment.results.records import RecordStore
from milrun.experiment.results.run_file import CellInfo, CellName, Failure, Run

Row = dict[str, Any]
Content = TypeVar("Content")

FORCE_ADVICE = "Choose another --out, or give --force to write over it."


@dataclass
class CellResults:
    """Its entries in run.json, and its rows of folds.csv and of predictions.csv.gz."""

    info: CellInfo
    rows: dict[FoldName, Row] = field(default_factory=dict)
    predictions: dict[FoldName, list[Line]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)


def _unless_damaged(
    read: Callable[[Path], Content], path: Path, can_redo: bool, force: bool
) -> Content | None:
    try:
        return read(path) if path.exists() else None
    except MilrunError as error:
        if not force and (isinstance(error, NewerFormatError) or not can_redo):
            raise MilrunError(f"{error} {FORCE_ADVICE}") from error
        warnings.warn(f"{error} It will be written anew.", MilrunWarning, stacklevel=2)
        return None


def read_cells(folder: Path, force: bool) -> tuple[Run, dict[CellName, CellResults]]:
    """What a folder holds of its own. Files that a run must not write over are refused, unless by `force`."""
    store = RecordStore(folder)
    run = _unless_damaged(read_run, folder / "run.json", store.is_ours, force)
    in_the_way = [folder / name for name in FILES if (folder / name).exists()]
    if in_the_way and not (run or store.is_ours or force):
        raise MilrunError(f"{in_the_way[0]} is not part of a run's results. {FORCE_ADVICE}")
    run = run or Run()
    cells = {info.name: CellResults(info) for info in run.cells}
    can_redo = store.is_ours and all(store.holds(info) for info in run.cells if not info.baseline)
    folds = _unless_damaged(read_folds, folder / "folds.csv", can_redo, force)
    predictions = _unless_damaged(read_predictions, folder / PREDICTIONS, can_redo, force) or {}
    for row in [] if folds is None else folds.to_dict("records"):
        unlisted = CellInfo(dataset=row["dataset"], problem=row["problem"], method=row["method"])
        cells.setdefault(unlisted.name, CellResults(unlisted)).rows[row["repeat"], row["fold"]] = row
    for name, cell in cells.items():
        cell.info.finished_folds, cell.predictions = len(cell.rows), predictions.get(name, {})
        cell.failures = [failure for failure in run.failures if failure.name == name]
    return run, {name: cell for name, cell in cells.items() if not cell.info.baseline}
