"""Reading an experiment's folder, and the layout of its tables. docs/results.md describes the files."""

import io
import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from milrun.errors import MilrunError, MilrunWarning
from milrun.evaluation.measures import MEASURES, SCORES, Measure, measures_to_show
from milrun.evaluation.scoring import derived
from milrun.experiment.results.migration import upgrade_run
from milrun.experiment.results.predictions import PREDICTIONS
from milrun.experiment.results.records import RecordStore
from milrun.experiment.results.run_file import RESULTS_FORMAT, CellName, ProblemInfo, Run
from milrun.text import escape_cell, unescape_cell

CELL = ["dataset", "problem", "method"]
FILES = ("run.json", "folds.csv", PREDICTIONS, "summary.csv", "summary.md")
# Columns never move, so those of any other measure go at the end of folds.csv and of summary.csv.
PLACED_SCORES = """
    precision recall f_alpha f_alpha_printed auc_pr roc_auc instance_accuracy accuracy balanced_accuracy
    bag_precision bag_recall bag_f_alpha bag_f_alpha_printed bag_auc_pr bag_roc_auc hamming_loss ranking_loss
    one_error coverage average_precision
""".split()  # noqa: SIM905
_FIRST_COLUMNS = """
    dataset problem method repeat fold precision recall f_alpha auc_pr accuracy fit_seconds search_seconds
    predict_seconds embedding_dim params method_id f_alpha_printed bag_precision bag_recall bag_f_alpha
    bag_f_alpha_printed bag_auc_pr label_noise best_of_grid_accuracy warnings
""".split()  # noqa: SIM905
_PLACED_COLUMNS = [*_FIRST_COLUMNS, *PLACED_SCORES, *(MEASURES[name].best_of_grid for name in PLACED_SCORES)]
COLUMNS = list(
    dict.fromkeys([*_PLACED_COLUMNS, *(name for each in SCORES for name in (each.name, each.best_of_grid))])
)
TEXT_COLUMNS = [*CELL, "params", "method_id", "warnings"]
COLUMN_TYPES: dict[str, Any] = (
    dict.fromkeys(COLUMNS, float) | dict.fromkeys(TEXT_COLUMNS, str) | {"repeat": int, "fold": int}
)


class NewerFormatError(MilrunError):
    """The folder was written by a later milrun."""


@dataclass(frozen=True, kw_only=True)
class FoldRecord:
    """What one method said about one fold's test bags. Whatever it cannot give is None.

    `test` holds the bags' positions in the data set. `bag_scores` is high for the positive class, or
    has a column per class when there are more than two. The instance arrays run through the test bags
    in order, `bag_sizes` instances each; their labels are as in `BagSet`, with -1 for unlabelled.
    With several labels per bag, the bags' labels and predictions are 0/1 matrices.
    """

    dataset: str
    problem: str
    method: str
    repeat: int
    fold: int
    test: np.ndarray
    bag_sizes: np.ndarray
    bag_labels: np.ndarray
    bag_predictions: np.ndarray
    bag_scores: np.ndarray | None
    instance_labels: np.ndarray | None
    instance_predictions: np.ndarray | None
    instance_scores: np.ndarray | None


@dataclass(frozen=True)
class Results:
    """An experiment's folder: `folds` is folds.csv (empty text is ""), and `run` is run.json.

    `homes` has the folder of each cell that was joined from a baseline.
    """

    folder: Path
    folds: pd.DataFrame
    run: Run
    homes: dict[CellName, Path] = field(default_factory=dict)

    def store_of(self, cell: CellName) -> RecordStore:
        return RecordStore(self.homes.get(cell, self.folder))

    @cached_property
    def measured(self) -> pd.DataFrame:
        """`folds`, with a column for every row of the table of measures."""
        worked_out = derived(self.folds, self.run.config.alpha)
        return self.folds.assign(**{name: worked_out[name] for name in MEASURES if name not in self.folds})

    def shown_measures(self, dataset: str) -> list[Measure]:
        """The measures that the config asks for, as they apply to this data set."""
        problems = [entry for entry in self.run.datasets if entry.dataset == dataset]
        return measures_to_show(
            self.run.config.metrics,
            any(entry.has_instance_labels for entry in problems),
            (problems or [ProblemInfo(dataset=dataset, problem="")])[0].target,
        )

    def records(
        self, dataset: str | None = None, problem: str | None = None, method: str | None = None
    ) -> Iterator[FoldRecord]:
        """The raw predictions behind the rows of `folds`, as far as `records/` holds them."""
        keys = {cell.name: cell.key for cell in self.run.cells}
        for *name, repeat, fold in self.folds[[*CELL, "repeat", "fold"]].itertuples(index=False):
            cell = name[0], name[1], name[2]
            wanted = all(
                want in (None, part) for want, part in zip((dataset, problem, method), name, strict=True)
            )
            if wanted and keys.get(cell) and (record := self.store_of(cell).read(keys[cell], repeat, fold)):
                arrays: dict[str, Any] = {
                    part: None if values is None else np.asarray(values)
                    for part, values in record["raw"].items()
                }
                yield FoldRecord(
                    dataset=name[0], problem=name[1], method=name[2], repeat=repeat, fold=fold, **arrays
                )


def folds_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows as a table with every column of folds.csv."""
    blank = dict.fromkeys(TEXT_COLUMNS, "")
    return pd.DataFrame([blank | row for row in rows], columns=COLUMNS).astype(COLUMN_TYPES)


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV with six significant digits, whose text a spreadsheet will not run."""
    escaped = {column: table[column].map(escape_cell) for column in TEXT_COLUMNS if column in table}
    return table.assign(**escaped).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def parse_folds(content: bytes) -> pd.DataFrame:
    """folds.csv as a table, without a last row that was cut short. Raises ValueError if it is not one."""
    header, last = content.partition(b"\n")[0], content.rpartition(b"\n")[2]
    if last != header and (last.count(b'"') % 2 or _fields(last) < _fields(header)):
        content = content.removesuffix(last)
    numbers = {column: ["", "nan"] for column, kind in COLUMN_TYPES.items() if kind is float}
    options = {"keep_default_na": False, "na_values": numbers, "float_precision": "round_trip"}
    folds = pd.read_csv(io.BytesIO(content), dtype=COLUMN_TYPES, **options)
    if absent := [column for column in (*CELL, "repeat", "fold") if column not in folds]:
        raise ValueError(f"it has no column {absent[0]!r}")
    folds = folds.reindex(columns=COLUMNS)
    for column in TEXT_COLUMNS:
        folds[column] = folds[column].astype(object).fillna("").map(unescape_cell).astype(str)
    if (repeated := folds.duplicated([*CELL, "repeat", "fold"])).any():
        raise ValueError(f"row {repeated.argmax() + 1} repeats the fold of an earlier row")
    return folds


def _fields(line: bytes) -> int:
    return sum(unquoted.count(b",") for unquoted in line.split(b'"')[::2])


def read_folds(path: Path) -> pd.DataFrame:
    try:
        return parse_folds(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise MilrunError(f"Cannot read {path}: {cause}.") from error


def read_run(path: Path) -> Run:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise MilrunError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise MilrunError(f"{path} was not written by milrun: it has no format version.")
    if content["format"] > RESULTS_FORMAT:
        raise NewerFormatError(
            f"{path} has format {content['format']}; this milrun reads up to {RESULTS_FORMAT}. "
            "Upgrade milrun."
        )
    try:
        run = Run.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise MilrunError(
            f"{path} is damaged at {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
        ) from None
    if run.format < RESULTS_FORMAT:
        upgrade_run(run, content)
    start = path.parent.resolve()
    run.datasets = [each.with_paths(lambda file: os.path.normpath(start / file)) for each in run.datasets]
    return run


def read_results(folder: str | os.PathLike[str]) -> Results:
    """A folder's own results, without its baselines. Cells whose rows are missing count as partial."""
    folder = Path(folder)
    for name in ("folds.csv", "run.json"):
        if not (folder / name).is_file():
            raise MilrunError(f"{folder} holds no results: {name} is missing. `milrun experiment` writes it.")
    run, folds = read_run(folder / "run.json"), read_folds(folder / "folds.csv")
    counts, lost = folds.groupby(CELL).size().to_dict(), 0
    for cell in run.cells:
        if cell.finished_folds > (found := counts.get(cell.name, 0)):
            lost += cell.finished_folds - found
            cell.finished_folds, cell.pooled, run.complete = found, {}, False
    if lost:
        warnings.warn(
            f"{folder / 'folds.csv'} is incomplete: it lacks {lost:,} of the rows that run.json lists. "
            "Run the experiment again to restore them.",
            MilrunWarning,
            stacklevel=2,
        )
    return Results(folder, folds, run)
