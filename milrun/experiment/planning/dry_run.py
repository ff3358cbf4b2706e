"""What a run would compute, without computing or writing anything."""

from pathlib import Path

from tabulate import tabulate

from milrun.experiment.planning.plan import Cell, Plan
from milrun.experiment.results.ledger import Ledger
from milrun.experiment.running.parallel import jobs_that_fit
from milrun.numerics.memory import available_bytes
from milrun.text import one_line


def _fits_per_fold(cell: Cell) -> int:
    assert cell.method is not None
    tuning, points = cell.method.tuning, cell.method.description.grid_points
    return 1 if tuning.points == 1 else 1 + points * (tuning.inner_folds + tuning.best_of_grid)


def _stored(cell: Cell, ledger: Ledger) -> int:
    key = ledger.key_of(cell)
    return sum(ledger.store.read(key, fold.repeat, fold.index) is not None for fold in cell.folds)


def describe_plan(plan: Plan, folder: Path, jobs: int, force: bool) -> str:
    ledger, available = Ledger(plan, folder, force), available_bytes()
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in plan.selected:
        groups.setdefault((cell.problem.dataset, cell.label), []).append(cell)
    rows = []
    all_folds = all_stored = all_fits = 0
    for (dataset, label), cells in groups.items():
        folds = sum(len(cell.folds) for cell in cells)
        stored = 0 if force else sum(_stored(cell, ledger) for cell in cells)
        fits = (folds - stored) * _fits_per_fold(cells[0])
        memory = max(cell.memory_bytes for cell in cells)
        points = cells[0].method.description.grid_points if cells[0].method else 0
        at_once = str(jobs_that_fit(jobs, memory, available)) + (
            " (may not fit)" if memory > available else ""
        )
        counts = [f"{count:,}" for count in (len(cells), folds, stored, points, fits)]
        rows.append([one_line(dataset), one_line(label), *counts, f"{memory / 1e9:.1f} GB", at_once])
        all_folds, all_stored, all_fits = all_folds + folds, all_stored + stored, all_fits + fits
    headings = [
        "dataset",
        "method",
        "problems",
        "folds",
        "stored",
        "grid points",
        "fits",
        "memory per job",
        "jobs",
    ]
    table = tabulate(rows, headings, disable_numparse=True, colalign=["left"] * 2 + ["right"] * 7)
    joined = sum(cell.is_finished for each in plan.baselines for _, cell in each.matches(plan.outline()))
    table += f"\n\nThe baselines add {joined:,} finished cells." if joined else ""
    largest = max(cell.memory_bytes for cell in plan.selected)
    return (
        f"{table}\n\n{all_folds:,} folds, of which {all_stored:,} are stored; "
        f"at most {all_fits:,} fits to compute.\n"
        f"Estimated memory: up to {largest / 1e9:.1f} GB per job, with {available / 1e9:.1f} GB free.\n"
        f"Results would go to {folder}."
    )
