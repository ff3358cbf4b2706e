"""Running an experiment: plan it, compute the folds that are not stored, and write the results."""

import os
import platform
import time
import warnings
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from milrun.errors import MilrunError, MilrunWarning, import_extra
from milrun.evaluation.scoring import derived
from milrun.experiment.config.loading import ConfigSource, load_config
from milrun.experiment.config.schema import Config
from milrun.experiment.planning.estimators import user_modules
from milrun.experiment.planning.label_noise import variants
from milrun.experiment.planning.plan import Cell, Plan, fingerprint
from milrun.experiment.planning.planner import make_plan
from milrun.experiment.results.folder import Results
from milrun.experiment.results.ledger import Ledger
from milrun.experiment.results.run_file import CellName
from milrun.experiment.running.fold import Fold
from milrun.experiment.running.locking import locked
from milrun.experiment.running.parallel import run_locally
from milrun.experiment.running.progress import fold_progress, say
from milrun.experiment.running.worker import Outcome, Task, forget, perform, thread_pools
from milrun.files import atomic_write

_SECONDS_BETWEEN_WRITES = 60
_MOST_MESSAGES = 10


class FoldsFailedError(RuntimeError):
    """Some folds failed. The others are finished and written, and are in `results`."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results


def results_folder(config: Config, out: str | os.PathLike[str] | None, quick: bool) -> Path:
    folder = Path("results", config.name) if out is None else Path(out)
    return folder / "quick" if quick else folder


@contextmanager
def planned(config: Config, quick: bool, datasets: Sequence[str], methods: Sequence[str]) -> Iterator[Plan]:
    """The plan, with users' modules importable for as long as it is in use."""
    with user_modules(config), thread_pools().limit(limits=1):
        try:
            yield make_plan(config, quick=quick, datasets=datasets, methods=methods)
        finally:
            forget()


def _pending(plan: Plan, ledger: Ledger, force: bool, first: set[Cell]) -> list[tuple[Cell, Fold]]:
    """The folds that are not stored, in the order in which to run them.

    Those of `first` lead. Otherwise they go problem by problem, so that a worker loads each once; the largest
    first, so that all end together. Within a problem the methods take turns, so that workers compile
    different ones, and the pace is even.
    """

    def order(task: tuple[Cell, Fold]) -> tuple[Any, ...]:
        cell, fold = task
        assert cell.method is not None
        problem = cell not in first, -_size(cell), cell.problem.digest
        return *problem, fold.repeat, fold.index, -cell.method.tuning.points

    tasks = [(cell, fold) for cell in plan.selected for fold in cell.folds]
    return sorted((task for task in tasks if force or not ledger.recall(*task)), key=order)


def _size(cell: Cell) -> int:
    assert cell.problem.description is not None
    return cell.problem.description.n_instances


def _task(number: int, cell: Cell, fold: Fold) -> Task:
    assert cell.method is not None
    problem = cell.problem
    return Task(
        number, problem.source, problem.digest, fold, cell.method.tuning, cell.memory_bytes, problem.on_disk
    )


def _outcomes(
    pending: list[tuple[Cell, Fold]], jobs: int, scheduler: str | None, folder: Path
) -> Generator[Outcome, None, None]:
    tasks = [_task(number, cell, fold) for number, (cell, fold) in enumerate(pending)]
    if scheduler is None or not tasks:
        return run_locally(tasks, jobs)
    import_extra("distributed", "dask", "Running on a cluster")
    from milrun.experiment.running.cluster import run_on_cluster

    return run_on_cluster(tasks, scheduler, f"milrun-{fingerprint(platform.node(), folder.resolve())}")


def _compute(
    pending: list[tuple[Cell, Fold]],
    outcomes: Iterator[Outcome],
    ledger: Ledger,
    progress: bool,
    leading: int,
) -> dict[str, str]:
    """Store each outcome as it comes. Returns one traceback for each distinct failure.

    The tables are written as soon as the `leading` folds, at the head of `pending`, are done.
    """
    awaited = set(range(leading))
    tracebacks: dict[str, str] = {}
    next_write = time.monotonic() + _SECONDS_BETWEEN_WRITES
    with fold_progress([_size(cell) for cell, _ in pending], progress) as advance:
        for outcome in outcomes:
            cell, fold = pending[outcome.number]
            if outcome.record is None:
                ledger.add_failure(cell, fold, outcome.error)
                place = f"{cell.label} on {cell.problem.title}, repeat {fold.repeat}, fold {fold.index}"
                tracebacks.setdefault(
                    f"{cell.label}: {outcome.error}", f"{place}\n{outcome.traceback or outcome.error}"
                )
            else:
                ledger.add(cell, fold, outcome.record)
            advance(outcome.number, f"{cell.label} on {cell.problem.title}")
            if awaited == {outcome.number}:
                ledger.write()
                if progress and not (ledger.rows_at_risk or tracebacks):
                    say(f"The paper's own rows are finished, and written to {ledger.folder}.")
            awaited.discard(outcome.number)
            if (start := time.monotonic()) > next_write:
                ledger.write()
                # However large the tables grow, writing them takes a small part of the time.
                next_write = start + max(_SECONDS_BETWEEN_WRITES, 50 * (time.monotonic() - start))
    return tracebacks


def _summarise_warnings(plan: Plan, folds: pd.DataFrame) -> None:
    """Show what the folds of this run warned of, each message once."""
    selected = {cell.name for cell in plan.selected}
    warned = folds[folds["warnings"] != ""]
    counts = Counter(
        (row.method, message)
        for row in warned.itertuples()
        if (row.dataset, row.problem, row.method) in selected
        for message in row.warnings.split(" | ")
    )
    messages = [
        f"{message} ({method}, in {count} of its folds)"
        for (method, message), count in counts.most_common(_MOST_MESSAGES)
    ]
    if len(counts) > _MOST_MESSAGES:
        messages.append(
            f"{len(counts) - _MOST_MESSAGES} more warnings are in the `warnings` column of folds.csv."
        )
    for message in messages:
        warnings.warn(message, MilrunWarning, stacklevel=2)


def _unwritten(ledger: Ledger) -> list[str]:
    """A sentence, if the folder's tables are still those of an earlier run."""
    message = (
        f"The tables in {ledger.folder} are left as they were, since {ledger.rows_at_risk:,} of their rows "
        "have no replacement yet and records/ cannot restore them. --force writes over them."
    )
    return [message] if ledger.rows_at_risk else []


def _failure_message(ledger: Ledger, log: Path) -> str:
    counts = Counter(
        f"{cell.label} on {cell.problem.title}: {error}"
        for cell, records in ledger.computed.items()
        for error in records.errors.values()
    )
    lines = [f"  {count} x {message}" for message, count in counts.most_common(_MOST_MESSAGES)]
    more = [f"  ... and {len(counts) - _MOST_MESSAGES} more."] if len(counts) > _MOST_MESSAGES else []
    return "\n".join(
        [
            f"{counts.total()} fold(s) failed, and will be tried again by the next run:",
            *lines,
            *more,
            f"Details are in {log}.",
            *_unwritten(ledger),
        ]
    )


def execute(
    plan: Plan,
    folder: Path,
    *,
    jobs: int,
    force: bool,
    scheduler: str | None,
    progress: bool,
    papers_rows: Collection[tuple[str, str]] | None = None,
) -> Results:
    """`papers_rows` marks a paper's experiment. These data sets and methods come first, and the fits'
    warnings are left to its ending.
    """
    first = {cell for cell in plan.selected if (cell.problem.dataset, cell.label) in (papers_rows or ())}
    with locked(folder):
        ledger = Ledger(plan, folder, force)
        ledger.prepare()
        pending = _pending(plan, ledger, force, first)
        leading = sum(cell in first for cell, _ in pending)
        leading = leading if leading < len(pending) else 0
        if progress:
            total = sum(len(cell.folds) for cell in plan.selected)
            stored = total - len(pending)
            say(f"{plan.config.name}: {total} folds, {stored} already stored, {len(pending)} to compute.")
            if leading:
                say(f"The paper's own rows come first: {leading} folds. Further methods and bags follow.")
        try:
            with closing(_outcomes(pending, jobs, scheduler, folder)) as outcomes:
                tracebacks = _compute(pending, outcomes, ledger, progress, leading)
        except BaseException:
            # On a full disk this fails too, and the first error is the one to show.
            with suppress(MilrunError):
                ledger.write()
            if progress:
                say("Stopped early. Finished folds are stored, and the same command carries on from them.")
                for message in _unwritten(ledger):
                    say(message)
            raise
        results = ledger.write()
        if papers_rows is None:
            _summarise_warnings(plan, results.folds)
        log = ledger.store.folder / "failures.log"
        if tracebacks:
            atomic_write(log, "\n\n".join(tracebacks.values()))
            raise FoldsFailedError(_failure_message(ledger, log), results)
        log.unlink(missing_ok=True)
    return results


def recompute(config: Config, name: CellName, repeat: int, fold: int) -> dict[str, Any]:
    """One fold's measures and `params`, computed afresh and stored nowhere."""
    dataset, problem, method = name
    sources = [
        f"{dataset}/{each}" if each else dataset
        for entry in config.datasets
        if entry.label == dataset
        for each in entry.problems or [""]
        if problem in variants(each, config.label_noise, quick=False)
    ]
    with planned(config, False, sources or [f"{dataset}/{problem}"], [method]) as plan:
        for cell in (cell for cell in plan.selected if cell.name == name):
            for each in (each for each in cell.folds if (each.repeat, each.index) == (repeat, fold)):
                outcome = perform(_task(0, cell, each))
                if outcome.record is None:
                    raise MilrunError(f"The fold failed: {outcome.error}")
                return outcome.record["row"] | derived(outcome.record["row"], config.alpha)
    raise MilrunError("The config no longer has this fold.")


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs != -1 and jobs < 1:
        raise MilrunError(f"jobs cannot be {jobs}. Give a number from 1, or -1 for all cores.")
    return joblib.cpu_count() if jobs in (None, -1) else jobs


def run_experiment(
    config: ConfigSource,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    quick: bool = False,
    datasets: Sequence[str] = (),
    methods: Sequence[str] = (),
    force: bool = False,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run an experiment, write its folder, and return its folds.csv, followed by the baselines' rows.

    Parameters
    ----------
    config : the path of a YAML file, the name of a packaged config, or a dict with the same keys
    out : the results folder, `results/<name>` by default
    jobs : how many folds run at once, all cores by default
    quick : run a small sample, into `<out>/quick`
    datasets, methods : run only these; the folder's other rows are kept
    force : recompute stored folds, and replace whatever in the folder is in the way
    scheduler : the address of a Dask scheduler to run the folds on
    progress : report progress on standard error

    Raises
    ------
    MilrunError : before any fit, if the config or the data is wrong
    RuntimeError : after the other folds are finished and written, if any fold failed
    """
    checked, count = load_config(config), job_count(jobs)
    datasets, methods = ([names] if isinstance(names, str) else names for names in (datasets, methods))
    folder = results_folder(checked, out, quick)
    with planned(checked, quick, datasets, methods) as plan:
        return execute(plan, folder, jobs=count, force=force, scheduler=scheduler, progress=progress).folds
