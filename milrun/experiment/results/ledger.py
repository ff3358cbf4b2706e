"""Writing a results folder.

Its tables, run.json and folds.csv, are the results. records/ is a cache, which only spares fits. Each cell
is written whole, either as this run has it or as the tables held it, and a row that the cache could not
give again never leaves the tables before its replacement is there.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from milrun.errors import MilrunError
from milrun.experiment.planning.plan import Cell, Plan
from milrun.experiment.planning.versions import current_versions
from milrun.experiment.results import migration
from milrun.experiment.results.baselines import joined
from milrun.experiment.results.cell_records import CellRecords
from milrun.experiment.results.cells import FORCE_ADVICE, CellResults, Row, read_cells
from milrun.experiment.results.folder import Results, csv_text, folds_table, parse_folds
from milrun.experiment.results.predictions import PREDICTIONS, FoldName, packed_predictions
from milrun.experiment.results.records import RecordStore
from milrun.experiment.results.run_file import CellName, Machine, MethodInfo, ProblemInfo, Run, StoredConfig
from milrun.experiment.results.summary_text import summary_files
from milrun.experiment.running.environment import machine, versions
from milrun.experiment.running.fold import Fold
from milrun.files import atomic_write


def _content_of(path: Path) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes()
    return None


class Ledger:
    """Refuses a run that would lose finished rows, unless by `force`. Writing needs the folder's lock."""

    def __init__(self, plan: Plan, folder: Path, force: bool) -> None:
        if any(baseline.folder.resolve() == folder.resolve() for baseline in plan.baselines):
            raise MilrunError(f"{folder} is one of this config's baselines. Choose another --out.")
        self.plan, self.folder, self.store = plan, folder, RecordStore(folder)
        self.computed = {cell: CellRecords(cell, plan.config) for cell in plan.selected}
        # How many rows the last `write` would have lost, had it not left the files alone.
        self.rows_at_risk = 0
        self._start, self._added = time.monotonic(), 0
        self._run_file = _content_of(folder / "run.json")
        self._before, stored = read_cells(folder, force)
        self._kept = {
            cell: results
            for cell in plan.cells
            if (results := stored.get(cell.name))
            if results.info.settings == cell.settings and self._has_same_data(cell)
        }
        self._is_superseded = len(self._kept) < len(self._before.cells)
        is_another = self._before.name not in ("", plan.config.name)
        kept = {cell.name for cell in self._kept}
        self._guarded = {
            name: set(results.rows)
            for name, results in stored.items()
            if not force and (not self.store.holds(results.info) or (is_another and name not in kept))
        }
        self._check_nothing_is_lost(is_another)

    def _has_same_data(self, cell: Cell) -> bool:
        """False only if the data is known to differ."""
        problem = self._before.problem(*cell.name[:2])
        return problem is None or cell.problem.digest in ("", problem.digest)

    def _losses(self, coming: Mapping[CellName, Collection[FoldName]]) -> dict[CellName, int]:
        """How many guarded rows each cell would lose if the tables held just these folds."""
        lost = {name: len(folds.difference(coming.get(name, ()))) for name, folds in self._guarded.items()}
        return {name: count for name, count in lost.items() if count}

    def _check_nothing_is_lost(self, is_another: bool) -> None:
        replacements = {
            cell.name: [(fold.repeat, fold.index) for fold in cell.folds]
            for cell in self.plan.selected
            if not is_another and self._has_same_data(cell)
        }
        if lost := self._losses(
            replacements | {cell.name: list(each.rows) for cell, each in self._kept.items()}
        ):
            dataset, problem, method = next(iter(lost))
            cause = (
                f"They belong to another experiment, {self._before.name!r}."
                if is_another
                else "They are of other methods, settings or data, and records/ cannot restore them."
            )
            raise MilrunError(
                f"This run would remove {sum(lost.values()):,} finished rows from {self.folder}, "
                f"such as those of {method} on {f'{dataset} {problem}'.strip()}. {cause} {FORCE_ADVICE}"
            )

    def key_of(self, cell: Cell) -> str:
        """Where the cell's records lie until `prepare` has run."""
        assert cell.method is not None and cell.versions is not None
        kept, quick = self._kept.get(cell), self.plan.quick
        if kept and migration.has_former_key(
            kept.info, cell.versions, cell.method.identity, lambda identity: cell.key_with(identity, quick)
        ):
            return kept.info.key
        return cell.key

    def prepare(self) -> None:
        self.store.prepare()
        for cell in self.plan.selected:
            self.store.rename(self.key_of(cell), cell.key)

    def recall(self, cell: Cell, fold: Fold) -> bool:
        """Take the fold from the cache, if it is there."""
        record = self.store.read(cell.key, fold.repeat, fold.index)
        if record is None or record.get("raw", {}).get("test") != fold.test.tolist():
            return False
        self.computed[cell].add(fold, record)
        return True

    def add(self, cell: Cell, fold: Fold, record: Row) -> None:
        self.store.write(cell.key, fold.repeat, fold.index, record)
        self.computed[cell].add(fold, record)
        self._added += 1

    def add_failure(self, cell: Cell, fold: Fold, error: str) -> None:
        self.store.discard(cell.key, fold.repeat, fold.index)
        self.computed[cell].errors[fold.repeat, fold.index] = error

    def _current(self, cell: Cell) -> CellResults:
        """This run's results of a cell, once it has failed or come as far as those in the tables."""
        new, kept = (
            (self.computed.get(cell) or CellRecords(cell, self.plan.config)).results(),
            self._kept.get(cell),
        )
        if kept is None:
            return new
        info = kept.info
        if cell.method is None:
            problem = self._before.problem(*cell.name[:2]) or ProblemInfo(dataset="", problem="")
            info.outdated |= info.versions != current_versions(problem, cell.entry.name, info.versions)
        elif new.failures or len(new.rows) >= len(kept.rows):
            new.info.machines = new.info.machines or info.machines
            return new
        else:
            info.outdated = info.versions != cell.versions
        return kept

    def _descriptions(self) -> tuple[list[ProblemInfo], list[MethodInfo]]:
        """Those of the problems and the methods that this run, or an earlier one, has met."""
        problems, methods = {}, {}
        for cell in self.plan.cells:
            earlier = self._before if cell in self._kept else Run()
            if problem := cell.problem.description or earlier.problem(*cell.name[:2]):
                problems[cell.name[:2]] = problem.model_copy(update={"note": cell.problem.entry.note or ""})
            if cell.method:
                methods[id(cell.entry)] = cell.method.description
            elif method := earlier.method(cell.label, cell.problem.dataset):
                methods.setdefault(id(cell.entry), method)
        return list(problems.values()), [
            methods[id(entry)].model_copy(
                update={"note": entry.note, "datasets": entry.datasets, **entry.swept}
            )
            for entry in self.plan.config.methods
            if id(entry) in methods
        ]

    def _wall_seconds(self, rows: int) -> float:
        """The time spent computing, with that of earlier runs if any of their folds is still in use."""
        earlier = self._before.wall_seconds if rows > self._added else 0
        return round(earlier + (time.monotonic() - self._start if self._added else 0), 1)

    def _run(self, cells: list[CellResults]) -> Run:
        config, (problems, methods) = self.plan.config, self._descriptions()
        finished = all(records.is_finished for records in self.computed.values())
        return Run(
            name=config.name,
            description=config.description,
            quick=self.plan.quick,
            complete=finished and all(cell.info.status == "complete" for cell in cells),
            wall_seconds=self._wall_seconds(sum(len(cell.rows) for cell in cells)),
            config=StoredConfig(**config.model_dump(exclude_none=True)),
            baselines=[baseline.as_seen_from(self.folder) for baseline in self.plan.baselines],
            datasets=problems,
            methods=methods,
            cells=[cell.info for cell in cells],
            failures=[failure for cell in cells for failure in cell.failures],
            versions=versions(),
            machine=Machine(**machine()),
        )

    def write(self) -> Results:
        """Write the folder's files, unless that would lose rows. Gives the results with their baselines."""
        cells = list(map(self._current, self.plan.cells))
        run, folds = self._run(cells), [(cell, name) for cell in cells for name in sorted(cell.rows)]
        text = csv_text(folds_table([cell.rows[name] for cell, name in folds]))
        # Summaries come from the rounded rows, so that folds.csv alone gives the same ones.
        results = joined(Results(self.folder, parse_folds(text.encode()), run), self.plan.baselines)
        self.rows_at_risk = sum(self._losses({cell.info.name: cell.rows for cell in cells}).values())
        if self.rows_at_risk:
            return results
        summaries = summary_files(results)
        # Not every file system has locks.
        if _content_of(self.folder / "run.json") != self._run_file:
            raise MilrunError(
                f"Another run has written to {self.folder}. When it has ended, run this one again."
            )
        # Wherever a kill falls among these steps, no file describes rows that the tables do not hold.
        for path in summaries:
            path.unlink(missing_ok=True)
        if self._is_superseded:
            valid = {"cells": [kept.info for kept in self._kept.values()], "complete": False}
            self._write_run(self._before.model_copy(update=valid))
            self._is_superseded = False
        lines = [line for cell, name in folds for line in cell.predictions.get(name, [])]
        atomic_write(self.folder / "folds.csv", text)
        atomic_write(self.folder / PREDICTIONS, packed_predictions(lines))
        self._write_run(run)
        for path, content in summaries.items():
            atomic_write(path, content)
        return results

    def _write_run(self, run: Run) -> None:
        content = run.as_json(self.folder).encode()
        atomic_write(self.folder / "run.json", content)
        self._run_file = content
