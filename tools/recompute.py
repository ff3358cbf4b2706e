"""`python -m tools.recompute`: fail if the committed results are not what today's code and configs give."""

import json
import os
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import pandas as pd

from milrun.errors import MilrunError
from milrun.evaluation.measures import SCORES
from milrun.experiment.config.schema import Config
from milrun.experiment.planning.estimators import resolve_method
from milrun.experiment.planning.versions import current_versions
from milrun.experiment.results.folder import CELL, Results, read_results
from milrun.experiment.running.runner import recompute
from milrun.papers.core.completion import packaged_config
from milrun.reporting.folders import shipped_folders

FOLDS, _MOST_FOLDS = 3, 10
# Another processor rounds differently, which can swap two nearly equal scores, and now and then tips a
# whole fold. A change of code shows in most folds.
TOLERANCE = 0.005
_PROCESSORS = ("Sandybridge", "Nehalem")
_SETTINGS = ("params", "grid", "search", "criterion", "inner_folds")


def stale_cells(results: Results, config: Config) -> Iterator[str]:
    """Say which results are unfinished, of an older version, or of other settings than the config's."""
    run = results.run
    for cell in run.cells:
        problem, method = run.problem(cell.dataset, cell.problem), run.method(cell.method, cell.dataset)
        assert problem and method
        if cell.status not in ("complete", "outdated"):
            yield f"{cell.method} has cells that are {cell.status}"
        for kind, version in current_versions(problem, method.id, cell.versions):
            if version != (stored := getattr(cell.versions, kind)):
                yield f"{cell.method} on {cell.dataset} has {kind} version {stored}; the code has {version}"
    for entry in config.methods:
        today = resolve_method(entry, config, False).description
        for dataset in entry.datasets or [str(each.label) for each in config.datasets]:
            stored = run.method(str(entry.label), dataset)
            if stored is None:
                yield f"{entry.label} on {dataset} is in the config, but not in the results"
            elif differing := [
                key for key in _SETTINGS if not _same(getattr(stored, key), getattr(today, key))
            ]:
                yield f"{entry.label} on {dataset} differs from the config in {', '.join(differing)}"


def _same(stored: Any, today: Any) -> bool:
    def plain(value: Any) -> Any:
        return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.9g}"))

    return plain(stored) == plain(today)


def _without_search(config: Config, row: dict[str, Any]) -> Config:
    """The config with a fold's chosen parameters as the whole grid: quicker, and no near tie can tip."""
    chosen = json.loads(row["params"])
    methods = [
        entry.model_copy(
            update={
                "grid": {name: [chosen[name]] for name in chosen if name not in entry.params},
                "best_of_grid": False,
            }
        )
        for entry in config.methods
        if entry.label == row["method"]
    ]
    return config.model_copy(update={"methods": methods})


def _refit(config: Config, row: dict[str, Any]) -> dict[str, Any]:
    name = (row["dataset"], row["problem"], row["method"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return recompute(_without_search(config, row), name, row["repeat"], row["fold"])


def _refit_as_on(processor: str, config: Config, row: dict[str, Any]) -> dict[str, Any]:
    """In a process whose OpenBLAS sums as an older x86 processor does. Other libraries ignore the request."""
    with patch.dict(os.environ, OPENBLAS_CORETYPE=processor):
        return _process_for(processor).submit(_refit, config, row).result()


@cache
def _process_for(processor: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def _differences(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{measure} was {was[measure]:g} and is {now.get(measure)}"
        for measure in ("embedding_dim", *(each.name for each in SCORES))
        if pd.notna(was.get(measure)) and not abs((now.get(measure) or 0) - was[measure]) <= TOLERANCE
    ]


def telling_folds(config: Config, rows: pd.DataFrame) -> Iterator[list[str]]:
    """Fit rows of folds.csv again, and say where each differs.

    A fold that differs, but on which today's code also differs from itself on another processor,
    tells nothing and is passed over.
    """
    for row in rows.to_dict("records"):
        now = _refit(config, row)
        found = _differences(row, now)
        elsewhere = (_differences(now, _refit_as_on(each, config, row)) for each in _PROCESSORS)
        if not (found and any(elsewhere)):
            yield found


def cheap_cells(results: Results, seconds: float) -> Iterator[pd.DataFrame]:
    """For each method, quickest first while `seconds` last, the folds of its cheapest cell."""

    def cost(rows: pd.DataFrame) -> float:
        return rows["runtime"].head(FOLDS).sum()

    by_method: dict[str, pd.DataFrame] = {}
    for rows in sorted((rows for _, rows in results.measured.groupby(CELL)), key=cost):
        by_method.setdefault(rows["method"].iloc[0], rows)
    for rows in by_method.values():
        if (seconds := seconds - cost(rows)) < 0:
            return
        yield rows


def faults(name: str, folder: Path, seconds: float) -> Iterator[str]:
    results, config = read_results(folder), packaged_config(name)
    if stale := list(dict.fromkeys(stale_cells(results, config))):
        yield from stale
        return
    checked = 0
    for rows in cheap_cells(results, seconds):
        checked += 1
        folds = list(islice(telling_folds(config, rows.head(_MOST_FOLDS)), FOLDS))
        place = " / ".join(filter(None, rows.iloc[0][CELL]))
        if len(folds) < min(FOLDS, len(rows)):
            yield f"{place} differs in all but {len(folds)} of its folds, which rounding changes too"
        elif 2 * len(differing := list(filter(None, folds))) >= len(folds):
            yield f"{place} differs in {len(differing)} of {len(folds)} folds: {differing[0][0]}"
    click.echo(f"{name}: refitted folds of {checked} of its {results.folds['method'].nunique()} methods.")


@click.command()
@click.argument("experiments", nargs=-1)
@click.option("--seconds", default=6.0, show_default=True, help="Time to spend on each experiment's fits.")
def main(experiments: tuple[str, ...], seconds: float) -> None:
    """Check the named shipped results, or all: their versions, their settings and a few of their folds."""
    folders = shipped_folders()
    try:
        if absent := set(experiments) - folders.keys():
            raise MilrunError(f"There are no results of {', '.join(sorted(absent))} to check.")
        found = [
            f"{name}: {fault}."
            for name in experiments or folders
            for fault in faults(name, folders[name], seconds)
        ]
    except MilrunError as error:
        raise click.ClickException(str(error)) from error
    if found:
        raise click.ClickException("\n".join(["Rerun these experiments, or undo the change.", *found]))


if __name__ == "__main__":
    main()
